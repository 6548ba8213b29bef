"""The thesis's methods as baselines, with the settings of its appendix A."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from recommender.dishes.data import Menus
from recommender.dishes.indexing import find_indices
from recommender.dishes.model import DishModel
from recommender.dishes.ranking import DishQuery
from recommender.evaluation.baselines.base import (
    Baseline,
    ContentBaseline,
    PopularityBaseline,
    Scorer,
    UserQueries,
)
from recommender.evaluation.baselines.factorization import ALSBaseline, score_by_factors
from recommender.training.dishes.cases import make_ranker_factory
from recommender.training.dishes.factorization import add_identity_features, fit_warp
from recommender.training.dishes.settings import DishSettings
from recommender.training.factorization import LatentFactors
from recommender.training.ratings import Ratings

MIN_COLLABORATIVE_DISHES = 3  # the distinct dishes of a customer that collaborative filtering needs
_UNRANKED_SCORE = -1e9

type BlockScorer = Callable[[slice], np.ndarray]  # a slice of cases -> (case_count, dish_count)


@dataclass(frozen=True)
class DishWarpBaseline:
    """The served model's `fit_warp`, with the dishes' words as features."""

    factors: int = 39
    epochs: int = 26
    learning_rate: float = 0.027
    regularisation: float = 4.17e-8
    weighted: bool = False  # by inverse propensity

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        settings = DishSettings(
            warp_factors=self.factors,
            warp_epochs=self.epochs,
            warp_learning_rate=self.learning_rate,
            warp_regularisation=self.regularisation,
            seed=seed,
        )
        features = add_identity_features(features)
        model = fit_warp(ratings.likes, features, settings, weighted=self.weighted)
        user_biases, user_factors = model.get_user_representations()
        item_biases, item_factors = model.get_item_representations(features)
        factors = LatentFactors(user_factors, item_factors, user_biases, item_biases)
        return lambda queries: score_by_factors(factors, queries)


@dataclass(frozen=True)
class SwitchingBaseline:
    """Chapter 5: best sellers, then content similarity, then collaborative filtering."""

    collaborative: Baseline = DishWarpBaseline()

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        baselines = (PopularityBaseline(), ContentBaseline(), self.collaborative)
        popularity, content, collaborative = (b.fit(ratings, features, seed) for b in baselines)

        def score_queries(queries: UserQueries) -> np.ndarray:
            dish_counts = queries.likes.getnnz(axis=1)[:, None]
            cold_start_scores = np.where(dish_counts > 0, content(queries), popularity(queries))
            has_history = dish_counts >= MIN_COLLABORATIVE_DISHES
            return np.where(has_history, collaborative(queries), cold_start_scores)

        return score_queries


@dataclass(frozen=True)
class ReorderBaseline:
    """The customer's most frequent dishes, with ties broken by popularity."""

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        popularity = PopularityBaseline().fit(ratings, features, seed)
        scale = ratings.shape[0] + 1
        return lambda queries: queries.likes.toarray() + popularity(queries) / scale


type FactorBaselines = dict[str, ALSBaseline | DishWarpBaseline]

# Table A.1.
ALL_SELLERS_BASELINES: FactorBaselines = {
    "ALS": ALSBaseline(39, regularisation=0.011, confidence=1, iterations=24),
    "WARP": DishWarpBaseline(),
    "weighted WARP": DishWarpBaseline(21, 20, 0.018, 1.19e-8, weighted=True),
}
# Table A.2, which prints the last learning rate one column early.
ONE_SELLER_BASELINES: FactorBaselines = {
    "ALS": ALSBaseline(44, regularisation=0.008, confidence=1, iterations=21),
    "WARP": DishWarpBaseline(19, 25, 0.015, 6.13e-9),
    "weighted WARP": DishWarpBaseline(41, 14, 0.014, 1.83e-9, weighted=True),
}


def make_served_scorer(
    model: DishModel,
    menus: Menus,
    queries: Sequence[tuple[int, DishQuery]],
    dish_ids: np.ndarray,
    *,
    only_untried: bool = False,
) -> BlockScorer:
    """Score `dish_ids` by their served position for each `(restaurant_id, query)` in `queries`."""
    get_ranker = make_ranker_factory(menus, model)

    def score_block(block: slice) -> np.ndarray:
        scores = np.full((len(queries[block]), len(dish_ids)), _UNRANKED_SCORE)
        for row, (restaurant_id, query) in zip(scores, queries[block], strict=True):
            ranker = get_ranker(restaurant_id)
            menu_rows = ranker.rank_dishes(query).sort_rows(only_untried=only_untried)
            columns, _ = find_indices(dish_ids, ranker.menu.ids[menu_rows])
            row[columns] = -np.arange(len(columns))
        return scores

    return score_block
