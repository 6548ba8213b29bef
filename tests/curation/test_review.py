"""The review queue, and the dashboard's coverage."""

from datetime import date

import pytest
from django.urls import reverse

from entree.accounts.models import User
from entree.catalogue.models import Restaurant
from entree.curation.coverage import compute_coverage
from entree.curation.models import DailyStatistics
from entree.inference.refresh import refresh_inferences
from tests.curation.helpers import parse_form_fields
from tests.factories import make_city, make_restaurant
from tests.inference.helpers import fetch_items, get_inferred


@pytest.fixture
def restaurants(db):
    city = make_city()
    restaurants = [
        make_restaurant(city, "Stadtimbiss", description="Loud, packed and noisy."),
        make_restaurant(city, "Heron"),
        make_restaurant(city, "Stated", price=2, rating=4, liveliness=0.3, creativity=0.6),
    ]
    refresh_inferences()
    return restaurants


def get_url(restaurant):
    return reverse("admin:review_restaurant", args=[restaurant.pk])


def submit_review(client, restaurant, **changes):
    fields = parse_form_fields(client.get(get_url(restaurant)))
    response = client.post(get_url(restaurant), fields | changes, follow=True)
    restaurant.refresh_from_db()
    return response


def test_queue_starts_with_least_certain(curator_client, restaurants):
    response = curator_client.get(reverse("admin:review"), follow=True)
    assert response.context["restaurant"].name == "Heron"
    assert response.context["pending_count"] == 2


def test_queue_starts_with_most_shown(curator_client, restaurants):
    shown = restaurants[0]
    DailyStatistics.objects.create(
        day=date(2027, 1, 1),
        city=shown.city,
        is_logged=False,
        model_version=0,
        metric=DailyStatistics.Metric.SHOWN,
        restaurant=shown,
        count=9,
    )
    assert curator_client.get(reverse("admin:review"), follow=True).context["restaurant"] == shown


def test_saving_states_preselected_guesses_except_unsure_ones(curator_client, restaurants):
    stall, heron, _ = restaurants
    response = submit_review(curator_client, stall, creativity="")
    assert (stall.price, stall.creativity) == (1, None)
    assert stall.liveliness > 0.73
    assert response.context["restaurant"] == heron
    assert "Nothing is left" in submit_review(curator_client, heron).text


def test_verdict_drives_nicer(client, curator_client, restaurants):
    submit_review(curator_client, restaurants[0], verdict="2")
    refresh_inferences()
    quality = get_inferred(fetch_items(client)["Stadtimbiss"], "quality")
    assert quality["evidence"] == ["a curator’s verdict"]


def test_unchanged_guess_keeps_value_stated_meanwhile(curator_client, restaurants):
    stall = restaurants[0]
    fields = parse_form_fields(curator_client.get(get_url(stall)))
    Restaurant.objects.filter(pk=stall.pk).update(price=3.2)
    curator_client.post(get_url(stall), fields)
    stall.refresh_from_db()
    assert stall.price == 3.2


def test_second_review_corrects_or_clears_first(curator_client, restaurants):
    stall = restaurants[0]
    submit_review(curator_client, stall)
    submit_review(curator_client, stall, price="3.0", liveliness="")
    assert (stall.price, stall.liveliness) == (3, None)


def test_skip_saves_nothing_and_moves_to_end(curator_client, restaurants):
    stall, heron, _ = restaurants
    response = submit_review(curator_client, heron, skip="", price="2.0")
    assert (response.context["restaurant"], heron.price) == (stall, None)
    assert submit_review(curator_client, stall).context["restaurant"] == heron


@pytest.mark.parametrize("changes", [{"price": "9"}, {"guess_price": "nan"}, {"verdict": "x"}])
def test_invalid_level_saves_nothing(curator_client, restaurants, changes):
    assert "Nothing was saved" in submit_review(curator_client, restaurants[0], **changes).text
    assert restaurants[0].price is None


def test_review_needs_permission(client, restaurants):
    client.force_login(User.objects.create_user("clerk", is_staff=True))
    assert client.post(get_url(restaurants[0])).status_code == 403


def test_coverage_separates_stated_inferred_and_unknown(curator_client, restaurants):
    make_restaurant(restaurants[0].city, "Tagged", ["Quiet for Conversation"])
    coverage = {row.label: row[1:] for row in compute_coverage(Restaurant.objects.all())}
    assert coverage["Price"] == (0.25, 0.25, 0.5)
    assert coverage["Liveliness"] == (0.5, 0.25, 0.25)
    assert 'id="coverage"' in curator_client.get(reverse("admin:dashboard")).text
