import json

import pytest
from django.db import transaction

from entree.catalogue.models import City, Dish, Restaurant, Tag, Tombstone
from entree.catalogue.tombstones import apply_tombstones, delete_with_tombstones, export_tombstones
from entree.visits.models import Order
from tests.factories import make_city, make_restaurant, make_tag

pytestmark = pytest.mark.django_db


@pytest.fixture
def restaurant():
    restaurant = make_restaurant(make_city(), "Luna", imported={"ref": "17"})
    Dish.objects.create(restaurant=restaurant, name="Soup", price="4.50")
    return restaurant


def export_after_deleting(*querysets):
    """Roll the deletion back, as a restore of an earlier backup would."""
    with transaction.atomic():
        for queryset in querysets:
            delete_with_tombstones(queryset)
        records = json.loads(json.dumps(export_tombstones()))
        transaction.set_rollback(True)
    return records


def test_delete_with_tombstones_keeps_import_identity(restaurant):
    delete_with_tombstones(Restaurant.objects.all())
    tombstone = Tombstone.objects.get()
    assert (tombstone.kind, tombstone.city, tombstone.key) == (
        "restaurant",
        restaurant.city,
        "luna",
    )
    assert tombstone.values["imported"] == {"ref": "17"}
    assert tombstone.values["city_slug"] == "testville"


def test_apply_tombstones_deletes_restored_rows_once(restaurant):
    make_tag("Zinc roof").aliases.create(name="Tin top")
    tags = Tag.objects.filter(name="Zinc roof")
    records = export_after_deleting(tags, Restaurant.objects.all(), City.objects.all())
    for _ in range(2):
        apply_tombstones(records)
    assert not (tags.exists() or Restaurant.objects.exists() or City.objects.exists())
    assert Tombstone.objects.count() == 3
    assert Tombstone.objects.get(kind="tag").values["alias_keys"] == ["tin top"]


def test_apply_tombstones_withdraws_rows_with_history(restaurant):
    dish_records = export_after_deleting(Dish.objects.all())
    restaurant_records = export_after_deleting(Restaurant.objects.all())
    Order.objects.create(restaurant=restaurant, ref="1").lines.create(dish=Dish.objects.get())
    apply_tombstones(dish_records + restaurant_records)
    assert (Dish.objects.get().available, Restaurant.objects.get().status) == (False, "hidden")


def test_apply_tombstones_matches_row_with_edited_ref(restaurant):
    records = export_after_deleting(Restaurant.objects.all())
    Restaurant.objects.update(ref="earlier")
    apply_tombstones(records)
    assert not Restaurant.objects.exists()


def test_export_tombstones_omits_recreated_rows(restaurant):
    delete_with_tombstones(Restaurant.objects.all())
    make_restaurant(restaurant.city, "Luna")
    assert export_tombstones() == []
