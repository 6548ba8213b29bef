"""Figures 4.4 to 4.7 and appendix B: ranking the masked dishes among a customer's untried ones."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from recommender.dishes.data import Menus
from recommender.dishes.ranking import SUGGESTION_COUNT, DishQuery
from recommender.evaluation.baselines.base import (
    Baseline,
    ContentBaseline,
    PopularityBaseline,
    RandomBaseline,
    UserQueries,
)
from recommender.evaluation.dishes.baselines import BlockScorer, FactorBaselines, make_served_scorer
from recommender.evaluation.dishes.splits import MaskedSplit
from recommender.evaluation.metrics import Estimate, estimate_mean, rank_items
from recommender.evaluation.report import SERVED, Cell, ReportPlot, ReportTable
from recommender.evaluation.running import Run
from recommender.training.dishes.settings import DishSettings
from recommender.training.dishes.trainer import DishTrainer

FACTOR_COUNTS = (1, 2, 3, 5, 10, 15, 20, 30, 40, 60)
QUICK_FACTOR_COUNTS = (1, 2, 5, 10, 20)
SAMPLE_CUSTOMER_COUNT = 3
MAX_SAMPLE_DISHES = 8
_SIMPLE_BASELINES: dict[str, Baseline] = {
    "TF-IDF profile": ContentBaseline(),
    "popularity": PopularityBaseline(),
    "chance": RandomBaseline(),
}

type _MethodKey = tuple[str, int]  # a name, and a number of factors or 0


@dataclass(frozen=True)
class MaskedRankingResult:
    validation_precision: float  # at 5, which the thesis tunes for
    test_metrics: dict[str, Estimate]
    top_columns: np.ndarray  # (customer_count, 5)


def compare_masked_rankings(
    split: MaskedSplit,
    menus: Menus,
    factor_baselines: FactorBaselines,
    settings: DishSettings,
    scope: str,
    run: Run,
) -> list[ReportTable | ReportPlot]:
    """Sweep the number of factors of `factor_baselines`. `scope` goes into the titles."""
    factor_counts = QUICK_FACTOR_COUNTS if run.quick else FACTOR_COUNTS
    baselines: dict[_MethodKey, Baseline] = {
        (name, factors): replace(baseline, factors=factors)
        for name, baseline in factor_baselines.items()
        for factors in (baseline.factors, *factor_counts)
    }
    baselines |= {(name, 0): baseline for name, baseline in _SIMPLE_BASELINES.items()}
    jobs = {key: partial(_evaluate_baseline, b, split, run.seed) for key, b in baselines.items()}
    if len(np.unique(split.training_orders.restaurant)) == 1:
        jobs = {(SERVED, 0): partial(_evaluate_served, split, menus, settings), **jobs}
    results = run.execute_jobs(f"Masked, {scope}", jobs)

    keys = _select_rows(results, factor_baselines)
    table = ReportTable(
        f"Masked dishes, {scope}",
        {
            row: {"factors": key[1] or None, **results[key].test_metrics}
            for row, key in keys.items()
        },
        note="Where a row does not say otherwise, its factors were chosen on the validation share.",
        chart_column="recall@5",
    )
    plots = [
        _plot_sweep(results, list(factor_baselines), metric, scope)
        for metric in ("precision@5", "recall@5")
    ]
    sampled = {row: results[key] for row, key in keys.items() if row == key[0] != "chance"}
    return [table, *plots, _build_sample_table(split, menus, sampled, scope, run.seed)]


def _select_rows(
    results: dict[_MethodKey, MaskedRankingResult], factor_baselines: FactorBaselines
) -> dict[str, _MethodKey]:
    """Return the key in `results` of each row of the table, by the row's label."""
    keys = {SERVED: (SERVED, 0)} if (SERVED, 0) in results else {}
    for name, baseline in factor_baselines.items():
        candidates = (key for key in results if key[0] == name)
        keys[name] = max(candidates, key=lambda key: results[key].validation_precision)
        keys[f"{name}, appendix A"] = (name, baseline.factors)
    keys |= {f"{name}, one factor": (name, 1) for name in ("ALS", "WARP")}
    return keys | {name: (name, 0) for name in _SIMPLE_BASELINES}


