"""Training reads the same visit that serving ranked."""

import random

import pytest

from entree.visits.history import load_history
from entree.visits.references import ReferenceResolver
from entree.visits.state import load_visit_state
from tests.loop.factories import ApiDiner


def load_served_visit(diner):
    state = load_visit_state(diner.screen["visit"], lambda *_: ReferenceResolver({}))
    return state.build_visit(state.get_step_events(len(state.events) - 1))


@pytest.mark.parametrize("seed", range(5))
def test_load_history_returns_the_visit_that_was_served(city, client, seed):
    rng = random.Random(seed)
    wishes = {"cuisine": "Thai", "price": "$$"}
    diner = ApiDiner(client, like="testville:0", wishes=wishes, must=["Vegan"] * (seed % 2))
    for action in rng.choices(["cheaper", "nicer", "browse", "cuisine", "undo"], k=8):
        value = {"value": "Greek"} if action == "cuisine" else {}
        restaurant = {} if action == "undo" else {"restaurant": rng.choice(diner.ids)}
        diner.take_step(action, **value, **restaurant)
    diner.take_step("browse")

    served = load_served_visit(diner)
    assert served.entry.wishes and served.entry.price and served.steps[-1].screen
    history = load_history(city)
    assert history.get_visit(0) == served
    assert len(history.last_results.get_row(0)) == len(diner.ids)
