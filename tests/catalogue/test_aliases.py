from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from entree.catalogue.selectors import get_restaurant
from tests.factories import make_city, make_restaurant

pytestmark = pytest.mark.django_db


def test_save_keeps_former_public_ids():
    city = make_city()
    city.aliases.create(name="Oldtown", slug="oldtown")
    restaurant = make_restaurant(city, "Luna", ref="1")
    restaurant.ref = "luna"
    restaurant.save()
    restaurant.city = make_city("Elsewhere")
    restaurant.save()
    for public_id in ("oldtown:1", "testville:1", "testville:luna", "elsewhere:luna"):
        assert get_restaurant(public_id) == restaurant


def test_get_restaurant_prefers_latest_owner_of_ref():
    city = make_city()
    for new_ref in ("first", "second"):
        restaurant = make_restaurant(city, new_ref, ref="1")
        assert get_restaurant("testville:1") == restaurant
        restaurant.ref = new_ref
        restaurant.save()
        assert get_restaurant("testville:1") == restaurant


def test_migration_creates_aliases_for_renamed_refs():
    city = make_city()
    for slug in ("aa", "bb"):
        city.aliases.create(name=slug, slug=slug)
    make_restaurant(city, "Own", ref="1")
    moved = make_restaurant(city, "Moved", ref="1~aa~bb")
    migration = import_module("entree.catalogue.migrations.0004_aliases_of_renamed_refs")
    migration.create_aliases(apps, SimpleNamespace(connection=connection))
    assert get_restaurant("aa:1") == get_restaurant("bb:1~aa") == moved
