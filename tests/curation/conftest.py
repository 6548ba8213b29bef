import pytest
from django.contrib.auth.models import Group
from django.test import Client

from entree.accounts.models import User
from entree.curation.permissions import CURATORS_GROUP_NAME
from tests.factories import make_city
from tests.loop.factories import populate_city


@pytest.fixture
def city(db):
    """Testville, with the restaurants "Place 0" to "Place 19"."""
    return populate_city(make_city(), size=20)


@pytest.fixture
def superuser_client(db):
    client = Client()
    client.force_login(User.objects.create_superuser("owner"))
    return client


@pytest.fixture
def curator_client(db):
    user = User.objects.create_user("curator", is_staff=True)
    user.groups.add(Group.objects.get(name=CURATORS_GROUP_NAME))
    client = Client()
    client.force_login(user)
    return client
