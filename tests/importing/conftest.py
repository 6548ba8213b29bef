from functools import partial
from io import StringIO
from itertools import count

import pytest
from django.core.management import call_command

from tests.factories import make_city, make_restaurant


@pytest.fixture
def run_import(db, tmp_path):
    """A function that runs `import_<kind>` on `content`, and returns its output."""
    numbers = count()

    def run_command(kind, content, *arguments):
        path = tmp_path / f"file-{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        stdout = StringIO()
        call_command(f"import_{kind}", str(path), *arguments, stdout=stdout)
        return stdout.getvalue()

    return run_command


@pytest.fixture
def import_restaurants(run_import):
    return partial(run_import, "restaurants")


@pytest.fixture
def restaurant(db):
    return make_restaurant(make_city("Graz", time_zone="Europe/Vienna"), "Kai", ref="k1")
