"""Nearest-neighbour baselines, on the similarity of users or of restaurants."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from recommender.evaluation.baselines.base import Scorer, UserQueries
from recommender.similarity import (
    OPPOSITE_ACTIONS,
    Similarity,
    build_mean_product_similarity,
    resta_sim,
)
from recommender.training.ratings import Ratings
from recommender.visit import Action

# Entrée C's matrix is lost. These are the only entries that Feng's section 3.3.2 gives.
_ENTREE_C_ACTION_SIMILARITIES = {
    **dict.fromkeys(OPPOSITE_ACTIONS, -1.0),
    (Action.ENTRY, Action.CHOOSE): 1.0,
    (Action.NICER, Action.TRADITIONAL): 0.5,
    (Action.NICER, Action.LIVELIER): -0.5,
}


@dataclass(frozen=True)
class UserNeighbourBaseline:
    """Sums the ratings of a user's nearest neighbours, weighted by their similarity."""

    similarity: Callable[[Ratings], Similarity]
    neighbour_count: int = 50

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        neighbours = self.similarity(ratings).find_nearest(self.neighbour_count)

        def score_items(queries: UserQueries) -> np.ndarray:
            return queries.known_mask * (neighbours[queries.users] @ ratings.matrix).toarray()

        return score_items


@dataclass(frozen=True)
class RestaSimBaseline:
    """Sums resta_sim to the liked restaurants, weighted by rating."""

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        similarity = resta_sim(ratings, features)

        def score_items(queries: UserQueries) -> np.ndarray:
            liked_rows = np.unique(queries.likes.indices)
            return (queries.likes[:, liked_rows] @ similarity.compute_block(liked_rows)).toarray()

        return score_items


def compute_pearson_similarity(ratings: Ratings) -> Similarity:
    """Correlate users, with unrated restaurants as 0, which reproduces Feng's table 3.11."""
    matrix, (user_count, item_count) = ratings.matrix, ratings.shape
    means = matrix @ np.ones(item_count) / item_count
    variances = matrix.power(2) @ np.ones(item_count) / item_count - means**2
    deviations = np.sqrt(np.maximum(variances, 1e-12))

    def compute_block(rows: slice | np.ndarray) -> sp.csr_matrix:
        products = (matrix[rows] @ matrix.T).toarray() / item_count
        covariances = products - np.outer(means[rows], means)
        return sp.csr_matrix(covariances / np.outer(deviations[rows], deviations))

    return Similarity(compute_block, np.full(user_count, user_count))


def compute_original_heuristic_sim(ratings: Ratings) -> Similarity:
    """Reconstruct Entrée C's similarity of users, which compares actions and not ratings."""
    layers = {action: ratings.get_action_matrix(action) for action in Action}
    mixed_layers = dict(layers)
    for (first, second), similarity in _ENTREE_C_ACTION_SIMILARITIES.items():
        mixed_layers[first] = mixed_layers[first] + similarity * layers[second]
        mixed_layers[second] = mixed_layers[second] + similarity * layers[first]
    return build_mean_product_similarity(
        list(layers.values()), ratings.rated, 0.0, list(mixed_layers.values())
    )
