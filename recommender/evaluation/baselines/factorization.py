"""Matrix factorization baselines from LightFM, implicit and Surprise, and EASE."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import surprise
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from recommender.evaluation.baselines.base import Scorer, UserQueries
from recommender.similarity import find_resta_sim_neighbours, heuristic_sim
from recommender.training.factorization import LatentFactors, fit_factor_checkpoints
from recommender.training.ratings import Ratings
from recommender.training.settings import FactorizationSettings

_MAX_EASE_ITEMS = 3_000
_SURPRISE_ALGORITHMS = {"SVD": surprise.SVD, "SVD++": surprise.SVDpp, "NMF": surprise.NMF}


@dataclass(frozen=True)
class LightFMBaseline:
    """The product's `fit_factors`, used alone."""

    settings: FactorizationSettings = field(default_factory=FactorizationSettings)
    tag_share: float | None = None  # item features: 0 for hr_sim, 1 for tr_sim, None for none
    similar_users: bool = False  # whether heuristic_sim gives the user features
    weighted: bool = True  # whether a like's value is its sample weight

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        return next(self.fit_checkpoints(ratings, features, seed, [self.settings.epochs]))

    def fit_checkpoints(
        self, ratings: Ratings, features: sp.csr_matrix, seed: int, epochs: Iterable[int]
    ) -> Iterator[Scorer]:
        """Yield a scorer after each of the ascending `epochs`."""
        settings, item_similarity, user_similarity = replace(self.settings, seed=seed), None, None
        if self.tag_share is not None:
            item_similarity = find_resta_sim_neighbours(
                ratings, features, settings.neighbours, self.tag_share
            )
        if self.similar_users:
            user_similarity = heuristic_sim(ratings).find_nearest(settings.neighbours)
        if not self.weighted:
            ratings = replace(ratings, values=np.sign(ratings.values))
        checkpoints = fit_factor_checkpoints(
            ratings, item_similarity, settings, user_similarity, epochs
        )
        return (partial(score_by_factors, factors) for factors in checkpoints)


def score_by_factors(factors: LatentFactors, queries: UserQueries) -> np.ndarray:
    """Score every item. An unknown user's embedding is the weighted mean of their liked items'."""
    likes = queries.likes
    folded_in = likes @ factors.items / np.maximum(likes @ np.ones((likes.shape[1], 1)), 1e-9)
    user_embeddings = np.where(queries.known_mask, factors.users[queries.users], folded_in)
    return user_embeddings @ factors.items.T + factors.item_biases


@dataclass(frozen=True)
class ALSBaseline:
    """Hu, Koren and Volinsky's implicit ALS. Every user is folded in from their likes."""

    factors: int = 32
    regularisation: float = 0.1
    confidence: float = 10.0
    iterations: int = 15

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        with threadpool_limits(1):  # implicit warns about a multithreaded BLAS
            model = AlternatingLeastSquares(
                factors=self.factors,
                regularization=self.regularisation,
                alpha=self.confidence,
                iterations=self.iterations,
                num_threads=1,
                random_state=seed,
            )
            model.fit(ratings.likes, show_progress=False)

        def score_items(queries: UserQueries) -> np.ndarray:
            user_factors = model.recalculate_user(np.arange(len(queries)), queries.likes)
            return user_factors @ model.item_factors.T

        return score_items


@dataclass(frozen=True)
class EASEBaseline:
    """Steck's linear autoencoder. Its matrix is dense, so it covers only the most liked items."""

    regularisation: float = 200.0

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        like_counts = ratings.likes.getnnz(axis=0)
        item_count = min(np.count_nonzero(like_counts), _MAX_EASE_ITEMS)
        items = np.argsort(-like_counts, kind="stable")[:item_count]
        likes = ratings.likes[:, items].astype(float)
        gram = likes.T @ likes + self.regularisation * sp.identity(len(items))
        weights = np.linalg.inv(gram.toarray())
        weights /= -weights.diagonal().copy()
        np.fill_diagonal(weights, 0)

        def score_items(queries: UserQueries) -> np.ndarray:
            scores = np.zeros(queries.ratings.shape)
            scores[:, items] = queries.likes[:, items] @ weights
            return scores

        return score_items


@dataclass(frozen=True)
class SurpriseBaseline:
    """Scores are predicted ratings. Surprise predicts one a call, so this uses its factors."""

    algorithm: str  # SVD, SVD++ or NMF
    options: Mapping[str, Any] = field(default_factory=dict)  # such as n_factors

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        fitted = self.fit_algorithm(ratings, seed)
        trainset, (user_count, item_count) = fitted.trainset, ratings.shape
        users = [trainset.to_raw_uid(user) for user in trainset.all_users()]
        items = [trainset.to_raw_iid(item) for item in trainset.all_items()]
        user_factors = _reindex_rows(fitted.pu, users, user_count)
        item_factors = _reindex_rows(fitted.qi, items, item_count)
        user_biases = _reindex_rows(fitted.bu[:, None], users, user_count)
        item_biases = _reindex_rows(fitted.bi[:, None], items, item_count).T
        if self.algorithm == "SVD++":
            rating_counts = np.maximum(ratings.rated.getnnz(axis=1), 1)[:, None]
            implicit_factors = _reindex_rows(fitted.yj, items, item_count)
            user_factors += ratings.rated @ implicit_factors / np.sqrt(rating_counts)

        def score_items(queries: UserQueries) -> np.ndarray:
            products = queries.known_mask * user_factors[queries.users] @ item_factors.T
            if getattr(fitted, "biased", True):
                biases = queries.known_mask * user_biases[queries.users]
                return trainset.global_mean + biases + item_biases + products
            is_trained_user = queries.known_mask & np.isin(queries.users, users)[:, None]
            is_trained_item = ratings.rated.getnnz(axis=0) > 0
            return np.where(is_trained_user & is_trained_item, products, trainset.global_mean)

        return score_items

    def fit_algorithm(self, ratings: Ratings, seed: int) -> surprise.AlgoBase:
        columns = (ratings.users.tolist(), ratings.rows.tolist(), ratings.values.tolist())
        reader = surprise.Reader(rating_scale=(ratings.values.min(), ratings.values.max()))
        entries = [(*entry, None) for entry in zip(*columns, strict=True)]
        algorithm = _SURPRISE_ALGORITHMS[self.algorithm](random_state=seed, **self.options)
        return algorithm.fit(surprise.Dataset(reader).construct_trainset(entries))


def _reindex_rows(values: np.ndarray, indices: list[int], row_count: int) -> np.ndarray:
    """Move each row `values[i]` to `indices[i]`. Rows that Surprise never saw are zeros."""
    reindexed = np.zeros((row_count, values.shape[1]))
    reindexed[indices] = values
    return reindexed
