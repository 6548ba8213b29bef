import pytest

from entree.curation.merging.restaurants import merge_restaurants
from tests.loop.factories import ApiDiner

CANDIDATES = [f"testville:{n}" for n in range(0, 40, 3)]


def test_only_candidates_are_shown_throughout_visit(city, client):
    diner = ApiDiner(client, candidates=[*CANDIDATES, "testville:gone"], count=8)
    assert (len(diner.ids), diner.screen["matches"]) == (8, len(CANDIDATES))
    for action in ("browse", "browse", "browse", "cheaper", "undo", "livelier"):
        diner.take_step(action)
        assert diner.response.status_code == 200
        assert diner.ids
        assert set(diner.ids) <= set(CANDIDATES)
    diner.take_step("cuisine", value="Italian")  # only restaurants outside the list serve it
    assert set(diner.ids) <= set(CANDIDATES)
    assert diner.screen["notice"]
    assert client.get(f"/api/v1/visits/{diner.screen['visit']}").json() == diner.screen


def test_exclusion_follows_merges(city, client):
    merge_restaurants(city.restaurants.get(ref="1"), [city.restaurants.get(ref="2")])
    diner = ApiDiner(client, exclude=["testville:2", "testville:3"], count=50)
    assert len(diner.ids) == 37
    assert not {"testville:1", "testville:3"} & set(diner.ids)


def test_empty_candidate_list_shows_nothing(city, client):
    screen = ApiDiner(client, candidates=[]).screen
    assert (screen["results"], screen["notice"]) == ([], "None of the available places qualifies.")


def test_radius_holds_on_every_screen(city, client):
    diner = ApiDiner(client, near=[48, 13], radius_km=1, count=50)
    assert sorted(diner.ids) == [f"testville:{n}" for n in range(5)]
    assert "near" in diner.take_step("browse")["detail"]
    diner.take_step("browse", near=[48, 13])
    assert max(result["distance_km"] for result in diner.screen["results"]) <= 1


@pytest.mark.parametrize("fields", [{"radius_km": 1}, {"count": 0}, {"candidates": ["x"] * 2001}])
def test_invalid_scope_is_refused(city, client, fields):
    assert ApiDiner(client, **fields).response.status_code == 422


def test_dish_candidates_and_exclusions(menu, api):
    path = "restaurants/testville:0/dishes"
    reply = api.fetch_json("get", path, candidates=["rice", "Larb", "Satay", "Pie"], exclude="larb")
    assert {dish["name"] for dish in reply["results"]} == {"Rice", "Satay"}
    assert api.fetch_json("get", path, candidates="Pie")["results"] == []
