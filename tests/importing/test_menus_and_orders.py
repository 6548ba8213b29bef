from datetime import UTC, datetime
from decimal import Decimal

import pytest
from django.core.management import CommandError
from django.utils import timezone

from entree.accounts.models import Erasure, Visitor
from entree.accounts.services import ensure_visitor, make_visitor_key
from entree.catalogue.models import Category, CategoryAlias, Dish, Restaurant
from entree.learning.models import TrainingState
from entree.visits.models import Order
from tests.factories import make_city, make_restaurant
from tests.importing.helpers import get_tag_names, list_baskets, list_dishes, list_restaurants

MENU = """restaurant,dish,category,price,available,vegan
Kai,Dal,Mains,"8,50 €",yes,yes
Kai,Naan,Sides,from 2 €,sold out,no
Kai,DAL,Offers,7 €,yes,yes
"""
ORDERS = """order,time,customer,restaurant,dish,quantity
1,2024-01-13 20:00,c1,k1,Dal,2
1,2024-01-13 20:00,c1,k1,Naan,
2,2024-07-01T12:00Z,guest,Kai,dal,1
"""


def test_import_menus_is_idempotent(run_import, restaurant):
    assert "already on this menu, in row 2" in run_import("menus", MENU)
    fields = ("name", "category__name", "price", "currency", "available")
    assert list(restaurant.dishes.order_by("pk").values_list(*fields)) == [
        ("Dal", "Mains", Decimal("8.50"), "€", True),
        ("Naan", "Sides", 2, "€", False),
    ]
    assert get_tag_names(Dish.objects.get(name="Dal")) == {"Vegan", "Vegetarian"}
    assert "0 created, 0 changed" in run_import("menus", MENU)


def test_import_menus_keeps_curator_edits(run_import, restaurant):
    run_import("menus", MENU)
    naan = Dish.objects.get(name="Naan")
    naan.name, naan.price = "Naan bread", 3
    naan.save()
    CategoryAlias.objects.create(name="Extras", category=naan.category)
    run_import("menus", "restaurant,dish,category,price\nKai,Dal,Curries,9\nKai,Naan,Extras,2.5\n")
    dishes = Dish.objects.order_by("pk").values_list("name", "category__name", "price")
    assert list(dishes) == [("Dal", "Curries", 9), ("Naan bread", "Sides", 3)]
    assert not Category.objects.filter(name="Extras").exists()


def test_import_menus_requires_city_for_unknown_restaurant(run_import):
    content = "Item Name,Product Price\nDal,8\n"
    with pytest.raises(CommandError, match="--restaurant"):
        run_import("menus", content)
    with pytest.raises(CommandError, match="--city"):
        run_import("menus", content, "--restaurant", "Kai")
    for _ in range(2):
        run_import("menus", content, "--restaurant", "Kai", "--city", "Graz")
        run_import("menus", "rest,dish\n/r/x1/blue-door,Dal\n", "--city", "Graz")
    assert list_restaurants("ref", "name") == [("kai", "Kai"), ("blue-door", "Blue Door")]


def test_import_menus_requires_id_for_ambiguous_name(run_import, restaurant):
    make_restaurant(restaurant.city, "Kai", ref="k2")
    with pytest.raises(CommandError, match="graz:k1, graz:k2"):
        run_import("menus", MENU)
    run_import("menus", "dish\nDal\n", "--restaurant", "graz:k2")
    assert Dish.objects.get().restaurant.ref == "k2"


def test_import_menus_follows_merged_restaurant(run_import, restaurant):
    make_restaurant(restaurant.city, "Old Kai", status="hidden", merged_into=restaurant)
    run_import("menus", "restaurant,dish\nOld Kai,Dal\n")
    assert Dish.objects.get().restaurant == restaurant


def test_import_menus_does_not_match_entree_restaurant_by_chance(run_import):
    old = make_restaurant(make_city("Boston", source="entree"), "Kai")
    run_import("menus", "restaurant,dish\nKai,Dal\nArk,Soup\n", "--city", "Boston")
    assert not old.dishes.exists()


