from random import Random

import pytest
from django.core.management import call_command
from django.db.models import Count

from entree.accounts.models import SavedPlace, Visitor
from entree.catalogue.hours import is_open
from entree.catalogue.models import Category, City, Dish, Restaurant
from entree.catalogue.snapshot import load_snapshot
from entree.catalogue.vocabulary import Vocabulary
from entree.dining.services import VisitInput, get_screen, start_visit
from entree.imports.datasets.sample import (
    describe_sample_removal,
    history,
    load_sample,
    load_sample_once,
    remove_sample,
)
from entree.imports.datasets.sample.generation import generate_restaurants
from entree.learning.models import TrainingState
from entree.visits.models import Event, Order, OrderLine, Visit
from tests.factories import make_city, make_restaurant

pytestmark = pytest.mark.django_db


@pytest.fixture
def short_history(monkeypatch):
    monkeypatch.setattr(history, "_VISIT_COUNT", 30)
    monkeypatch.setattr(history, "_ORDER_COUNT", 30)


def test_generate_restaurants_gives_valid_rows_with_known_tags(short_history):
    samples, vocabulary = generate_restaurants(Random(0)), Vocabulary.load()
    names = {tag for sample in samples for owner in (sample, *sample.menu) for tag in owner.tags}
    assert [name for name in names if not vocabulary.find_tag(name)] == []
    for sample in samples:
        restaurant = sample.restaurant
        restaurant.clean_fields(exclude=["city", "batch", "merged_into", "imported"])
        assert restaurant.phone.startswith("+44 1632 960")
        if restaurant.hours:
            assert is_open(restaurant.hours, history.timezone.now(), "Europe/London") is not None


@pytest.mark.slow
def test_load_sample_creates_two_cities_with_history():
    town, village = load_sample()
    assert 240 <= town.size <= 260
    assert village.size < 15 < len(load_snapshot(village).listings)
    assert load_snapshot(town).catalogue.axes.enabled.all()
    assert town.restaurants.filter(name="Patty & Pickle").count() == 4
    assert town.restaurants.filter(price=None).exists()
    assert Visitor.objects.annotate(n=Count("visits")).filter(n__gte=5).count() > 100
    assert 0.75 < Event.objects.filter(action="choose").count() / Visit.objects.count() < 0.95
    assert TrainingState.objects.filter(city=town, state="queued").count() == 2

    curry = Order.objects.filter(lines__dish__name="Butter chicken")
    lamb = Order.objects.filter(lines__dish__name="Lamb rogan josh")
    with_naan = [
        o.filter(lines__dish__name="Garlic naan").count() / o.count() for o in (curry, lamb)
    ]
    assert with_naan[0] > 1.5 * with_naan[1]
    assert not Dish.objects.filter(tags__name="Vegan").exclude(tags__name="Vegetarian").exists()
    assert load_sample() == []


@pytest.mark.slow
def test_remove_sample_keeps_real_data(short_history):
    city = make_city("Port Alder")
    real_restaurants = [make_restaurant(city, f"Real {n}", ["Thai"]) for n in range(3)]
    town, _ = load_sample()
    assert town.slug == "port-alder-sample"
    sample_restaurant = town.restaurants.first()
    Dish.objects.create(
        restaurant=real_restaurants[0], name="Soup", category=Category.objects.get(key="mains")
    )
    visitor = Visitor.objects.create(kind="browser", key="someone")
    for restaurant in (sample_restaurant, real_restaurants[0]):
        SavedPlace.objects.create(visitor=visitor, restaurant=restaurant)
    start_visit(town, VisitInput(), visitor, Visit.Channel.SITE)
    start_visit(city, VisitInput(like=sample_restaurant.public_id), visitor, Visit.Channel.SITE)

    assert "1 saved place, 1 visit and 0 orders" in describe_sample_removal()
    call_command("sample", "remove")

    assert list(City.with_staged.all()) == [city]
    assert set(Restaurant.with_staged.all()) == set(real_restaurants)
    assert list(Visitor.with_staged.all()) == [visitor]
    assert SavedPlace.objects.get().restaurant == real_restaurants[0]
    assert Category.with_staged.get() == Dish.with_staged.get().category
    assert not OrderLine.objects.exists()
    visit = Visit.with_staged.get()
    assert (visit.city, visit.entry.get("like")) == (city, None)
    assert get_screen(visit.token, owner_key=visitor.key).results


@pytest.mark.slow
def test_load_sample_once_does_not_reload_after_removal(short_history):
    load_sample_once()
    assert remove_sample() == 2
    load_sample_once()
    assert not City.objects.exists()
    call_command("sample", "load")
    assert City.objects.count() == 2


def test_load_sample_once_skips_database_with_city():
    make_city()
    load_sample_once()
    assert City.objects.count() == 1


def test_remove_sample_before_first_start_prevents_loading():
    assert remove_sample() == 0
    load_sample_once()
    assert not City.objects.exists()
