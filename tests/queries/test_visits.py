import re
from datetime import UTC, datetime

import pytest

from entree.dining.services import get_city_recommender
from entree.visits.history import load_history
from entree.visits.models import Event
from tests.loop.factories import ApiDiner


@pytest.fixture(autouse=True)
def friday_afternoon(monkeypatch):
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2027, 1, 8, 16, tzinfo=UTC))


def list_matches(diner):
    return {result["name"] for result in diner.screen["results"] if not result["violations"]}


def list_labels(diner):
    return [constraint["label"] for constraint in diner.screen["constraints"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("quiet italian", {"Blue Door", "Nonna Quill"}),
        ("cheap thai outside", {"Thai Lantern"}),
        ("best thai", {"Thai Lantern"}),
        ("italian pizza", {"Gufo"}),
        ("no sushi, no thai, no italian", {"Felsenkeller"}),
        ("italian on elm street", {"Blue Door", "Gufo"}),
        ("open monday at nine", {"Thai Lantern"}),
        ("italian open now", {"Nonna Quill"}),
        ("keller", {"Felsenkeller"}),
        ("quince", {"Felsenkeller"}),
        ("like Reiher but cheaper, 4.5 stars", {"Blue Door"}),
        ("thai in port wren", {"Otter"}),
    ],
)
def test_query_starts_with_its_matches(client, city, query, expected):
    diner = ApiDiner(client, query=query)
    assert list_matches(diner) == expected
    assert diner.screen["results"][0]["name"] in expected
    assert diner.screen["notice"] is None


def test_query_near_me_uses_the_position_without_storing_it(client, city):
    diner = ApiDiner(client, query="within 1 km", near=[48.0201, 13])
    assert list_matches(diner) == {"Gufo"}
    assert "48.02" not in str(Event.objects.values("value", "visit__entry").get())


def test_query_reports_a_word_that_nothing_matches(client, city):
    diner = ApiDiner(client, query="thai with a zither")
    assert diner.screen["results"][0]["cuisines"] == ["Thai"]
    assert "“zither”" in diner.screen["notice"]
    diner.take_step("remove", value=diner.screen["constraints"][0]["value"])
    assert (list_labels(diner), diner.screen["notice"]) == (["Thai"], None)


def test_query_makes_a_diet_a_must_have(client, city):
    diner = ApiDiner(client, query="vegan sushi")
    assert [result["name"] for result in diner.screen["results"]] == ["Nonna Quill"]


def test_query_step_compares_with_the_top_result_and_keeps_constraints(client, city):
    diner = ApiDiner(client, query="expensive italian")
    diner.take_step("query", value="Cheaper, and outside")
    assert list_labels(diner) == ["Italian", "Cheaper than Blue Door", "Dining Outdoors"]
    assert list_matches(diner) == {"Gufo"}
    event = Event.objects.get(action="query")
    assert (event.restaurant.name, event.score) == ("Blue Door", -1)


def test_query_step_does_not_reject_a_result_that_satisfies_it(client, city):
    diner = ApiDiner(client, query="pizza")
    diner.take_step("query", value="outside")
    assert list_matches(diner) == {"Gufo"}


def test_change_of_cuisine_replaces_typed_cuisines_but_not_exclusions(client, city):
    diner = ApiDiner(client, query="italian pizza, no sushi")
    diner.take_step("cuisine", value="Thai")
    assert list_labels(diner) == ["No Sushi", "Thai"]


def test_query_step_refuses_text_that_asks_for_nothing(client, city):
    assert "Say what" in str(ApiDiner(client).take_step("query", value="a restaurant please"))


def test_history_gives_training_the_typed_constraints(client, city):
    diner = ApiDiner(client, query="quiet italian")
    diner.take_step("query", value="farnweg")
    matching = get_city_recommender(city).match_constraints(load_history(city).get_visit(0), None)
    assert [constraint.label for constraint in matching.constraints] == list_labels(diner)


def test_warning_names_typed_bound_as_its_chip_does(client, city):
    diner = ApiDiner(client, query="quiet thai")
    messages = [warning["message"] for warning in diner.screen["warnings"]]
    assert any(re.search(r"Gives up.*\bQuiet\b", message) for message in messages)