def test_import_orders_stores_customers_and_local_times(run_import, restaurant):
    known = ensure_visitor(Visitor.Kind.CUSTOMER, "c1")
    run_import("orders", ORDERS)
    assert "0 created" in run_import("orders", ORDERS)
    assert list_baskets() == [[("Dal", 2), ("Naan", 1)], [("Dal", 1)]]
    assert list(restaurant.orders.order_by("pk").values_list("ref", "visitor", "placed_at")) == [
        ("1", known.pk, datetime(2024, 1, 13, 19, tzinfo=UTC)),
        ("2", None, datetime(2024, 7, 1, 12, tzinfo=UTC)),
    ]
    assert TrainingState.objects.get().kind == "dishes"


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ('date,items\n2024-01-13,"2 x Dal, 1 x Naan"\n2024-01-13,"2 x Dal, 1 x Naan"\n', 2),
        (
            "date,time,item,qty\n13/1/24,8:00 PM,Dal,2\n13/1/24,20:00,Naan,1\n14/1/24,9:00,Dal,1",
            2,
        ),
        ("date,user,item,qty\n2024-01-13,a,Dal,2\n2024-01-13,b,Dal,1\n2024-01-13,a,Naan,1\n", 2),
        ("order,date,item,qty\n7,2024-01-13,Dal,2\n7,,Naan,1\n7,2024-01-14,Dal,1\n", 2),
        ("order,date,item,qty\n7,13/1/24,Dal,2\n7,14/1/24,Dal,1\n7,13/1/24,Naan,1\n", 2),
        ('{"items": [{"name": "Dal", "quantity": 2}, {"name": "Naan"}]}', 1),
    ],
    ids=["baskets", "one moment", "one customer", "numbers start again", "unsorted", "no times"],
)
def test_import_orders_is_idempotent_without_stable_ids(run_import, restaurant, content, count):
    for _ in range(2):
        run_import("orders", content, "--restaurant", "Kai")
    assert (len(list_baskets()), list_baskets()[0]) == (count, [("Dal", 2), ("Naan", 1)])


def test_import_orders_rejects_ambiguous_dates(run_import, restaurant):
    content = "restaurant,time,dish\nKai,03/08/2019 12:00,Dal\n"
    with pytest.raises(CommandError, match="03/08/2019 can be read two ways"):
        run_import("orders", content)
    run_import("orders", content, "--dates", "month-first")
    assert Order.objects.get().placed_at.month == 3


def test_import_orders_skips_invalid_lines(run_import, restaurant):
    lines = ["3,2999-01-01,c,k1,A,1", "4,soon,c,k1,B,1", "5,2024-01-01,c,k1,C,-1"]
    lines += ["6,2024-01-01,c,k1,D,1e9", "7,2024-01-01,c,Ark,E,1", "8,,c,k1,F,1"]
    assert "2 created, 0 changed, 0 unchanged, 6 skipped" in run_import(
        "orders", ORDERS + "\n".join(lines)
    )
    assert (Dish.objects.count(), Visitor.objects.count()) == (2, 1)


def test_real_menus_and_orders_import(run_import, shared_data):
    takeaway = ("--restaurant", "Takeaway", "--city", "London")
    for kind, name, arguments, created in [
        ("menus", "prague", (), 13_040),
        ("menus", "takeaway", takeaway, 248),
        ("orders", "takeaway", takeaway, 13_397),
        ("orders", "delhi", (), 21_131),
    ]:
        content = (shared_data / kind / f"{name}.csv").read_bytes()
        assert f" {created:,} created" in run_import(kind, content, *arguments)
    assert (Restaurant.objects.count(), Visitor.objects.count()) == (285 + 1 + 6, 11_545)


def test_import_menus_reads_diets_conservatively(run_import, restaurant):
    rows = 'A,Vegan option,\nB,"VG, GF",\nC,Non-Veg,\nD,Vegan,\nE,GFO,Y\n'
    run_import("menus", "dish,tags,Vegan on request\n" + rows, "--restaurant", "Kai")
    diets = {d.name: {t.name for t in d.tags.filter(facet="diet")} for d in Dish.objects.all()}
    expected = {"B": {"Vegetarian", "Gluten-free"}, "D": {"Vegan", "Vegetarian"}}
    assert diets == {name: set() for name in "ACE"} | expected


def test_import_menus_keeps_one_name_in_two_sections(run_import, restaurant):
    header, rows = "section,dish,price\n", ["Tacos,Pork,8\n", "Bowls,Pork,11\n", "Popular,Pork,8\n"]
    run_import("menus", header + "".join(rows), "--restaurant", "Kai")
    assert "0 created, 0 changed" in run_import(
        "menus", header + "".join(rows[::-1]), "--restaurant", "Kai"
    )
    assert list_dishes("name", "price") == [("Pork", 8), ("Pork (Bowls)", 11)]


