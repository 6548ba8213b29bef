"""Ridge regression on the lexicon's residuals, with cross-validation. Only retraining loads it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from entree.inference.correction import LEXICON_FEATURE

_MIN_CITY_CHAINS = 30  # with a label, for a city to be validated on its own labels
_MIN_LABELLED_SHARE = 0.2
_FOLD_COUNT = 5
_RIDGE_PENALTY = 4.0
_MIN_FEATURE_COUNT = 2
_MIN_WEIGHT = 0.001
_MIN_GAIN = 0.03  # of the lexicon's mean squared error
_MIN_Z_SCORE = 2.0


@dataclass(frozen=True, slots=True)
class Example:
    city_id: int
    chain: str
    features: dict[str, float]
    residual: float  # the stated value less the lexicon's estimate


def fit_regression(examples: Sequence[Example], city_sizes: Mapping[int, float]) -> dict[str, Any]:
    """Return fields of an `AttributeModel`. `examples` must cover at least five chains.

    The branches of a chain share a fold, or its name alone would predict them. A city with few
    labels is judged by folds of whole cities, but only if its labels are `_MIN_LABELLED_SHARE` of
    its entry in `city_sizes`: a guide's starred restaurants say little about a town's snack bars.
    """
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(example.features for example in examples).tocsr()
    names = np.array(vectorizer.feature_names_)
    columns = np.flatnonzero(
        (matrix.getnnz(axis=0) >= _MIN_FEATURE_COUNT) | (names == LEXICON_FEATURE)
    )
    matrix, names = matrix[:, columns], names[columns].tolist()
    residuals = np.array([example.residual for example in examples])
    city_ids = np.array([example.city_id for example in examples])
    chains = np.unique([example.chain for example in examples], return_inverse=True)[1]

    def compute_errors(groups: np.ndarray) -> np.ndarray:
        folds = GroupKFold(min(_FOLD_COUNT, len(set(groups))))
        predicted = cross_val_predict(_build_ridge(), matrix, residuals, groups=groups, cv=folds)
        return (predicted - residuals) ** 2

    lexicon_errors, model_errors = residuals**2, compute_errors(chains)
    helps_by_city = {
        str(city_id): _is_improvement(lexicon_errors[rows], model_errors[rows], chains[rows])
        for city_id in np.unique(city_ids)
        if len(set(chains[rows := city_ids == city_id])) >= _MIN_CITY_CHAINS
    }
    label_counts = Counter(city_ids.tolist())
    if len(label_counts) >= _FOLD_COUNT:
        transfers = _is_improvement(lexicon_errors, compute_errors(city_ids), city_ids)
        for id_, count in label_counts.items():
            if count >= _MIN_LABELLED_SHARE * city_sizes[id_]:
                helps_by_city.setdefault(str(id_), transfers)
    ridge = _build_ridge().fit(matrix, residuals)
    return {
        "intercept": float(ridge.intercept_),
        "weights": {
            name: round(weight, 4)
            for name, weight in zip(names, ridge.coef_.tolist(), strict=True)
            if abs(weight) >= _MIN_WEIGHT or name == LEXICON_FEATURE
        },
        "lexicon_error": float(np.sqrt(lexicon_errors.mean())),
        "model_error": float(np.sqrt(model_errors.mean())),
        "helps_by_city": helps_by_city,
    }


def _build_ridge() -> Ridge:
    return Ridge(alpha=_RIDGE_PENALTY)


def _is_improvement(old_errors: np.ndarray, new_errors: np.ndarray, groups: np.ndarray) -> bool:
    """Return whether the mean gain over `groups` is both material and beyond chance."""
    indices = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(indices)
    old, new = np.bincount(indices, old_errors) / sizes, np.bincount(indices, new_errors) / sizes
    gains = old - new
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > max(_MIN_GAIN * old.mean(), _MIN_Z_SCORE * standard_error))
