from decimal import Decimal

import pytest
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.accounts.services import ensure_visitor
from entree.catalogue.models import Batch, Category, Dish, Restaurant
from entree.dining.menu.cache import get_menu_ranker, load_menu_version
from entree.learning.models import ModelKind, ModelVersion
from entree.learning.registry import roll_back_model
from entree.learning.training import retrain_model
from entree.visits.models import Order
from entree.visits.orders.selectors import load_latest_orders
from tests.factories import make_restaurant, make_tag

URL = "/api/v1/restaurants/testville:spice/dishes"


def get_first_name(results):
    return next(iter(results))


def test_suggest_dishes_needs_neither_key_nor_model(client, restaurant, place_order):
    Dish.objects.filter(name="Aloo Gobi").update(price=Decimal("3.50"), currency="£")
    assert len(client.get(URL).json()["results"]) == 5
    place_order("Aloo Gobi", times=3)
    best = client.get(URL).json()["results"][0]
    assert (best["name"], best["price"], best["reasons"]) == (
        "Aloo Gobi",
        3.5,
        ["The best seller here"],
    )


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_suggest_dishes_requires_key_for_customer(client, restaurant, headers):
    assert client.get(URL, {"customer": "ann"}, headers=headers).status_code == 401


def test_suggest_dishes_treats_unknown_customer_as_new(get_dishes):
    assert get_dishes(customer="nobody") == get_dishes()


def test_suggest_dishes_reflects_order_and_erasure_immediately(
    client, auth_headers, restaurant, get_dishes, place_order
):
    place_order("Tarka Dal", times=10)
    retrain_model(restaurant.city, ModelKind.DISHES)
    place_order("Kulfi", customer="a/b c", times=2)
    assert get_dishes(customer="a/b c")["Kulfi"] == ["You had this twice"]
    for _ in range(2):
        assert client.delete("/api/v1/customers/a%2Fb%20c", headers=auth_headers).status_code == 204
    assert not Visitor.objects.exists()
    assert get_dishes(customer="a/b c") == get_dishes()


def test_erase_customer_requires_api_key(client, place_order):
    place_order("Kulfi", customer="ann")
    assert client.delete("/api/v1/customers/ann").status_code == 401
    assert Visitor.objects.exists()


def test_learning_off_excludes_orders_from_profile_and_model(restaurant, get_dishes, place_order):
    place_order("Tarka Dal", times=10)
    place_order("Aloo Gobi", customer="ann", times=20)
    Visitor.objects.update(learns=False)
    assert retrain_model(restaurant.city, ModelKind.DISHES).figures["orders"] == 10
    assert "Aloo Gobi" not in get_dishes(customer="ann")


def test_suggest_dishes_ignores_staged_orders(get_dishes, place_order):
    place_order(
        "Aloo Gobi", customer="ann", times=3, batch=Batch.objects.create(label="unfinished")
    )
    assert "Aloo Gobi" not in get_dishes(customer="ann")


def test_suggest_dishes_normalizes_and_excludes_basket(get_dishes, place_order):
    place_order("Tarka Dal", "Pilau Rice", times=3)
    results = get_dishes(basket=["tarka  DAL", "Not on the menu"])
    assert "Tarka Dal" not in results
    assert results["Pilau Rice"][0] == "Goes with your Tarka Dal"


def test_suggest_dishes_drops_unavailable_dish_immediately(get_dishes, place_order):
    place_order("Lamb Chops", customer="ann", times=3)
    assert get_first_name(get_dishes(customer="ann")) == "Lamb Chops"
    Dish.objects.filter(name="Lamb Chops").update(available=False)
    assert "Lamb Chops" not in get_dishes(customer="ann") | get_dishes(q="lamb") | get_dishes(
        like="Lamb Bhuna"
    )


def test_suggest_dishes_requires_confirmed_or_implied_diet(get_dishes):
    assert set(get_dishes(must="vegetarian")) == {"Saag Paneer", "Aloo Gobi"}
    assert set(get_dishes(must="Vegan")) == {"Aloo Gobi"}


def test_suggest_dishes_applies_only_dietary_must_haves(get_dishes, place_order):
    place_order("Lamb Chops", customer="ann")
    Visitor.objects.get().must_haves.set([make_tag("Vegan"), make_tag("Ramp", facet="access")])
    assert set(get_dishes(customer="ann")) == {"Aloo Gobi"}


def test_suggest_dishes_supports_search_taste_like_and_untried(get_dishes, place_order):
    place_order("Lamb Chops", customer="ann")
    assert set(get_dishes(q="Panéer")) == {"Saag Paneer", "Paneer Tikka"}
    assert get_first_name(get_dishes(taste="mango")) == "Mango Lassi"
    assert get_dishes(like="lamb chops") == {"Lamb Bhuna": ["Like Lamb Chops"]}
    assert list(get_dishes(customer="ann", untried=True, count=1)) == ["Lamb Bhuna"]


