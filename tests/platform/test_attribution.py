from decimal import Decimal

import pytest

from entree.visits.models import DishRecommendation, Order
from entree.visits.orders.uptake import get_suggestion_uptake
from tests.platform.conftest import DISH_NAMES

DISHES = "restaurants/testville:0/dishes"


def build_order(ref="A", restaurant="testville:0", dishes=("Rice",), **fields):
    return {"order": ref, "restaurant": restaurant, "dishes": dishes, **fields}


def test_order_counts_against_logged_dishes(menu, api):
    reply = api.fetch_json("get", DISHES, count=2)
    shown = [dish["name"] for dish in reply["results"]]
    other = next(name for name in DISH_NAMES if name not in shown)
    attribution = {"recommendation_id": reply["recommendation_id"], "suggested": [other]}
    orders = [
        build_order("A", dishes=shown[:1], total=12.5, **attribution),
        build_order("B", dishes=[other], **attribution),
    ]
    assert api.fetch_json("post", "orders", orders=orders) == {"stored": 2, "repeated": 0}
    rows = Order.objects.order_by("ref").values_list("was_shown", "total")
    assert list(rows) == [(True, Decimal("12.50")), (False, None)]
    assert get_suggestion_uptake().order_rate == 0.5


def test_order_counts_against_its_own_screen(city, api):
    first = api.fetch_json("post", "visits", city="testville")
    second = api.fetch_json("post", f"visits/{first['visit']}/steps", action="browse")
    orders = [
        build_order(ref, first["results"][1]["id"], recommendation_id=screen["recommendation_id"])
        for ref, screen in (("A", first), ("B", second))
    ]
    api.fetch_json("post", "orders", orders=orders)
    rows = Order.objects.order_by("ref").values_list("screen_number", "was_shown")
    assert list(rows) == [(0, True), (1, False)]


def test_unknown_recommendation_loses_no_order(menu, api):
    other_menu_id = api.fetch_json("get", DISHES)["recommendation_id"]
    orders = [
        build_order("A", recommendation_id="0" * 32),
        build_order("B", "testville:1", recommendation_id=other_menu_id),
    ]
    counts = api.fetch_json("post", "orders", orders=orders)
    assert counts == {"stored": 2, "repeated": 0, "unattributed": 2}


@pytest.mark.parametrize(
    "body",
    [
        {"orders": [build_order(totl=3)]},
        {"orders": [build_order(dishes=[{"name": "Rice", "qty": 2}])]},
        {"orders": [build_order()], "customer": "c1"},
        {"orders": [build_order(recommendation_id="latest")]},
        {"orders": [build_order(total=-1)]},
    ],
)
def test_invalid_order_is_refused(city, api, body):
    assert api.send_request("post", "orders", **body).status_code == 422
    assert not Order.objects.exists()


def test_unknown_step_field_is_refused(city, api):
    path = f"visits/{api.fetch_json('post', 'visits', city='testville')['visit']}/steps"
    assert api.send_request("post", path, action="cheaper", restarant="x").status_code == 422


def test_cancelled_order_counts_nowhere_and_stays_cancelled(menu, api):
    def get_results():
        return api.fetch_json("get", DISHES, customer="c1")["results"]

    expected = get_results()
    orders = [build_order("A/1", dishes=["Larb"], customer="c1", suggested=["Larb"])]
    api.fetch_json("post", "orders", orders=orders)
    assert get_results() != expected
    for _ in range(2):
        assert api.send_request("delete", "restaurants/testville:0/orders/A/1").status_code == 204
    assert api.fetch_json("post", "orders", orders=orders) == {"stored": 0, "repeated": 1}
    assert get_results() == expected
    assert get_suggestion_uptake().orders == 0
    assert api.send_request("delete", "restaurants/testville:0/orders/B").status_code == 404


def test_refused_dish_request_logs_nothing(menu, api):
    assert api.send_request("get", DISHES, like="Pie").status_code == 404
    assert not DishRecommendation.objects.exists()
