"""The weight of each feature in an untrained model, and the starting point of a retrain.

A feature is named `group.detail`. The weights are rounded from fits to Entrée's logs before October
1998, with and without the features that need history. Those that logs cannot teach, for a profile's
tags and a reference in another city, are model-labelled.
"""

from collections.abc import Mapping
from enum import StrEnum

import numpy as np

Weights = Mapping[str, float]
Features = dict[str, np.ndarray]  # one value per restaurant; an absent feature is all zeros


class Stage(StrEnum):
    """The states of a visit that have separate weights."""

    LIKE = "like"  # before any click, with a restaurant as the entry point
    OPEN = "open"  # before any click, without one
    BROWSED = "browsed"
    CRITIQUED = "critiqued"


_COMMON_WEIGHTS = {
    "quality.rating": 0.05,
    "acceptance.chosen": 0.5,
    "acceptance.when_shown": 0.3,
    "lightfm.bias": 0.2,
    "profile.lightfm": 0.5,
    "profile.liked": 0.5,
    "profile.similar": 0.6,
    "profile.tags": 1.0,
    "profile.habits": 0.6,
    "profile.ordered": 1.0,
}
_OTHER_CITY_WEIGHTS = {
    "resta_sim.abroad": 3.0,
    "cuisine.abroad": 2.2,
    "cuisine.abroad_rarity": 0.6,
    "closeness.abroad_price": 0.8,
    "closeness.abroad_quality": 0.3,
}
_ENTRY_WEIGHTS = _OTHER_CITY_WEIGHTS | {
    "resta_sim.entry": 0.8,
    "cuisine.entry": 2.9,
    "cuisine.entry_rarity": 0.45,
    "closeness.entry_price": 0.05,
    "lightfm.entry": 0.2,
    "journeys.entry": 0.5,
    "journeys.entry_share": 0.3,
    "journeys.entry_passed_share": 0.3,
}
_CLICK_WEIGHTS = {
    "clicks.all": 0.5,
    "resta_sim.abroad": 1.0,
    "cuisine.abroad": 1.0,
    "resta_sim.entry": 1.0,
    "cuisine.entry": 1.0,
    "resta_sim.last": 1.0,
    "cuisine.last": 2.0,
    "lightfm.bias": 0.0,
    "lightfm.start": 0.15,
    "lightfm.visit": 0.35,
    "resta_sim.visit": 0.3,
    "acceptance.when_shown": 0.0,
}
DEFAULT_WEIGHTS: dict[Stage, Weights] = {
    Stage.LIKE: _COMMON_WEIGHTS | _ENTRY_WEIGHTS,
    Stage.OPEN: _COMMON_WEIGHTS
    | {"quality.rating": 0.4, "quality.described": 2.0, "acceptance.chosen": 1.0}
    | {"profile.ordered": 4.0},
    Stage.BROWSED: _COMMON_WEIGHTS
    | _CLICK_WEIGHTS
    | {"acceptance.chosen": 0.0, "order.ahead": 0.8},
    Stage.CRITIQUED: _COMMON_WEIGHTS
    | _CLICK_WEIGHTS
    | {"order.ahead": 0.25, "order.click": 0.25, "order.click_share": 0.1},
}
# The features with these prefixes are learned from a city's own history.
_LEARNED_PREFIXES = (
    "acceptance.",
    "journeys.",
    "lightfm.",
    "order.",
    "profile.lightfm",
    "resta_sim.visit",
)
UNTRAINED_WEIGHTS: dict[Stage, Weights] = {
    stage: {name: w for name, w in weights.items() if not name.startswith(_LEARNED_PREFIXES)}
    for stage, weights in DEFAULT_WEIGHTS.items()
}


def get_feature_group(feature_name: str) -> str:
    return feature_name.partition(".")[0]


def compute_weighted_sum(features: Features, weights: Weights, size: int) -> np.ndarray:
    """Return the score of each of `size` restaurants."""
    values = np.array(list(features.values()), dtype=np.float32).reshape(len(features), size)
    return np.array([weights.get(name, 0.0) for name in features], dtype=np.float32) @ values
