"""The `thesis` protocol, from scrubbing to the report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from recommender.evaluation.city import City
from recommender.evaluation.metrics import Estimate
from recommender.evaluation.protocols.thesis.cross_validation import (
    FOLD_COUNT,
    CandidateScope,
    Fold,
    split_folds,
    summarize_folds,
)
from recommender.evaluation.protocols.thesis.methods import (
    PUBLISHED_RESULTS,
    PUBLISHED_SIZES,
    THESIS_BEST_METHOD,
    build_classic_methods,
    build_lightfm_methods,
    build_reference_methods,
    build_thesis_settings,
    is_thesis_dataset,
)
from recommender.evaluation.protocols.thesis.sweeps import (
    build_rescoring_section,
    build_sweeps_section,
)
from recommender.evaluation.protocols.thesis.variations import build_variations_section
from recommender.evaluation.report import Cell, EvaluationReport, ReportSection, ReportTable
from recommender.evaluation.running import Run
from recommender.training.ratings import Ratings, scrub_for_training, scrub_history
from recommender.training.validation import MIN_VALIDATION_CASES, InsufficientDataError

type _Results = Mapping[CandidateScope, Mapping[str, dict[str, Estimate]]]  # then method, metric

_MAX_VISITS, _MAX_QUICK_VISITS = 100_000, 15_000
_MIN_LIKES = FOLD_COUNT * MIN_VALIDATION_CASES
_SCOPE_DESCRIPTIONS = {
    CandidateScope.ALL: (
        "For each user with a like in the test fold, every restaurant that they did not rate in "
        "training is ranked. Methods that average signed ratings can fall below an AUC of 0.5 "
        "here: most ratings are rejections, so what no neighbour saw outranks what they did."
    ),
    CandidateScope.RATED: (
        "Only a user's ratings in the test fold are ranked: can a method tell their likes from "
        "their rejections? The lists are short, so even chance scores high."
    ),
}
_METRICS_NOTE = (
    "Precision is R-precision, PRRF is precision at 1, Recall@5 looks no deeper than the user has "
    "test ratings, and F-score is the harmonic mean of Precision and Recall@5."
)
_METHODS_NOTE = (
    "LightFM is WARP-KOS on resta_sim. OHBCF is a reconstruction from section 3.3.2, since Entrée "
    "C's matrix is lost. The served ranking is asked before any click, which is its weakest moment."
)
_FEATURES_NOTE = (
    "Features are a restaurant's identity and its ten nearest neighbours; heuristic_sim adds the "
    "same for users."
)


def evaluate_thesis(city: City, run: Run) -> EvaluationReport:
    """Repeat the experiments of Feng's chapter 4 on the newest visits of `city`."""
    facts, is_original = city.describe_size(), is_thesis_dataset(city)
    dropped_count = max(len(city.history) - (_MAX_QUICK_VISITS if run.quick else _MAX_VISITS), 0)
    city = replace(city, history=city.history.split_at(dropped_count)[1])
    ratings = scrub_for_training(city.history, city.catalogue)
    if ratings.likes.nnz < _MIN_LIKES:
        raise InsufficientDataError(
            f"Cross-validation needs {_MIN_LIKES} likes (a restaurant chosen or started from), "
            f"and the history has {ratings.likes.nnz}."
        )
    folds = split_folds(ratings, city.catalogue.tagged, city.limit_case_count(5_000), run.seed)
    folds = folds[:1] if run.quick else folds
    results = _cross_validate(city, folds, run)
    sections = [
        _build_data_section(city, ratings, show_published=is_original and not dropped_count),
        *(_build_comparison_section(city, results, scope, is_original) for scope in CandidateScope),
        *([build_variations_section(folds[0], ratings, run)] if is_original else []),
        build_sweeps_section(city, folds[0], run),
        build_rescoring_section(city, folds[0], run),
    ]
    facts |= {"visits used": len(city.history), "folds tested": f"{len(folds)} of {FOLD_COUNT}"}
    title = f"Feng's experiments in {city.name}"
    return EvaluationReport("thesis", title, _format_summary(results), facts, sections)


def _cross_validate(city: City, folds: list[Fold], run: Run) -> _Results:
    lightfm_methods = build_lightfm_methods(build_thesis_settings(run))
    methods = build_reference_methods(city) | lightfm_methods | build_classic_methods()
    jobs = {
        (name, index): partial(fold.evaluate_baseline, method)
        for name, method in methods.items()
        for index, fold in enumerate(folds)
    }
    metrics = run.execute_jobs("Cross-validation", jobs)
    return {
        scope: {
            name: summarize_folds(metrics[name, index][scope] for index in range(len(folds)))
            for name in methods
        }
        for scope in CandidateScope
    }


def _format_summary(results: _Results) -> str:
    best_all, best_rated, popularity_all, popularity_rated = (
        results[scope][method]["AUC"].value
        for method in (THESIS_BEST_METHOD, "popularity")
        for scope in (CandidateScope.ALL, CandidateScope.RATED)
    )
    return (
        f"The thesis's choice, WARP-KOS on resta_sim, has an AUC of {best_all:.2f} over all "
        f"restaurants and {best_rated:.2f} over those rated. Popularity has {popularity_all:.2f} "
        f"and {popularity_rated:.2f}."
    )


def _build_data_section(city: City, ratings: Ratings, *, show_published: bool) -> ReportSection:
    thresholds = ratings.scrubbing
    by_clicks = replace(thresholds, count_repeats=True)
    rows = {
        f"{thresholds.fewest_per_user} or more restaurants (used here)": _count_sizes(ratings),
        f"{thresholds.fewest_per_user} or more clicks": _count_sizes(
            scrub_history(city.history, city.catalogue, scrubbing=by_clicks)
        ),
    }
    if show_published:
        rows["printed"] = {**PUBLISHED_SIZES}
    description = (
        "A user is one visitor in one quarter of a year, with a like. A restaurant needs "
        f"{thresholds.fewest_per_restaurant} or more ratings. The ratings are split into four "
        "folds, and every similarity is computed from the training folds alone."
    )
    table = ReportTable("Table 3.4: after scrubbing", rows, heading="users with")
    return ReportSection("Data", [description, table])


def _count_sizes(ratings: Ratings) -> dict[str, Cell]:
    return {
        "users": len(ratings.visitors),
        "restaurants": len(np.unique(ratings.rows)),
        "likes": int((ratings.values > 0).sum()),
        "rejections": int((ratings.values < 0).sum()),
    }


def _build_comparison_section(
    city: City, results: _Results, scope: CandidateScope, show_published: bool
) -> ReportSection:
    estimates = {**results[scope], "LightFM": results[scope][THESIS_BEST_METHOD]}
    published = PUBLISHED_RESULTS if show_published else {}

    def build_table(
        title: str, methods: Iterable[str], note: str, chart_column: str = ""
    ) -> ReportTable:
        rows = {name: estimates[name] for name in (*methods, *build_reference_methods(city))}
        printed = {name: published[name] for name in rows if name in published}
        return ReportTable(
            f"{title}, {scope}", rows, note, chart_column=chart_column, printed=printed
        )

    lightfm_methods = build_lightfm_methods(build_thesis_settings(Run()))
    tables = [
        build_table("Table 4.4", [*build_classic_methods(), "LightFM"], _METHODS_NOTE, "AUC"),
        build_table("Tables 4.1 to 4.3", lightfm_methods, _FEATURES_NOTE),
    ]
    return ReportSection(scope.capitalize(), [_SCOPE_DESCRIPTIONS[scope], _METRICS_NOTE, *tables])
