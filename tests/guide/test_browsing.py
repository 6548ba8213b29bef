import re
from types import SimpleNamespace

import pytest
from django.test import Client

from entree.catalogue.models import CityAlias
from tests.curation.helpers import parse_form_fields
from tests.factories import make_city, make_restaurant, make_tag
from tests.guide.helpers import parse_listed_refs
from tests.site.helpers import parse_result_refs, post_start

URL = "/cities/testville/"


def list_refs(client, path="", **query):
    return set(map(int, parse_listed_refs(client.get(URL + path, query))))


def test_pages_list_each_open_restaurant_once(client, city):
    for number in range(24, 30):
        make_restaurant(city, "Chain", ref=str(number))
    make_restaurant(city, "Gone", status="closed")
    refs = [ref for page in (1, 2) for ref in parse_listed_refs(client.get(URL, {"page": page}))]
    assert sorted(map(int, refs)) == list(range(30))
    assert URL in client.get("/testville/").text


@pytest.mark.parametrize(
    ("path", "query", "expected"),
    [
        ("cuisine/thai/", {}, set(range(0, 24, 3))),
        ("cuisine/thai/", {"must": "Vegetarian"}, {0, 12}),
        ("", {"cuisine": "greek", "open_now": ""}, {2, 8, 14, 20}),
        ("", {"q": "vegetarian italian"}, {4, 16}),
        ("", {"price": "1", "wish": "Hushed"}, {0, 2}),
    ],
)
def test_filters_give_matches_on_list_and_map(client, city, path, query, expected):
    assert list_refs(client, path, **query) == expected
    pins = client.get(client.get(URL + path, query).context["pins_url"]).json()["pins"]
    assert {pin["url"] for pin in pins} == {f"/testville/{ref}/" for ref in expected}


def test_list_obeys_stored_must_haves(client, city):
    post_start(client, must="Vegetarian")
    assert list_refs(client) == set(range(0, 24, 4))


def test_neighbourhoods_come_from_tags_and_addresses(client, city):
    city.restaurants.get(ref="1").tags.add(make_tag("Docks", facet="location"))
    city.restaurants.filter(ref__in="23").update(address="1 Mill Lane, Mülln, 5020 Testville")
    assert list_refs(client, "neighbourhood/docks/") == {1}
    assert list_refs(client, "neighbourhood/mulln/") == {2, 3}
    assert f"{URL}neighbourhood/mulln/" in client.get("/testville/2/").text


def test_visit_starts_with_constraints_of_list(client, city):
    response = client.get(URL + "cuisine/thai/", {"must": "Vegetarian"})
    form = SimpleNamespace(text=response.text[response.text.index('<form id="start"') :])
    screen = client.post("/visits/", parse_form_fields(form), follow=True)
    assert set(parse_result_refs(screen)[:2]) == {0, 12}


@pytest.mark.parametrize(
    ("path", "status"),
    [("?page=9", 404), ("?page=x", 404), ("cuisine/none/", 404), ("?q=%00", 200)]
    + [(path, 422) for path in ("?price=9", "?must=%00", "?q=" + "a" * 301)],
)
def test_bad_parameters_get_client_error(client, city, path, status):
    assert client.get(URL + path).status_code == status


def test_former_city_slug_redirects(client, city):
    CityAlias.objects.create(city=city, name="Old", slug="old")
    assert client.get("/cities/old/cuisine/thai/?price=1").url == URL + "cuisine/thai/?price=1"


@pytest.mark.parametrize("word", ["lists", "browse", "photo-1", "sitemap", "clicks"])
def test_guide_routes_shadow_no_city_or_restaurant(client, db, word):
    make_restaurant(make_city("Wordy", slug=word), "Heron", ref=word)
    assert "Where to eat in Wordy" in client.get(f"/{word}/").text
    assert "<h1>Heron" in client.get(f"/{word}/{word}/").text


def test_screen_pins_are_private_and_match_results(client, city):
    url = post_start(client)
    names = [pin["url"].split("/")[2] for pin in client.get(url + "pins.json").json()["pins"]]
    assert list(map(int, names)) == parse_result_refs(client.get(url))
    assert Client().get(url + "pins.json").status_code == 404


def test_link_pins_match_results_of_link(client, city):
    response = client.get("/testville/?q=thai")
    assert f'data-pins-url="{URL}link-pins.json"' in response.text
    pins = client.get(URL + "link-pins.json?q=thai").json()["pins"]
    expected = [
        f"/testville/{ref}/"
        for ref in re.findall(r"(?:value=\"|on=)testville:(\d+)", response.text)
    ]
    assert [pin["url"] for pin in pins] == list(dict.fromkeys(expected))


def test_large_map_serves_the_first_pins_within_its_bounds(client, city, monkeypatch):
    monkeypatch.setattr("entree.guide.views.browse.MAX_PINS", 5)
    city.restaurants.filter(ref__in="12").update(latitude=10, longitude=-20)
    overview = client.get(URL + "pins.json").json()
    assert (len(overview["pins"]), overview["is_partial"]) == (5, True)
    detail = client.get(URL + "pins.json?bounds=-21,9,-19,11").json()
    assert {pin["url"] for pin in detail["pins"]} == {"/testville/1/", "/testville/2/"}
    assert not detail["is_partial"]
    assert client.get(URL + "pins.json?bounds=1,2,x").status_code == 400


def test_sort_by_name_ignores_case_and_accents(client, city):
    for ref, name in {"7": "ÁAB", "3": "aaa", "5": "Aac"}.items():
        city.restaurants.filter(ref=ref).update(name=name)
    assert parse_listed_refs(client.get(URL, {"sort": "name"}))[:3] == ["3", "7", "5"]