def _evaluate_baseline(baseline: Baseline, split: MaskedSplit, seed: int) -> MaskedRankingResult:
    scorer = baseline.fit(split.train, split.word_vectors, seed)
    queries = UserQueries.from_training_users(split.train, np.arange(len(split.customer_ids)))
    return _evaluate_scorer(lambda block: scorer(queries[block]), split, seed)


def _evaluate_served(
    split: MaskedSplit, menus: Menus, settings: DishSettings
) -> MaskedRankingResult:
    trainer = DishTrainer(split.training_orders, menus, settings)
    restaurant_id = int(split.training_orders.restaurant[0])
    histories = map(trainer.case_builder.build_history, split.customer_ids.tolist())
    queries = [(restaurant_id, DishQuery(history)) for history in histories]
    model = trainer.fit_model()
    scorer = make_served_scorer(model, menus, queries, split.dish_ids, only_untried=True)
    return _evaluate_scorer(scorer, split, settings.seed)


def _evaluate_scorer(scorer: BlockScorer, split: MaskedSplit, seed: int) -> MaskedRankingResult:
    validation = rank_items(scorer, split.validation.matrix, excluded=split.train.matrix, seed=seed)
    known = split.train.matrix + split.validation.matrix
    test = rank_items(
        scorer, split.test.matrix, excluded=known, top_count=SUGGESTION_COUNT, seed=seed
    )
    metrics = {}
    for cutoff in (5, 10):
        metrics[f"precision@{cutoff}"] = estimate_mean(test.compute_precision(cutoff))
        metrics[f"recall@{cutoff}"] = estimate_mean(test.compute_recall(cutoff))
    precision = estimate_mean(validation.compute_precision(SUGGESTION_COUNT)).value
    return MaskedRankingResult(precision, metrics, test.top_items)


def _plot_sweep(
    results: dict[_MethodKey, MaskedRankingResult], names: list[str], metric: str, scope: str
) -> ReportPlot:
    lines: dict[str, dict[float, Estimate]] = {name: {} for name in names}
    levels = {}
    for (name, factors), result in sorted(results.items()):
        if name in lines:
            lines[name][float(factors)] = result.test_metrics[metric]
        elif name != "TF-IDF profile":
            levels[name] = result.test_metrics[metric]
    levels["WARP, one factor"] = lines["WARP"][1]
    title = f"{metric.capitalize()}, {scope}"
    return ReportPlot(title, "factors", metric, lines, levels, log_x=True)


def _build_sample_table(
    split: MaskedSplit, menus: Menus, results: dict[str, MaskedRankingResult], scope: str, seed: int
) -> ReportTable:
    dish_names = {dish.id: dish.name for menu in menus.values() for dish in menu.dishes}

    def format_dishes(columns: np.ndarray) -> str:
        dish_ids = split.dish_ids[columns[columns >= 0][:MAX_SAMPLE_DISHES]]
        return "\n".join(dish_names[dish_id] for dish_id in dish_ids.tolist())

    users = np.random.default_rng(seed).permutation(np.unique(split.test.users))
    rows: dict[str, dict[str, Cell]] = {name: {} for name in ("had", "masked", *results)}
    for number, user in enumerate(users[:SAMPLE_CUSTOMER_COUNT], 1):
        column = f"customer {number}"
        rows["had"][column] = format_dishes(split.train.matrix[user].indices)
        rows["masked"][column] = format_dishes(split.test.matrix[user].indices)
        for name, result in results.items():
            rows[name][column] = format_dishes(result.top_columns[user])
    note = "Customers drawn at random, as in appendix B."
    return ReportTable(f"Sample lists, {scope}", rows, note, heading="list", highlights_best=False)
