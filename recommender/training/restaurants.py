"""Training the restaurant model: fit, validate on held-out visits, and refit on all visits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from recommender.catalogue import Catalogue
from recommender.history import MISSING_ID, History
from recommender.model import RestaurantModel, complete_weights
from recommender.ranking import Ranker
from recommender.similarity import find_hr_sim_neighbours, find_resta_sim_neighbours
from recommender.sparse_lookup import SparseLookup
from recommender.storage import Arrays
from recommender.training.counts import (
    compute_action_shares,
    compute_choice_statistics,
    count_transitions,
)
from recommender.training.evidence import (
    compute_sample_weights,
    count_choosing_visitors,
    drop_anonymous_bursts,
    shrink_weights,
)
from recommender.training.examples import VisitExample, build_examples, compute_target_rank
from recommender.training.factorization import fit_factors
from recommender.training.ratings import Ratings, scrub_for_training
from recommender.training.settings import TrainingSettings
from recommender.training.stage_weights import fit_stage_weights
from recommender.training.validation import (
    Comparison,
    InsufficientDataError,
    TrainingResult,
    ValidationResult,
)
from recommender.training.visit_factorization import fit_visit_factors
from recommender.weights import DEFAULT_WEIGHTS, Stage, Weights

_HR_SIM_NEIGHBOUR_COUNT = 30
# These shares and counts are of the visits that end in a choice.
_WEIGHT_FIT_SHARE, _MAX_WEIGHT_FIT_VISITS = 0.2, 1200
_VALIDATION_SHARE, _MAX_VALIDATION_VISITS = 0.1, 400
_MIN_VALIDATION_VISITS, _MAX_VALIDATION_SHARE = 60, 1 / 3
_METRIC_NAME = "Mean reciprocal rank"


def fit_model(
    catalogue: Catalogue, history: History, settings: TrainingSettings | None = None
) -> RestaurantModel:
    """Fit a model on all of `history`, without validation. Raises `InsufficientDataError`."""
    settings, history = settings or TrainingSettings(), drop_anonymous_bursts(history)
    ratings = _scrub_ratings(catalogue, history, settings)
    weights = fit_weights(catalogue, history, settings)
    return _fit_with_weights(catalogue, history, settings, weights, ratings)


@threadpool_limits.wrap(1)
def train_and_validate(
    catalogue: Catalogue, history: History, live_arrays: Arrays | None, settings: TrainingSettings
) -> TrainingResult:
    """Fit a model on all of `history`, and validate a fit that leaves out the newest visits.

    That fit must be no worse than an untrained model, nor than the model in `live_arrays`.
    """
    if not len(catalogue):
        raise InsufficientDataError("The city has no open restaurant.")
    history = drop_anonymous_bursts(history)
    live_model = RestaurantModel.from_arrays(live_arrays) if live_arrays else None
    ratings = _scrub_ratings(catalogue, history, settings)
    holdout_start = _find_validation_start(history, live_model.trained_until if live_model else 0)
    training_history, _ = history.split_at(holdout_start)
    held_out = build_examples(catalogue, history, holdout_start, _MAX_VALIDATION_VISITS)

    with tqdm(total=3, desc="Retraining", unit="stage", leave=False, disable=None) as progress:
        weights = fit_weights(catalogue, training_history, settings)
        progress.update()
        candidate = RestaurantModel()
        with suppress(InsufficientDataError):
            candidate = _fit_with_weights(catalogue, training_history, settings, weights)
        models = {"candidate": candidate, "untrained": RestaurantModel()}
        scores = _score_examples(catalogue, history, held_out, models, live_model)
        progress.update()
        model = _fit_with_weights(catalogue, history, settings, weights, ratings)

    with_untrained = _compare_by_visitor(scores, "untrained")
    validations = [with_untrained.validate_candidate(_METRIC_NAME, "visitors", "untrained")]
    with_live, pending_arrays = with_untrained, dict[str, np.ndarray]()
    if live_model:
        with_live = _compare_by_visitor(scores, "live").add_pending(live_arrays)
        validations.append(with_live.validate_candidate(_METRIC_NAME, "visitors"))
        pending_arrays = dict(with_live.export_pending())
    visitor_count = count_choosing_visitors(history)
    metrics = {
        "visits": len(history),
        "events": len(history.actions),
        "visitors who chose": visitor_count,
        "users after scrubbing": len(ratings.visitors),
        "held-out visits": len(scores),
        "held-out MRR": _round_mean(with_live.candidate_sum, with_live.case_count),
        "held-out MRR of the model before": _round_mean(
            with_live.baseline_sum, with_live.case_count
        ),
        "event scores": {action.value: score for action, score in settings.scores.items()},
        "scrubbing": asdict(ratings.scrubbing),
        "LightFM": asdict(settings.factors),
        "weights": {
            stage.value: {name: weight for name, weight in stage_weights.items() if weight}
            for stage, stage_weights in model.weights.items()
        },
    }
    validation = ValidationResult(
        all(result.passed for result in validations),
        " ".join(result.reason for result in validations),
    )
    shared_model = model.extract_shared_model()
    return TrainingResult(
        {**model.to_arrays(), **pending_arrays},
        validation,
        metrics,
        shared_model.to_arrays() if shared_model else None,
        visitor_count,
    )


def fit_tables(
    catalogue: Catalogue,
    history: History,
    settings: TrainingSettings,
    ratings: Ratings | None = None,
) -> RestaurantModel:
    """Return a model with fitted tables and factors, and the default weights."""
    ratings = ratings or _scrub_ratings(catalogue, history, settings)
    sample_weights = compute_sample_weights(history)
    hr_sim = find_hr_sim_neighbours(ratings, _HR_SIM_NEIGHBOUR_COUNT, settings.shrinkage).tocoo()
    hr_sim_table = SparseLookup.from_entries(
        catalogue.ids[hr_sim.row], hr_sim.col, hr_sim.data, _HR_SIM_NEIGHBOUR_COUNT
    )
    resta_sim = find_resta_sim_neighbours(
        ratings,
        catalogue.tagged,
        settings.factors.neighbours,
        settings.tag_share,
        settings.shrinkage,
    )
    factors = fit_factors(ratings, resta_sim, settings.factors)
    embeddings = factors.items - factors.items.mean(axis=0)
    popularity, acceptance, exposure = compute_choice_statistics(catalogue, history, sample_weights)
    return RestaurantModel(
        ids=catalogue.ids,
        popularity=popularity,
        acceptance=acceptance,
        exposure=exposure,
        biases=factors.item_biases - factors.item_biases.mean(),
        factors=embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-9),
        visit_factors=fit_visit_factors(catalogue, history, sample_weights, resta_sim, settings),
        tables={"hr_sim": hr_sim_table, **count_transitions(catalogue, history, sample_weights)},
        action_shares=compute_action_shares(history, sample_weights),
        tr_share=settings.tag_share,
        trained_until=int(history.times[-1]),
    )


def fit_weights(
    catalogue: Catalogue, history: History, settings: TrainingSettings
) -> dict[Stage, Weights]:
    """Fit tables on the earlier visits and weights on the later ones.

    Weights fitted on the visits that the tables counted would overrate the tables.
    """
    choice_count = int(_WEIGHT_FIT_SHARE * np.count_nonzero(history.targets != MISSING_ID))
    holdout_start = _find_holdout_start(history, min(choice_count, _MAX_WEIGHT_FIT_VISITS))
    try:
        model = fit_tables(catalogue, history.split_at(holdout_start)[0], settings)
    except InsufficientDataError:
        return complete_weights(DEFAULT_WEIGHTS, settings.excluded_features)
    examples = build_examples(catalogue, history, holdout_start)
    sample_weights = compute_sample_weights(history)
    return fit_stage_weights(catalogue, model, examples, sample_weights, settings.excluded_features)


def _fit_with_weights(
    catalogue: Catalogue,
    history: History,
    settings: TrainingSettings,
    weights: dict[Stage, Weights],
    ratings: Ratings | None = None,
) -> RestaurantModel:
    """Return a model of `history`, with `weights` shrunk according to its evidence."""
    weights = shrink_weights(weights, count_choosing_visitors(history), settings.excluded_features)
    return replace(fit_tables(catalogue, history, settings, ratings), weights=weights)


def _find_validation_start(history: History, live_trained_until: int) -> int:
    """Return the index of the first held-out visit.

    Where there are enough, half of the choices that are new to the live model train the
    candidate, so that harm done by the new data is measured.
    """
    choice_times = history.times[history.targets != MISSING_ID]
    new_count = np.count_nonzero(choice_times > live_trained_until)
    count = max(min(_VALIDATION_SHARE * len(choice_times), new_count / 2), _MIN_VALIDATION_VISITS)
    return _find_holdout_start(history, int(min(count, _MAX_VALIDATION_SHARE * len(choice_times))))


def _find_holdout_start(history: History, choice_count: int) -> int:
    """Return the index from which the visits hold `choice_count` choices."""
    choice_indices = np.flatnonzero(history.targets != MISSING_ID)
    return int(choice_indices[-choice_count]) if choice_count else len(history)


def _scrub_ratings(catalogue: Catalogue, history: History, settings: TrainingSettings) -> Ratings:
    return scrub_for_training(history, catalogue, settings.scores, settings.scrubbing)


def _score_examples(
    catalogue: Catalogue,
    history: History,
    examples: Sequence[VisitExample],
    models: dict[str, RestaurantModel],
    live_model: RestaurantModel | None,
) -> pd.DataFrame:
    """Return the mean reciprocal rank of each example that has a prefix, indexed by visitor.

    There is a column for each of `models`, and "live", which is NaN for a visit that trained it.
    """
    rankers = {name: Ranker(catalogue, model) for name, model in models.items()}
    live_rankers = {"live": Ranker(catalogue, live_model)} if live_model else {}
    rows, visitors = [], []
    for example in examples:
        if not (prefixes := list(example.iterate_prefixes(include_empty=True))):
            continue
        is_new = live_model and history.times[example.visit_index] > live_model.trained_until
        visitors.append(history.visitors[example.visit_index])
        rows.append(
            {
                name: np.mean([1 / compute_target_rank(r, p, example.target_id) for p in prefixes])
                for name, r in (rankers | live_rankers if is_new else rankers).items()
            }
        )
    return pd.DataFrame(rows, visitors, [*models, "live"], dtype=float)


def _compare_by_visitor(scores: pd.DataFrame, baseline_column: str) -> Comparison:
    """Compare the candidate with a baseline, counting each visitor as one case."""
    means = scores[["candidate", baseline_column]].dropna().groupby(level=0).mean()
    return Comparison.from_scores(*means.to_numpy().T)


def _round_mean(total: float, count: float) -> float | None:
    return round(float(total / count), 4) if count else None
