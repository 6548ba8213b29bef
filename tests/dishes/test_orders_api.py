from datetime import UTC, datetime

import pytest

from entree.catalogue.models import Batch, Dish
from entree.visits.models import Order, OrderLine
from entree.visits.orders.uptake import SuggestionUptake, get_suggestion_uptake
from tests.factories import make_city


def make_order(ref="1", **fields):
    return {"order": ref, "restaurant": "testville:spice", "dishes": ["Kulfi"], **fields}


@pytest.fixture
def post_orders(client, restaurant, auth_headers):
    return lambda *orders, headers=auth_headers: client.post(
        "/api/v1/orders", {"orders": orders}, "application/json", headers=headers
    )


def test_report_orders_requires_api_key(post_orders):
    assert post_orders(make_order(), headers={}).status_code == 401


def test_report_orders_is_idempotent(post_orders, get_dishes):
    dishes = [{"name": "kulfi", "quantity": 2}, "Kulfi", "Tarka Dal"]
    batch = [make_order(1, customer=7, dishes=dishes, time="2020-05-01T12:00+02:00"), make_order(2)]
    assert post_orders(*batch, batch[0]).json() == {"stored": 2, "repeated": 1}
    assert post_orders(*batch).json() == {"stored": 0, "repeated": 2}
    stored = Order.objects.get(ref="1")
    assert stored.placed_at == datetime(2020, 5, 1, 10, tzinfo=UTC)
    assert sorted(map(str, stored.lines.all())) == ["1 × Tarka Dal", "3 × Kulfi"]
    assert get_dishes(customer="7")["Kulfi"] == ["You had this once"]


def test_report_orders_retry_does_not_restore_erased_customer(
    client, auth_headers, post_orders, get_dishes
):
    post_orders(make_order(customer="ann"))
    client.delete("/api/v1/customers/ann", headers=auth_headers)
    post_orders(make_order(customer="ann"))
    assert Order.objects.get().visitor is None


def test_report_orders_rejects_batch_with_conflicting_id(post_orders):
    post_orders(make_order())
    assert post_orders(make_order("2"), make_order(dishes=["Tarka Dal"])).status_code == 409
    assert Order.objects.count() == 1


def test_report_orders_adds_unknown_dish_to_menu(post_orders, get_dishes):
    get_dishes()
    post_orders(make_order(customer="ann", dishes=[" Masala  Dosa "]))
    assert get_dishes(customer="ann")["Masala Dosa"] == ["You had this once"]


def test_report_orders_publishes_staged_dish(post_orders, restaurant):
    Dish.objects.create(
        restaurant=restaurant, name="Dosa", batch=Batch.objects.create(label="import")
    )
    assert post_orders(make_order(dishes=["Dosa"])).status_code == 200
    assert Dish.objects.get(key="dosa").batch is None


def test_report_orders_rejects_ref_of_staged_order(post_orders, place_order):
    place_order("Kulfi", batch=Batch.objects.create(label="import"))
    assert post_orders(make_order("past-0")).status_code == 409


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"restaurant": "testville:none"}, 404),
        ({"order": " "}, 422),
        ({"order": "x" * 101}, 422),
        ({"customer": "a\0"}, 422),
        ({"customer": "\ud800"}, 422),
        ({"time": "9999-12-31T23:59:59-23:00"}, 422),
        ({"time": "0001-01-01T00:00:00+23:00"}, 422),
        ({"time": 1e300}, 422),
        ({"dishes": []}, 422),
        ({"dishes": [" "]}, 422),
        ({"dishes": ["ﷺ" * 200]}, 422),
        ({"dishes": ["Kulfi"] * 101}, 422),
        ({"dishes": [{"name": "Kulfi", "quantity": 10**30}]}, 422),
        ({"dishes": [{"name": "Kulfi", "quantity": float("nan")}]}, 422),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_report_orders_stores_nothing_if_one_order_is_invalid(post_orders, fields, code):
    assert post_orders(make_order("good"), make_order(**fields)).status_code == code
    assert not Order.objects.exists()


