import pytest
from django.contrib.admin.models import LogEntry

from entree.accounts.models import User, Visitor
from entree.catalogue.models import City, Dish, Restaurant, Tag, Tombstone
from entree.curation.merging import merge_restaurants
from entree.imports.datasets.sample import load_sample
from entree.operations.task_queue import run_next_task
from entree.visits.models import Event, Order
from tests.curation.helpers import (
    create_logged_visit,
    get_admin_url,
    parse_form_fields,
    run_action,
    submit_form,
)
from tests.factories import make_tag
from tests.loop.factories import ApiDiner


@pytest.fixture
def restaurant(city):
    return city.restaurants.get(ref="1")


def test_delete_refuses_must_have_tag(curator_client):
    tag = make_tag("Step-free garden", facet="access")
    Visitor.objects.create(kind="browser", key="a").must_haves.add(tag)
    assert "must-haves: 1" in submit_form(curator_client, get_admin_url(tag, "delete")).text
    assert Tag.objects.filter(pk=tag.pk).exists()


def test_delete_refuses_merged_restaurant(client, curator_client, city, restaurant):
    merge_restaurants(city.restaurants.get(ref="2"), [restaurant])
    response = submit_form(curator_client, get_admin_url(restaurant, "delete"), post="yes")
    assert "Links that redirect after a merge: 1" in response.text
    assert client.get("/testville/1/").url == "/testville/2/"


def test_delete_refuses_rows_with_history(curator_client, city, restaurant):
    create_logged_visit(city, ("choose", restaurant))
    dish = Dish.objects.create(restaurant=restaurant, name="Soup")
    Order.objects.create(restaurant=restaurant, ref="secret-17").lines.create(dish=dish)
    list_url = get_admin_url(Restaurant)
    responses = [
        curator_client.post(get_admin_url(restaurant, "delete"), {"post": "yes"}),
        curator_client.post(get_admin_url(dish, "delete"), {"post": "yes"}),
        curator_client.post(
            list_url,
            {"action": "delete_selected", "_selected_action": restaurant.pk, "post": "yes"},
        ),
        submit_form(curator_client, get_admin_url(restaurant, "change"), **{"dishes-0-DELETE": 1}),
    ]
    for response in responses:
        assert "are never deleted with" in response.text
        assert "secret-17" not in response.text
    curator_client.post(list_url, parse_form_fields(responses[0]) | {"action": "hide"})
    assert Event.objects.get().restaurant.status == "hidden"
    assert Order.objects.get().lines.get().dish == dish


def test_delete_leaves_tombstone_until_allowed_again(curator_client, city, restaurant):
    Dish.objects.create(restaurant=restaurant, name="Soup")
    submit_form(curator_client, get_admin_url(restaurant, "change"), **{"dishes-0-DELETE": "on"})
    submit_form(curator_client, get_admin_url(city.restaurants.get(ref="2"), "delete"))
    run_action(curator_client, "delete_selected", [make_tag("Zinc roof")], post="yes")
    tombstones = Tombstone.objects.order_by("pk")
    expected = [("dish", "soup"), ("restaurant", "2"), ("tag", "zinc roof")]
    assert list(tombstones.values_list("kind", "key")) == expected
    run_action(curator_client, "allow_again", tombstones[:2])
    assert tombstones.get().kind == "tag"


def test_visit_continues_after_shown_restaurant_is_deleted(client, curator_client, city):
    diner = ApiDiner(client)
    top_id, other_id = diner.ids[:2]
    other = city.restaurants.get(ref=other_id.partition(":")[2])
    submit_form(curator_client, get_admin_url(other, "delete"))
    assert city.restaurants.count() == 19
    diner.take_step("browse", restaurant=top_id)
    assert diner.response.status_code == 200


def test_delete_selected_handles_more_rows_than_a_form_holds(curator_client, city):
    extra = [Restaurant(city=city, name="Spam", ref=f"spam-{index}") for index in range(1100)]
    Restaurant.objects.bulk_create(extra)
    run_action(curator_client, "delete_selected", extra[:1], "?q=spam", post="yes")
    assert run_next_task()
    assert (city.restaurants.count(), Tombstone.objects.count()) == (20, 1100)


@pytest.mark.slow
def test_remove_sample_deletes_only_sample_cities(curator_client, city):
    load_sample()
    url = get_admin_url(City, "remove_sample")
    assert url in curator_client.get(get_admin_url(City)).text
    assert "are invented" in curator_client.get("/admin/dashboard/").text
    submit_form(curator_client, url, answered="")
    assert run_next_task()
    assert list(City.objects.all()) == [city]
    assert not Tombstone.objects.exists()
    assert curator_client.get("/admin/dashboard/").context["totals"].visits == 0


def test_delete_user_removes_address_from_log(superuser_client):
    user = User.objects.create(username="diner@example.com")
    submit_form(superuser_client, get_admin_url(user, "delete"))
    assert list(LogEntry.objects.values_list("object_repr", flat=True)) == [f"user {user.pk}"]


def test_delete_user_keeps_their_history_entries(superuser_client, curator_client, restaurant):
    run_action(curator_client, "close", [restaurant])
    submit_form(superuser_client, get_admin_url(User.objects.get(username="curator"), "delete"))
    history = superuser_client.get(get_admin_url(restaurant, "history")).text
    assert "Closed." in history and "A deleted user" in history
    assert "A deleted user" not in superuser_client.get(get_admin_url(User)).text
