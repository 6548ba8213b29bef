"""A city's dish model and its versioned serializer."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.dishes.data import OrderLog
from recommender.dishes.factors import EMPTY_FACTORS, DishFactors
from recommender.dishes.features import DishFeature
from recommender.dishes.sales import PairCounts, SalesColumn, SalesStatistics
from recommender.storage import (
    Arrays,
    CorruptModelError,
    check_format,
    find_stored_indices,
    get_array,
)

# The format number and the string literals in this module are the storage format. Changing one
# needs a data migration; renaming or reordering fields and enum members does not.
FORMAT = 1
_STORED_COLUMN_NAMES = {
    SalesColumn.ORDER_COUNT: "order_count",
    SalesColumn.ALL_TIME: "all_time",
    SalesColumn.LONG_TERM: "long_term",
    SalesColumn.SHORT_TERM: "short_term",
    SalesColumn.ORDERS_SINCE_LAST_SALE: "orders_since_last_sale",
    SalesColumn.FIRST_ORDERS: "first_orders",
}
_STORED_FEATURE_NAMES = {
    DishFeature.SALES_SHARE: "sales_share",
    DishFeature.TREND: "trend",
    DishFeature.MISSED_SALES: "missed_sales",
    DishFeature.HISTORY_LENGTH: "history_length",
    DishFeature.HISTORY_VARIETY: "history_variety",
    DishFeature.WAS_ORDERED: "was_ordered",
    DishFeature.REORDER_COUNT: "reorder_count",
    DishFeature.RECENCY: "recency",
    DishFeature.IN_LAST_ORDER: "in_last_order",
    DishFeature.PROFILE_SIMILARITY: "profile_similarity",
    DishFeature.CUSTOMER_LIFT: "customer_lift",
    DishFeature.SIMILAR_CUSTOMER_LIFT: "similar_customer_lift",
    DishFeature.EXTERNAL_SIMILARITY: "external_similarity",
    DishFeature.ALS: "als",
    DishFeature.WARP: "warp",
    DishFeature.WEIGHTED_WARP: "weighted_warp",
    DishFeature.BASKET_SIZE: "basket_size",
    DishFeature.SIDE_DISH_RATIO: "side_dish_ratio",
    DishFeature.BASKET_LIFT: "basket_lift",
    DishFeature.BASKET_CUSTOMER_LIFT: "basket_customer_lift",
    DishFeature.BASKET_SIMILARITY: "basket_similarity",
    DishFeature.BASKET_WAS_ORDERED: "basket_was_ordered",
    DishFeature.ORDERED_WITH_BASKET: "ordered_with_basket",
}
# These serve until there are enough orders to fit weights, and are the prior of the fit.
_DEFAULT_WEIGHTS = {
    DishFeature.SALES_SHARE: 0.9,
    DishFeature.TREND: 1.0,
    DishFeature.MISSED_SALES: -0.2,
    DishFeature.WAS_ORDERED: 0.7,
    DishFeature.RECENCY: 1.0,
    DishFeature.PROFILE_SIMILARITY: 2.0,
    DishFeature.EXTERNAL_SIMILARITY: 0.8,
    DishFeature.CUSTOMER_LIFT: 0.3,
    DishFeature.BASKET_LIFT: 0.7,
    DishFeature.SIDE_DISH_RATIO: 0.7,
    DishFeature.ORDERED_WITH_BASKET: 0.5,
}
_BEFORE_ANY_ORDER = -1e12  # Unix time; stored arrays must be finite


@dataclass(frozen=True)
class DishScoringModel:
    """A linear model over `DishFeature`, plus one hidden ReLU layer."""

    linear_weights: np.ndarray  # (feature_count,)
    hidden_weights: np.ndarray  # (unit_count, feature_count)
    hidden_biases: np.ndarray  # (unit_count, 1)
    output_weights: np.ndarray  # (unit_count,)

    def __post_init__(self) -> None:
        unit_count, feature_count = len(self.output_weights), len(DishFeature)
        shapes = [self.linear_weights.shape, self.hidden_weights.shape, self.hidden_biases.shape]
        expected = [(feature_count,), (unit_count, feature_count), (unit_count, 1)]
        if shapes != expected:
            raise CorruptModelError(f"The weights have shapes {shapes}; expected {expected}.")

    def compute_activations(self, features: np.ndarray) -> np.ndarray:
        """Map `(feature_count, dish_count)` features to `(unit_count, dish_count)` activations."""
        return np.maximum(self.hidden_weights @ features + self.hidden_biases, 0)

    def compute_scores(self, features: np.ndarray) -> np.ndarray:
        """Return each dish's log odds of being ordered, up to a constant."""
        activations = self.compute_activations(features)
        return self.linear_weights @ features + self.output_weights @ activations


