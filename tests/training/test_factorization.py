from dataclasses import replace

import numpy as np
import pytest

from recommender.similarity import find_resta_sim_neighbours, heuristic_sim
from recommender.training.factorization import fit_factor_checkpoints, fit_factors
from recommender.training.ratings import scrub_history
from recommender.training.settings import LOSSES, FactorizationSettings
from recommender.training.validation import InsufficientDataError
from tests.evaluation.factories import CUISINE_COUNT, make_catalogue, make_history, make_ratings

SETTINGS = FactorizationSettings(components=8, epochs=8)


@pytest.fixture(scope="module")
def ratings():
    return scrub_history(make_history(make_catalogue()), make_catalogue())


@pytest.fixture(scope="module")
def neighbours(ratings):
    return find_resta_sim_neighbours(ratings, make_catalogue().tagged, 10)


@pytest.mark.parametrize("loss", LOSSES)
def test_fit_factors_ranks_a_rejected_restaurant_below_liked_ones(loss):
    users = [[("nicer", 0), ("browse", 0), ("choose", 1 + n % 5)] for n in range(100)]
    scores = fit_factors(make_ratings(users), None, FactorizationSettings(loss, 8, 40)).score_items(
        np.arange(100)
    )
    assert (scores[:, 0] < scores[np.arange(100), 1 + np.arange(100) % 5]).all()
    assert not (scores.argmax(axis=1) == 0).any()


@pytest.mark.parametrize("loss", LOSSES)
def test_fit_factors_ignores_rejections(loss, ratings, neighbours):
    settings = replace(SETTINGS, loss=loss)
    with_rejections = fit_factors(ratings, neighbours, settings)
    without = fit_factors(ratings.select_entries(ratings.values > 0), neighbours, settings)
    assert np.array_equal(with_rejections.items, without.items)


def test_fit_factors_is_invariant_to_feature_scale(ratings, neighbours):
    scaled = fit_factors(ratings, neighbours * 1024, SETTINGS)
    assert scaled.items == pytest.approx(fit_factors(ratings, neighbours, SETTINGS).items)


def test_fit_factors_embeds_an_unrated_restaurant_by_its_tags(ratings):
    new_row = len(make_catalogue()) - 1
    earlier = ratings.select_entries(ratings.rows != new_row)
    features = find_resta_sim_neighbours(earlier, make_catalogue().tagged, 10)
    factors = fit_factors(earlier, features, SETTINGS, heuristic_sim(earlier).find_nearest(10))
    scores = factors.users @ factors.items[new_row]
    is_same_cuisine = ratings.visitors % CUISINE_COUNT == new_row % CUISINE_COUNT
    assert scores[is_same_cuisine].mean() > scores[~is_same_cuisine].mean()


def test_last_checkpoint_equals_a_single_fit(ratings, neighbours):
    first, last = fit_factor_checkpoints(ratings, neighbours, SETTINGS, None, [3, SETTINGS.epochs])
    assert np.array_equal(last.items, fit_factors(ratings, neighbours, SETTINGS).items)
    assert not np.array_equal(first.items, last.items)


def test_fit_factors_needs_a_like(ratings):
    with pytest.raises(InsufficientDataError):
        fit_factors(ratings.select_entries(ratings.values < 0), None, SETTINGS)
