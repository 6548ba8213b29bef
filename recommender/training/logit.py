"""A conditional logit with an L2 penalty, fitted by L-BFGS, for restaurants and dishes alike."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from recommender.weights import Features, Weights, compute_weighted_sum

# Maps the gradient with respect to the scores to the gradient with respect to the parameters.
type BackwardPass = Callable[[np.ndarray], np.ndarray]
type ScoreFunction = Callable[[np.ndarray], tuple[np.ndarray, BackwardPass]]

_HARD_NEGATIVE_COUNT = 40  # the highest-scoring candidates, which are all compared
_RANDOM_NEGATIVE_COUNT = 24  # sampled from the rest, so that memory does not grow with the city


def compute_choice_loss(
    scores: np.ndarray, group_starts: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the summed softmax cross-entropy, and its gradient with respect to `scores`.

    `scores` and `targets` have one value per row, and `group_starts` holds the first row of each
    choice set. The targets of a set add up to its sample weight.
    """
    sizes = np.diff(group_starts, append=len(scores))
    shifted = scores - np.maximum.reduceat(scores, group_starts).repeat(sizes)
    odds = np.exp(shifted)
    totals = np.add.reduceat(odds, group_starts)
    sample_weights = np.add.reduceat(targets, group_starts)
    loss = sample_weights @ np.log(totals, dtype=float) - targets @ shifted.astype(float)
    return float(loss), odds * (sample_weights / totals).repeat(sizes) - targets


def fit_conditional_logit(
    score: ScoreFunction,
    initial: np.ndarray,
    group_starts: np.ndarray,
    targets: np.ndarray,
    *,
    penalty: float,
    prior: np.ndarray | None = None,
    max_iterations: int = 80,
) -> np.ndarray:
    """Minimize `compute_choice_loss` plus `penalty / 2` times the squared distance from `prior`.

    `score(parameters)` returns one score per row, and its backward pass. `prior` defaults to
    `initial`. Returns the fitted parameters.
    """
    prior_mean = initial if prior is None else prior

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scores, backward = score(parameters)
        loss, gradient = compute_choice_loss(scores, group_starts, targets)
        deviation = parameters - prior_mean
        return loss + penalty * deviation @ deviation / 2, backward(gradient) + penalty * deviation

    options = {"maxiter": max_iterations}
    return minimize(compute_objective, initial, jac=True, method="L-BFGS-B", options=options).x


class _ChoiceSet(NamedTuple):
    """The first row is the chosen restaurant."""

    columns: list[int]  # per feature present, its column in the design matrix
    values: np.ndarray  # (rows, features present)
    multiplicities: np.ndarray  # per row, how many candidates it represents
    sample_weight: float


class SampledChoices:
    """Choices among a city's restaurants, with sampled negatives, and the linear fit to them."""

    def __init__(self, defaults: Weights, seed: int, penalty: float = 8.0) -> None:
        """`penalty` pulls the weights toward `defaults`, in units of one choice's evidence."""
        self._defaults, self._penalty = defaults, penalty
        self._rng = np.random.default_rng(seed)
        self._columns = {name: column for column, name in enumerate(defaults)}
        self._choice_sets: list[_ChoiceSet] = []

    def add_choice(
        self, features: Features, chosen_row: int, candidate_mask: np.ndarray, sample_weight: float
    ) -> None:
        """Record that `chosen_row` was preferred to the other rows of `candidate_mask`."""
        rows = np.flatnonzero(candidate_mask)
        rows = rows[rows != chosen_row]
        multiplicities = np.ones(len(rows) + 1)
        if len(rows) > _HARD_NEGATIVE_COUNT + _RANDOM_NEGATIVE_COUNT:
            weights = {name: self._defaults.get(name, 0.0) for name in features}
            scores = compute_weighted_sum(features, weights, len(candidate_mask))[rows]
            rows = rows[np.argpartition(-scores, _HARD_NEGATIVE_COUNT)]
            hard_rows, other_rows = np.split(rows, [_HARD_NEGATIVE_COUNT])
            rows = np.concatenate([hard_rows, self._rng.choice(other_rows, _RANDOM_NEGATIVE_COUNT)])
            multiplicities = np.ones(len(rows) + 1)
            multiplicities[-_RANDOM_NEGATIVE_COUNT:] = len(other_rows) / _RANDOM_NEGATIVE_COUNT
        rows = np.concatenate([[chosen_row], rows])
        columns = [self._columns.setdefault(name, len(self._columns)) for name in features]
        values = np.column_stack([feature[rows] for feature in features.values()])
        self._choice_sets.append(_ChoiceSet(columns, values, multiplicities, sample_weight))

    def fit_weights(self, excluded: Collection[str] = ()) -> Weights:
        """Return each feature's weight, rounded to 4 decimals; zero for those in `excluded`."""
        is_used = np.array([name not in excluded for name in self._columns])
        weights = np.array([self._defaults.get(name, 0.0) for name in self._columns]) * is_used
        if self._choice_sets:
            weights = self._fit_from(weights, is_used)
        return dict(zip(self._columns, weights.round(4).tolist(), strict=True))

    def _fit_from(self, initial: np.ndarray, is_used: np.ndarray) -> np.ndarray:
        sizes = [len(choice_set.values) for choice_set in self._choice_sets]
        group_starts = np.cumsum(sizes) - sizes
        design = np.zeros((sum(sizes), len(initial)), dtype=np.float32)
        targets = np.zeros(len(design), dtype=np.float32)
        for start, choice_set in zip(group_starts, self._choice_sets, strict=True):
            design[start : start + len(choice_set.values), choice_set.columns] = choice_set.values
            targets[start] = choice_set.sample_weight
        design *= is_used
        multiplicities = [choice_set.multiplicities for choice_set in self._choice_sets]
        offsets = np.log(np.concatenate(multiplicities)).astype(np.float32)

        def compute_scores(weights: np.ndarray) -> tuple[np.ndarray, BackwardPass]:
            return design @ weights.astype(np.float32) + offsets, lambda gradient: gradient @ design

        return fit_conditional_logit(
            compute_scores, initial, group_starts, targets, penalty=self._penalty
        )