DEFAULT_SCORING_MODEL = DishScoringModel(
    linear_weights=np.array([_DEFAULT_WEIGHTS.get(f, 0) for f in DishFeature], np.float32),
    hidden_weights=np.zeros((0, len(DishFeature)), np.float32),
    hidden_biases=np.zeros((0, 1), np.float32),
    output_weights=np.zeros(0, np.float32),
)


@dataclass(frozen=True)
class DishModel:
    sales: SalesStatistics
    factors: DishFactors
    scoring_model: DishScoringModel
    last_order_time: float  # Unix time of the newest training order

    @classmethod
    def from_orders(
        cls,
        orders: OrderLog,
        factors: DishFactors = EMPTY_FACTORS,
        scoring_model: DishScoringModel = DEFAULT_SCORING_MODEL,
    ) -> Self:
        """Count `orders`. With the default arguments, the result needs no training."""
        last_order_time = float(orders.time.max(initial=_BEFORE_ANY_ORDER))
        return cls(SalesStatistics.from_orders(orders), factors, scoring_model, last_order_time)

    def to_arrays(self) -> Arrays:
        sales, factors, scoring = self.sales, self.factors, self.scoring_model
        return {
            "format": np.array(FORMAT),
            "newest": np.array(self.last_order_time),
            "sales.ids": sales.dish_ids,
            "sales.columns": np.array([_STORED_COLUMN_NAMES[column] for column in SalesColumn]),
            "sales.totals": sales.totals,
            **_serialize_pairs(sales.order_pairs, "sales.together"),
            **_serialize_pairs(sales.customer_pairs, "sales.shared"),
            "factors.ids": factors.dish_ids,
            "factors.als": factors.als,
            "factors.warp": factors.warp,
            "factors.weighted_warp": factors.weighted_warp,
            "factors.als_confidence": np.array(factors.als_confidence),
            "factors.als_regularisation": np.array(factors.als_regularisation),
            "blend.features": np.array([_STORED_FEATURE_NAMES[f] for f in DishFeature]),
            "blend.direct": scoring.linear_weights,
            "blend.hidden": scoring.hidden_weights,
            "blend.bias": scoring.hidden_biases,
            "blend.output": scoring.output_weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Deserialize the result of `to_arrays`.

        Raises `IncompatibleModelError` for another format or other names, and `CorruptModelError`
        if the shapes of `arrays` contradict each other.
        """
        check_format(arrays, FORMAT)
        return cls(
            _deserialize_sales(arrays),
            _deserialize_factors(arrays),
            _deserialize_scoring_model(arrays),
            float(get_array(arrays, "newest")),
        )


def _serialize_pairs(pairs: PairCounts, prefix: str) -> Arrays:
    return {
        f"{prefix}.first": pairs.first_ids,
        f"{prefix}.second": pairs.second_ids,
        f"{prefix}.count": pairs.counts,
    }


def _deserialize_pairs(arrays: Arrays, prefix: str) -> PairCounts:
    return PairCounts(
        first_ids=get_array(arrays, f"{prefix}.first"),
        second_ids=get_array(arrays, f"{prefix}.second"),
        counts=get_array(arrays, f"{prefix}.count"),
    )


def _deserialize_sales(arrays: Arrays) -> SalesStatistics:
    names = [_STORED_COLUMN_NAMES[column] for column in SalesColumn]
    columns = find_stored_indices(arrays, "sales.columns", names)
    return SalesStatistics(
        dish_ids=get_array(arrays, "sales.ids"),
        totals=_select_columns(arrays, "sales.totals", columns),
        order_pairs=_deserialize_pairs(arrays, "sales.together"),
        customer_pairs=_deserialize_pairs(arrays, "sales.shared"),
    )


def _deserialize_factors(arrays: Arrays) -> DishFactors:
    return DishFactors(
        dish_ids=get_array(arrays, "factors.ids"),
        als=get_array(arrays, "factors.als"),
        warp=get_array(arrays, "factors.warp"),
        weighted_warp=get_array(arrays, "factors.weighted_warp"),
        als_confidence=float(get_array(arrays, "factors.als_confidence")),
        als_regularisation=float(get_array(arrays, "factors.als_regularisation")),
    )


def _deserialize_scoring_model(arrays: Arrays) -> DishScoringModel:
    names = [_STORED_FEATURE_NAMES[feature] for feature in DishFeature]
    columns = find_stored_indices(arrays, "blend.features", names)
    return DishScoringModel(
        linear_weights=_select_columns(arrays, "blend.direct", columns),
        hidden_weights=_select_columns(arrays, "blend.hidden", columns),
        hidden_biases=get_array(arrays, "blend.bias"),
        output_weights=get_array(arrays, "blend.output"),
    )


def _select_columns(arrays: Arrays, name: str, columns: np.ndarray) -> np.ndarray:
    """Return `arrays[name]` with its last axis in the order of `columns`."""
    array = get_array(arrays, name)
    if array.shape[-1:] != columns.shape:
        raise CorruptModelError(f"{name} has shape {array.shape}; expected {len(columns)} columns.")
    return array.take(columns, axis=-1)
