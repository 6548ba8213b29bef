from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recommender.features import FeatureExtractor
from recommender.history import History
from recommender.model import RestaurantModel
from recommender.sparse_lookup import SparseLookup
from recommender.training.counts import count_transitions
from recommender.training.evidence import compute_sample_weights
from recommender.visit import Action, Entry, Step, Visit
from tests.ranking.factories import DAY, make_random_catalogue, make_visit

CATALOGUE = make_random_catalogue()
UNTRAINED = RestaurantModel().align_to_catalogue(CATALOGUE)
RESTAURANT_IDS = st.none() | st.integers(1, 9)
ACTIONS = st.sampled_from([Action.BROWSE, Action.NICER, Action.CHEAPER])


@given(
    RESTAURANT_IDS,
    st.lists(st.tuples(ACTIONS, RESTAURANT_IDS).map(lambda click: Step(*click)), max_size=8),
)
def test_count_transitions_uses_the_keys_that_serving_looks_up(like, steps):
    history = History.of([(1, 0, Visit(Entry(like=like), (*steps, Step(Action.CHOOSE, 50))))])
    tables = {**UNTRAINED.tables, **count_transitions(CATALOGUE, history, np.ones(1))}
    trained = FeatureExtractor(CATALOGUE, replace(UNTRAINED, tables=tables))
    untrained = FeatureExtractor(CATALOGUE, UNTRAINED)
    for length, step in enumerate(steps, start=1):
        if step.restaurant is not None:
            features = trained.extract_step_features(steps[:length])
            learned = features.keys() - untrained.extract_step_features(steps[:length]).keys()
            on_target = [
                name
                for name in learned
                if np.flatnonzero(features[name]).tolist() == [CATALOGUE.row[50]]
            ]
            # A count and a share from each of: restaurant, click, first restaurant, and run.
            assert len(on_target) >= 8


def test_sample_weights_count_a_repeated_choice_once():
    history = History.of((7, n * DAY, make_visit(1, 2)) for n in range(500))
    assert compute_sample_weights(history).sum() <= 1


def test_sample_weights_do_not_decay_over_a_long_gap():
    history = History.of([(1, 0, make_visit(1, 2)), (2, 10_000 * DAY, make_visit(3, 4))])
    assert compute_sample_weights(history).min() > 0.99


def test_sample_weights_count_a_burst_logarithmically():
    history = History.of((-n, n, make_visit(1, 2)) for n in range(1, 5001))
    assert compute_sample_weights(history).sum() < 40


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 8), st.integers(1, 9))), st.integers(1, 4)
)
def test_sparse_lookup_keeps_the_largest_sums_of_each_key(entries, keep):
    table = SparseLookup.from_entries(*np.array(entries, dtype=np.int64).reshape(-1, 3).T, keep)
    for key in range(7):
        sums = {}
        for _, target, value in (entry for entry in entries if entry[0] == key):
            sums[target] = sums.get(target, 0) + value
        targets, values = table.get_row(key) or ([], [])
        assert list(values) == sorted(sums.values(), reverse=True)[:keep]
        assert [sums[target] for target in targets] == list(values)
