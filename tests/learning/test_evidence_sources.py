"""What a city learns from: orders and other cities, but not one client's repetitions."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.models import City
from entree.dining.services import VisitInput, start_visit
from entree.dining.services.recommenders import get_city_recommender
from entree.learning import sharing
from entree.learning.models import ModelKind, ModelVersion
from entree.learning.training import retrain_model
from entree.visits.history import load_history
from entree.visits.models import Order
from entree.visits.selectors import load_profile
from tests.factories import make_city, make_restaurant
from tests.loop.factories import ApiDiner


def add_orders(city, restaurant_ref, visitors, **fields):
    restaurant, now = city.restaurants.get(ref=restaurant_ref), timezone.now()
    for days, visitor in enumerate(visitors):
        values = {"ref": f"o{days}", "placed_at": now - timedelta(days), **fields}
        Order.objects.create(restaurant=restaurant, visitor=visitor, **values)
    return restaurant


def make_customers(count):
    return [Visitor.objects.create(kind="customer", key=f"c{n}") for n in range(count)]


def test_one_client_repeating_a_choice_changes_no_first_result(city, client):
    def list_first_results():
        starts = [{}, *({"like": f"testville:{n}"} for n in range(10))]
        return [ApiDiner(client, **start).ids[0] for start in starts]

    expected = list_first_results()
    for _ in range(100):
        client.cookies.clear()
        diner = ApiDiner(client)
        diner.take_step("choose", restaurant=diner.ids[-1])
    call_command("retrain")
    assert list_first_results() == expected


def test_orders_alone_train_the_restaurant_ranking(city, client):
    customers = make_customers(60)
    assert "testville:13" not in ApiDiner(client).ids
    add_orders(city, "13", customers[:50])
    add_orders(city, "14", customers[50:])
    call_command("retrain")
    assert ModelVersion.objects.get(kind=ModelKind.RESTAURANTS).status == "live"
    assert "testville:13" in ApiDiner(client).ids


def test_regular_customer_is_offered_to_order_again(city):
    (customer,) = make_customers(1)
    restaurant = add_orders(city, "13", [customer] * 38)
    screen = start_visit(city, VisitInput(), customer)
    assert screen.results[0].listing.id == restaurant.pk
    assert screen.wording.describe_reason(screen.results[0].reasons[0]) == "Order again"
    assert load_history(city).get_visit(38).profile.ordered == (restaurant.pk,)


@pytest.mark.parametrize("fields", [{"ref": f"{Order.MARKED}1"}, {"cancelled_at": timezone.now()}])
def test_mark_or_cancelled_order_is_no_choice(city, fields):
    (customer,) = make_customers(1)
    add_orders(city, "13", [customer], **fields)
    assert (len(load_history(city)), load_profile(customer).ordered) == (0, ())


def test_orders_of_a_customer_with_learning_off_are_unused(city):
    customer = Visitor.objects.create(kind="customer", key="c", learns=False)
    add_orders(city, "13", [customer])
    assert (len(load_history(city)), load_profile(customer).ordered) == (0, ())


@pytest.mark.parametrize("is_sample", [False, True])
def test_untrained_city_starts_from_another_but_not_from_the_sample(city, monkeypatch, is_sample):
    def has_visit_factors():
        town.refresh_from_db()
        return get_city_recommender(town).ranker.extractor.model.visit_factors.component_count > 0

    monkeypatch.setattr(sharing, "MIN_SHARING_VISITORS", 10)
    town, customers = make_city("Newtown"), make_customers(12)
    make_restaurant(town, "Heron")
    add_orders(city, "13", customers[:6])
    add_orders(city, "14", customers[6:])
    if is_sample:
        city.source = City.Source.SAMPLE
    assert not has_visit_factors()
    retrain_model(city, ModelKind.RESTAURANTS)
    assert has_visit_factors() != is_sample
    assert len(start_visit(town, VisitInput()).results) == 1
