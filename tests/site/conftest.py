import pytest

from tests.site.helpers import create_sample_city


@pytest.fixture
def city(db):
    return create_sample_city()
