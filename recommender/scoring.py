"""Combines the belief, distances and constraint violations into one order of restaurants."""

import numpy as np

from recommender.belief import Belief
from recommender.config import (
    DINER_DISTANCE_SCALE_KM,
    DISTANT_WEIGHT,
    IMPLIED_DISTANCE_SCALE_KM,
    MIN_FULL_TERM_SIMILARITY,
    MIN_NEARBY_PROXIMITY,
    OTHER_CATEGORY_WEIGHT,
    SHORTFALL_PENALTY,
    TERM_SIMILARITY_WEIGHT,
    UNKNOWN_DISTANCE_SCALES,
    VIOLATION_PENALTY,
)
from recommender.constraints import AREA_KEY, select_evidence
from recommender.matching import Matching
from recommender.tag_index import TagIndex
from recommender.visit import Action, Visit

# Exceeds the range of the log probabilities plus `_MAX_PENALTY`, so that tiers never overlap.
_TIER_STEP = 1000.0
_MAX_PENALTY = 800.0


class Scores:
    """Each array has one value per catalogue row. `matching` must have a candidate."""

    def __init__(self, matching: Matching, belief: Belief) -> None:
        self.matching, self.belief = matching, belief
        self.evidence = select_evidence(matching.tag_index.catalogue, matching.visit)
        self.proximity = _compute_proximity_weights(matching, get_reference_id(self.evidence))
        probabilities = belief.posterior * matching.candidates * self.proximity
        # The first screen may go far for a rare cuisine, but a click stays in the neighbourhood.
        self.nearby = self.proximity >= (MIN_NEARBY_PROXIMITY if self.evidence.steps else 0)
        if not self.nearby.all():
            probabilities *= np.maximum(self.nearby, DISTANT_WEIGHT)
        probabilities *= _compute_category_weights(matching.tag_index, self.evidence)
        self.term_weights = _compute_term_weights(matching.tag_index, self.evidence)
        if self.term_weights is not None:
            probabilities *= self.term_weights
        probabilities /= probabilities.sum()
        self.probabilities = probabilities

    @property
    def order(self) -> np.ndarray:
        """Sort keys, higher first, with `-inf` for rows that are not candidates."""
        return self.compute_order(self.matching.candidates)

    def compute_order(self, mask: np.ndarray) -> np.ndarray:
        """Return `order` within `mask`, which is part of the candidates, and `-inf` outside it.

        The tiers are, most significant first: obeys the newest constraint, not shown before,
        violates nothing, and in the city itself.
        """
        matching, rows = self.matching, mask.nonzero()[0]
        counts = matching.violation_counts[rows]
        tiers = (
            np.int8(8) * ~matching.allowed
            + np.int8(4) * (self.belief.shown_counts > 0)
            + np.int8(2) * (matching.violation_counts > 0)
            + ~matching.tag_index.local_mask
        )[rows]
        penalties = np.minimum(
            SHORTFALL_PENALTY * matching.total_shortfalls[rows] + VIOLATION_PENALTY * counts,
            _MAX_PENALTY,
        )
        order = np.full(len(mask), -np.inf)
        order[rows] = np.log(self.probabilities[rows]) - penalties - _TIER_STEP * tiers
        return order


def get_reference_id(visit: Visit) -> int | None:
    """Return the id of the restaurant last critiqued in `visit`, or else of its entry point."""
    steps = (step for step in reversed(visit.steps) if step.action is not Action.BROWSE)
    return next((step.restaurant for step in steps if step.restaurant), visit.entry.like)


def _compute_category_weights(tag_index: TagIndex, visit: Visit) -> np.ndarray | float:
    """Return weights that keep the first screen in the category of the entry's reference.

    The belief has learned this for a cuisine within one city. For a style, or a reference in
    another city, its evidence is weak enough for the visitor's profile to outweigh it.
    """
    row = tag_index.catalogue.find_row(visit.entry.like)
    tags = visit.entry.like_tags if row is None else tag_index.catalogue.places[row].tags
    if visit.steps or not tags or (row is not None and tag_index.cuisine_mask[row]):
        return 1.0
    return np.where(tag_index.compute_category_mask(tags), 1, OTHER_CATEGORY_WEIGHT)


def _compute_term_weights(tag_index: TagIndex, visit: Visit) -> np.ndarray | None:
    """Return first-screen weights for sharing words with the entry's reference, if it has any.

    They count for less the more tags the reference has.
    """
    row = tag_index.catalogue.find_row(visit.entry.like)
    if visit.steps or row is None or not (place := tag_index.catalogue.places[row]).inferred.terms:
        return None
    similarity = tag_index.terms.compute_similarity(place.inferred.terms)
    similarity[tag_index.get_chain_rows(row)] = 0
    similarity /= max(similarity.max(), MIN_FULL_TERM_SIMILARITY)
    return np.exp(similarity * TERM_SIMILARITY_WEIGHT * min(2 / max(len(place.tags), 1) ** 0.5, 1))


def _compute_proximity_weights(matching: Matching, reference_id: int | None) -> np.ndarray:
    """Return weights up to 1 that fall with the distance from the diner, or else the reference."""
    tag_index, origin, scale_km = matching.tag_index, matching.context.near, DINER_DISTANCE_SCALE_KM
    if origin is None and (row := tag_index.catalogue.find_row(reference_id)) is not None:
        origin = tag_index.catalogue.places[row].position
        if AREA_KEY not in matching.constraints_by_key:
            scale_km = IMPLIED_DISTANCE_SCALE_KM
    if origin is None:
        return np.ones(tag_index.size)
    distances = tag_index.get_distances_km(origin) / scale_km
    distances -= np.fmin.reduce(distances)
    distances[np.isnan(distances)] = UNKNOWN_DISTANCE_SCALES
    distances += 1
    return 1 / np.square(distances)  # a power of -2 is twenty times slower
