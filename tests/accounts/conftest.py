import pytest

from tests.site.helpers import create_sample_city


@pytest.fixture
def town(db):
    return create_sample_city()
