"""Fitting the scoring model as a conditional logit: each order chooses among one menu's dishes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from recommender.dishes.features import DishFeature
from recommender.dishes.model import DEFAULT_SCORING_MODEL, DishScoringModel
from recommender.dishes.ranking import DishRanker
from recommender.training.dishes.cases import OrderCase
from recommender.training.dishes.settings import DishSettings
from recommender.training.logit import fit_conditional_logit

PRIOR_STRENGTH = 5  # about this many choice sets outweigh the default weights
INITIAL_WEIGHT_SCALE = 0.2
# A choice set keeps its chosen dishes, the likeliest others, and a weighted sample of the rest.
TOP_ALTERNATIVE_COUNT = 12
SAMPLED_ALTERNATIVE_COUNT = 6


@dataclass(frozen=True, slots=True)
class DishChoiceSet:
    features: np.ndarray  # (feature_count, dish_count)
    targets: np.ndarray  # each dish's share of the order
    offsets: np.ndarray  # the logarithm of the number of dishes that each one represents


def build_choice_set(
    case: OrderCase, ranker: DishRanker, rng: np.random.Generator
) -> DishChoiceSet:
    """Extract the features of `case`. `ranker` must not have been trained on that order."""
    dish_ids = ranker.menu.ids
    basket_rows = dish_ids.searchsorted(case.query.basket_ids)
    target_rows = dish_ids.searchsorted(case.target_ids)
    features = ranker.extractor.extract_features(case.query.history, basket_rows)
    is_alternative = np.ones(len(dish_ids), bool)
    is_alternative[basket_rows] = is_alternative[target_rows] = False
    alternatives = np.argsort(-DEFAULT_SCORING_MODEL.linear_weights @ features, kind="stable")
    top_rows, other_rows = np.split(
        alternatives[is_alternative[alternatives]], [TOP_ALTERNATIVE_COUNT]
    )
    sampled_rows = rng.permutation(other_rows)[:SAMPLED_ALTERNATIVE_COUNT]
    rows = np.concatenate([target_rows, top_rows, sampled_rows])
    targets, offsets = np.zeros((2, len(rows)), np.float32)
    targets[: len(target_rows)] = 1 / len(target_rows)
    if len(sampled_rows):
        offsets[-len(sampled_rows) :] = np.log(len(other_rows) / len(sampled_rows))
    return DishChoiceSet(features[:, rows], targets, offsets)


def fit_scoring_model(
    choice_sets: Sequence[DishChoiceSet], settings: DishSettings
) -> DishScoringModel:
    """Minimize the cross-entropy of `choice_sets`, with an L2 penalty around the defaults."""
    feature_count, unit_count = len(DishFeature), settings.hidden_units
    prior = np.zeros(feature_count + unit_count * (feature_count + 2))
    prior[:feature_count] = DEFAULT_SCORING_MODEL.linear_weights
    initial = prior.copy()
    initial[feature_count : feature_count * (unit_count + 1)] = np.random.default_rng(
        settings.seed
    ).normal(0, INITIAL_WEIGHT_SCALE, unit_count * feature_count)
    features = np.hstack([choice_set.features for choice_set in choice_sets])
    offsets = np.concatenate([choice_set.offsets for choice_set in choice_sets])
    sizes = np.array([len(choice_set.targets) for choice_set in choice_sets])
    parameters = fit_conditional_logit(
        partial(score_with_gradient, features, offsets),
        initial,
        sizes.cumsum() - sizes,
        np.concatenate([choice_set.targets for choice_set in choice_sets]),
        penalty=PRIOR_STRENGTH + settings.blend_decay * len(choice_sets),
        prior=prior,
        max_iterations=settings.blend_steps,
    )
    return _unpack_parameters(parameters.astype(np.float32))


def score_with_gradient(
    features: np.ndarray, offsets: np.ndarray, parameters: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Return the scores, and a function from their gradient to that of `parameters`."""
    model = _unpack_parameters(parameters.astype(features.dtype))
    activations = model.compute_activations(features)

    def compute_gradient(score_gradient: np.ndarray) -> np.ndarray:
        score_gradient = score_gradient.astype(features.dtype)
        masked_gradient = (activations > 0) * score_gradient
        gradients = [
            features @ score_gradient,
            model.output_weights[:, None] * (masked_gradient @ features.T),
            model.output_weights * masked_gradient.sum(axis=1),
            activations @ score_gradient,
        ]
        return np.concatenate(gradients, axis=None)

    scores = model.linear_weights @ features + model.output_weights @ activations
    return scores + offsets, compute_gradient


def _unpack_parameters(parameters: np.ndarray) -> DishScoringModel:
    """Split a flat vector that holds the fields of `DishScoringModel` in order."""
    feature_count = len(DishFeature)
    unit_count = (len(parameters) - feature_count) // (feature_count + 2)
    ends = np.cumsum([feature_count, unit_count * feature_count, unit_count])
    linear, hidden, biases, output = np.split(parameters, ends)
    return DishScoringModel(linear, hidden.reshape(-1, feature_count), biases[:, None], output)
