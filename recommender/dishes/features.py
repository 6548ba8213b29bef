"""The features of each dish on a menu, given a customer's order history and basket."""

from enum import IntEnum, auto
from itertools import compress

import numpy as np
import scipy.sparse as sp

from recommender.dishes.data import Menu, OrderHistory
from recommender.dishes.factors import DishFactors, fold_in_warp
from recommender.dishes.indexing import find_indices, gather_rows
from recommender.dishes.sales import SalesColumn, SalesStatistics

PRIOR_ORDER_COUNT = 120  # the weight of the prior in every smoothed share
RECENCY_DECAY = 0.7  # the weight of an order relative to the customer's next one
# Scaling a feature down regularizes its weight more. Most surges are short-lived promotions.
_TREND_SCALE = 0.15
_LOG_SHARE_OFFSET = 4  # centres the logarithm of a typical sales share near 0
_MAX_BASKET_SIZE = 9


class DishFeature(IntEnum):
    """The rows of a feature matrix. Each has a magnitude of about 1.

    Those marked "context" are equal for all dishes, and act only through the hidden layer.
    """

    # All orders; for a newcomer with an empty basket, other customers' first orders.
    SALES_SHARE = 0
    TREND = auto()
    MISSED_SALES = auto()  # expected sales since the last one; high if the dish was withdrawn
    # The customer's orders at this restaurant.
    HISTORY_LENGTH = auto()  # context
    HISTORY_VARIETY = auto()  # context
    WAS_ORDERED = auto()
    REORDER_COUNT = auto()
    RECENCY = auto()
    IN_LAST_ORDER = auto()
    PROFILE_SIMILARITY = auto()
    CUSTOMER_LIFT = auto()  # among the customers who ordered the same dishes
    SIMILAR_CUSTOMER_LIFT = auto()  # among those who ordered dishes with similar words
    # The customer's orders at any restaurant.
    EXTERNAL_SIMILARITY = auto()
    ALS = auto()
    WARP = auto()
    WEIGHTED_WARP = auto()
    # The basket.
    BASKET_SIZE = auto()  # context
    SIDE_DISH_RATIO = auto()  # high if it is ordered with other dishes more often than alone
    BASKET_LIFT = auto()
    BASKET_CUSTOMER_LIFT = auto()
    BASKET_SIMILARITY = auto()
    BASKET_WAS_ORDERED = auto()  # context
    ORDERED_WITH_BASKET = auto()


def smooth_shares(counts: np.ndarray, prior: np.ndarray | None = None) -> np.ndarray:
    """Return `counts` as shares, shrunk toward `prior`, which defaults to uniform."""
    prior_shares = 1 / max(len(counts), 1) if prior is None else prior
    return (counts + PRIOR_ORDER_COUNT * prior_shares) / (counts.sum() + PRIOR_ORDER_COUNT)


class CooccurrenceMatrix:
    """Pair counts among one menu's dishes, compared with what popularity alone predicts."""

    def __init__(self, counts: sp.csr_array) -> None:
        self._transposed = counts.T.tocsr()
        self._row_totals = counts.sum(axis=1)
        self.marginal_shares = smooth_shares(counts.sum(axis=0))

    def compute_log_lift(self, row_weights: np.ndarray) -> np.ndarray:
        """Return each dish's smoothed log lift, given the dishes weighted by `row_weights`."""
        total_weight = row_weights.sum()
        if not total_weight:
            return row_weights
        scaled = row_weights / (self._row_totals + PRIOR_ORDER_COUNT)
        lift = self._transposed @ scaled / self.marginal_shares + PRIOR_ORDER_COUNT * scaled.sum()
        return np.log(lift / total_weight)

    def count_pairs_above_chance(self, other_rows: np.ndarray, row: int) -> np.ndarray:
        """Return the count of `row` with each of `other_rows`, or 0 if popularity explains it."""
        cells = slice(*self._transposed.indptr[row : row + 2])
        counts = np.zeros(len(self._row_totals))
        counts[self._transposed.indices[cells]] = self._transposed.data[cells]
        return (counts * (counts > self._row_totals * self.marginal_shares[row]))[other_rows]


