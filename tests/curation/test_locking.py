"""Concurrent edits and repeated submissions in the admin's forms and editable lists."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import connection, connections
from django.test import Client
from django.test.utils import CaptureQueriesContext

from entree.accounts.models import ApiKey
from entree.catalogue.models import Dish, Restaurant, Tag
from entree.curation.merging import merge_restaurants
from entree.visits.models import ActionScore
from tests.curation.helpers import get_admin_url, parse_form_fields, run_action, submit_form
from tests.factories import make_city, make_restaurant, make_tag


@pytest.fixture
def restaurant(db):
    restaurant = make_restaurant(make_city(), "Luna", ["Thai"], description="One\nTwo", phone="1")
    for name in ("Laksa", "Soup"):
        Dish.objects.create(restaurant=restaurant, name=name, price=5)
    return restaurant


def open_form(client, url):
    """Load the form now, and return a function that submits it later. None unticks a box."""
    loaded_fields = parse_form_fields(client.get(url))

    def submit_later(**changes):
        data = loaded_fields | changes | {"_save": "Save"}
        return client.post(url, {k: v for k, v in data.items() if v is not None}, follow=True)

    return submit_later


def test_change_form_keeps_concurrent_edits_to_other_fields(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(restaurant, "change"))
    run_action(curator_client, "close", [restaurant])
    restaurant.tags.add(make_tag("Zinc roof"))
    Dish.objects.filter(name="Laksa").update(available=False)
    assert submit(phone="2", **{"dishes-0-price": "6"}).redirect_chain
    restaurant.refresh_from_db()
    assert (restaurant.status, restaurant.phone, restaurant.tags.count()) == ("closed", "2", 2)
    assert Dish.objects.values_list("price", "available").get(name="Laksa") == (6, False)


def test_change_form_writes_only_changed_columns(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(restaurant, "change"))
    with CaptureQueriesContext(connection) as queries:
        submit(phone="2")
    prefixes = ('UPDATE "catalogue_restaurant"', 'UPDATE "catalogue_dish"')
    [update] = [query["sql"] for query in queries if query["sql"].startswith(prefixes)]
    assert update.split(" SET ")[1].split(" WHERE ")[0] == "\"phone\" = '2'"


def test_change_form_stores_line_breaks_as_lf(curator_client, restaurant):
    submit_form(curator_client, get_admin_url(restaurant, "change"), description="One\r\nThree")
    assert Restaurant.objects.get().description == "One\nThree"


@pytest.mark.parametrize("field", ["phone", "description", "rating", "chosen_tags"])
def test_change_form_reports_conflict_once(curator_client, restaurant, field):
    url = get_admin_url(restaurant, "change")
    theirs, mine = ("3", "4") if field != "chosen_tags" else (make_tag(n).pk for n in ("Qa", "Qb"))
    submit = open_form(curator_client, url)
    submit_form(curator_client, url, **{field: theirs})
    conflict = submit(**{field: mine}, address="New Street")
    assert "Someone changed this to" in conflict.text
    assert Restaurant.objects.get().address == ""
    assert curator_client.post(url, parse_form_fields(conflict)).status_code == 302
    saved = parse_form_fields(curator_client.get(url))
    assert (float(saved[field][0]), saved["address"]) == (float(mine), ["New Street"])


def test_change_form_accepts_identical_concurrent_edit(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(restaurant, "change"))
    Restaurant.objects.update(phone="2")
    assert submit(phone="2").redirect_chain


def test_change_form_keeps_first_tags_across_validation_error(curator_client, restaurant):
    restaurant.tags.clear()
    url, tag = get_admin_url(restaurant, "change"), make_tag("Zinc roof")
    invalid = submit_form(curator_client, url, chosen_tags=tag.pk, rating="9")
    curator_client.post(url, parse_form_fields(invalid) | {"rating": "4"})
    assert restaurant.tags.get() == tag


def test_change_form_refuses_edit_after_merge(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(restaurant, "change"))
    kept = make_restaurant(restaurant.city, "La Luna")
    merge_restaurants(kept, [restaurant])
    assert "has been merged into La Luna" in submit(phone="2").text
    restaurant.refresh_from_db()
    assert (restaurant.status, restaurant.merged_into) == ("hidden", kept)
    assert kept.dishes.count() == 2


def test_inline_does_not_recreate_deleted_row(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(restaurant, "change"))
    Dish.objects.filter(name="Laksa").delete()
    assert "deleted or moved a row" in submit(**{"dishes-0-price": "9"}).text
    assert submit(phone="2").redirect_chain
    assert Dish.objects.get().name == "Soup"


def test_editable_list_keeps_edit_from_other_tab(curator_client, restaurant):
    first_tab, second_tab = (open_form(curator_client, get_admin_url(Dish)) for _ in range(2))
    first_tab(**{"form-0-available": None})
    assert "1 dish was changed" in second_tab(**{"form-1-price": "7"}).text
    rows = Dish.objects.order_by("name").values_list("price", "available")
    assert list(rows) == [(5, False), (7, True)]


def test_editable_list_shows_conflict_on_its_own_row(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(Dish))
    Dish.objects.filter(name="Soup").update(price=6)
    Dish.objects.create(restaurant=restaurant, name="Added first")
    conflict = submit(**{"form-1-price": "7"})
    assert "Someone changed this to “6.00”" in conflict.text
    assert [dish.name for dish in conflict.context["cl"].result_list] == ["Laksa", "Soup"]
    curator_client.post(get_admin_url(Dish), parse_form_fields(conflict) | {"_save": "Save"})
    assert Dish.objects.get(name="Soup").price == Decimal(7)


def test_editable_list_handles_deleted_row(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(Dish))
    Dish.objects.filter(name="Laksa").delete()
    assert "Nothing was saved" in submit(**{"form-0-price": "7"}).text
    submit(**{"form-1-price": "7"})
    assert Dish.objects.values_list("name", "price").get() == ("Soup", 7)


def test_event_scores_keep_edit_from_other_tab(superuser_client):
    for action in ("browse", "nicer"):
        ActionScore.objects.create(action=action, score=0)
    url = get_admin_url(ActionScore)
    first_tab, second_tab = (open_form(superuser_client, url) for _ in range(2))
    first_tab(**{"form-0-score": "0.1"})
    second_tab(**{"form-1-score": "0.2"})
    assert sorted(ActionScore.objects.values_list("score", flat=True)) == [0.1, 0.2]


def test_add_form_ignores_repeated_submission(curator_client, restaurant):
    submit = open_form(curator_client, get_admin_url(Restaurant, "add"))
    submit(name="Sole", city=restaurant.city_id)
    assert "already been saved" in submit(name="Sole", city=restaurant.city_id).text
    submit(name="Stella", city=restaurant.city_id)  # after Back
    assert sorted(map(str, Restaurant.objects.all())) == ["Luna", "Sole", "Stella"]


def test_add_form_can_be_resubmitted_after_error(curator_client):
    existing = make_tag("Zinc roof")
    submit = open_form(curator_client, get_admin_url(Tag, "add"))
    assert "already exists" in submit(name="Zinc roof").text
    existing.delete()
    assert "added successfully" in submit(name="Zinc roof").text


def test_api_key_page_reload_creates_no_second_key(superuser_client):
    submit = open_form(superuser_client, get_admin_url(ApiKey, "add"))
    secret = submit(name="Till").context["secret"]
    reloaded = submit(name="Till").text
    assert "cannot be shown again" in reloaded and secret not in reloaded
    assert ApiKey.objects.count() == 1


@pytest.mark.skipif(connection.vendor != "postgresql", reason="Needs concurrent transactions.")
@pytest.mark.django_db(transaction=True)
def test_add_form_ignores_simultaneous_submission(admin_client):
    url = get_admin_url(Restaurant, "add")
    data = parse_form_fields(admin_client.get(url)) | {"name": "Sole", "city": make_city().pk}

    def post_form(_):
        client = Client()
        client.cookies = admin_client.cookies
        try:
            return client.post(url, data).status_code
        finally:
            connections.close_all()

    with ThreadPoolExecutor(3) as executor:
        assert set(executor.map(post_form, range(3))) == {302}
    assert Restaurant.objects.count() == 1
