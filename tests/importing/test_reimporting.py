"""A source's next file: what is new, changed and gone, and what curators have done meanwhile."""

import csv
import io

import pytest

from entree.catalogue.models import City, Dish, Restaurant, Tag, Tombstone
from entree.catalogue.tombstones import delete_with_tombstones
from entree.curation.merging import merge_cities, merge_restaurants
from tests.factories import make_city
from tests.importing.helpers import (
    export_restaurants,
    get_restaurant,
    get_tag_names,
    list_dishes,
    list_restaurants,
)

GUIDE = """name,city,region,address,cuisines,price,status
Reed Hut,Hay,Powys,1 Lion Street,Thai,££,open
Moss Bar,Hay,Powys,2 Lion Street,Greek,££,open
Fern Inn,Hay,Powys,3 Lion Street,French,££,open
Oak Deli,Hay,Kent,4 Lion Street,Deli,££,open
"""
WITHOUT_OAK = GUIDE.rpartition("Oak")[0]
UNCHANGED = "0 created, 0 changed"


@pytest.fixture(autouse=True)
def guide(import_restaurants):
    import_restaurants(GUIDE)


def edit_export(text, name, **cells):
    rows = [
        row | cells if row["name"] == name else row for row in csv.DictReader(io.StringIO(text))
    ]
    writer = csv.DictWriter(output := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def test_renamed_row_keeps_its_restaurant(import_restaurants):
    assert "0 created, 1 changed" in import_restaurants(
        GUIDE.replace("Moss Bar", "Moss Bar & Grill")
    )
    assert get_restaurant("Moss Bar & Grill").ref == "moss-bar"


def test_new_tenant_is_a_new_restaurant(import_restaurants):
    output = import_restaurants(GUIDE.replace("Moss Bar", "Zinc").replace("Greek", "Sushi"))
    assert "1 created, 0 changed, 3 unchanged, 0 skipped, 1 gone" in output


def test_gone_row_is_closed_on_request_and_reopens_when_listed(import_restaurants):
    assert "Oak Deli: hay-kent:oak-deli" in import_restaurants(WITHOUT_OAK)
    assert get_restaurant("Oak Deli").status == "open"
    import_restaurants(WITHOUT_OAK, "--close-missing")
    assert get_restaurant("Oak Deli").status == "closed"
    import_restaurants(GUIDE.replace(",status", "").replace(",open", ""))
    assert get_restaurant("Oak Deli").status == "open"


def test_close_missing_spares_other_lists_invalid_rows_and_reopened_rows(import_restaurants):
    import_restaurants("name,city,region\nElm Cafe,Hay,Powys\n", "--close-missing")
    import_restaurants(GUIDE.replace("Oak Deli,Hay", "Oak Deli,"), "--close-missing")
    assert set(list_restaurants("status")) == {"open"}
    import_restaurants(WITHOUT_OAK, "--close-missing")
    Restaurant.objects.update(status="open")
    import_restaurants(WITHOUT_OAK, "--close-missing")
    assert set(list_restaurants("status")) == {"open"}


def test_merged_cities_are_not_recreated(import_restaurants):
    Restaurant.objects.filter(name="Oak Deli").update(status="closed")
    merge_cities(City.objects.get(region="Powys"), [City.objects.get(region="Kent")])
    assert UNCHANGED in import_restaurants(GUIDE)
    import_restaurants("name,city,region\nElm Cafe,Hay,Kent\n")
    assert (City.objects.count(), get_restaurant("Oak Deli").status) == (1, "closed")


def test_edited_city_keeps_its_rows(import_restaurants):
    Restaurant.objects.filter(name="Fern Inn").update(city=make_city("Linz"))
    City.objects.filter(region="Powys").update(name="Y Gelli", region="Wales")
    assert UNCHANGED in import_restaurants(GUIDE)
    assert City.objects.count() == 3


def test_stable_id_survives_change_of_city_in_source(import_restaurants):
    import_restaurants("id,name,city\nxk41z9,Kai,Graz\n")
    assert "now names another city" in import_restaurants("id,name,city\nxk41z9,Kai,Linz\n")
    assert list_restaurants("name").count("Kai") == 1
    assert not City.objects.filter(name="Linz").exists()


def test_deleted_rows_return_only_without_tombstone(import_restaurants):
    delete_with_tombstones(Restaurant.objects.filter(name__in=["Moss Bar", "Oak Deli"]))
    delete_with_tombstones(City.objects.filter(region="Kent"))
    delete_with_tombstones(Tag.objects.filter(name="Thai"))
    output = import_restaurants(GUIDE + "Elm Cafe,Hay,Powys,,Thai,,\n")
    assert "1 created, 0 changed, 2 unchanged, 2 skipped." in output
    assert (City.objects.count(), get_tag_names(get_restaurant("Elm Cafe"))) == (1, set())
    Tombstone.objects.all().delete()
    assert "2 created" in import_restaurants(GUIDE)


def test_closure_of_merged_row_is_offered_for_survivor(import_restaurants):
    import_restaurants("title,town,region\nMoss,Hay,Powys\n")
    merge_restaurants(get_restaurant("Moss"), [get_restaurant("Moss Bar")])
    closed = GUIDE.replace("Greek,££,open", "Greek,££,closed")
    assert "1 gone" in import_restaurants(closed)
    import_restaurants(closed, "--close-missing")
    assert get_restaurant("Moss").status == "closed"


def test_crlf_from_a_form_is_no_edit(import_restaurants):
    content = 'name,city,description\nKai,Graz,"One\n{}"\n'
    import_restaurants(content.format("Two"))
    Restaurant.objects.filter(name="Kai").update(description="One\r\nTwo")
    import_restaurants(content.format("Three"))
    assert get_restaurant("Kai").description == "One\nThree"


def test_edit_through_export_is_a_curator_edit(import_restaurants):
    Restaurant.objects.filter(name="Moss Bar").update(price=3)
    import_restaurants(edit_export(export_restaurants(), "Moss Bar", price="1", cuisines="Thai"))
    import_restaurants(GUIDE)
    restaurant = get_restaurant("Moss Bar")
    assert (restaurant.price, restaurant.price_label, get_tag_names(restaurant)) == (
        1,
        "",
        {"Thai"},
    )


def test_stale_export_changes_only_its_edited_cells(import_restaurants):
    exported = export_restaurants()
    Restaurant.objects.filter(name="Moss Bar").update(status="closed")
    import_restaurants(edit_export(exported, "Moss Bar", phone="123"))
    assert (get_restaurant("Moss Bar").status, get_restaurant("Moss Bar").phone) == (
        "closed",
        "123",
    )


def test_price_levels_follow_a_median_that_moves(import_restaurants):
    import_restaurants("name,city,price\nTop,Brno,2000 Kč\n")
    rows = "".join(f"P{n},Brno,{n}00 CZK\n" for n in (2, 3, 3, 4, 9))
    import_restaurants(content := "name,city,price\n" + rows.replace("P3", "Q3", 1))
    assert (
        get_restaurant("P2").price
        < 2
        < 3
        < get_restaurant("P9").price
        < get_restaurant("Top").price
    )
    assert UNCHANGED in import_restaurants(content)


def test_menu_of_merged_restaurant_keeps_survivor_price(run_import):
    content = "restaurant,dish,price\nMoss Bar,Lasagne,15\nReed Hut,Lasagne,10\n"
    run_import("menus", content)
    merge_restaurants(survivor := get_restaurant("Reed Hut"), [get_restaurant("Moss Bar")])
    run_import("menus", content)
    run_import("menus", "restaurant,dish,price\nMoss Bar,Lasagne,16\n")
    assert survivor.dishes.get().price == 10


def test_menu_withdraws_gone_dishes_and_skips_deleted_ones(run_import):
    run_import("menus", "dish,price\nDal,1\nPie,2\nTart,3\n", "--restaurant=Moss Bar")
    delete_with_tombstones(Dish.objects.filter(name="Tart"))
    run_import("menus", "dish,price\nDal,1\nTart,3\n", "--restaurant=Moss Bar", "--close-missing")
    assert list_dishes("name", "available") == [("Dal", True), ("Pie", False)]
