"""One retrain of a city's dish model: fit it, and validate it on held-out orders."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from recommender.dishes.data import Menus, OrderLog
from recommender.dishes.model import DEFAULT_SCORING_MODEL, DishModel, DishScoringModel
from recommender.storage import Arrays, CorruptModelError, IncompatibleModelError
from recommender.training.dishes.cases import (
    OrderCase,
    OrderCaseBuilder,
    compute_recalls,
    make_ranker_factory,
)
from recommender.training.dishes.factorization import fit_dish_factors
from recommender.training.dishes.scoring import DishChoiceSet, build_choice_set, fit_scoring_model
from recommender.training.dishes.settings import DishSettings
from recommender.training.validation import (
    Comparison,
    InsufficientDataError,
    TrainingResult,
    ValidationResult,
)

METRIC_NAME = "Recall@5"
MIN_ORDERS = 10
MIN_ORDERS_TO_FIT_WEIGHTS = 100
PERIOD_STARTS = (0.3, 0.45, 0.6, 0.75, 0.9)  # as fractions of the orders
MAX_FITTED_ORDERS = 20_000
MAX_VALIDATION_ORDERS = 2000


class DishTrainer:
    """Fits models on prefixes of `orders`, whose dishes must all be on their `menus`."""

    def __init__(self, orders: OrderLog, menus: Menus, settings: DishSettings) -> None:
        if (count := len(orders)) < MIN_ORDERS:
            raise InsufficientDataError(
                f"Learning dishes needs {MIN_ORDERS} orders; there are {count}."
            )
        self._orders, self._menus, self._settings = orders, menus, settings
        self.case_builder = OrderCaseBuilder(orders, menus)
        self._choice_sets_by_order: dict[int, list[DishChoiceSet]] = {}
        if count >= MIN_ORDERS_TO_FIT_WEIGHTS:
            self._collect_choice_sets([int(count * fraction) for fraction in (*PERIOD_STARTS, 1)])

    def fit_model(self, order_count: int | None = None) -> DishModel:
        """Fit a model on the oldest `order_count` orders, or on all."""
        order_count = len(self._orders) if order_count is None else order_count
        choice_sets = [
            choice_set
            for index, order_choice_sets in self._choice_sets_by_order.items()
            if index < order_count
            for choice_set in order_choice_sets
        ]
        if not choice_sets:
            return self._build_model(DEFAULT_SCORING_MODEL, order_count)
        return self._build_model(fit_scoring_model(choice_sets, self._settings), order_count)

    def _build_model(self, scoring_model: DishScoringModel, order_count: int) -> DishModel:
        orders = self._orders.take_oldest(order_count)
        factors = fit_dish_factors(orders, self._menus, self._settings)
        return DishModel.from_orders(orders, factors, scoring_model)

    def _collect_choice_sets(self, period_bounds: Sequence[int]) -> None:
        """Extract each period's features with a model of only the orders before that period."""
        rng = np.random.default_rng(self._settings.seed)
        stride = 1 + (period_bounds[-1] - period_bounds[0]) // MAX_FITTED_ORDERS
        periods = list(pairwise(period_bounds))
        for start, end in tqdm(periods, "Learning dishes", leave=False, disable=None):
            model = self._build_model(DEFAULT_SCORING_MODEL, start)
            get_ranker = make_ranker_factory(self._menus, model)
            for index in range(start, end, stride):
                self._choice_sets_by_order[index] = [
                    build_choice_set(case, get_ranker(case.restaurant_id), rng)
                    for case in self.case_builder.iter_cases([index])
                ]


@threadpool_limits.wrap(1)
def train_dish_model(
    orders: OrderLog, menus: Menus, live_arrays: Arrays | None, settings: DishSettings
) -> TrainingResult:
    """Fit a model on all `orders`, and validate the same procedure against `live_arrays`."""
    trainer, order_count = DishTrainer(orders, menus, settings), len(orders)
    live_model = _deserialize_live_model(live_arrays)
    cutoff = max(int(order_count * PERIOD_STARTS[-1]), order_count - MAX_VALIDATION_ORDERS)
    if live_model:
        # The held-out orders must be new to the live model too.
        cutoff = max(cutoff, orders.count_orders_until(live_model.last_order_time))
    cases = list(trainer.case_builder.iter_cases(range(cutoff, order_count)))
    recalls = compute_recalls(cases, menus, trainer.fit_model(cutoff)) if cases else np.zeros(0)
    comparison = Comparison()
    if live_model:
        live_recalls = compute_recalls(cases, menus, live_model)
        comparison = Comparison.from_scores(recalls, live_recalls).add_pending(live_arrays)
        validation = comparison.validate_candidate(METRIC_NAME)
    else:
        summary = f"{METRIC_NAME} on {len(recalls):,} held-out cases: {recalls.mean():.3f}."
        validation = ValidationResult(True, f"There is no live model to compare it with. {summary}")
    figures = {"orders": order_count, "dishes": len(np.unique(orders.dish))}
    arrays = {**trainer.fit_model().to_arrays(), **comparison.export_pending()}
    return TrainingResult(arrays, validation, figures | _summarize_recalls(cases, recalls))


def _deserialize_live_model(arrays: Arrays | None) -> DishModel | None:
    try:
        return DishModel.from_arrays(arrays) if arrays else None
    except CorruptModelError, IncompatibleModelError:
        return None


def _summarize_recalls(cases: Sequence[OrderCase], recalls: np.ndarray) -> dict[str, float]:
    means = pd.Series(recalls, [case.group for case in cases]).groupby(level=0).mean()
    return {f"{METRIC_NAME}, {group}": round(float(mean), 3) for group, mean in means.items()}
