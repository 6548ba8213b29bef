"""The value of each restaurant on each axis: stated, computed from its tags, or inferred."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from recommender.axes import LEVEL_BOUNDARIES, TAG_AXES, Axis
from recommender.config import (
    FULL_AGREEMENT_TAG_WEIGHT,
    INFERRED_QUALITY_DEVIATION,
    MIN_EVIDENT_TAG_WEIGHT,
    MIN_KNOWN_SHARE,
    MIN_RATING_COUNT,
    MIN_STANDARD_DEVIATION,
    TAG_NEIGHBOUR_SMOOTHING,
    TAG_NEIGHBOUR_WEIGHT,
    TAG_WEIGHT_SCALE,
    UNRATED_MEDIAN_QUALITY,
)
from recommender.vocabulary import Tag


@dataclass(frozen=True)
class AxisValues:
    # Shape (axes, restaurants):
    values: np.ndarray  # 0 to 1; NaN where unknown, or where the axis is disabled
    inferred: np.ndarray  # true where the value is neither stated nor given by an evident tag
    standardized: np.ndarray  # the perceived value, in standard deviations from the median, or 0
    # Shape (axes,):
    medians: np.ndarray
    standard_deviations: np.ndarray
    known_counts: np.ndarray
    enabled: np.ndarray

    @cached_property
    def unknown_counts(self) -> np.ndarray:
        """Per restaurant, the number of enabled axes on which it has no value."""
        return np.isnan(self.values[self.enabled]).sum(axis=0, dtype=np.float32)

    def standardize_value(self, axis: Axis, value: float | None) -> float:
        """Return `value` in standard deviations from the median of `axis`, or 0 if unknown."""
        if value is None or not self.enabled[axis]:
            return 0.0
        return float((value - self.medians[axis]) / self.standard_deviations[axis])


def compute_axis_values(
    stated: np.ndarray,
    tagged: sp.csr_matrix,
    tags: Sequence[Tag],
    estimates: np.ndarray,
    answered: np.ndarray,
) -> AxisValues:
    """Complete `stated`, of shape (restaurants, axes) with NaN where unknown.

    The order of precedence is: a stated value, an evident tag, one of `estimates`, weaker tags.
    An estimate moves the value of an evident tag within its level, and replaces it where the mask
    `answered` is true. Both have the shape of `stated`; `tagged` has shape (restaurants, tags).
    """
    values, perceived = stated.T.copy(), stated.T.copy()
    inferred = np.zeros(values.shape, dtype=bool)
    prices = values[Axis.PRICE]
    price_offsets = np.nan_to_num(prices - np.nanmedian(prices)) if np.isfinite(prices).any() else 0
    for axis in TAG_AXES:
        weights = np.array([getattr(tag, axis.key) for tag in tags], dtype=float)
        unstated = np.isnan(values[axis])
        inferred[axis] = unstated & (tagged @ (np.abs(weights) >= MIN_EVIDENT_TAG_WEIGHT) == 0)
        price_terms = axis.definition.price_coefficient * price_offsets * inferred[axis]
        # Diners agree on strong tags and overlook weak ones, so clicks follow the strong ones.
        perceived_weights = weights * np.minimum(np.abs(weights) / FULL_AGREEMENT_TAG_WEIGHT, 1)
        for output, tag_weights in ((values, weights), (perceived, perceived_weights)):
            totals = _sum_tag_weights(tagged, tag_weights) + price_terms
            output[axis, unstated] = 0.5 + np.arctan(totals[unstated] / TAG_WEIGHT_SCALE) / np.pi
    estimates = estimates.T.copy()
    estimates[Axis.QUALITY] = _scale_quality(estimates[Axis.QUALITY], values[Axis.QUALITY])
    is_open = np.isnan(values) | inferred | (answered & np.isnan(stated)).T
    estimated = is_open & np.isfinite(estimates)
    refined = ~is_open & np.isnan(stated).T & np.isfinite(estimates)
    shifts = _clip_to_levels(estimates[refined], values[refined]) - values[refined]
    values[refined] += shifts
    perceived[refined] += shifts
    values[estimated] = perceived[estimated] = estimates[estimated]
    inferred |= estimated
    values = values.round(3)
    known_counts = np.isfinite(values).sum(axis=1)
    enabled = known_counts >= max(MIN_KNOWN_SHARE * len(stated), 1)
    values[~enabled] = np.nan
    medians, deviations = np.full((2, len(Axis)), np.nan)
    if enabled.any():
        medians[enabled] = np.nanmedian(values[enabled], axis=1)
        deviations[enabled] = np.nanstd(perceived[enabled], axis=1).clip(min=MIN_STANDARD_DEVIATION)
        perceived[enabled] -= np.nanmedian(perceived[enabled], axis=1, keepdims=True)
    standardized = np.nan_to_num(perceived / deviations[:, None]).astype(np.float32)
    return AxisValues(values, inferred, standardized, medians, deviations, known_counts, enabled)


def _clip_to_levels(estimates: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return `estimates`, each limited to the range that has the label of its one of `values`."""
    bounds = np.array([0, *LEVEL_BOUNDARIES, 1])
    levels = np.searchsorted(LEVEL_BOUNDARIES, values, side="right")
    return estimates.clip(bounds[levels] + 0.001, bounds[levels + 1] - 0.001)


def _scale_quality(estimates: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """Put `estimates`, which are centred on 0.5, on the scale of the city's `ratings`."""
    ratings = ratings[np.isfinite(ratings)]
    centre, scale = UNRATED_MEDIAN_QUALITY, 1.0
    if len(ratings) >= MIN_RATING_COUNT:
        centre, scale = np.median(ratings), ratings.std() / INFERRED_QUALITY_DEVIATION
    return (centre + scale * (estimates - 0.5)).clip(0, 1)


def _sum_tag_weights(tagged: sp.csr_matrix, weights: np.ndarray) -> np.ndarray:
    """Return each restaurant's sum of `weights`.

    A restaurant with no weighted tag gets an estimate from those that share its tags, or NaN.
    """
    totals = tagged @ weights
    has_weighted_tag = tagged @ (weights != 0) > 0
    restaurant_counts = tagged.T @ has_weighted_tag.astype(float)
    tag_means = tagged.T @ totals / (restaurant_counts + TAG_NEIGHBOUR_SMOOTHING)
    shared_tag_counts = tagged @ (restaurant_counts > 0)
    estimates = TAG_NEIGHBOUR_WEIGHT * (tagged @ tag_means) / np.maximum(shared_tag_counts, 1)
    return np.where(has_weighted_tag, totals, np.where(shared_tag_counts > 0, estimates, np.nan))
