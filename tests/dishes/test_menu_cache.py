import pytest

from entree.catalogue.models import Dish, Restaurant, Tag
from entree.curation.merging import merge_restaurants, undo_merge
from entree.dining.menu.cache import get_dish_ranker
from tests.factories import make_restaurant


def load_ranker(restaurant):
    return get_dish_ranker(Restaurant.objects.get(pk=restaurant.pk))


@pytest.fixture
def neighbour(restaurant):
    neighbour = make_restaurant(restaurant.city, "Other")
    Dish.objects.create(restaurant=neighbour, name="Kulfi")
    return neighbour


def test_order_of_new_dish_reloads_only_that_menu(client, auth_headers, restaurant, neighbour):
    other_menu = load_ranker(neighbour).menu
    assert not load_ranker(restaurant).menu.find_dish_by_key("dal")
    body = {"orders": [{"order": "1", "restaurant": "testville:spice", "dishes": ["Dal"]}]}
    client.post("/api/v1/orders", body, "application/json", headers=auth_headers)
    assert load_ranker(restaurant).menu.find_dish_by_key("dal")
    assert load_ranker(neighbour).menu is other_menu


def test_closing_a_restaurant_empties_only_its_menu(restaurant, neighbour):
    menu = load_ranker(restaurant).menu
    assert len(load_ranker(neighbour).menu) == 1
    Restaurant.objects.filter(pk=neighbour.pk).update(status="closed")
    assert len(load_ranker(neighbour).menu) == 0
    assert load_ranker(restaurant).menu is menu


def test_renaming_a_tag_reloads_the_menu(restaurant):
    load_ranker(restaurant)
    Tag.objects.filter(name="Vegan").update(name="Plants")
    assert load_ranker(restaurant).menu.find_dish_by_key("aloo gobi").tag_names == ("Plants",)


def test_merge_and_undo_recount_sales(restaurant, neighbour):
    order = neighbour.orders.create(ref="1")
    order.lines.create(dish=neighbour.dishes.get())
    assert load_ranker(restaurant).order_counts.sum() == 0
    merge = merge_restaurants(restaurant, [neighbour])
    assert load_ranker(restaurant).order_counts.sum() == 1
    undo_merge(merge)
    assert load_ranker(restaurant).order_counts.sum() == 0