class DishFeatureExtractor:
    """Precomputes what is equal for all customers of `menu`. An unknown dish has zero counts."""

    def __init__(self, menu: Menu, sales: SalesStatistics, factors: DishFactors) -> None:
        self.menu = menu
        totals = gather_rows(sales.dish_ids, sales.totals, menu.ids).astype(float).T
        all_time = smooth_shares(totals[SalesColumn.ALL_TIME])
        long_term = smooth_shares(totals[SalesColumn.LONG_TERM], all_time)
        self.order_counts = totals[SalesColumn.ORDER_COUNT]
        self.trend = smooth_shares(totals[SalesColumn.SHORT_TERM], long_term) / long_term
        self.order_pairs = CooccurrenceMatrix(sales.order_pairs.to_matrix(menu.ids))
        self.customer_pairs = CooccurrenceMatrix(sales.customer_pairs.to_matrix(menu.ids))

        self._factors = factors
        self._als, self._warp, self._weighted_warp = (
            gather_rows(factors.dish_ids, table, menu.ids)
            for table in (factors.als, factors.warp, factors.weighted_warp)
        )
        self._side_dish_ratio = np.log(self.order_pairs.marginal_shares / all_time)
        self._confidence = np.sqrt(self.order_counts + 1)
        # A dish that the customer ordered but the model never counted is new, not unpopular.
        reorder_shares = np.where(self.order_counts, long_term, 1 / max(len(menu), 1))
        self._reorder_sales_share = np.log(reorder_shares) + _LOG_SHARE_OFFSET

        self._base_features = base = np.zeros((len(DishFeature), len(menu)), np.float32)
        base[DishFeature.SALES_SHARE] = np.log(long_term) + _LOG_SHARE_OFFSET
        base[DishFeature.TREND] = _TREND_SCALE * np.log(self.trend)
        missed_sales = totals[SalesColumn.ORDERS_SINCE_LAST_SALE] * long_term
        base[DishFeature.MISSED_SALES] = np.log1p(missed_sales)
        # Regulars' habits and their response to promotions do not predict a newcomer's order.
        first_order_shares = smooth_shares(totals[SalesColumn.FIRST_ORDERS], all_time)
        self._newcomer_features = newcomer = base.copy()
        newcomer[DishFeature.SALES_SHARE] = np.log(first_order_shares) + _LOG_SHARE_OFFSET
        newcomer[DishFeature.TREND] = 0

    def extract_features(self, history: OrderHistory, basket_rows: np.ndarray) -> np.ndarray:
        """Return a matrix of shape `(len(DishFeature), len(menu))`."""
        ordered_rows, is_on_menu = find_indices(self.menu.ids, history.dish)
        order_ids = history.order[is_on_menu]
        is_newcomer = not len(ordered_rows) and not len(basket_rows)
        features = (self._newcomer_features if is_newcomer else self._base_features).copy()
        if len(ordered_rows) < len(history.dish):
            names = compress(history.dish_names, (~is_on_menu).tolist())
            features[DishFeature.EXTERNAL_SIMILARITY] = self.menu.tfidf.compare_to_names(names)
        if len(history.dish):
            self._add_factor_features(features, history)
        if len(ordered_rows):
            self._add_history_features(features, ordered_rows, order_ids)
        if len(basket_rows):
            self._add_basket_features(features, basket_rows, ordered_rows, order_ids)
        return features

    def _add_factor_features(self, features: np.ndarray, history: OrderHistory) -> None:
        factors = self._factors
        rows, _ = find_indices(factors.dish_ids, history.dish)
        if len(rows):
            features[DishFeature.ALS] = self._als @ factors.fold_in_als(rows)
            features[DishFeature.WARP] = self._warp @ fold_in_warp(factors.warp[rows])
            weighted_vector = fold_in_warp(factors.weighted_warp[rows])
            features[DishFeature.WEIGHTED_WARP] = self._weighted_warp @ weighted_vector

    def _add_history_features(
        self, features: np.ndarray, ordered_rows: np.ndarray, order_ids: np.ndarray
    ) -> None:
        dish_count = len(self.menu)
        ages = np.zeros(len(ordered_rows))
        ages[1:] = (order_ids[1:] != order_ids[:-1]).cumsum()
        counts = np.bincount(ordered_rows, minlength=dish_count)
        preferences = np.sqrt(counts)
        similarities = self.menu.tfidf.compare_to_profile(preferences)
        features[DishFeature.SALES_SHARE, ordered_rows] = self._reorder_sales_share[ordered_rows]
        features[DishFeature.HISTORY_LENGTH] = np.log(ages[-1] + 2)
        features[DishFeature.HISTORY_VARIETY] = np.count_nonzero(counts) / len(ordered_rows)
        features[DishFeature.WAS_ORDERED, ordered_rows] = 1
        features[DishFeature.REORDER_COUNT] = np.log1p(counts)
        features[DishFeature.RECENCY] = np.bincount(ordered_rows, RECENCY_DECAY**ages, dish_count)
        features[DishFeature.IN_LAST_ORDER, ordered_rows[ages == 0]] = 1
        features[DishFeature.PROFILE_SIMILARITY] = similarities
        features[DishFeature.CUSTOMER_LIFT] = self.customer_pairs.compute_log_lift(preferences)
        features[DishFeature.SIMILAR_CUSTOMER_LIFT] = self.customer_pairs.compute_log_lift(
            similarities**2 * self._confidence
        )

    def _add_basket_features(
        self,
        features: np.ndarray,
        basket_rows: np.ndarray,
        ordered_rows: np.ndarray,
        order_ids: np.ndarray,
    ) -> None:
        in_basket = np.zeros(len(self.menu))
        in_basket[basket_rows] = 1
        features[DishFeature.BASKET_SIZE] = min(len(basket_rows), _MAX_BASKET_SIZE) ** 0.5
        features[DishFeature.SIDE_DISH_RATIO] = self._side_dish_ratio
        features[DishFeature.BASKET_LIFT] = self.order_pairs.compute_log_lift(in_basket)
        features[DishFeature.BASKET_CUSTOMER_LIFT] = self.customer_pairs.compute_log_lift(in_basket)
        features[DishFeature.BASKET_SIMILARITY] = self.menu.tfidf.compare_to_profile(in_basket)
        overlapping_order_ids = order_ids[in_basket[ordered_rows] > 0]
        if len(overlapping_order_ids):
            is_overlapping = (order_ids[:, None] == overlapping_order_ids).any(axis=1)
            counts = np.bincount(ordered_rows, is_overlapping, len(self.menu))
            features[DishFeature.BASKET_WAS_ORDERED] = 1
            features[DishFeature.ORDERED_WITH_BASKET] = np.log1p(counts)
