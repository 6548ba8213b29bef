import pytest

from tests.factories import make_city


@pytest.fixture
def city(db):
    return make_city()