def test_import_menus_decodes_html_and_skips_charges(run_import, restaurant):
    content = "dish,description\nFig &amp; Nut,<p>Warm</p><p>Sweet &lt;3</p>\nDelivery fee,\n"
    assert "Kai (graz:k1)" in run_import("menus", content, "--restaurant", "Kai")
    assert list_dishes("name", "description") == [("Fig & Nut", "Warm\nSweet <3")]


def test_import_orders_skips_cancelled_lines_and_charges(run_import, restaurant):
    rows = ["1,Dal,0.75,paid,", "1,Tip,1,,", "2,Tart,1,canceled,", "2,Pie,1,,", "3,Tart,1,paid,yes"]
    content = "order,dish,qty,Order Status,Voided\n" + "\n".join(rows)
    run_import("orders", content, "--restaurant", "Kai")
    run_import(
        "orders",
        'order,items\n4,"1 x Dal, 1 x Service charge"\n5,1 x Gift card\n',
        "--restaurant",
        "Kai",
    )
    assert list_baskets() == [[("Dal", 1)], [("Dal", 1)]]
    assert list_dishes("name") == ["Dal"]


def test_import_orders_separates_reused_numbers_and_joins_blank_ones(run_import, restaurant):
    rows = ["1,2024-03-14 18:05,Dal", "n/a,2024-03-14 18:05,Naan", "1,2024-03-15 08:10,Oats"]
    for lines in (rows, rows, rows[2:]):
        run_import("orders", "Order #,time,dish\n" + "\n".join(lines), "--restaurant", "Kai")
    assert list_baskets() == [[("Dal", 1), ("Naan", 1)], [("Oats", 1)]]


def test_import_orders_does_not_restore_erased_customer(run_import, restaurant):
    Erasure.objects.create(
        key=make_visitor_key(Visitor.Kind.CUSTOMER, "c1"), erased_at=timezone.now()
    )
    run_import("orders", ORDERS)
    assert (Order.objects.count(), Visitor.objects.count()) == (2, 0)


def test_import_removes_html_tags_from_names(run_import):
    run_import("restaurants", "name,city,tags\n<b>Kai</b> <3,Graz,<i>Thai</i>\n")
    run_import("menus", "restaurant,dish,category\n<b>Kai</b> <3,Dal<br>Fry,<h2>Mains</h2>\n")
    run_import("orders", "restaurant,items\nKai <3,2 x <span>Dal Fry</span>\n")
    assert list_restaurants("name", "tags__name") == [("Kai <3", "Thai")]
    assert list_dishes("name", "category__name") == [("Dal Fry", "Mains")]
    assert list_baskets() == [[("Dal Fry", 2)]]


@pytest.mark.parametrize(
    ("city_name", "position", "expected_hour"),
    [
        ("Graz", {"latitude": 47.07, "longitude": 15.44}, 19),
        ("Athens", {}, 18),
        ("Nowhere", {}, 20),
    ],
)
def test_import_orders_finds_time_zone_of_city_without_one(
    run_import, city_name, position, expected_hour
):
    make_restaurant(make_city(city_name, time_zone=""), "Kai", **position)
    run_import("orders", "restaurant,time,dish\nKai,2024-01-13 20:00,Dal\n")
    assert Order.objects.get().placed_at == datetime(2024, 1, 13, expected_hour, tzinfo=UTC)


def test_import_menus_labels_lowest_of_several_prices(run_import, restaurant, client):
    rows = "Wrap,€13\nWrap,€9\nSoup,€7\nSoup,€7\nPie,from €4\nTea,€2-3\n"
    run_import("menus", "dish,price\n" + rows, "--restaurant", "Kai")
    expected = [("Pie", 4, True), ("Soup", 7, False), ("Tea", 2, True), ("Wrap", 9, True)]
    assert list_dishes("name", "price", "is_minimum_price") == expected
    page = client.get(f"{restaurant.get_absolute_url()}menu/").text
    assert ("from €9" in page, "from €7" in page) == (True, False)
    run_import("menus", "dish,price\nWrap,€9\n", "--restaurant", "Kai")
    assert not Dish.objects.get(name="Wrap").is_minimum_price
