"""Column inference, and the memory of a user's choices. All rows are invented."""

import pytest
from django.core.management import CommandError

from tests.importing.helpers import get_restaurant, get_tag_names, list_dishes, list_restaurants

TYPED = """Restaurant,Town,Kind of food,How much,Our score,Opening times,Where,Noise,Vegan?,Notes
Reed Hut,"Ulm, Germany",Thai/Greek,€€€,4.6,Mon-Fri 11am-10pm,Aweg 1,quiet,yes,An old inn.
Moss Bar,"Ulm, Germany",Pizza Place,€,4.2,ask Bob,Aweg 4,loud,some,Always full.
"""


def test_informal_headings_are_inferred(import_restaurants):
    output = import_restaurants(TYPED)
    assert "not used" not in output
    assert "“ask Bob” could not be read as opening hours" in output
    assert list_restaurants("price", "rating", "hours", "address", "liveliness", "description") == [
        (3, 4.6, "Mo-Fr 11:00-22:00", "Aweg 1", 0.15, "An old inn."),
        (1, 4.2, "", "Aweg 4", 0.8, "Always full."),
    ]
    assert get_tag_names(get_restaurant("Reed Hut")) == {"Thai", "Greek", "Vegan", "Vegetarian"}
    assert get_tag_names(get_restaurant("Moss Bar")) == {"Pizza"}


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("Score", "68"),
        ("Score,Inspection date", "2,2026-01-05"),
        ("Hygiene rating", "5"),
        ("Rating count", "4"),
        ("Delivery cost", "$3"),
        ("Corkage", "$20"),
        ("Price [Quay],Price [Mill]", "$,$$"),
        ("Not suitable for", "Vegan"),
    ],
)
def test_doubtful_column_gives_no_rating_price_or_diet(import_restaurants, columns, cells):
    assert "Columns not used" in import_restaurants(f"name,city,{columns}\nKai,Graz,{cells}\n")
    assert list_restaurants("rating", "price", "tags") == [(None, None, None)]


def test_report_suggests_map_option(import_restaurants):
    assert "add --map rating='My score'" in import_restaurants("name,city,My score\nKai,Graz,68\n")


def test_doubtful_status_stops_import(import_restaurants):
    content = "name,city,is_open\nKai,Graz,0\n"
    with pytest.raises(CommandError, match="--map status=is_open or --ignore is_open"):
        import_restaurants(content)
    import_restaurants(content, "--map", "status=is_open")
    assert list_restaurants("status") == ["closed"]


def test_status_words_never_default_to_open(import_restaurants):
    statuses = ["Open", "shut down forever", "CLOSED_TEMPORARILY", "ask Bob"]
    import_restaurants("name,city,status\n" + "".join(f"{s},Graz,{s}\n" for s in statuses))
    assert list_restaurants("status") == ["open", "closed", "hidden", "hidden"]


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("Monday,Tuesday", "11am-10pm,11:00-22:00"),
        ("Mon open,Mon close,Tue open,Tue close", "11:00,22:00,11:00,22:00"),
    ],
)
def test_daily_columns_give_hours(import_restaurants, columns, cells):
    import_restaurants(f"name,city,{columns}\nKai,Graz,{cells}\n")
    assert list_restaurants("hours") == ["Mo-Tu 11:00-22:00"]


def test_address_is_composed_in_local_order(import_restaurants):
    rows = "A,X,12,QUAY STREET,Old Port\nB,X,5,Hauptplatz,\n"
    import_restaurants("name,city,Building,Street,Locality\n" + rows)
    assert list_restaurants("address") == ["12 Quay Street, Old Port", "Hauptplatz 5"]


def test_unique_id_column_separates_branches(import_restaurants):
    import_restaurants("name,city,ID_XY\nKai,Graz,d1\nKai,Graz,d2\n")
    assert list_restaurants("ref") == ["d1", "d2"]


def test_menu_cost_is_never_price(run_import, restaurant):
    content = "Name,Cost,Available for sale [Quay],Price [Quay],Taxable\nDal,$1.35,N,6.50,Y\n"
    run_import("menus", content, "--restaurant", "Kai")
    assert "--map price=Cost" in run_import("menus", "Name,Cost\nPie,$2\n", "--restaurant", "Kai")
    expected = [(6.5, False, None), (None, True, None)]
    assert list_dishes("price", "available", "tags") == expected


def test_mapping_is_remembered_until_forgotten(import_restaurants):
    content = "Lokal,city,Zahl,phone\nKai,Graz,{},123456\n"
    import_restaurants(content.format(4), "--map=name=Lokal", "--map=rating=Zahl", "--ignore=phone")
    assert "column choices made for “file-0”" in import_restaurants(content.format(3))
    assert list_restaurants("rating", "phone") == [(3, "")]
    with pytest.raises(CommandError, match="--map name="):
        import_restaurants(content.format(3), "--forget-mapping")


def test_preview_saves_no_mapping(import_restaurants):
    import_restaurants("name,city,Zahl\nKai,Graz,4\n", "--map=rating=Zahl", "--dry-run")
    assert "not used: Zahl" in import_restaurants("name,city,Zahl\nKai,Graz,4\n")
