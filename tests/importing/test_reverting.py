from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from entree.accounts.models import SavedPlace, Visitor
from entree.catalogue.models import Category, City, Restaurant, Tag, Tombstone
from entree.imports.models import ImportRun
from entree.visits.models import Order
from tests.importing.helpers import (
    export_restaurants,
    get_restaurant,
    list_dishes,
    list_restaurants,
)

FIRST = "name,city,rating,phone,tags\nKai,Graz,4,11111,Thai\n"
SECOND = "name,city,rating,phone,tags\nKai,Graz,5,22222,Zorbing\nArk,Linz,3,33333,Zorbing\n"


def revert_latest_import():
    call_command("revert_import", ImportRun.objects.first().pk, stdout=StringIO())


def test_revert_restores_catalogue_and_allows_reimport(import_restaurants):
    import_restaurants(FIRST)
    before = (export_restaurants(), list_restaurants("imported"), Tag.objects.count())
    import_restaurants(SECOND)
    revision = City.objects.get(name="Graz").revision
    revert_latest_import()
    assert (export_restaurants(), list_restaurants("imported"), Tag.objects.count()) == before
    assert City.objects.get().revision != revision
    assert not Tombstone.objects.exists()
    with pytest.raises(CommandError, match="already been reverted"):
        revert_latest_import()
    assert "1 created, 1 changed" in import_restaurants(SECOND)


def test_revert_keeps_later_edits_and_diners_saves(import_restaurants):
    import_restaurants(FIRST)
    import_restaurants(SECOND)
    Restaurant.objects.filter(name="Kai").update(rating=2)
    visitor = Visitor.objects.create(kind="browser", key="someone")
    SavedPlace.objects.create(visitor=visitor, restaurant=get_restaurant("Ark"))
    revert_latest_import()
    expected = [(2, "11111", "open"), (3, "33333", "hidden")]
    assert list_restaurants("rating", "phone", "status") == expected
    assert SavedPlace.objects.exists()
    import_restaurants(SECOND)
    assert get_restaurant("Ark").status == "open"


def test_revert_restores_menu(run_import, restaurant):
    run_import("menus", "restaurant,dish,category,price\nKai,Dal,Mains,8.5\n")
    run_import("menus", "restaurant,dish,category,price\nKai,Dal,Curries,9\nKai,Pie,Pies,3\n")
    revert_latest_import()
    assert list_dishes("name", "category__name", "price") == [("Dal", "Mains", 8.5)]
    assert Category.objects.count() == 1


def test_revert_deletes_orders_and_their_customers(run_import, restaurant):
    run_import("orders", "restaurant,order,customer,dish\nKai,1,ann,Dal\n")
    run_import("orders", "restaurant,order,customer,dish\nKai,2,ann,Dal\nKai,3,bob,Pie\n")
    revert_latest_import()
    assert (Order.objects.get().ref, Visitor.objects.count()) == ("1", 1)
    assert list_dishes("name", "available") == [("Dal", True)]
