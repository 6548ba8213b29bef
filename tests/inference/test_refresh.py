"""When inference runs, and what diners and the API see of it."""

from io import StringIO

import pytest
from django.core.management import call_command

from entree.catalogue.models import City, Dish, Restaurant
from entree.inference.refresh import get_stale_cities, refresh_inferences
from tests.factories import make_city, make_restaurant
from tests.inference.helpers import fetch_items, get_inferred
from tests.loop.factories import ApiDiner


def list_names(diner):
    return [result["name"] for result in diner.screen["results"]]


def test_import_infers_values_with_evidence(db, client, tmp_path):
    path = tmp_path / "places.csv"
    path.write_text("name,city,description\nHeron,Testville,A hushed dining room.\n")
    call_command("import_restaurants", str(path), stdout=StringIO())
    item = fetch_items(client)["Heron"]
    assert item["axes"]["liveliness"] < 0.4
    assert get_inferred(item, "liveliness") == {
        "attribute": "liveliness",
        "label": "probably quiet",
        "evidence": ["“hushed dining room”"],
    }
    page = client.get(Restaurant.objects.get().get_absolute_url()).text
    assert "<b>Probably quiet</b>, going by “hushed dining room”." in page
    assert not get_stale_cities().exists()


def test_refresh_rewrites_only_what_has_changed(city, client):
    heron = make_restaurant(city, "Heron", description="Loud and packed.")
    make_restaurant(city, "Stork")
    assert (refresh_inferences(), refresh_inferences()) == (2, 0)
    heron.description = "Calm and quiet."
    heron.save()
    assert refresh_inferences() == 1
    assert fetch_items(client)["Heron"]["axes"]["liveliness"] < 0.5


def test_other_lexicon_makes_city_stale(city):
    refresh_inferences()
    City._base_manager.update(inference_rules="older")
    assert list(get_stale_cities()) == [city]


def test_stated_value_outranks_estimate_at_once(city, client):
    heron = make_restaurant(city, "Heron Imbiss Bangkok", description="Loud and packed.")
    refresh_inferences()
    assert {"price", "liveliness", "cuisine"} <= {
        value["attribute"] for value in fetch_items(client)[heron.name]["inferred"]
    }
    heron.price = 4
    heron.save()
    heron.tags.set(make_restaurant(city, "Other", ["Quiet for Conversation", "Greek"]).tags.all())
    item = fetch_items(client)[heron.name]
    assert item["axes"]["price"] == 0.875
    assert item["axes"]["liveliness"] < 0.5
    assert not {"price", "liveliness", "cuisine"} & {v["attribute"] for v in item["inferred"]}


def test_menu_prices_are_relative_to_city(city, client):
    for price in (6, 10, 12, 14, 40):
        restaurant = make_restaurant(city, f"Place {price}")
        for number in range(3):
            Dish.objects.create(restaurant=restaurant, name=f"Dish {number}", price=price)
    refresh_inferences()
    items = fetch_items(client)
    assert get_inferred(items["Place 6"], "price")["label"] == "probably $"
    assert get_inferred(items["Place 40"], "price")["evidence"] == ["high prices on its menu"]
    Dish.objects.filter(price=6).update(price=50)
    refresh_inferences()
    assert get_inferred(fetch_items(client)["Place 6"], "price")["label"] == "probably $$$$"


def test_inferred_tag_ranks_after_stated_one_and_meets_no_must_have(city, client):
    make_restaurant(city, "Bangkok Garden")
    make_restaurant(city, "Heron", ["Thai"])
    make_restaurant(city, "Stork", ["Greek"])
    refresh_inferences()
    diner = ApiDiner(client, wishes={"cuisine": "Thai"})
    stated, inferred, _ = diner.screen["results"]
    assert (stated["name"], inferred["name"]) == ("Heron", "Bangkok Garden")
    assert (inferred["cuisines"], inferred["reasons"]) == ([], ["Probably Thai"])
    assert list_names(ApiDiner(client, must=["Thai"])) == ["Heron"]


def test_api_reports_request_that_only_an_inferred_tag_satisfies(city, client):
    make_restaurant(city, "Bangkok Garden")
    make_restaurant(city, "Heron", ["Thai"])
    refresh_inferences()
    diner = ApiDiner(client, wishes={"cuisine": "Thai"})
    stated, inferred = diner.screen["results"]
    assert (stated["violations"], stated["unconfirmed"], diner.screen["notice"]) == ([], [], None)
    assert inferred["violations"] == inferred["unconfirmed"] == ["Thai"]
    screen = ApiDiner(client, wishes={"cuisine": "Thai"}, exclude=["testville:heron"]).screen
    assert screen["notice"] == "Bangkok Garden probably matches “Thai”, but is not listed so."
    assert [chip["satisfied"] for chip in screen["constraints"]] == [False]


def test_cheaper_and_nicer_work_without_prices_or_ratings(city, client):
    for name in ("Kirchenwirt", "Stadtimbiss", "Schlosshotel Rabe"):
        make_restaurant(city, name)
    refresh_inferences()
    for action, expected in (("cheaper", "Stadtimbiss"), ("nicer", "Schlosshotel Rabe")):
        diner = ApiDiner(client)
        top = diner.take_step(action, restaurant="testville:kirchenwirt")["results"][0]
        assert top["name"] == expected
        assert top["reasons"][0] == f"Probably {action} than Kirchenwirt"
    assert get_inferred(top, "quality")["evidence"][0].startswith("the setting")


@pytest.mark.parametrize("source", ["name", "description", "menu"])
def test_like_this_follows_words_where_tags_are_thin(city, client, source):
    def add_restaurant(name, words):
        description = f"We serve {', '.join(words)}." if source == "description" else ""
        restaurant = make_restaurant(city, name, ["Regional"], description=description)
        for word in words if source == "menu" else ():
            Dish.objects.create(restaurant=restaurant, name=word)

    inn, other_inn = ("Gasthof Rabe", "Kirchenwirt") if source == "name" else ("Rabe", "Kirche")
    add_restaurant(inn, ["venison", "chanterelles", "elderflower"])
    for number in range(12):
        add_restaurant(f"Place {number}", ["trout", "cabbage", "barley", "plums"][number % 2 :])
    add_restaurant(other_inn, ["venison", "chanterelles", "barley"])
    refresh_inferences()
    reference = Restaurant.objects.get(name=inn).public_id
    assert list_names(ApiDiner(client, like=reference))[0] == other_inn


def test_entree_cities_stay_as_published(db, client):
    make_restaurant(make_city(source=City.Source.ENTREE), "Bangkok Imbiss")
    refresh_inferences()
    assert fetch_items(client)["Bangkok Imbiss"]["inferred"] == []


def test_list_restaurants_pages_open_restaurants(city, client):
    for number in range(5):
        make_restaurant(city, f"Place {number}", status="hidden" if number == 1 else "open")
    url = "/api/v1/cities/testville/restaurants"
    page = client.get(url, {"limit": 2, "offset": 1}).json()
    assert [item["id"] for item in page["items"]] == ["testville:place-2", "testville:place-3"]
    assert page["count"] == 4
    assert client.get(url, {"offset": 9}).json() == {"items": [], "count": 4}
    for query in ({"limit": 101}, {"limit": 0}, {"offset": -1}):
        assert client.get(url, query).status_code == 422
    assert client.get("/api/v1/cities/nowhere/restaurants").status_code == 404
