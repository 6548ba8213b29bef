"""Real processes, on the database that the suite runs on."""

import secrets
import shutil
from contextlib import ExitStack

import pytest

from benchmarks.servers import create_postgresql_database
from tests.operations.sites import DATABASE_URL, ON_POSTGRESQL, SandboxSite


@pytest.fixture(scope="session")
def create_site(tmp_path_factory):
    """Return a factory of sites, which are empty or a copy of `template`."""
    with ExitStack() as databases:

        def create_site(template=None, postgresql=ON_POSTGRESQL, **variables):
            home = tmp_path_factory.mktemp("site") / "home"
            if postgresql:
                name = f"entree_{secrets.token_hex(6)}"
                url = databases.enter_context(
                    create_postgresql_database(
                        DATABASE_URL, name, template and template.database_name
                    )
                )
                variables["DATABASE_URL"] = url
            elif template:
                shutil.copytree(template.home, home)
            return SandboxSite(home, **{"ENTREE_WEB_WORKERS": "1", **variables})

        yield create_site


@pytest.fixture(scope="session")
def sample(create_site):
    """The trained sample, which tests copy and never modify."""
    site = create_site()
    site.run_python(
        "from entree.operations.startup import call_command, prepare_site;"
        "prepare_site(); call_command('retrain')"
    )
    return site


@pytest.fixture
def site(create_site, sample):
    return create_site(sample)
