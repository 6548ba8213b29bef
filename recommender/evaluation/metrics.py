"""Ranking metrics with one value per case, and means with 95% confidence intervals.

scikit-learn's metrics take about a millisecond a case, so these use the ranks of all cases at
once. The tests compare them with scikit-learn's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy import stats

# From a slice of the cases to their scores, with shape (cases, items); higher is better.
type BlockScorer = Callable[[slice], np.ndarray]

_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Ranks:
    """The ranks of the relevant items, ordered by case and then by rank.

    Each metric has one value per case, which is NaN where the case has no relevant item.
    """

    case_indices: np.ndarray  # per relevant item
    ranks: np.ndarray  # per relevant item, from 1; infinite if it was not a candidate
    candidate_counts: np.ndarray  # per case
    top_items: np.ndarray  # (cases, top_count), padded with -1

    @cached_property
    def relevant_counts(self) -> np.ndarray:
        counts = np.bincount(self.case_indices, minlength=len(self.candidate_counts))
        return np.where(counts > 0, counts, np.nan)

    def count_hits(self, k: int | np.ndarray) -> np.ndarray:
        """Count the relevant items in the top `k`, which is a scalar or has one value per case."""
        cutoffs = np.broadcast_to(k, self.candidate_counts.shape)[self.case_indices]
        return self._sum_by_case(self.ranks <= cutoffs)

    def compute_precision(self, k: int) -> np.ndarray:
        return self.count_hits(k) / k

    def compute_recall(self, k: int | np.ndarray) -> np.ndarray:
        return self.count_hits(k) / self.relevant_counts

    def compute_r_precision(self) -> np.ndarray:
        return self.compute_recall(self.relevant_counts)

    def compute_reciprocal_rank(self) -> np.ndarray:
        return self._sum_by_case((self._ranks_among_relevant == 1) / self.ranks)

    def compute_average_precision(self) -> np.ndarray:
        return self._sum_by_case(self._ranks_among_relevant / self.ranks) / self.relevant_counts

    def compute_auc(self) -> np.ndarray:
        """Return the area under the ROC curve, which is also NaN if every candidate is relevant."""
        is_ranked = np.isfinite(self.ranks)
        negative_counts = self.candidate_counts - self._sum_by_case(is_ranked)
        negatives_above = self.ranks - self._ranks_among_relevant
        negatives_below = np.where(
            is_ranked, negative_counts[self.case_indices] - negatives_above, 0
        )
        pair_counts = self.relevant_counts * np.where(negative_counts > 0, negative_counts, np.nan)
        return self._sum_by_case(negatives_below) / pair_counts

    @cached_property
    def _ranks_among_relevant(self) -> np.ndarray:
        return pd.Series(self.ranks).groupby(self.case_indices).cumcount().to_numpy() + 1

    def _sum_by_case(self, values: np.ndarray) -> np.ndarray:
        totals = np.bincount(self.case_indices, values, minlength=len(self.candidate_counts))
        return np.where(np.isnan(self.relevant_counts), np.nan, totals)


def rank_items(
    score_block: BlockScorer,
    relevant: sp.csr_matrix,
    *,
    excluded: sp.csr_matrix | None = None,
    candidates: sp.csr_matrix | None = None,
    top_count: int = 0,
    seed: int = 0,
) -> Ranks:
    """Rank each case's `candidates` (by default all items), less those `excluded`.

    The matrices have shape `(cases, items)`. Ties are broken at random, so that no method gains
    from the order of the catalogue.
    """
    rng = np.random.default_rng(seed)
    case_count, item_count = relevant.shape
    block_size = max(_BLOCK_CELLS // max(item_count, 1), 1)
    case_indices, ranks = [np.empty(0, dtype=int)], [np.empty(0)]
    candidate_counts = np.zeros(case_count, dtype=int)
    top_items = np.full((case_count, min(top_count, item_count)), -1)
    for start in range(0, case_count, block_size):
        block = slice(start, min(start + block_size, case_count))
        is_relevant = relevant[block].toarray() != 0
        mask = np.ones_like(is_relevant) if candidates is None else candidates[block].toarray() != 0
        if excluded is not None:
            mask &= excluded[block].toarray() == 0
        order = _sort_by_score(score_block(block), mask, rng)
        candidate_counts[block] = mask.sum(axis=1)
        cases, positions = np.nonzero(np.take_along_axis(is_relevant, order, axis=1))
        case_indices.append(cases + start)
        ranks.append(np.where(positions < candidate_counts[cases + start], positions + 1, np.inf))
        is_filled = np.arange(top_items.shape[1]) < candidate_counts[block, None]
        top_items[block] = np.where(is_filled, order[:, :top_count], -1)
    return Ranks(np.concatenate(case_indices), np.concatenate(ranks), candidate_counts, top_items)


def compute_coverage(top_items: np.ndarray, item_count: int) -> float:
    """Return the share of all items that appear in `top_items`."""
    return len(np.unique(top_items[top_items >= 0])) / item_count


def _sort_by_score(scores: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each row's columns by descending score, with those outside `mask` last."""
    if np.isnan(scores).any():
        raise ValueError("A method returned NaN as a score.")
    shuffled = rng.permuted(np.broadcast_to(np.arange(mask.shape[1]), mask.shape), axis=1)
    keys = np.where(mask, -scores, np.nan)  # NaN sorts last
    order = np.take_along_axis(keys, shuffled, axis=1).argsort(axis=1)
    return np.take_along_axis(shuffled, order, axis=1)


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% interval. The value is NaN with no case, and the bounds with one."""

    value: float
    low: float
    high: float
    cases: int


def estimate_mean(values: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Estimate the mean of the `values` that are not NaN, with a cluster-robust interval.

    `groups` labels the cases that are not independent, such as one person's. To compare two
    methods on the same cases, pass their differences.
    """
    cases = pd.DataFrame({"value": np.asarray(values, dtype=float)})
    cases = cases.assign(group=cases.index if groups is None else np.asarray(groups)).dropna()
    if cases.empty:
        return Estimate(np.nan, np.nan, np.nan, 0)
    mean = float(cases["value"].mean())
    residuals = (cases["value"] - mean).groupby(cases["group"]).sum().to_numpy()
    group_count = len(residuals)
    error = np.sqrt(residuals @ residuals * group_count / max(group_count - 1, 1)) / len(cases)
    margin = float(stats.t.ppf(0.975, group_count - 1) * error)
    return Estimate(mean, mean - margin, mean + margin, len(cases))


def estimate_root_mean_square(errors: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    squared = estimate_mean(np.asarray(errors) ** 2, groups)
    value, low, high = np.sqrt(np.clip([squared.value, squared.low, squared.high], 0, None))
    return Estimate(float(value), float(low), float(high), squared.cases)


def estimate_harmonic_mean(
    first: ArrayLike, second: ArrayLike, groups: ArrayLike | None = None
) -> Estimate:
    """Estimate the harmonic mean of two metrics' means on the same cases, by the delta method."""
    first_mean, second_mean = estimate_mean(first).value, estimate_mean(second).value
    linearized = second_mean**2 * np.asarray(first) + first_mean**2 * np.asarray(second)
    return estimate_mean(2 * linearized / ((first_mean + second_mean) ** 2 or 1.0), groups)
