"""Examples of how constraints combine, and of how they are relaxed."""

import numpy as np

from recommender.catalogue import Place
from recommender.geography import compute_distance_km
from recommender.ranking import Ranker, recommend
from recommender.visit import Action, Entry, Step, Visit
from tests.ranking.factories import (
    GREEK,
    ITALIAN,
    LAO,
    QUIET,
    TERRACE,
    THAI,
    VEGAN,
    make_catalogue,
    make_random_catalogue,
)
from tests.ranking.helpers import recommend_ids, recommend_places

CHEAPER, QUIETER = Step(Action.CHEAPER, 1), Step(Action.QUIETER, 2)


def test_critique_survives_later_critique():
    catalogue = make_catalogue(
        Place(1, "", (THAI,), price=0.4, liveliness=0.5),
        Place(2, "", (THAI,), price=0.2, liveliness=0.5),
        Place(3, "", (THAI,), price=0.9, liveliness=0.1),
        Place(4, "", (GREEK,), price=0.3, liveliness=0.4),
    )
    assert recommend_ids(catalogue, CHEAPER, QUIETER) == (4, 3)


def test_relaxation_keeps_newest_and_gives_way_least():
    catalogue = make_catalogue(
        Place(1, "", price=0.4, liveliness=0.5),
        Place(2, "", price=0.2, liveliness=0.5),
        Place(3, "", price=0.9, liveliness=0.1),
        Place(4, "", price=0.5, liveliness=0.4),
        Place(5, "", price=0.1, liveliness=0.9),
    )
    screen = recommend(Ranker(catalogue), Visit(steps=(CHEAPER, QUIETER)))
    assert (screen.results, screen.relaxed) == ((4, 3), True)


def test_relaxation_keeps_lowered_budget_before_cuisine():
    catalogue = make_catalogue(
        Place(1, "", (THAI,), price=0.2, liveliness=0.5),
        Place(2, "", (THAI,), price=0.1, liveliness=0.5),
        Place(3, "", (THAI,), price=0.3, liveliness=0.1),
        Place(4, "", (GREEK,), price=0.1, liveliness=0.4),
    )
    entry = Entry(wishes=(THAI,), price=0.125)
    assert recommend_ids(catalogue, CHEAPER, QUIETER, entry=entry)[0] == 4


def test_relaxation_prefers_nearest_price():
    prices = {1: 0.9, 2: 0.1, 3: 0.6, 4: 0.1, 5: 0.4}
    catalogue = make_catalogue(*(Place(n, "", (THAI,), price=p) for n, p in prices.items()))
    assert recommend_ids(catalogue, entry=Entry(wishes=(THAI,), price=0.875))[:3] == (1, 3, 5)


def test_relaxation_prefers_related_cuisine():
    catalogue = make_catalogue(
        Place(1, "", (GREEK,)), Place(2, "", (ITALIAN,)), Place(3, "", (LAO,))
    )
    assert recommend_ids(catalogue, Step(Action.CUISINE, 1, THAI))[0] == 3


def test_opposite_critique_prefers_values_between():
    values = {1: 0.8, 2: 0.2, 3: 0.5, 4: 0.95, 5: 1.0}
    catalogue = make_catalogue(*(Place(n, "", liveliness=value) for n, value in values.items()))
    assert recommend_ids(catalogue, Step(Action.QUIETER, 1), Step(Action.LIVELIER, 2))[0] == 3


def test_stated_value_precedes_inferred_value():
    catalogue = make_catalogue(
        Place(1, "", (THAI,), liveliness=0.9),
        Place(2, "", (THAI,)),
        Place(3, "", (GREEK,), liveliness=0.7),
        Place(4, "", (THAI, QUIET), liveliness=0.95),
    )
    assert recommend_ids(catalogue, Step(Action.QUIETER, 1)) == (3, 2)


def test_cuisine_step_replaces_cuisine_and_tag_step_adds_to_it():
    ranker = Ranker(make_random_catalogue())
    steps = (Step(Action.CUISINE, None, THAI), Step(Action.CUISINE, None, GREEK))

    def list_tags(*steps):
        matching = ranker.match_constraints(Visit(Entry(wishes=(ITALIAN, LAO)), steps))
        return [constraint.condition.tags for constraint in matching.constraints]

    assert list_tags() == [(ITALIAN, LAO)]
    assert list_tags(*steps) == [(GREEK,)]
    assert list_tags(*steps, Step(Action.TAG, None, THAI)) == [(GREEK,), (THAI,)]
    assert list_tags(*steps, Step(Action.CLEAR, None, value="cuisine")) == []


def test_diet_is_must_have_however_entered():
    catalogue = make_catalogue(Place(1, "", (VEGAN,), price=0.5), Place(2, "", price=0.1))
    assert recommend_ids(catalogue, CHEAPER, entry=Entry(wishes=(VEGAN,))) == (1,)
    for action in (Action.TAG, Action.CUISINE):
        assert recommend_ids(catalogue, Step(action, None, VEGAN), CHEAPER) == (1,)


def test_request_outranks_implied_cuisine():
    catalogue = make_catalogue(
        Place(1, "", (THAI, TERRACE), price=0.9),
        Place(2, "", (THAI,), price=0.2),
        Place(3, "", (GREEK, TERRACE), price=0.2),
    )
    assert recommend_ids(catalogue, CHEAPER)[0] == 2
    assert recommend_ids(catalogue, Step(Action.TAG, None, TERRACE), CHEAPER)[0] == 3


def test_cheaper_excludes_unknown_price():
    catalogue = make_catalogue(Place(1, "", price=0.8), Place(2, ""), Place(3, "", price=0.2))
    assert recommend_ids(catalogue, CHEAPER) == (3,)


def test_critique_of_unknown_value_uses_median():
    catalogue = make_catalogue(Place(1, ""), *(Place(n, "", price=n / 10) for n in (2, 3, 4)))
    assert recommend_ids(catalogue, CHEAPER) == (2,)


def test_critique_of_unlisted_restaurant_uses_stored_value():
    catalogue = make_catalogue(*(Place(n, "", quality=n / 10) for n in range(2, 10)))
    assert recommend_ids(catalogue, Step(Action.NICER, 1, value="0.8")) == (9,)


def test_closer_bounds_distance_from_diner_on_later_screens():
    catalogue, diner = make_random_catalogue(300, unknown=0), (48.0, 13.0)
    limit = compute_distance_km(diner, catalogue.places[4].position)
    visit = Visit(steps=(Step(Action.CLOSER, 5), Step(Action.TAG, None, TERRACE)))
    places = recommend_places(catalogue, visit, near=diner)
    assert len(places) == 5
    assert all(compute_distance_km(diner, place.position) < limit for place in places)


def test_closer_to_diner_is_not_violated_once_position_is_absent():
    visit = Visit(steps=(Step(Action.CLOSER, 5, value="diner"),))
    assert not Ranker(make_random_catalogue()).match_constraints(visit).violated.any()


def test_open_now_is_never_relaxed():
    catalogue = make_catalogue(Place(1, "", (GREEK,)), Place(2, "", (THAI,)))
    steps = (Step(Action.OPEN_NOW, None), Step(Action.CUISINE, None, THAI))
    assert recommend_ids(catalogue, *steps, open_mask=np.array([True, False])) == (1,)
