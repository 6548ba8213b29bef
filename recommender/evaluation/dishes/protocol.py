"""The `dishes` protocol: its report, and the validation that `tune` runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recommender.dishes.data import ANONYMOUS, Menus, OrderLog
from recommender.evaluation.dishes.baselines import (
    ALL_SELLERS_BASELINES,
    ONE_SELLER_BASELINES,
    FactorBaselines,
)
from recommender.evaluation.dishes.later_orders import compare_on_later_orders
from recommender.evaluation.dishes.masked_ranking import compare_masked_rankings
from recommender.evaluation.dishes.rating_prediction import compare_rating_predictions
from recommender.evaluation.dishes.splits import MaskedSplit, OrderTimeSplit
from recommender.evaluation.report import EvaluationReport, ReportSection
from recommender.evaluation.running import Run
from recommender.training.dishes.cases import compute_recalls
from recommender.training.dishes.settings import DishSettings
from recommender.training.dishes.trainer import DishTrainer
from recommender.training.validation import InsufficientDataError

type DishDataset = tuple[OrderLog, Menus, Mapping[str, Any]]  # last: the city's stored settings

SEARCH_SPACE: dict[str, list[Any]] = {
    "als_factors": [8, 16, 39],
    "als_regularisation": [0.011, 3.0, 30.0],
    "warp_factors": [8, 16, 39],
    "warp_epochs": [10, 26],
    "hidden_units": [0, 24, 48],
    "blend_decay": [1e-4, 5e-4, 2e-3],
}
_SUMMARY = (
    "The served dish ranking on later orders, and the experiments of Falk and Lindeskog (2021). "
    "Their data is private, so these figures cannot be set beside theirs. Orders show what people "
    "chose, not what a suggestion would have made them choose."
)
_LATER_ORDERS_TEXT = (
    "Each method learns from the earlier orders, and names five dishes from the menu of each later "
    "one. “Returning” customers had ordered before the split and “new” ones had not. “Basket” "
    "gives the first dishes of an order and asks for the rest. “Never had” asks returning "
    "customers' orders only for dishes new to them. The thesis's methods have the settings of its "
    "table A.1, take a basket as more history, and give best sellers where there is neither."
)
_MASKED_SPLIT_TEXT = (
    "Of the customers who have had three or more dishes, 15% of the pairs of customer and dish are "
    "masked for validation and 15% for the test. Dishes already had are never suggested, so this "
    "split cannot show reorders; and it ignores time, so later orders help to predict earlier ones."
)


class _SellerScope(NamedTuple):
    name: str
    description: str
    baselines: FactorBaselines
    svd_learning_rate: float  # from appendix A


_ALL_SELLERS = _SellerScope(
    "all sellers",
    "Every dish in the city is a candidate, so much of the task is to guess the restaurant. "
    "The served ranking orders one menu, and has no row here.",
    ALL_SELLERS_BASELINES,
    svd_learning_rate=0.01,
)
_ONE_SELLER = _SellerScope(
    "one seller",
    "The restaurant with the most orders, like the thesis's Seller A.",
    ONE_SELLER_BASELINES,
    svd_learning_rate=0.05,
)


def evaluate_dishes(dataset: DishDataset, run: Run) -> EvaluationReport:
    orders, menus, stored_settings = dataset
    settings = DishSettings.from_mapping({**stored_settings, "seed": run.seed})
    split = OrderTimeSplit(orders, menus)
    line_counts = pd.Series(orders.restaurant).value_counts().sort_index()
    largest_seller_orders = orders[orders.restaurant == line_counts.idxmax()]
    tables = compare_on_later_orders(split, settings, run)
    sections = [
        ReportSection("Later orders", [_LATER_ORDERS_TEXT, _describe_features(menus), *tables]),
        _build_masked_section(orders, menus, _ALL_SELLERS, settings, run),
        _build_masked_section(largest_seller_orders, menus, _ONE_SELLER, settings, run),
    ]
    facts = {
        "orders": len(orders),
        "earlier orders": len(split.training_orders),
        "customers": len(np.unique(orders.customer[orders.customer != ANONYMOUS])),
        "restaurants": len(line_counts),
        "dishes": len(split.dish_ids),
    }
    return EvaluationReport("dishes", "What to order", _SUMMARY, facts, sections)


def validate_dish_settings(
    dataset: DishDataset, overrides: Mapping[str, Any], seed: int
) -> np.ndarray:
    """Return each case's recall@5 under `overrides`, without using the report's test orders."""
    orders, menus, stored_settings = dataset
    test_split = OrderTimeSplit(orders, menus)
    split = OrderTimeSplit(test_split.training_orders, test_split.menus)
    settings = DishSettings.from_mapping({**stored_settings, **overrides, "seed": seed})
    model = DishTrainer(split.training_orders, split.menus, settings).fit_model()
    return compute_recalls(split.cases, split.menus, model)


def _build_masked_section(
    orders: OrderLog, menus: Menus, scope: _SellerScope, settings: DishSettings, run: Run
) -> ReportSection:
    title = f"The thesis's split, {scope.name}"
    try:
        split = MaskedSplit.from_orders(orders, menus, run.seed)
    except InsufficientDataError as error:
        return ReportSection(title, [f"Not run. {error}"])
    size = f"It has {len(split.customer_ids):,} such customers and {len(split.dish_ids):,} dishes."
    rankings = compare_masked_rankings(split, menus, scope.baselines, settings, scope.name, run)
    ratings = compare_rating_predictions(split, scope.svd_learning_rate, scope.name, run)
    text = [f"{_MASKED_SPLIT_TEXT} {size}", scope.description]
    return ReportSection(title, [*text, *rankings, *ratings])


def _describe_features(menus: Menus) -> str:
    dishes = [dish for menu in menus.values() for dish in menu.dishes]
    described_count = sum(bool(d.category or d.tag_ids or d.description) for d in dishes)
    if not described_count:
        return (
            "These orders give dishes only names as features, where the thesis had categories, "
            "tags and descriptions."
        )
    return (
        f"{described_count:,} of {len(dishes):,} dishes have a category, tags or a description. "
        "The rest have only names as features."
    )
