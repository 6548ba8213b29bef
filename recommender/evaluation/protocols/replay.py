"""The `replay` protocol: after each click of a held-out visit, how high is its target ranked?"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from recommender.evaluation.baselines.sessions import (
    SESSION_METHODS,
    SessionMethod,
    build_scrubbed_ratings,
)
from recommender.evaluation.city import City
from recommender.evaluation.metrics import Estimate, Ranks, compute_coverage, estimate_mean
from recommender.evaluation.prefixes import VisitPrefixes
from recommender.evaluation.report import (
    SERVED,
    Cell,
    EvaluationReport,
    ReportPlot,
    ReportSection,
    ReportTable,
)
from recommender.evaluation.running import Run

_MAX_PLOTTED_CLICKS = 8
_PLOTTED_METHODS = (
    SERVED,
    "transition counts",
    "EASE",
    "LightFM",
    "resta_sim",
    "popularity",
    "chance",
)
_DESCRIPTION = (
    "After each click of a later visit, and until its end point has been seen, every method ranks "
    "the restaurants not yet seen. Figures are means over visits. Coverage@5 is the share of the "
    "city that ever reaches a method's first five."
)
_METHODS_NOTE = (
    "LightFM, ALS and EASE learn which restaurants share a visit. They, resta_sim and tag cosine "
    "are given the visit's restaurants and the visitor's earlier likes, decaying at a rate chosen "
    "on earlier visits. Only the served ranking and transition counts see the action. "
    "The served ranking puts the restaurants that satisfy every earlier critique first, and "
    "“belief only” is the same model without that rule."
)
_LIMITATIONS = (
    "A log holds only what the system of its day chose to show, so a method that predicts it well "
    "has partly learned that system. In an imported log the end point is merely the last "
    "restaurant seen. This measures prediction, not how soon a diner is content."
)


def evaluate_replay(city: City, run: Run) -> EvaluationReport:
    """Train on the visits before `city.test_start`, and replay the rest."""
    prefixes = VisitPrefixes.from_test_split(city, 500 if run.quick else 10_000, run.seed)
    training = city.get_training_split(run.max_training_visits)
    build_scrubbed_ratings(training)  # raises InsufficientDataError before any job starts
    jobs = {
        name: partial(_replay_method, method, training, prefixes, run.seed)
        for name, method in SESSION_METHODS.items()
    }
    ranks = run.execute_jobs("Replay", jobs)

    all_prefixes = np.ones(len(prefixes.visits), dtype=bool)
    rows = _build_metric_rows(ranks, prefixes, all_prefixes)
    overall = ReportTable("All visits", rows, _METHODS_NOTE, chart_column="MRR")
    segments = {"New visitors": ~prefixes.is_returning, "Returning visitors": prefixes.is_returning}
    segment_tables = [
        ReportTable(
            title,
            _build_metric_rows(ranks, prefixes, mask),
            f"{prefixes.take_first_by_visit(mask).sum():,} visits.",
        )
        for title, mask in segments.items()
    ]
    facts: dict[str, str | int | float] = {
        **city.describe_size(),
        "trained on": len(training.history),
        "tested from": city.format_visit_date(city.test_start),
        "visits tested": len(np.unique(prefixes.visit_indices)),
        "clicks tested": len(prefixes.visits),
    }
    sections = [
        ReportSection("Where visits ended", [_DESCRIPTION, overall, _LIMITATIONS]),
        ReportSection("New and returning visitors", segment_tables),
        ReportSection("Click by click", _plot_by_click(ranks, prefixes)),
    ]
    summary = _format_summary(ranks, prefixes)
    return EvaluationReport("replay", f"Visits replayed in {city.name}", summary, facts, sections)


def _replay_method(
    method: SessionMethod, training: City, prefixes: VisitPrefixes, seed: int
) -> Ranks:
    return prefixes.rank_targets(method(training, prefixes, seed), seed)


def _build_metric_rows(
    ranks_by_method: Mapping[str, Ranks], prefixes: VisitPrefixes, prefix_mask: np.ndarray
) -> dict[str, dict[str, Cell]]:
    visit_mask = prefixes.take_first_by_visit(prefix_mask)
    visitors = prefixes.take_first_by_visit(prefixes.visitors)[visit_mask]

    def estimate_visit_mean(values: np.ndarray) -> Estimate:
        return estimate_mean(prefixes.average_by_visit(values)[visit_mask], visitors)

    def build_row(ranks: Ranks) -> dict[str, Cell]:
        coverage = compute_coverage(ranks.top_items[prefix_mask], len(prefixes.catalogue))
        return {
            "MRR": estimate_visit_mean(ranks.compute_reciprocal_rank()),
            **{f"Recall@{k}": estimate_visit_mean(ranks.compute_recall(k)) for k in (1, 5, 20)},
            "Coverage@5": coverage if prefix_mask.any() else None,
        }

    return {name: build_row(ranks) for name, ranks in ranks_by_method.items()}


def _format_summary(ranks_by_method: Mapping[str, Ranks], prefixes: VisitPrefixes) -> str:
    mrrs = {
        name: prefixes.average_by_visit(ranks.compute_reciprocal_rank())
        for name, ranks in ranks_by_method.items()
    }
    baselines = (name for name in mrrs if not name.startswith(SERVED))
    best = max(baselines, key=lambda name: mrrs[name].mean())
    gain = estimate_mean(mrrs[SERVED] - mrrs[best], prefixes.take_first_by_visit(prefixes.visitors))
    return (
        f"The served ranking has an MRR of {mrrs[SERVED].mean():.3f}, and the best other method, "
        f"{best}, {mrrs[best].mean():.3f}. On the same visits the difference is "
        f"{gain.value:+.3f}, with a 95% interval from {gain.low:+.3f} to {gain.high:+.3f}."
    )


def _plot_by_click(
    ranks_by_method: Mapping[str, Ranks], prefixes: VisitPrefixes
) -> list[ReportPlot]:
    lengths = np.array([len(visit.steps) for visit in prefixes.visits])

    def build_line(values: np.ndarray) -> dict[float, Estimate]:
        return {
            length: estimate_mean(values[lengths == length], prefixes.visitors[lengths == length])
            for length in range(1, min(int(lengths.max()), _MAX_PLOTTED_CLICKS) + 1)
        }

    plotted = {name: ranks_by_method[name] for name in _PLOTTED_METHODS}
    lines_by_metric = {
        "MRR": {
            name: build_line(ranks.compute_reciprocal_rank()) for name, ranks in plotted.items()
        },
        "Recall@5": {name: build_line(ranks.compute_recall(5)) for name, ranks in plotted.items()},
    }
    note = "Only visits that went on longer reach the later clicks."
    return [
        ReportPlot(f"{metric} after each click", "clicks so far", metric, lines, note=note)
        for metric, lines in lines_by_metric.items()
    ]
