"""With outcomes shuffled there is nothing to learn, so a model that wins has seen the test."""

from dataclasses import replace

import numpy as np
import pytest

from recommender.evaluation.city import City
from recommender.evaluation.protocols.replay import evaluate_replay
from recommender.evaluation.protocols.thesis.cross_validation import (
    CandidateScope,
    split_folds,
    summarize_folds,
)
from recommender.evaluation.protocols.thesis.methods import (
    build_classic_methods,
    build_lightfm_methods,
    build_reference_methods,
    build_thesis_settings,
)
from recommender.evaluation.report import SERVED
from recommender.evaluation.running import Run
from recommender.training.ratings import scrub_history
from recommender.visit import ACTION_CODES, Action
from tests.evaluation.factories import KEEP_ALL, make_catalogue, make_history

RUN = Run(quick=True, workers=1)
CITY = City("Testville", make_catalogue(), make_history(make_catalogue(), visitors=250))


def shuffle_outcomes(city):
    """Permute the entry points and choices among the visits."""
    history = city.history
    restaurants = history.restaurants.copy()
    likes = np.isin(history.actions, [ACTION_CODES[Action.ENTRY], ACTION_CODES[Action.CHOOSE]])
    restaurants[likes] = np.random.default_rng(0).permutation(restaurants[likes])
    return replace(city, history=replace(history, restaurants=restaurants))


def find_methods_above_popularity(estimates):
    return {
        name for name, estimate in estimates.items() if estimate.low > estimates["popularity"].high
    }


def compute_thesis_aucs(city, leaking=False):
    ratings = scrub_history(city.history, city.catalogue, scrubbing=KEEP_ALL)
    fold = split_folds(ratings, city.catalogue.tagged, 1_000, seed=0)[0]
    methods = (
        build_reference_methods(city)
        | build_lightfm_methods(build_thesis_settings(RUN))
        | build_classic_methods()
    )
    training = replace(fold, train=ratings) if leaking else fold
    return {
        name: summarize_folds([fold.compute_metrics(training.fit(model), CandidateScope.ALL)])[
            "AUC"
        ]
        for name, model in methods.items()
    }


def compute_replay_mrrs(city):
    rows = evaluate_replay(city, RUN).tables["All visits"].rows
    return {name: row["MRR"] for name, row in rows.items()}


@pytest.mark.parametrize("compute_estimates", [compute_thesis_aucs, compute_replay_mrrs])
def test_no_method_beats_popularity_on_shuffled_outcomes(compute_estimates):
    assert find_methods_above_popularity(compute_estimates(shuffle_outcomes(CITY))) == set()


@pytest.mark.parametrize("compute_estimates", [compute_thesis_aucs, compute_replay_mrrs])
def test_served_ranking_beats_popularity_on_true_outcomes(compute_estimates):
    assert SERVED in find_methods_above_popularity(compute_estimates(CITY))


def test_shuffled_outcomes_reveal_a_deliberate_leak():
    assert "WARP, no features" in find_methods_above_popularity(
        compute_thesis_aucs(shuffle_outcomes(CITY), leaking=True)
    )
