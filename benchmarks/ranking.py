"""What each part of the ranking adds: `python -m benchmarks.ranking [CITY [YYYY-MM-DD]]`.

It reads the site that ENTREE_HOME or DATABASE_URL names, trains on the visits before the date,
and tests on the later ones. Each row refits the weights without one group of features.
"""

import os
import sys
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import django
import numpy as np

from recommender.catalogue import Catalogue
from recommender.evaluation.simulation import (
    SIMULATOR_CONFIGS,
    count_screens,
    sample_logged_tasks,
    simulate_feedback_rounds,
)
from recommender.history import History
from recommender.model import RestaurantModel
from recommender.ranking import Ranker, recommend
from recommender.training.examples import VisitExample, build_examples, compute_target_rank
from recommender.training.restaurants import fit_model
from recommender.training.settings import TrainingSettings
from recommender.visit import Profile

ABLATIONS = {
    "nothing": (),
    "resta_sim": ("resta_sim",),
    "LightFM": ("lightfm", "profile.lightfm"),
    "cuisine": ("cuisine",),
    "where visits from here ended": ("journeys",),
    "the order of clicks": ("order",),
    "both of those": ("journeys", "order"),
    "acceptance when shown": ("acceptance",),
    "like price and rating": ("closeness", "quality"),
    "the profile": ("profile",),
}


def compute_reciprocal_ranks(ranker: Ranker, examples: list[VisitExample]) -> np.ndarray:
    """Return, for each of `examples`, the sum of its reciprocal ranks and its click count."""
    visits = (
        [1 / compute_target_rank(ranker, prefix, c.target_id) for prefix in c.iterate_prefixes()]
        for c in examples
    )
    return np.array([(sum(ranks), len(ranks)) for ranks in visits])


def format_change(new: np.ndarray, old: np.ndarray) -> str:
    """Format the difference of the means, with a 95% interval clustered by visit."""
    gains, clicks = new[:, 0] - old[:, 0], new[:, 1]
    mean = gains.sum() / clicks.sum()
    return f"{mean:+.4f} ± {1.96 * np.linalg.norm(gains - mean * clicks) / clicks.sum():.4f}"


def run_ablations(catalogue: Catalogue, history: History, first_test_index: int) -> RestaurantModel:
    (earlier, later), examples = (
        history.split_at(first_test_index),
        build_examples(catalogue, history, first_test_index),
    )
    tasks, full_ranks, models = sample_logged_tasks(catalogue, later, 2000), None, []
    for title, without in ABLATIONS.items():
        models.append(fit_model(catalogue, earlier, TrainingSettings(without=without)))
        ranker = Ranker(catalogue, models[-1])
        ranks = compute_reciprocal_ranks(ranker, examples)
        full_ranks = ranks if full_ranks is None else full_ranks
        screens = count_screens(
            partial(recommend, ranker), catalogue, tasks, SIMULATOR_CONFIGS["ordinary"]
        )
        mean = ranks[:, 0].sum() / ranks[:, 1].sum()
        print(f"Without {title}: MRR {mean:.4f} ({format_change(ranks, full_ranks)}),", end=" ")
        print(f"{screens.mean():.2f} screens", flush=True)
    return models[0]


def measure_returning_visitors(ranker: Ranker, examples: list[VisitExample]) -> None:
    returning = [case for case in examples if case.is_returning]
    without_profile = [
        replace(case, visit=replace(case.visit, profile=Profile())) for case in returning
    ]

    def score_first_screens(subset: list[VisitExample]) -> np.ndarray:
        starts = ((case, next(case.iterate_prefixes(include_empty=True), None)) for case in subset)
        return np.array(
            [(1 / compute_target_rank(ranker, v, c.target_id), 1) for c, v in starts if v]
        )

    for title, measure in (
        ("first screen", score_first_screens),
        ("after clicks", partial(compute_reciprocal_ranks, ranker)),
    ):
        new, old = measure(returning), measure(without_profile)
        before = old[:, 0].sum() / old[:, 1].sum()
        print(
            f"{len(returning):,} returning, {title}: MRR {before:.4f}, "
            f"profile {format_change(new, old)}"
        )


def main(slug: str = "chicago", cut: str = "1999-01-01") -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "entree.settings")
    django.setup()
    # Models cannot be imported before Django is set up.
    from entree.catalogue.selectors import get_city  # noqa: PLC0415
    from entree.catalogue.snapshot import load_snapshot  # noqa: PLC0415
    from entree.visits.history import load_history  # noqa: PLC0415

    city = get_city(slug)
    catalogue, history = load_snapshot(city).catalogue, load_history(city)
    first_test_index = int(
        history.times.searchsorted(datetime.fromisoformat(cut).replace(tzinfo=UTC).timestamp())
    )
    model = run_ablations(catalogue, history, first_test_index)
    measure_returning_visitors(
        Ranker(catalogue, model), build_examples(catalogue, history, first_test_index)
    )
    for number, result in enumerate(
        simulate_feedback_rounds(catalogue, round_count=6, visit_count=1500), start=1
    ):
        print(
            f"Round {number}: {result.shown:.1%} shown, {result.chosen:.1%} chosen, "
            f"{result.top_tenth:.1%} of showings to the top tenth"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
