"""Four-fold cross-validation over ratings, and the seven metrics of Feng's section 4.1."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recommender.evaluation.baselines.base import Baseline, Scorer, UserQueries
from recommender.evaluation.metrics import (
    Estimate,
    estimate_harmonic_mean,
    estimate_mean,
    rank_items,
)
from recommender.training.ratings import Ratings

FOLD_COUNT = 4
METRICS = ("Precision", "PRRF", "Recall@5", "F-score", "AUC", "MRR", "MAP")


class CandidateScope(StrEnum):
    """Which restaurants are ranked for a user."""

    ALL = "over all restaurants"
    RATED = "over the restaurants rated"


@dataclass(frozen=True)
class Fold:
    train: Ratings
    test: Ratings
    tagged: sp.csr_matrix  # (restaurants, tags)
    max_users: int  # the most that are tested
    seed: int

    def fit(self, baseline: Baseline) -> Scorer:
        return baseline.fit(self.train, self.tagged, self.seed)

    def evaluate_baseline(self, baseline: Baseline) -> dict[CandidateScope, pd.DataFrame]:
        scorer = self.fit(baseline)
        return {scope: self.compute_metrics(scorer, scope) for scope in CandidateScope}

    def compute_metrics(
        self, scorer: Scorer, scope: CandidateScope, *, exclude_training: bool = True
    ) -> pd.DataFrame:
        """Return a column for each metric but F-score, indexed by the users with a test like."""
        users = np.flatnonzero(self.test.likes.getnnz(axis=1))
        users = np.sort(np.random.default_rng(self.seed).permutation(users)[: self.max_users])
        queries, rated = UserQueries.from_training_users(self.train, users), self.test.rated[users]
        is_rated_only = scope is CandidateScope.RATED
        ranks = rank_items(
            lambda block: scorer(queries[block]),
            self.test.likes[users],
            candidates=rated if is_rated_only else None,
            excluded=self.train.rated[users] if exclude_training and not is_rated_only else None,
            seed=self.seed,
        )
        metrics = {
            "Precision": ranks.compute_r_precision(),
            "PRRF": ranks.compute_precision(1),
            "Recall@5": ranks.compute_recall(np.minimum(rated.getnnz(axis=1), 5)),
            "AUC": ranks.compute_auc(),
            "MRR": ranks.compute_reciprocal_rank(),
            "MAP": ranks.compute_average_precision(),
        }
        return pd.DataFrame(metrics, index=users)


def split_folds(ratings: Ratings, tagged: sp.csr_matrix, max_users: int, seed: int) -> list[Fold]:
    """Split `ratings` at random, stratified so that every fold has likes and rejections."""
    order = np.lexsort((np.random.default_rng(seed).random(len(ratings)), ratings.values > 0))
    assignments = np.argsort(order) % FOLD_COUNT
    test_masks = (assignments == index for index in range(FOLD_COUNT))
    return [
        Fold(ratings.select_entries(~mask), ratings.select_entries(mask), tagged, max_users, seed)
        for mask in test_masks
    ]


def summarize_folds(fold_metrics: Iterable[pd.DataFrame]) -> dict[str, Estimate]:
    """Pool the results of `Fold.compute_metrics`. The intervals are clustered by user."""
    pooled = pd.concat(fold_metrics)
    estimates = {name: estimate_mean(pooled[name], pooled.index) for name in pooled.columns}
    estimates["F-score"] = estimate_harmonic_mean(
        pooled["Precision"], pooled["Recall@5"], pooled.index
    )
    return {name: estimates[name] for name in METRICS}
