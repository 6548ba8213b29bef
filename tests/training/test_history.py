from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recommender.history import History, PastVisit
from recommender.training.examples import build_examples
from recommender.visit import Action, Entry, Profile, Step, Visit
from tests.ranking.factories import make_random_catalogue, make_visit

IDS = st.integers(1, 30)
ID_TUPLES = st.lists(IDS, max_size=5).map(tuple)
ACTIONS = st.sampled_from([Action.CHEAPER, Action.BROWSE, Action.TAG, Action.CLEAR, Action.PRICE])
STEPS = st.builds(
    Step,
    ACTIONS,
    st.none() | IDS,
    st.none() | IDS,
    ID_TUPLES,
    ID_TUPLES,
    st.sampled_from(["", "2", "tag:3"]),
)
ENTRIES = st.builds(
    Entry, like=st.none() | IDS, wishes=ID_TUPLES, must=ID_TUPLES, open_now=st.booleans()
)
VISITS = st.builds(
    Visit, ENTRIES, st.lists(STEPS, max_size=4).map(tuple), st.builds(Profile, ID_TUPLES)
)
PAST_VISITS = st.builds(PastVisit, IDS, st.integers(0, 5), VISITS, ID_TUPLES, st.booleans())


@given(st.lists(st.tuples(PAST_VISITS, st.booleans()), max_size=6))
def test_history_returns_the_selected_visits_whole_and_in_order(rows):
    history = History.of(past for past, _ in rows)
    rows = sorted(rows, key=lambda row: row[0].time)
    history = history.select_visits(np.array([is_selected for _, is_selected in rows], dtype=bool))
    expected = [past for past, is_selected in rows if is_selected]
    assert [history.get_visit(i) for i in range(len(history))] == [past.visit for past in expected]
    assert history.visitors.tolist() == [past.visitor for past in expected]

    impressions = {(i, id_) for i, past in enumerate(expected) for id_ in past.last_results}
    for index, past in enumerate(expected):
        ids = (id_ for step in past.visit.steps for id_ in (step.restaurant, *step.screen))
        impressions |= {(index, id_) for id_ in ids if id_ is not None}
    assert set(zip(*history.list_impressions(), strict=True)) == impressions


def test_select_events_hides_a_dropped_entry_point_and_the_recorded_profile():
    history = History.of([(1, 0, replace(make_visit(1, 2), profile=Profile(liked=(1,))))])
    visit = history.select_events(np.array([False, True, True])).get_visit(0)
    assert visit == Visit(steps=(Step(Action.CHEAPER, 1),))


def test_build_examples_keeps_a_recorded_profile_even_if_it_is_empty():
    visits = [PastVisit(1, time, make_visit(1, 2), has_profile=True) for time in (0, 1)]
    _, second = build_examples(make_random_catalogue(), History.of(visits), 0)
    assert (second.is_returning, second.visit.profile) == (True, Profile())
