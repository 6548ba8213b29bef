"""Hyperparameter search on validation data: random, grid or Optuna's TPE."""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched, product
from typing import Any

import numpy as np
import optuna
from tqdm import tqdm

from recommender.evaluation.city import City
from recommender.evaluation.dishes.protocol import SEARCH_SPACE, validate_dish_settings
from recommender.evaluation.metrics import Estimate, estimate_mean
from recommender.evaluation.prefixes import VisitPrefixes
from recommender.evaluation.running import Run
from recommender.training.dishes.settings import DishSettings
from recommender.training.dishes.trainer import METRIC_NAME
from recommender.training.factorization import DivergenceError
from recommender.training.ratings import scrub_for_training
from recommender.training.settings import LOSSES, TrainingSettings

type Overrides = dict[str, Any]
type SearchSpace = Mapping[str, Sequence[Any]]
# Returns one score for each of a fixed list of cases; higher is better.
type Validator = Callable[[Overrides], np.ndarray]
type _TrialKey = tuple[tuple[str, Any], ...]  # the items of a trial's overrides

_BATCH_SIZE = 2  # fixed, so that the trials do not depend on the number of workers
_RANDOM_STARTUP_TRIALS = 6


@dataclass(frozen=True)
class TuningProblem:
    """What can be tuned in one kind of model, and how a trial is scored."""

    metric_name: str
    default_space: SearchSpace
    parse_settings: Callable[[Overrides], object]  # raises ValueError for an invalid setting
    build_validator: Callable[[Any, Run], Validator]  # from the data of that kind of model


@dataclass(frozen=True)
class TuningTrial:
    overrides: Overrides  # empty for the current settings
    score: Estimate  # has no cases if training diverged
    gain: Estimate  # over the current settings, on the same cases


def parse_search_space(arguments: Sequence[str], problem: TuningProblem) -> SearchSpace:
    """Parse `arguments` such as `components=8,16`, or `loss` for that setting's default values.

    Raises ValueError for an unknown setting or an invalid value.
    """
    space, defaults = {}, problem.default_space
    for argument in arguments:
        name, _, text = argument.partition("=")
        if not text and name not in defaults:
            raise ValueError(
                f"Give values, as in {name}=1,2, or name one of {', '.join(defaults)}."
            )
        values = [_parse_value(item) for item in text.split(",")] if text else defaults[name]
        for value in values:
            problem.parse_settings({name: value})
        space[name] = list(dict.fromkeys(values))
    return space


def count_combinations(space: SearchSpace) -> int:
    return math.prod(map(len, space.values()))


def search_settings(
    validate: Validator, space: SearchSpace, method: str, trial_count: int, run: Run
) -> list[TuningTrial]:
    """Return the trials and the current settings, best first.

    `method` is "random", "optuna" or "grid". A grid ignores `trial_count` and is run in full.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=_create_sampler(method, run.seed))
    if method == "grid":
        trial_count = count_combinations(space)
        for values in product(*space.values()):
            study.enqueue_trial(dict(zip(space, values, strict=True)))
    current_scores = validate({})
    validate_safely = partial(_validate_or_fill_nan, validate, len(current_scores))
    results = _run_trials(study, validate_safely, space, trial_count, replace(run, progress=False))
    scores_by_trial: dict[_TrialKey, np.ndarray] = {(): current_scores}
    scores_by_trial.update(
        tqdm(results, "Trials", total=trial_count, disable=None if run.progress else True)
    )
    trials = [
        TuningTrial(dict(key), estimate_mean(scores), estimate_mean(scores - current_scores))
        for key, scores in scores_by_trial.items()
    ]
    return sorted(trials, key=lambda trial: -np.nan_to_num(trial.score.value, nan=-np.inf))


def _parse_value(text: str) -> Any:
    """Return `text` as a finite number or a boolean if it is one, and otherwise unchanged."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, int | float) and abs(value) < math.inf else text


def _validate_or_fill_nan(validate: Validator, case_count: int, overrides: Overrides) -> np.ndarray:
    try:
        return validate(overrides)
    except DivergenceError:
        return np.full(case_count, np.nan)


def _create_sampler(method: str, seed: int) -> optuna.samplers.BaseSampler:
    if method == "optuna":
        return optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_STARTUP_TRIALS)
    return optuna.samplers.RandomSampler(seed)


def _run_trials(
    study: optuna.Study, validate: Validator, space: SearchSpace, trial_count: int, run: Run
) -> Iterator[tuple[_TrialKey, np.ndarray]]:
    """Yield each trial's key and scores. A repeated trial is not validated again."""
    distributions: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.CategoricalDistribution(values) for name, values in space.items()
    }
    scores: dict[_TrialKey, np.ndarray] = {}
    for batch in batched(range(trial_count), _BATCH_SIZE, strict=False):
        trials = [study.ask(distributions) for _ in batch]
        keys = [tuple(trial.params.items()) for trial in trials]
        jobs = {key: partial(validate, dict(key)) for key in keys if key not in scores}
        scores |= run.execute_jobs("Trials", jobs)
        for trial, key in zip(trials, keys, strict=True):
            mean = estimate_mean(scores[key])
            study.tell(trial, mean.value if mean.cases else -np.inf)
            yield key, scores[key]


def _build_restaurant_validator(city: City, run: Run) -> Validator:
    """Score by the served ranking's MRR on the newest visits before `replay`'s test split."""
    development = city.get_training_split(run.max_training_visits)
    prefixes = VisitPrefixes.from_test_split(development, 500 if run.quick else 3_000, run.seed)
    training = development.get_training_split()
    # This raises where there is too little history, and every trial would be untrained.
    scrub_for_training(training.history, city.catalogue)
    return partial(_validate_restaurant_settings, training, prefixes, run.seed)


def _validate_restaurant_settings(
    training: City, prefixes: VisitPrefixes, seed: int, overrides: Overrides
) -> np.ndarray:
    current = training.settings
    settings = TrainingSettings.from_mapping(current.to_mapping() | overrides, current.scores)
    ranker = replace(training, settings=settings).fit_ranker(seed)
    ranks = prefixes.rank_targets(prefixes.build_served_scorer(ranker), seed)
    return prefixes.average_by_visit(ranks.compute_reciprocal_rank())


TUNING_PROBLEMS = {
    "restaurants": TuningProblem(
        metric_name="MRR",
        default_space={
            "loss": LOSSES,
            "tag_share": (0.2, 0.5, 0.8, 1.0),
            "components": (8, 16, 32, 64),
            "epochs": (5, 10, 20, 40),
            "learning_rate": (0.02, 0.05, 0.1),
            "neighbours": (0, 5, 10, 20),
            "shrinkage": (0.0, 10.0, 50.0),
            "fewest_per_user": (2, 4, 8, 16),
        },
        parse_settings=TrainingSettings.from_mapping,
        build_validator=_build_restaurant_validator,
    ),
    "dishes": TuningProblem(
        metric_name=METRIC_NAME,
        default_space=SEARCH_SPACE,
        parse_settings=DishSettings.from_mapping,
        build_validator=lambda data, run: partial(validate_dish_settings, data, seed=run.seed),
    ),
}
