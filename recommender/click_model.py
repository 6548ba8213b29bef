"""The probability of each click, given the restaurant that the diner is looking for (the target).

Each difference between the target and the shown restaurant gives one click a choice weight. The
diner picks a click in proportion to its weight (Luce's choice rule), or makes a random error.
"""

import numpy as np

from recommender.axes import CRITIQUES, Axis
from recommender.config import (
    NON_REQUESTER_RATE,
    SECOND_CUISINE_WEIGHT,
    UNKNOWN_VALUE_VARIANCE,
    ClickModelConfig,
)
from recommender.tag_index import TagIndex
from recommender.visit import Action, Step

_CRITIQUE_AXES = [int(axis) for axis, _ in CRITIQUES.values()]
_CRITIQUE_SIGNS = np.array([sign for _, sign in CRITIQUES.values()], dtype=np.float32)
_CRITIQUE_INDICES = {action: index for index, action in enumerate(CRITIQUES)}
_MODELLED_ACTIONS = {*CRITIQUES, Action.BROWSE, Action.CUISINE, Action.TAG}
# One row for diners who request cuisines and tags, and one for those who do not.
_REQUEST_RATES = np.array([[1], [NON_REQUESTER_RATE]], dtype=np.float32)
_UNINFORMATIVE_LIKELIHOOD = np.ones_like(_REQUEST_RATES)


class ClickModel:
    def __init__(self, tag_index: TagIndex, config: ClickModelConfig) -> None:
        self.tag_index, self.config = tag_index, config
        axes = tag_index.catalogue.axes
        # Shape (critiques, restaurants): the standardized value in each critique's direction.
        self.critique_projections = _CRITIQUE_SIGNS[:, None] * axes.standardized[_CRITIQUE_AXES]
        noise = np.array([axis.definition.perception_noise for axis in Axis])
        variances = noise[:, None] ** 2 + np.isnan(axes.values) * UNKNOWN_VALUE_VARIANCE
        self._variances = variances[_CRITIQUE_AXES].astype(np.float32)
        self._scales = 0.5 * axes.enabled[_CRITIQUE_AXES, None].astype(np.float32)
        has_cuisine = (tag_index.cuisine_counts > 0).astype(np.float32)
        self._cuisine_weights = config.cuisine_weight * has_cuisine

    def compute_critique_weights(
        self, shown_rows: int | list[int], target_rows: np.ndarray | slice
    ) -> np.ndarray:
        """Return choice weights of shape ([shown_rows,] critiques, target_rows).

        Each is a hinge on the difference along the critique, smoothed by perception noise.
        """
        # Selecting columns yields Fortran order, which would halve the speed of what follows.
        projections = np.ascontiguousarray(self.critique_projections[:, target_rows])
        variances = np.ascontiguousarray(self._variances[:, target_rows])
        shown = self.critique_projections.T[shown_rows][..., None]
        excess = projections - (shown + self.config.noticeable_difference)
        weights = np.square(excess)  # the rest is in place, since these arrays can be large
        weights += variances
        np.sqrt(weights, out=weights)
        weights += excess
        weights *= self._scales
        return weights

    def compute_cuisine_weights(
        self, shown_rows: list[int], target_rows: np.ndarray | slice
    ) -> np.ndarray:
        """Return the choice weights of a change of cuisine, of shape (shown_rows, target_rows)."""
        shared = self.tag_index.compute_shared_cuisine_mask(shown_rows, target_rows)
        return self._cuisine_weights[target_rows] * ~shared

    def compute_likelihood(self, step: Step) -> np.ndarray:
        """Return the likelihood of `step`, broadcastable to (2, restaurants).

        Rows follow `_REQUEST_RATES`, and columns are targets. Whether the target has `step.tag` is
        not included; the belief applies that.
        """
        config, tag_index = self.config, self.tag_index
        shown_row = tag_index.catalogue.find_row(step.restaurant)
        if shown_row is None or step.action not in _MODELLED_ACTIONS:
            return _UNINFORMATIVE_LIKELIHOOD
        critique_weights = self.compute_critique_weights(shown_row, slice(None))
        cuisine_weights = self.compute_cuisine_weights([shown_row], slice(None))[0]
        tag_weights = config.tag_weight * tag_index.count_tags(step.suggestions)
        request_weights = _REQUEST_RATES * (cuisine_weights + tag_weights)
        total = critique_weights.sum(axis=0) + config.browse_weight + request_weights
        if step.action is Action.BROWSE:
            probability = config.browse_probability
            return probability + (1 - probability) * config.browse_weight / total
        if step.action is Action.CUISINE:
            weight = cuisine_weights + SECOND_CUISINE_WEIGHT * config.cuisine_weight
            weight /= np.maximum(tag_index.cuisine_counts, 1)
        elif step.action is Action.TAG:
            weight = config.tag_weight
        else:
            weight = critique_weights[_CRITIQUE_INDICES[step.action]]
        error = config.error_probability
        likelihood = (1 - error) * weight / total + error / len(CRITIQUES)
        return likelihood if step.action in CRITIQUES else _REQUEST_RATES * likelihood
