import pytest

from tests.factories import make_city
from tests.loop.factories import populate_city


@pytest.fixture
def town(db):
    return populate_city(make_city())
