"""The part of a catalogue that a caller allows a visit to show."""

from dataclasses import dataclass

import numpy as np

from recommender.config import RESULT_COUNT
from recommender.geography import compute_distances_km
from recommender.tag_index import TagIndex
from recommender.visit import Position


@dataclass(frozen=True, slots=True)
class Scope:
    """Unlike a constraint, it is never relaxed, and the diner cannot remove it."""

    candidate_ids: tuple[int, ...] | None = None  # None allows every restaurant
    excluded_ids: tuple[int, ...] = ()
    radius_km: float | None = None  # around the diner
    result_count: int = RESULT_COUNT

    @property
    def is_restricted(self) -> bool:
        return self.candidate_ids is not None or bool(self.excluded_ids or self.radius_km)

    def compute_mask(self, tag_index: TagIndex, near: Position | None) -> np.ndarray | None:
        """Return a mask of the allowed rows, or None for all. The radius needs `near`."""
        if not self.is_restricted:
            return None
        ids = tag_index.catalogue.ids
        mask = np.isin(ids, self.excluded_ids, invert=True)
        if self.candidate_ids is not None:
            mask &= np.isin(ids, self.candidate_ids)
        if self.radius_km and near:  # an unknown distance is NaN, and so outside
            mask &= compute_distances_km(tag_index.unit_vectors, near) <= self.radius_km
        return mask
