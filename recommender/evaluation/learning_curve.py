"""How the served ranking improves with history, and what each of its parts adds."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from recommender.evaluation.city import City
from recommender.evaluation.metrics import Estimate, estimate_mean
from recommender.evaluation.prefixes import VisitPrefixes
from recommender.evaluation.running import Run
from recommender.model import RestaurantModel, complete_weights
from recommender.ranking import Ranker
from recommender.training.examples import compute_target_rank
from recommender.training.restaurants import train_and_validate
from recommender.training.validation import InsufficientDataError
from recommender.weights import DEFAULT_WEIGHTS

VISIT_COUNTS = (0, 100, 300, 1_000, 5_000)
_MAX_PARTS_VISIT_COUNT = 1_000
_BOTH = "resta_sim and LightFM"
# By title, the prefixes of the features that a part consists of.
_PARTS = {
    _BOTH: ("resta_sim", "lightfm", "profile.lightfm"),
    "resta_sim": ("resta_sim",),
    "LightFM": ("lightfm", "profile.lightfm"),
    "Where the same clicks led": ("journeys", "order"),
    "Popularity": ("acceptance",),
    "The visitor's profile": ("profile",),
}


@dataclass(frozen=True)
class CurvePoint:
    """Each estimate is a mean over clicks, with an interval that is clustered by visitor."""

    visit_count: int
    mrr: Estimate
    ablated_mrr: Estimate  # without resta_sim and LightFM
    ablation_loss: Estimate  # their paired difference


@dataclass(frozen=True)
class LearningCurve:
    points: list[CurvePoint]
    part_gains: dict[str, Estimate]  # by title, the MRR that is lost without the part
    parts_visit_count: int  # the training visits behind `part_gains`
    test_visit_count: int
    test_click_count: int


def measure_learning_curve(city: City, run: Run) -> LearningCurve:
    """Train on the last visits before `city.test_start`, and test on those from there on.

    A history shorter than one of `VISIT_COUNTS` ends the curve. Raises `InsufficientDataError`.
    """
    prefixes = VisitPrefixes.from_test_split(city, 500 if run.quick else 2_000, run.seed)
    counts = sorted({min(count, city.test_start) for count in VISIT_COUNTS})
    parts_count = max(count for count in counts if count <= _MAX_PARTS_VISIT_COUNT)
    keys = [(count, part) for count in reversed(counts) for part in ("", _BOTH)]
    keys += [(parts_count, part) for part in _PARTS]
    jobs = {
        (count, part): partial(
            _compute_reciprocal_ranks, _select_training_data(city, count, part, run.seed), prefixes
        )
        for count, part in keys
    }
    scores = run.execute_jobs("Learning", jobs)
    estimate = partial(estimate_mean, groups=prefixes.visitors)

    def estimate_gain(count: int, part: str) -> Estimate:
        return estimate(scores[count, ""] - scores[count, part])

    return LearningCurve(
        points=[
            CurvePoint(
                n, estimate(scores[n, ""]), estimate(scores[n, _BOTH]), estimate_gain(n, _BOTH)
            )
            for n in counts
        ],
        part_gains={part: estimate_gain(parts_count, part) for part in _PARTS},
        parts_visit_count=parts_count,
        test_visit_count=len(np.unique(prefixes.visit_indices)),
        test_click_count=len(prefixes.visits),
    )


def _select_training_data(city: City, visit_count: int, omitted_part: str, seed: int) -> City:
    indices, settings = np.arange(len(city.history)), city.settings
    mask = (indices < city.test_start) & (indices >= city.test_start - visit_count)
    settings = replace(
        settings,
        factors=replace(settings.factors, seed=seed),
        without=(*settings.without, *_PARTS.get(omitted_part, ())),
    )
    return replace(city, history=city.history.select_visits(mask), settings=settings, cut=None)


def _compute_reciprocal_ranks(training: City, prefixes: VisitPrefixes) -> np.ndarray:
    ranker = Ranker(training.catalogue, _train_serving_model(training))
    cases = zip(prefixes.visits, ranker.catalogue.ids[prefixes.target_rows].tolist(), strict=True)
    return np.array([1 / compute_target_rank(ranker, visit, id_) for visit, id_ in cases])


def _train_serving_model(training: City) -> RestaurantModel:
    """Return what serves after a first retrain: the trained model only if it passes validation."""
    settings = training.settings
    try:
        result = train_and_validate(training.catalogue, training.history, None, settings)
    except InsufficientDataError:
        result = None
    if result and result.validation.passed:
        return RestaurantModel.from_arrays(result.arrays)
    weights = complete_weights(DEFAULT_WEIGHTS, settings.excluded_features)
    return RestaurantModel(visit_factors=settings.shared_factors, weights=weights)
