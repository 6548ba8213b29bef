import re

import pytest
from django.test import Client

from entree.accounts import preferences
from entree.accounts.models import SavedPlace, Visitor
from entree.catalogue.models import Dish, Restaurant, Tag
from entree.dining.services import StepInput, VisitInput, start_visit, take_step
from entree.visits.history import load_history
from entree.visits.models import Event, Order, Visit
from entree.visits.selectors import load_profile
from recommender.visit import Action, Profile
from tests.accounts.helpers import EMAIL, create_history, list_names, sign_up
from tests.factories import make_city, make_restaurant, make_tag
from tests.site.helpers import CUISINES, parse_result_refs, post_start, post_step

pytestmark = pytest.mark.usefixtures("town")


def get_profile():
    return load_profile(Visitor.objects.get())


def find_removals(page):
    return re.findall(r'name="(\w+)" value="([\w:]+)" aria-label="Remove', page.text)


def test_taste_page_shows_history_to_owner_only(client):
    create_history(client)
    chosen = Event.objects.get(action="choose").restaurant
    own_page, other_page = client.get("/me/").text, Client().get("/me/").text
    for text in ("Like Café Zoë, Thai, Cheaper", f"Chose {chosen.name}", "Greek", "Vegetarian"):
        assert text in own_page
        assert text not in other_page


def test_everything_learned_can_be_removed_and_learned_again(client):
    create_history(client)
    visitor, restaurant = Visitor.objects.get(), Restaurant.objects.get(ref="4")
    order = Order.objects.create(restaurant=restaurant, visitor=visitor, ref="site-1")
    order.lines.create(dish=Dish.objects.create(restaurant=restaurant, name="Leek pie"))
    removals = find_removals(client.get("/me/"))
    assert {name for name, _ in removals} == {"must", "taste", "habit", "liked", "mark"}
    for name, value in removals * 2:
        assert client.post("/me/remove/", {name: value}).url == "/me/"
    assert get_profile() == Profile()
    page = client.get("/me/")
    assert not find_removals(page)
    assert "Nothing learned yet" in page.text
    post_step(client, post_start(client), "cheaper")
    assert sum(get_profile().critiques) == 1


@pytest.mark.parametrize("fields", [{}, {"must": "x"}, {"liked": 10**30}, {"habit": "choose"}])
def test_remove_rejects_invalid_input(client, fields):
    assert client.post("/me/remove/", fields).status_code == 422


def test_remove_redirects_only_within_site(client):
    for next_url, expected in (("/testville/", "/testville/"), ("//example.org/", "/me/")):
        assert client.post("/me/remove/", {"must": 1, "next": next_url}).url == expected


def test_entry_point_is_liked_only_when_repeated(client):
    post_step(client, post_start(client, like="testville:12"), "cheaper")
    assert get_profile().liked == ()
    post_start(client, like="testville:12", wish="Thai")
    assert get_profile().liked == (Restaurant.objects.get(ref="12").pk,)


def test_download_gives_names_and_only_own_data(client):
    create_history(client)
    post_start(Client())
    data = client.post("/me/download/").json()
    assert (data["tastes"], data["must_haves"]) == (["Greek", "Thai"], ["Vegetarian"])
    assert [place["id"] for place in data["saved_places"]] == ["testville:3"]
    [visit] = data["visits"]
    assert visit["entry"] == {
        "like": {"id": "testville:12", "name": "Café Zoë"},
        "wishes": ["Thai"],
        "price": 2,
        "must": [],
        "open_now": True,
        "surprise": False,
        "query": "",
    }
    assert [event["action"] for event in visit["clicks"]] == ["entry", "cheaper", "choose"]
    assert visit["clicks"][1]["restaurant"] == visit["clicks"][0]["screen"]["results"][0]


def test_download_without_history_gives_account_or_explanation(client):
    assert "Nothing is stored" in client.get("/me/download/", follow=True).text
    sign_up(client)
    assert "Download" in client.get("/me/").text
    assert client.get("/me/download/").json()["account"]["email"] == EMAIL


def test_learning_off_is_reversible_except_for_visits_meanwhile(client, town):
    create_history(client)
    profile = get_profile()
    client.post("/me/learning/", {"learning": "off"})
    post_step(client, post_start(client, picked="Italian"), "choose")
    assert Visit.objects.latest("pk").profile == {}
    assert len(load_history(town)) == 0
    client.post("/me/learning/", {"learning": "on"})
    assert get_profile() == profile
    assert len(load_history(town)) == 1


def test_click_during_pause_keeps_earlier_visit_out_of_training(client, town):
    url = post_start(client, picked="Italian")
    client.post("/me/learning/", {"learning": "off"})
    post_step(client, url, "choose")
    client.post("/me/learning/", {"learning": "on"})
    assert len(load_history(town)) == 0


