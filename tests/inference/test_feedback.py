"""The question about a diner's last choice, and what the answers change."""

from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.models import Restaurant
from entree.inference.fitting import retrain_attributes
from entree.inference.refresh import refresh_inferences
from entree.visits.history import load_history
from entree.visits.models import Event, Feedback
from entree.visits.selectors import load_profile
from tests.curation.helpers import parse_form_fields
from tests.factories import make_restaurant
from tests.inference.helpers import fetch_items, get_inferred
from tests.site.helpers import post_start, post_step


@pytest.fixture(autouse=True)
def heron(city):
    make_restaurant(city, "Stork", ["Quiet for Conversation"])
    return make_restaurant(city, "Heron", ["Thai", "Lively"])


def choose_heron(client, age=timedelta(days=1)):
    post_step(client, post_start(client, wish="Thai"), "choose", restaurant="testville:heron")
    choice = Event.objects.filter(action="choose").latest("pk")
    Event.objects.filter(pk=choice.pk).update(created_at=timezone.now() - age)
    return choice


def is_asked(client):
    return "Did you go to Heron?" in client.get("/testville/").text


def submit_answer(client, choice, outcome="enjoyed", **fields):
    return client.post("/me/feedback/", {"visit": choice.visit.token, "outcome": outcome, **fields})


def add_answers(count, **fields):
    clients = [Client() for _ in range(count)]
    for client in clients:
        submit_answer(client, choose_heron(client), **fields)
    refresh_inferences()
    return clients


@pytest.mark.parametrize(("hours", "expected"), [(1, False), (24, True), (24 * 40, False)])
def test_question_waits_for_meal_and_expires(client, hours, expected):
    choose_heron(client, timedelta(hours=hours))
    assert is_asked(client) is expected


def test_question_is_not_asked_with_learning_off(client):
    choose_heron(client)
    Visitor.objects.update(learns=False)
    assert not is_asked(client)


@pytest.mark.parametrize("outcome", Feedback.Outcome.values)
def test_answer_closes_question_and_is_stored_once(client, outcome):
    choose_heron(client)
    fields = parse_form_fields(client.get("/testville/")) | {"outcome": outcome}
    for _ in range(2):
        assert client.post("/me/feedback/", fields).url == "/testville/"
    assert Feedback.objects.get().outcome == outcome
    assert not is_asked(client)


def test_answer_needs_own_choice_and_known_outcome(client):
    choice = choose_heron(client)
    submit_answer(Client(), choice)
    assert submit_answer(client, choice, "splendid").status_code == 422
    assert not Feedback.objects.exists()


def test_one_diner_moves_nothing(client):
    for _ in range(4):
        submit_answer(client, choose_heron(client), was_quiet="true")
    refresh_inferences()
    assert Feedback.objects.count() == 1
    item = fetch_items(client)["Heron"]
    assert get_inferred(item, "liveliness") is get_inferred(item, "quality") is None


def test_three_diners_move_value_until_one_erases(client):
    before = fetch_items(client)["Heron"]["axes"]["liveliness"]
    add_answers(2, was_quiet="true")
    assert fetch_items(client)["Heron"]["axes"]["liveliness"] == before
    [third] = add_answers(1, was_quiet="true")
    item = fetch_items(client)["Heron"]
    assert item["axes"]["liveliness"] < 0.5 < before
    for attribute in ("liveliness", "quality"):
        assert get_inferred(item, attribute)["evidence"][0] == "3 diners who went"
    assert third.get("/me/download/").json()["feedback"][0]["was_quiet"] is True
    third.post("/me/erase/")
    retrain_attributes()
    assert fetch_items(client)["Heron"]["axes"]["liveliness"] == before


def test_answers_yield_to_curator(client):
    Restaurant.objects.filter(name="Heron").update(liveliness=0.9)
    add_answers(3, was_quiet="true")
    assert fetch_items(client)["Heron"]["axes"]["liveliness"] == 0.9


def test_disliked_restaurant_leaves_profile(client, heron):
    choice = choose_heron(client)
    assert load_profile(Visitor.objects.get()).liked == (heron.pk,)
    submit_answer(client, choice, "disliked")
    assert load_profile(Visitor.objects.get()).liked == ()


@pytest.mark.parametrize(("outcome", "score"), [("enjoyed", 1), ("absent", 0.8), ("disliked", -1)])
def test_answer_replaces_score_of_choice(client, city, heron, outcome, score):
    submit_answer(client, choose_heron(client), outcome)
    history = load_history(city)
    assert history.compute_scores().tolist() == [score]
    assert (history.targets[0] == heron.pk) == (score > 0)
