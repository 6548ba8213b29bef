"""Recall and precision of the top five on later orders, each among its own menu's dishes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from recommender.dishes.data import ANONYMOUS
from recommender.dishes.indexing import find_indices
from recommender.dishes.model import DishModel
from recommender.dishes.ranking import SUGGESTION_COUNT
from recommender.evaluation.baselines.base import (
    UNKNOWN_USER,
    Baseline,
    ContentBaseline,
    RandomBaseline,
    UserQueries,
)
from recommender.evaluation.dishes.baselines import (
    ALL_SELLERS_BASELINES,
    BlockScorer,
    ReorderBaseline,
    SwitchingBaseline,
    make_served_scorer,
)
from recommender.evaluation.dishes.splits import OrderTimeSplit
from recommender.evaluation.metrics import Ranks, estimate_mean, rank_items
from recommender.evaluation.report import SERVED, Cell, ReportTable
from recommender.evaluation.running import Run
from recommender.training.dishes.factorization import build_word_vectors, count_purchases
from recommender.training.dishes.settings import DishSettings
from recommender.training.dishes.trainer import DishTrainer
from recommender.training.ratings import Ratings

type _MethodRanks = tuple[Ranks, Ranks]  # among all dishes, and among the customer's untried ones

# A column's name, its group of cases, and whether it ranks only untried dishes.
_COLUMNS = [
    ("returning", "returning", False),
    ("new", "new", False),
    ("basket", "basket", False),
    ("never had", "returning", True),
]
_PERSONAL_BASELINES: dict[str, Baseline] = {
    "thesis ladder": SwitchingBaseline(),
    **ALL_SELLERS_BASELINES,
    "TF-IDF profile": ContentBaseline(),
    "reorders, then popularity": ReorderBaseline(),
}


def compare_on_later_orders(
    split: OrderTimeSplit, settings: DishSettings, run: Run
) -> list[ReportTable]:
    has_customers = (split.training_orders.customer != ANONYMOUS).any()
    baselines = _PERSONAL_BASELINES if has_customers else {}
    jobs = {
        SERVED: partial(_rank_served, split, settings, run.seed),
        f"{SERVED}, before training": partial(_rank_served, split, None, run.seed),
        **{name: partial(_rank_baseline, b, split, run.seed) for name, b in baselines.items()},
        "popularity": partial(_rank_popularity, split, run.seed),
        "chance": partial(_rank_baseline, RandomBaseline(), split, run.seed),
    }
    results = run.execute_jobs("Later orders", jobs)
    return [
        _build_table(split, results, "recall@5", Ranks.compute_recall),
        _build_table(split, results, "precision@5", Ranks.compute_precision),
    ]


def _build_table(
    split: OrderTimeSplit,
    results: dict[str, _MethodRanks],
    metric_name: str,
    compute_metric: Callable[[Ranks, int], np.ndarray],
) -> ReportTable:
    indices_by_group = (
        pd.DataFrame({"group": [c.group for c in split.cases]}).groupby("group").indices
    )
    # Intervals are clustered by customer, and each anonymous order is its own cluster.
    customer_ids = np.array([case.customer_id for case in split.cases])
    clusters = np.where(customer_ids == ANONYMOUS, -1 - np.arange(len(customer_ids)), customer_ids)
    rows: dict[str, dict[str, Cell]] = {method: {} for method in results}
    for method, ranks in results.items():
        for column, group, only_untried in _COLUMNS:
            if (indices := indices_by_group.get(group)) is not None:
                values = compute_metric(ranks[only_untried], SUGGESTION_COUNT)
                rows[method][column] = estimate_mean(values[indices], clusters[indices])
    return ReportTable(f"Later orders, {metric_name}", rows, chart_column=next(iter(rows[SERVED])))


def _rank_served(split: OrderTimeSplit, settings: DishSettings | None, seed: int) -> _MethodRanks:
    """Rank with a model trained under `settings`, or with the default weights for None."""
    orders, menus = split.training_orders, split.menus
    if settings:
        model = DishTrainer(orders, menus, settings).fit_model()
    else:
        model = DishModel.from_orders(orders)
    queries = [(case.restaurant_id, case.query) for case in split.cases]
    make_scorer = partial(make_served_scorer, model, menus, queries, split.dish_ids)
    return _rank_cases(split, make_scorer(), make_scorer(only_untried=True), seed)


def _rank_popularity(split: OrderTimeSplit, seed: int) -> _MethodRanks:
    sales = split.count_training_sales()

    def score_block(block: slice) -> np.ndarray:
        return np.tile(sales, (len(split.cases[block]), 1))

    return _rank_cases(split, score_block, score_block, seed)


def _rank_baseline(baseline: Baseline, split: OrderTimeSplit, seed: int) -> _MethodRanks:
    """Treat the basket as more history, and rank by sales where a case has neither."""
    customer_ids, dish_ids, counts = count_purchases(split.training_orders)
    ratings = Ratings.from_matrix(counts)
    columns = split.dish_ids.searchsorted(dish_ids)[ratings.rows]
    ratings = replace(ratings, rows=columns, restaurant_count=len(split.dish_ids))
    scorer = baseline.fit(ratings, build_word_vectors(split.menus, split.dish_ids), seed)
    users = np.full(len(split.cases), UNKNOWN_USER)
    indices, found_mask = find_indices(customer_ids, np.array([c.customer_id for c in split.cases]))
    users[found_mask] = indices
    history = split.build_matrix(lambda case: [*case.query.history.dish, *case.query.basket_ids])
    queries = UserQueries(users, history)
    uses_sales = (history.getnnz(axis=1)[:, None] == 0) & (baseline != RandomBaseline())
    sales = split.count_training_sales()

    def score_block(block: slice) -> np.ndarray:
        return np.where(uses_sales[block], sales, scorer(queries[block]))

    return _rank_cases(split, score_block, score_block, seed)


def _rank_cases(
    split: OrderTimeSplit, scorer: BlockScorer, untried_scorer: BlockScorer, seed: int
) -> _MethodRanks:
    targets = split.build_matrix(lambda case: case.target_ids)
    history = split.build_matrix(lambda case: case.query.history.dish)
    basket = split.build_matrix(lambda case: case.query.basket_ids)
    menu = split.build_matrix(lambda case: split.menus[case.restaurant_id].ids)
    untried_targets = targets - targets.multiply(history > 0)
    rank_on_menu = partial(rank_items, candidates=menu, seed=seed)
    return (
        rank_on_menu(scorer, targets, excluded=basket),
        rank_on_menu(untried_scorer, untried_targets, excluded=history),
    )