def test_report_orders_enforces_documented_limits(post_orders):
    full = [make_order(n, customer=n, time="2020-01-01", dishes=list("abcde")) for n in range(1000)]
    assert post_orders(*full, make_order()).status_code == 422
    assert post_orders(*full[1:], make_order(dishes=list("abcdef"))).status_code == 422
    assert post_orders(*full).json()["stored"] == 1000
    assert OrderLine.objects.count() == 5000


def test_uptake_counts_only_orders_with_shown_suggestions(post_orders, restaurant, place_order):
    place_order("Tarka Dal", times=3)
    post_orders(
        make_order("hit", suggested=["Kulfi", "Aloo Gobi"]),
        make_order("miss", suggested=["Tarka Dal", "Aloo Gobi", "Pilau Rice"]),
        make_order("unreported", dishes=["Tarka Dal"], customer="ann"),
        make_order("none shown", dishes=["Tarka Dal"], suggested=[]),
    )
    uptake = get_suggestion_uptake(restaurant.city)
    assert uptake == SuggestionUptake(2, 1, 5, 1)
    assert (uptake.order_rate, uptake.dish_rate) == (1 / 2, 1 / 5)
    assert get_suggestion_uptake(make_city("Elsewhere")).order_rate is None
    assert get_suggestion_uptake(until=datetime(2021, 1, 1, tzinfo=UTC)).orders == 0


def test_report_orders_matches_former_dish_name(post_orders, get_dishes):
    order = make_order(dishes=["Mango Ice"])
    post_orders(order)
    dish = Dish.objects.get(name="Mango Ice")
    dish.name = "Mango Sorbet"
    dish.save()
    assert post_orders(order, order | {"order": "2"}).json() == {"stored": 1, "repeated": 1}
    assert dish.lines.count() == 2
    assert "Mango Sorbet" in get_dishes()
    assert "Mango Sorbet" not in get_dishes(basket="Mango Ice")


def test_erase_customer_keeps_orders_with_the_mark_prefix(client, auth_headers, post_orders):
    post_orders(make_order("site-1042", customer="ann"))
    client.delete("/api/v1/customers/ann", headers=auth_headers)
    assert Order.objects.get().visitor is None


def test_report_orders_ignores_charges(post_orders, get_dishes):
    batch = [make_order(n, dishes=["Delivery fee", "Kulfi", "Tip"]) for n in range(3)]
    batch.append(make_order("gift", dishes=["Gift Card"]))
    assert post_orders(*batch).json() == {"stored": 3, "repeated": 0, "ignored": 1}
    assert post_orders(*batch).json() == {"stored": 0, "repeated": 3, "ignored": 1}
    assert set(OrderLine.objects.values_list("dish__name", flat=True)) == {"Kulfi"}
    assert not get_dishes(q="fee")


def test_stored_charge_is_never_suggested_and_does_not_block_retry(
    restaurant, place_order, post_orders, get_dishes
):
    Dish.objects.create(restaurant=restaurant, name="Delivery fee")
    place_order("Delivery fee", "Kulfi", times=3)
    assert "Delivery fee" not in get_dishes(count=50)
    retry = make_order("past-0", dishes=["Delivery fee", "Kulfi"])
    assert post_orders(retry).json() == {"stored": 0, "repeated": 1}


def test_report_orders_anonymizes_orders_from_before_an_erasure(client, auth_headers, post_orders):
    post_orders(make_order(customer="ann"))
    client.delete("/api/v1/customers/ann", headers=auth_headers)
    post_orders(
        make_order("old", customer="ann", time="2020-01-01"), make_order("new", customer="ann")
    )
    assert [order.ref for order in Order.objects.exclude(visitor=None)] == ["new"]
