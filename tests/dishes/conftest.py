from datetime import UTC, datetime, timedelta

import pytest

from entree.accounts.models import Visitor
from entree.accounts.services import create_api_key, ensure_visitor
from entree.catalogue.invalidation import defer_invalidation
from entree.catalogue.models import Dish
from entree.visits.models import Order
from tests.dishes.factories import NAMES
from tests.factories import make_city, make_restaurant, make_tag

FIRST_ORDER_TIME = datetime(1997, 3, 1, tzinfo=UTC)


@pytest.fixture
def restaurant(db):
    restaurant = make_restaurant(make_city(), "Spice")
    with defer_invalidation():
        for name in NAMES:
            Dish.objects.create(restaurant=restaurant, name=name)
        for diet, names in {"Vegetarian": ["Saag Paneer"], "Vegan": ["Aloo Gobi"]}.items():
            make_tag(diet, facet="diet").dishes.set(restaurant.dishes.filter(name__in=names))
    restaurant.city.refresh_from_db()
    return restaurant


@pytest.fixture
def place_order(restaurant):
    def create_orders(*names, customer=None, times=1, **fields):
        visitor = ensure_visitor(Visitor.Kind.CUSTOMER, customer) if customer else None
        for _ in range(times):
            number = Order.with_staged.count()
            placed = Order.objects.create(
                restaurant=restaurant,
                ref=f"past-{number}",
                visitor=visitor,
                placed_at=FIRST_ORDER_TIME + timedelta(hours=number),
                **fields,
            )
            for name in names:
                placed.lines.create(dish=Dish.objects.get(restaurant=restaurant, name=name))

    return create_orders


@pytest.fixture
def auth_headers(db):
    return {"Authorization": f"Bearer {create_api_key('platform')}"}


@pytest.fixture
def get_dishes(client, restaurant, auth_headers):
    def request_dishes(**query):
        response = client.get(
            "/api/v1/restaurants/testville:spice/dishes", query, headers=auth_headers
        )
        assert response.status_code == 200, response.content
        return {dish["name"]: dish["reasons"] for dish in response.json()["results"]}

    return request_dishes
