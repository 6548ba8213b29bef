"""The result of a retrain, and the comparison that decides whether its model may go live."""

import math
from dataclasses import astuple, dataclass, field
from typing import Any, Self

import numpy as np

from recommender.storage import Arrays

MIN_VALIDATION_CASES = 30
_PENDING_ARRAY_NAME = "pending_comparison"


class InsufficientDataError(ValueError):
    """There is too little history. The message says what is missing."""


@dataclass(frozen=True)
class ValidationResult:
    passed: bool
    reason: str  # a sentence for operators


@dataclass(frozen=True)
class TrainingResult:
    arrays: Arrays  # the serialized model
    validation: ValidationResult
    metrics: dict[str, Any] = field(default_factory=dict)  # JSON, shown in the admin
    shared_arrays: Arrays | None = None  # the part of the model that other cities may start from
    visitor_count: int = 0  # the evidence behind `shared_arrays`


@dataclass(frozen=True)
class Comparison:
    """Sums over independent cases on which two models were scored. Higher scores are better.

    The order of the fields is a storage format; see `export_pending`.
    """

    case_count: float = 0
    candidate_sum: float = 0
    baseline_sum: float = 0
    squared_gain_sum: float = 0

    @classmethod
    def from_scores(cls, candidate_scores: np.ndarray, baseline_scores: np.ndarray) -> Self:
        gains = candidate_scores - baseline_scores
        return cls(len(gains), candidate_scores.sum(), baseline_scores.sum(), gains @ gains)

    def add_pending(self, live_arrays: Arrays | None) -> Self:
        """Add the cases that earlier retrains left undecided in `live_arrays`."""
        pending = (live_arrays or {}).get(_PENDING_ARRAY_NAME, 0)
        return type(self)(*(np.array(astuple(self)) + pending).tolist())

    def export_pending(self) -> Arrays:
        """Return the arrays to store with the candidate, so that too few cases are not lost."""
        is_pending = 0 < self.case_count < MIN_VALIDATION_CASES
        return {_PENDING_ARRAY_NAME: np.array(astuple(self), dtype=float)} if is_pending else {}

    def validate_candidate(
        self, metric_name: str, case_name: str = "cases", baseline_name: str = "live"
    ) -> ValidationResult:
        """Pass the candidate unless it is worse than the baseline by two standard errors."""
        count = round(self.case_count)
        if count < MIN_VALIDATION_CASES:
            reason = (
                f"Too few held-out {case_name} so far ({count} of {MIN_VALIDATION_CASES}) "
                f"to compare it with the {baseline_name} model."
            )
            return ValidationResult(True, reason)
        candidate_mean, baseline_mean = self.candidate_sum / count, self.baseline_sum / count
        gain = candidate_mean - baseline_mean
        variance = max(self.squared_gain_sum - count * gain**2, 0) / (count - 1)
        margin = 2 * math.sqrt(variance / count)
        return ValidationResult(
            passed=bool(gain >= -margin),
            reason=f"{metric_name} on {count:,} held-out {case_name}: {candidate_mean:.3f}, "
            f"against the {baseline_name} model's {baseline_mean:.3f} (noise ±{margin:.3f}).",
        )
