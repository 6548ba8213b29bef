"""Latent factors of dishes. No customer has stored factors: each request folds its customer in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recommender.storage import CorruptModelError


@dataclass(frozen=True)
class DishFactors:
    dish_ids: np.ndarray  # sorted
    als: np.ndarray  # (dish_count, factor_count), like `warp` and `weighted_warp`
    warp: np.ndarray
    weighted_warp: np.ndarray
    als_confidence: float  # of one order
    als_regularisation: float

    def __post_init__(self) -> None:
        row_counts = [len(self.als), len(self.warp), len(self.weighted_warp)]
        if set(row_counts) != {len(self.dish_ids)}:
            raise CorruptModelError(
                f"Factors have {row_counts} rows; expected {len(self.dish_ids)}."
            )

    @cached_property
    def _gram_matrix(self) -> np.ndarray:
        als = self.als.astype(float)
        return als.T @ als + self.als_regularisation * np.eye(als.shape[1])

    def fold_in_als(self, ordered_rows: np.ndarray) -> np.ndarray:
        """Return the exact ALS factors of a customer. `ordered_rows` has one entry per line."""
        counts = np.bincount(ordered_rows)
        rows = counts.nonzero()[0]
        factors, confidence = self.als[rows], self.als_confidence * counts[rows]
        matrix = self._gram_matrix + (factors.T * (confidence - 1)) @ factors
        return np.linalg.solve(matrix, confidence @ factors)


def fold_in_warp(ordered_factors: np.ndarray) -> np.ndarray:
    """Return the normalized sum of `ordered_factors`, since WARP has no closed-form fold-in."""
    total = ordered_factors.sum(axis=0)
    return total / (float(total @ total) ** 0.5 or 1)


_EMPTY_TABLE = np.zeros((0, 1), np.float32)
EMPTY_FACTORS = DishFactors(np.zeros(0, int), _EMPTY_TABLE, _EMPTY_TABLE, _EMPTY_TABLE, 1.0, 1.0)
