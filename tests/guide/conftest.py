import pytest

from tests.curation.conftest import curator_client, superuser_client  # noqa: F401
from tests.site.helpers import create_sample_city


@pytest.fixture
def city(db):
    return create_sample_city(size=24)
