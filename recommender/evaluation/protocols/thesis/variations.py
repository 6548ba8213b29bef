"""One fold repeated with deliberate protocol errors, to see which gives the published results."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from recommender.evaluation.baselines.base import PopularityBaseline, Scorer
from recommender.evaluation.baselines.factorization import LightFMBaseline
from recommender.evaluation.metrics import Estimate
from recommender.evaluation.protocols.thesis.cross_validation import (
    CandidateScope,
    Fold,
    summarize_folds,
)
from recommender.evaluation.protocols.thesis.methods import (
    PUBLISHED_RESULTS,
    THESIS_BEST_METHOD,
    build_thesis_settings,
)
from recommender.evaluation.report import Cell, ReportSection, ReportTable
from recommender.evaluation.running import Run
from recommender.similarity import TAG_SHARE, find_resta_sim_neighbours, heuristic_sim
from recommender.training.factorization import fit_factors
from recommender.training.ratings import Ratings

type _MetricsByRow = dict[str, pd.DataFrame]

_REJECTIONS = "rejections count as likes"
_LEAK = "the test fold also trains"
_ZEROS = "users with no like score 0 in the first four"
_ON_TRAINING = "tested on the training ratings"
_DESCRIPTION = (
    "Below, the first fold is run again with deliberate departures from a sound protocol, over "
    "all restaurants unless a row says otherwise. WARP-KOS has k = 5 here, which is LightFM's "
    "default. The gap is the mean distance from the seven printed figures. A small gap shows that "
    "a departure could give such figures, not that the thesis made it: it gives no code."
)


def build_variations_section(fold: Fold, all_ratings: Ratings, run: Run) -> ReportSection:
    """`all_ratings` is the union of `fold.train` and `fold.test`."""
    settings = build_thesis_settings(run)
    baselines = {
        "WARP, resta_sim": LightFMBaseline(replace(settings, loss="warp"), TAG_SHARE),
        # The thesis calls k = 1 the default, but LightFM's default is 5.
        THESIS_BEST_METHOD: LightFMBaseline(replace(settings, kth=5), TAG_SHARE),
    }
    variations: list[Callable[[Fold, LightFMBaseline], _MetricsByRow]] = [
        _evaluate_unchanged,
        _evaluate_dense_features,
        partial(_evaluate_similarity_leak, all_ratings),
        partial(_evaluate_test_leak, all_ratings),
        _evaluate_rejections_as_likes,
    ]
    jobs = {
        (name, index): partial(variation, fold, baseline)
        for name, baseline in baselines.items()
        for index, variation in enumerate(variations)
    }
    rows: dict[str, dict[str, dict[str, Cell]]] = {
        name: {"printed": {**PUBLISHED_RESULTS[name]}} for name in baselines
    }
    for (name, _), metrics_by_row in run.execute_jobs("Differences", jobs).items():
        rows[name] |= {row: _build_row(metrics, name) for row, metrics in metrics_by_row.items()}
    tables = [
        ReportTable(f"{name}, varied", rows[name], heading="variation", highlights_best=False)
        for name in baselines
    ]
    return ReportSection(
        "Why the printed figures differ",
        [_describe_contradiction(), _DESCRIPTION, *tables, _describe_finding(tables[0])],
    )


def _build_row(metrics: pd.DataFrame, method: str) -> dict[str, Cell]:
    estimates = summarize_folds([metrics])
    gaps = [abs(estimates[name].value - value) for name, value in PUBLISHED_RESULTS[method].items()]
    return {**estimates, "gap": float(np.mean(gaps))}


def _describe_contradiction() -> str:
    published = PUBLISHED_RESULTS[THESIS_BEST_METHOD]
    prrf, mrr = published["PRRF"], published["MRR"]
    return (
        "No one set of rankings can give the printed figures. A user whose first restaurant is "
        f"wrong adds at most ½ to MRR, so a PRRF of {prrf} allows an MRR of at most "
        f"{(1 + prrf) / 2:.3f}, and {mrr} is printed. The two must come from different users, "
        "candidates or right answers."
    )


def _describe_finding(warp_table: ReportTable) -> str:
    def format_value(row: str, metric: str) -> str:
        cell = warp_table.rows[row][metric]
        return f"{cell.value if isinstance(cell, Estimate) else cell:.2f}"

    def format_pair(row: str) -> str:
        return f"{format_value(row, 'AUC')} and {format_value(row, 'Precision')}"

    variations = (row for row in warp_table.rows if row != "printed")
    nearest = min(variations, key=lambda row: format_value(row, "gap"))
    return (
        f"WARP's printed AUC and Precision are {format_pair('printed')}; a sound protocol gives "
        f"{format_pair('none')}. They are {format_pair(_REJECTIONS)} when {_REJECTIONS}, which "
        "measures what the old system showed next rather than what people liked. That is how "
        "WARP-KOS and lightfm.evaluation read a matrix with negative entries. They are "
        f"{format_pair(_LEAK)} when {_LEAK}. No row matches all seven figures; the nearest is "
        f"“{nearest}”."
    )


def _evaluate_unchanged(fold: Fold, baseline: LightFMBaseline) -> _MetricsByRow:
    scorer = fold.fit(baseline)
    rated_only = fold.compute_metrics(scorer, CandidateScope.RATED)
    return {
        "none": fold.compute_metrics(scorer, CandidateScope.ALL),
        "none, over those rated": rated_only,
        f"over those rated, and {_ZEROS}": _add_users_without_likes(rated_only, fold),
        _ON_TRAINING: _compute_training_metrics(fold, scorer),
    }


def _evaluate_dense_features(fold: Fold, baseline: LightFMBaseline) -> _MetricsByRow:
    """Not an error, but the other reading of the thesis's "similarity matrices as features"."""
    settings = replace(baseline.settings, neighbours=1_000, neighbour_share=1.0)
    scorer = fold.fit(replace(baseline, settings=settings))
    metrics = fold.compute_metrics(scorer, CandidateScope.ALL)
    return {"whole rows of resta_sim as the only features": metrics}