def test_suggest_dishes_uses_previous_model_after_rollback_or_corruption(
    restaurant, get_dishes, place_order
):
    place_order("Tarka Dal", times=10)
    retrain_model(restaurant.city, ModelKind.DISHES)
    place_order("Aloo Gobi", times=20)
    later = retrain_model(restaurant.city, ModelKind.DISHES)
    assert get_first_name(get_dishes()) == "Aloo Gobi"
    roll_back_model(restaurant.city, ModelKind.DISHES)
    assert get_first_name(get_dishes()) == "Tarka Dal"
    roll_back_model(restaurant.city, ModelKind.DISHES, later.pk)
    ModelVersion.objects.filter(pk=later.pk).update(arrays=b"damaged")
    assert get_first_name(get_dishes()) == "Tarka Dal"


def test_suggest_dishes_has_bounded_query_count(
    restaurant, get_dishes, place_order, django_assert_max_num_queries
):
    place_order("Kulfi", "Tarka Dal", customer="ann", times=10)
    retrain_model(restaurant.city, ModelKind.DISHES)
    get_dishes(customer="ann")
    with django_assert_max_num_queries(2):
        get_dishes()
    with django_assert_max_num_queries(6):
        get_dishes(customer="ann", basket="Kulfi")


@pytest.mark.parametrize(("status", "code"), [("closed", 200), ("hidden", 404)])
def test_suggest_dishes_is_empty_unless_restaurant_is_open(client, restaurant, status, code):
    Restaurant.objects.update(status=status)
    response = client.get(URL)
    assert (response.status_code, response.json().get("results", [])) == (code, [])


def test_suggest_dishes_is_empty_without_menu(client, restaurant):
    make_restaurant(restaurant.city, "Bare")
    response = client.get(URL.replace("spice", "bare"), {"basket": "x", "taste": "y", "q": "z"})
    assert response.json()["results"] == []


@pytest.mark.parametrize(
    ("url", "code"),
    [
        (URL.replace("spice", "none"), 404),
        (URL.replace("spice", "a%00"), 404),
        (f"{URL}?like=nothing", 404),
        (f"{URL}?must=nothing", 422),
        (f"{URL}?customer=%00", 422),
        (f"{URL}?count=0", 422),
        (f"{URL}?q={'a' * 101}", 422),
        (f"{URL}?{'basket=a&' * 101}", 422),
        (f"{URL}?q=%20&taste=&basket=&customer=", 200),
    ],
    ids=lambda value: str(value)[-16:],
)
def test_suggest_dishes_explains_invalid_parameters(client, restaurant, url, code):
    response = client.get(url)
    assert response.status_code == code
    assert ("detail" in response.json()) == (code != 200)


def test_menu_cache_reloads_only_the_changed_menu(restaurant):
    other = make_restaurant(restaurant.city, "Other")
    dish = Dish.objects.create(restaurant=other, name="Soup")
    ranker = get_menu_ranker(load_menu_version(restaurant.public_id))
    assert get_menu_ranker(load_menu_version(other.public_id)).menu.dishes[0].name == "Soup"
    dish.name = "Stew"
    dish.save()
    assert get_menu_ranker(load_menu_version(other.public_id)).menu.dishes[0].name == "Stew"
    assert get_menu_ranker(load_menu_version(restaurant.public_id)) is ranker


def test_suggest_dishes_takes_diet_from_heading(restaurant, get_dishes):
    heading = Category.objects.create(name="Vegetarian mains")
    restaurant.dishes.filter(name__in=["Tarka Dal", "Lamb Chops"]).update(category=heading)
    assert set(get_dishes(must="Vegetarian")) == {"Saag Paneer", "Aloo Gobi", "Tarka Dal"}


def test_similar_dishes_share_words_and_course_but_not_just_a_diet(restaurant, get_dishes):
    Dish.objects.create(restaurant=restaurant, name="Paneer Naan")
    assert set(get_dishes(like="Saag Paneer")) == {"Paneer Tikka"}
    assert set(get_dishes(q="vegetarian")) == {"Saag Paneer", "Aloo Gobi"}


def test_liked_cuisine_favours_its_typical_dishes_but_no_drink(restaurant, get_dishes):
    for name in ("Thai iced tea", "Beef massaman"):
        Dish.objects.create(restaurant=restaurant, name=name)
    ensure_visitor(Visitor.Kind.CUSTOMER, "ann").tastes.add(make_tag("Thai"))
    results = get_dishes(customer="ann", count=50)
    assert next(iter(results.items())) == ("Beef massaman", ["Suits your taste: thai"])
    assert results["Thai iced tea"] == ["Also on the menu"]


def test_best_seller_claim_counts_orders_beyond_the_ranked_window(
    monkeypatch, place_order, get_dishes
):
    monkeypatch.setattr("entree.dining.menu.cache.MAX_ORDERS_WITHOUT_MODEL", 4)
    place_order("Tarka Dal", times=6)
    place_order("Lamb Chops", times=4)
    results = get_dishes(count=50)
    assert results["Tarka Dal"] == ["The best seller here"]
    assert results["Lamb Chops"] == ["One of the best sellers here"]


def test_load_latest_orders_goes_by_time_not_by_insertion(restaurant, place_order):
    place_order("Tarka Dal", times=2)
    Order.objects.update(placed_at=timezone.now())
    place_order("Kulfi", times=2)
    expected_id = restaurant.dishes.get(name="Tarka Dal").pk
    assert load_latest_orders(restaurant.pk, 2).dish.tolist() == [expected_id] * 2
