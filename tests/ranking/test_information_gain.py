"""`InformationGain` against a direct computation of mutual information."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from recommender.information_gain import InformationGain, sample_rows
from recommender.ranking import Ranker
from tests.ranking.factories import THAI, make_catalogue, make_random_catalogue

TARGET_ROWS = sample_rows(np.arange(40.0))


def make_single_cuisine_click_model(seed):
    places = make_random_catalogue(40, seed).places
    thai_places = (replace(place, tags=(THAI, *place.tags[1:])) for place in places)
    return Ranker(make_catalogue(*thai_places)).click_model


def compute_information(click_model, top_row, tags=()):
    config, tag_index = click_model.config, click_model.tag_index
    critiques = click_model.compute_critique_weights(top_row, TARGET_ROWS).astype(float)
    browse = np.full(len(TARGET_ROWS), config.browse_weight)
    error_odds = config.error_probability / (1 - config.error_probability)
    errors = (critiques.sum(axis=0) + browse) * error_odds / len(critiques)
    requests = [config.tag_weight * tag_index.has_any_tag([tag])[TARGET_ROWS] for tag in tags]
    weights = np.array([*(critiques + errors), browse, *requests])
    probabilities = weights / weights.sum(axis=0)
    return entropy(probabilities.mean(axis=1)) - entropy(probabilities).mean()


@given(st.integers(0, 999))
def test_per_candidate_equals_mutual_information(seed):
    click_model = make_single_cuisine_click_model(seed)
    expected = [compute_information(click_model, row) for row in (0, 1, 2)]
    gain = InformationGain(click_model, [0, 1, 2], TARGET_ROWS, 1)
    assert gain.per_candidate == pytest.approx(expected, abs=1e-3)


@given(st.integers(0, 999))
def test_suggest_tags_adds_most_informative_tag_each_time(seed):
    click_model = make_single_cuisine_click_model(seed)
    tag_index = click_model.tag_index
    missing_tags = set(tag_index.suggestible_tags) - set(tag_index.catalogue.places[0].tags)
    suggested = InformationGain(click_model, [0], TARGET_ROWS, 1).suggest_tags(0)
    for count, tag in enumerate(suggested):
        earlier = suggested[:count]
        information = {
            other: compute_information(click_model, 0, [*earlier, other])
            for other in missing_tags - set(earlier)
        }
        assert information[tag] == pytest.approx(max(information.values()), abs=1e-3)