def test_must_haves_can_change_with_learning_off(client):
    client.post("/me/learning/", {"learning": "off"})
    assert 'value="Vegetarian"' in client.get("/me/survey/").text
    client.post("/me/survey/", {"must": "Vegetarian"})
    client.post("/me/remove/", dict(find_removals(client.get("/me/"))))
    assert not Visitor.objects.get().must_haves.exists()


def test_start_stores_cuisines_as_tastes_and_diets_as_must_haves(client):
    post_start(client, picked="Vegetarian", wish=["Greek", "Hushed"])
    visitor = Visitor.objects.get()
    assert list_names(visitor.tastes) == ["Greek"]
    assert list_names(visitor.must_haves) == ["Vegetarian"]


def test_stale_forms_remove_no_preference(client):
    client.post("/me/survey/?city=testville", {"taste": "Greek", "must": "Vegetarian"})
    client.post("/me/survey/?city=testville", {"taste": "Thai"})
    post_start(client)
    visitor = Visitor.objects.get()
    assert list_names(visitor.tastes) == ["Greek", "Thai"]
    assert Visit.objects.get().entry["must"] == [visitor.must_haves.get().pk]


def test_survey_with_unknown_tag_changes_nothing(client):
    response = client.post("/me/survey/?city=testville", {"taste": "Thai", "must": "Martian"})
    assert response.status_code == 422
    assert not Visitor.objects.get().tastes.exists()


def test_survey_of_untagged_city_borrows_questions(client):
    city = make_city("Plainton")
    for number in range(30):
        make_restaurant(city, f"Plain {number}")
    for path in ("/me/survey/", "/me/survey/?city=plainton"):
        assert 'value="Greek"' in client.get(path).text


def test_must_have_limit_stores_none_of_a_request(client, monkeypatch):
    monkeypatch.setattr(preferences, "MAX_MUST_HAVES", 1)
    response = client.post("/me/survey/", {"must": ["Vegetarian", "Hushed"]})
    assert response.status_code == 422
    assert not Visitor.objects.get().must_haves.exists()


def test_find_unmet_must_haves_accepts_stricter_diet(town):
    vegan = make_restaurant(town, "Sprout", [make_tag("Vegan", facet="diet")])
    other = Restaurant.objects.get(ref="3")
    must_haves = {Tag.objects.get(name="Vegetarian").pk: "Vegetarian"}
    unmet = preferences.find_unmet_must_haves(must_haves, [vegan.pk, other.pk])
    assert unmet == {other.pk: ["Vegetarian"]}


def test_save_is_idempotent_even_at_limit(client, monkeypatch):
    monkeypatch.setattr(preferences, "MAX_SAVED_PLACES", 1)
    statuses = [client.post("/me/save/", {"save": f"testville:{n}"}).status_code for n in "334"]
    assert (statuses, SavedPlace.objects.count()) == ([302, 302, 422], 1)


def test_saved_list_marks_unmet_must_have(client):
    create_history(client)
    assert "Vegetarian" in client.get("/me/saved/").text


def test_hidden_restaurant_can_be_removed_from_saved(client):
    client.post("/me/save/", {"save": "testville:3"})
    Restaurant.objects.filter(ref="3").update(status="hidden")
    page = client.post("/me/save/", {"forget": "testville:3"}, follow=True)
    assert 'href="/account/sign-in/' in page.text
    assert not SavedPlace.objects.exists()


@pytest.mark.parametrize("cuisine", CUISINES)
@pytest.mark.parametrize("atmosphere", ["Hushed", "Bustling"])
def test_survey_decides_top_result_unless_visit_asks_otherwise(client, cuisine, atmosphere):
    def get_top_tags(**fields):
        ref = parse_result_refs(client.get(post_start(client, **fields)))[0]
        return set(list_names(Restaurant.objects.get(ref=ref).tags))

    client.post("/me/survey/", {"taste": [cuisine, atmosphere]})
    assert {cuisine, atmosphere} <= get_top_tags()
    assert "Thai" in get_top_tags(like="testville:12")
    assert "Greek" in get_top_tags(wish="Greek")


def test_stored_must_have_applies_to_reopened_visit(client):
    screen_url = post_start(client)
    client.post("/me/survey/", {"must": "Vegetarian"})
    for response in (client.get(screen_url, follow=True), post_step(client, screen_url, "browse")):
        assert all(ref % 4 == 0 for ref in parse_result_refs(response))
    assert parse_result_refs(response)


def test_recent_visit_quotes_typed_queries(client, town):
    client.post("/me/learning/", {"learning": "on"})
    visitor = Visitor.objects.get()
    token = start_visit(town, VisitInput(query="cheap thai"), visitor, Visit.Channel.SITE).token
    take_step(token, StepInput(Action.QUERY, value="quieter"), visitor.key)
    assert "“cheap thai”, “quieter”" in client.get("/me/").text