def _evaluate_similarity_leak(
    all_ratings: Ratings, fold: Fold, baseline: LightFMBaseline
) -> _MetricsByRow:
    settings = replace(baseline.settings, seed=fold.seed)
    item_similarity = find_resta_sim_neighbours(all_ratings, fold.tagged, settings.neighbours)
    user_similarity = heuristic_sim(all_ratings).find_nearest(settings.neighbours)
    factors = fit_factors(fold.train, item_similarity, settings, user_similarity)
    metrics = fold.compute_metrics(
        lambda queries: factors.score_items(queries.users), CandidateScope.ALL
    )
    return {"user and restaurant similarities from all four folds": metrics}


def _evaluate_test_leak(
    all_ratings: Ratings, fold: Fold, baseline: LightFMBaseline
) -> _MetricsByRow:
    scorer = baseline.fit(all_ratings, fold.tagged, fold.seed)
    metrics = fold.compute_metrics(scorer, CandidateScope.ALL)
    return {_LEAK: metrics, f"{_LEAK}, and {_ZEROS}": _add_users_without_likes(metrics, fold)}


def _evaluate_rejections_as_likes(fold: Fold, baseline: LightFMBaseline) -> _MetricsByRow:
    """Ignore the ratings' signs, as WARP-KOS and `lightfm.evaluation` do."""
    train, test = (replace(part, values=np.ones(len(part))) for part in (fold.train, fold.test))
    fold = replace(fold, train=train, test=test)
    scorer, popularity = fold.fit(baseline), fold.fit(PopularityBaseline())
    return {
        _REJECTIONS: fold.compute_metrics(scorer, CandidateScope.ALL),
        f"{_REJECTIONS}, {_ON_TRAINING}": _compute_training_metrics(fold, scorer),
        f"popularity, when {_REJECTIONS}": fold.compute_metrics(popularity, CandidateScope.ALL),
    }


def _compute_training_metrics(fold: Fold, scorer: Scorer) -> pd.DataFrame:
    on_training = replace(fold, test=fold.train)
    return on_training.compute_metrics(scorer, CandidateScope.ALL, exclude_training=False)


def _add_users_without_likes(metrics: pd.DataFrame, fold: Fold) -> pd.DataFrame:
    """Count users with no test like as 0 in some metrics only, which lets MRR exceed its bound."""
    users = np.setdiff1d(fold.test.users, fold.test.likes.nonzero()[0])
    return pd.concat([metrics, pd.DataFrame(0.0, users, ["Precision", "PRRF", "Recall@5"])])
