"""The thesis's sensitivity experiments: hyperparameters (figures 4.2 to 4.5) and event scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from recommender.config import THESIS_SCORES
from recommender.evaluation.baselines.base import Baseline, Scorer
from recommender.evaluation.baselines.factorization import LightFMBaseline
from recommender.evaluation.city import City
from recommender.evaluation.metrics import Estimate
from recommender.evaluation.protocols.thesis.cross_validation import (
    CandidateScope,
    Fold,
    split_folds,
    summarize_folds,
)
from recommender.evaluation.protocols.thesis.methods import (
    build_classic_methods,
    build_reference_methods,
    build_thesis_settings,
)
from recommender.evaluation.report import ReportPlot, ReportSection, ReportTable
from recommender.evaluation.running import Run
from recommender.similarity import TAG_SHARE
from recommender.training.ratings import Ratings
from recommender.training.settings import SCHEDULES, FactorizationSettings
from recommender.visit import Action

_EPOCHS, _QUICK_EPOCHS = (1, 2, 5, 10, 20, 30, 40, 60, 80), (1, 3, 10)
_TAG_PERCENTAGES, _QUICK_TAG_PERCENTAGES = range(0, 101, 10), (0, 50, 80, 100)
_SWEEPS_DESCRIPTION = (
    "WARP-KOS over all restaurants, on a quarter of the first fold's training ratings. As in "
    "section 4.2, resta_sim is half tr_sim until the last sweep. The tables above use the "
    "settings that the thesis chose, not the best of these."
)
# The alternatives that sections 4.3 and 6.3 discuss.
_SCORE_OVERRIDES: dict[str, dict[Action, float]] = {
    "table 3.2": {},
    "exit 0.4": {Action.CHOOSE: 0.4},
    "exit 0.1": {Action.CHOOSE: 0.1},
    "browse +0.5": {Action.BROWSE: 0.5},
}
_OVERRIDE_ALSO_TESTED = "browse +0.5"
_RESCORING_DESCRIPTION = (
    "Each column trains the first fold with one score changed. The likes to be found stay those "
    "of table 3.2, except in the last column, where a browsed restaurant is also a right answer. "
    "WARP stands for LightFM, because WARP-KOS cannot weigh a like."
)


def build_sweeps_section(city: City, fold: Fold, run: Run) -> ReportSection:
    """Sweep the hyperparameters on a validation split of `fold.train`."""
    validation = split_folds(fold.train, fold.tagged, fold.max_users, fold.seed)[0]
    thesis_settings, references = build_thesis_settings(run), build_reference_methods(city)
    figures = _list_epoch_figures(thesis_settings)
    epochs = _QUICK_EPOCHS if run.quick else _EPOCHS
    curve_jobs = {
        settings: partial(_compute_auc_by_epoch, validation, LightFMBaseline(settings, 0.5), epochs)
        for lines in figures.values()
        for settings in lines.values()
    }
    curves = run.execute_jobs("Sweeps", curve_jobs)

    percentages = _QUICK_TAG_PERCENTAGES if run.quick else _TAG_PERCENTAGES
    methods = references | {str(p): LightFMBaseline(thesis_settings, p / 100) for p in percentages}
    jobs = {name: partial(validation.evaluate_baseline, method) for name, method in methods.items()}
    estimates = {
        name: summarize_folds([metrics[CandidateScope.ALL]])
        for name, metrics in run.execute_jobs("Shares", jobs).items()
    }

    def get_reference_levels(metric: str) -> dict[str, Estimate]:
        return {name: estimates[name][metric] for name in references}

    plots = [
        ReportPlot(
            title,
            "epochs",
            "AUC",
            {name: curves[settings] for name, settings in lines.items()},
            get_reference_levels("AUC"),
        )
        for title, lines in figures.items()
    ]
    share_plot = ReportPlot(
        "Figure 4.5: the share of tr_sim in resta_sim",
        "tr_sim, %",
        "Precision",
        {"WARP-KOS": {float(p): estimates[str(p)]["Precision"] for p in percentages}},
        get_reference_levels("Precision"),
    )
    return ReportSection("Sweeps", [_SWEEPS_DESCRIPTION, *plots, share_plot])


def _list_epoch_figures(
    thesis_settings: FactorizationSettings,
) -> dict[str, dict[str, FactorizationSettings]]:
    """Return the settings of each line, by figure title and line name."""
    initial = replace(thesis_settings, components=60, learning_rate=0.1)
    return {
        "Figure 4.2: schedules": {name: replace(initial, schedule=name) for name in SCHEDULES},
        "Figure 4.3: learning rates": {
            str(rate): replace(initial, learning_rate=rate) for rate in (0.1, 0.07, 0.05, 0.02)
        },
        "Figure 4.4: components": {
            str(count): replace(thesis_settings, components=count) for count in (40, 50, 60, 70)
        },
    }


def _compute_auc_by_epoch(
    fold: Fold, baseline: LightFMBaseline, epochs: Sequence[int]
) -> dict[float, Estimate]:
    scorers = baseline.fit_checkpoints(fold.train, fold.tagged, fold.seed, epochs)
    return {
        epoch: _estimate_auc(fold, scorer, CandidateScope.ALL)
        for epoch, scorer in zip(epochs, scorers, strict=True)
    }


def _estimate_auc(fold: Fold, scorer: Scorer, scope: CandidateScope) -> Estimate:
    return summarize_folds([fold.compute_metrics(scorer, scope)])["AUC"]


def build_rescoring_section(city: City, fold: Fold, run: Run) -> ReportSection:
    """Train `fold` again with each of `_SCORE_OVERRIDES`."""
    methods = list(_build_rescored_methods(city, run))
    jobs = {
        (method, override): partial(_evaluate_rescored, city, fold, run, method, override)
        for method in methods
        for override in _SCORE_OVERRIDES
    }
    results = run.execute_jobs("Other scores", jobs)

    def build_table(scope: CandidateScope) -> ReportTable:
        rows: dict[str, dict[str, Estimate]] = {method: {} for method in methods}
        for (method, _), aucs in results.items():
            rows[method] |= aucs[scope]
        return ReportTable(f"AUC with other scores, {scope}", rows)

    tables = [build_table(scope) for scope in CandidateScope]
    return ReportSection("Other scores for browsing and exits", [_RESCORING_DESCRIPTION, *tables])


def rescore_ratings(ratings: Ratings, city: City, scores: Mapping[Action, float]) -> Ratings:
    """Return the same entries, with their values recomputed from `scores`."""
    entries = ratings.find_event_entries(city.history, city.catalogue)
    event_scores = city.history.compute_scores(scores)
    totals = np.bincount(entries[entries >= 0], event_scores[entries >= 0], len(ratings))
    return replace(ratings, values=totals.round(6).clip(-1, 1))


def _build_rescored_methods(city: City, run: Run) -> dict[str, Baseline]:
    classic = {name: build_classic_methods()[name] for name in ("UBCF", "SVD++")}
    warp = LightFMBaseline(replace(build_thesis_settings(run), loss="warp"), TAG_SHARE)
    return build_reference_methods(city) | classic | {"WARP, resta_sim": warp}


def _evaluate_rescored(
    city: City, fold: Fold, run: Run, method: str, override: str
) -> dict[CandidateScope, dict[str, Estimate]]:
    """Return the AUC by scope and column name."""
    scores = {**THESIS_SCORES, **_SCORE_OVERRIDES[override]}
    city = replace(city, settings=replace(city.settings, scores=scores))
    fold = replace(fold, train=rescore_ratings(fold.train, city, scores))
    scorer, columns = fold.fit(_build_rescored_methods(city, run)[method]), {override: fold}
    if override == _OVERRIDE_ALSO_TESTED:
        rescored_test = rescore_ratings(fold.test, city, scores)
        columns[f"{override}, in the test too"] = replace(fold, test=rescored_test)
    return {
        scope: {name: _estimate_auc(tested, scorer, scope) for name, tested in columns.items()}
        for scope in CandidateScope
    }
