import pytest

from tests.factories import make_city
from tests.loop.factories import populate_city


@pytest.fixture
def city(db):
    city = make_city()
    populate_city(city)
    return city
