"""Sequential statistics, which stay valid however often they are read.

An interval is a confidence sequence from a normal mixture (Robbins), with the variance estimated
from the sample. It covers the true value at all sample sizes at once, with a probability that
tends to `1 - alpha`, so an experiment may be stopped as soon as one excludes zero.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
POWER = 0.8
MIN_SAMPLE_SIZE = 50  # per variant; below it the normal approximation is poor
# Sets where the intervals are tightest: at about ten times this many visitors per variant.
_MIXTURE_SAMPLE_SIZE = 100
_MAX_SAMPLE_SIZE = 10**9
_MISMATCH_ALPHA = 0.01
_MISMATCH_CONCENTRATION = 100  # per variant, of the Dirichlet prior on the true shares


class Sample(NamedTuple):
    size: int
    mean: float
    variance: float

    @classmethod
    def from_values(cls, values: np.ndarray) -> Sample:
        """Summarize one value per visitor. NaN means that the metric does not apply."""
        values = values[~np.isnan(values)]
        mean = float(values.mean()) if len(values) else math.nan
        return cls(len(values), mean, float(values.var(ddof=1)) if len(values) > 1 else 0.0)


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def estimate_mean(sample: Sample) -> Interval | None:
    """Return the interval of the mean, or None if `sample` is too small or constant."""
    if sample.size < MIN_SAMPLE_SIZE or not sample.variance:
        return None
    return _build_interval(sample.mean, sample.variance / sample.size, sample.size, ALPHA)


def estimate_difference(control: Sample, treatment: Sample, alpha: float) -> Interval | None:
    """Return the interval of `treatment` less `control`, or None without enough data."""
    size = min(control.size, treatment.size)
    if size < MIN_SAMPLE_SIZE or not (variance := _compute_variance(control, treatment)):
        return None
    return _build_interval(treatment.mean - control.mean, variance, size, alpha)


def compute_required_size(
    control: Sample, treatment: Sample, effect: float, alpha: float
) -> int | None:
    """Return the size per variant at which a true difference of `effect` is found with `POWER`.

    Return None if the samples cannot tell yet.
    """
    unit_variance = control.variance + treatment.variance
    if min(control.size, treatment.size) < MIN_SAMPLE_SIZE or not (effect and unit_variance):
        return None
    power_quantile = NormalDist().inv_cdf(POWER)

    def is_sufficient(size: int) -> bool:
        multiplier = _compute_multiplier(size, alpha) + power_quantile
        return multiplier * math.sqrt(unit_variance / size) <= abs(effect)

    return bisect_left(range(_MAX_SAMPLE_SIZE), True, MIN_SAMPLE_SIZE, key=is_sufficient)


def has_sample_ratio_mismatch(counts: Sequence[int]) -> bool:
    """Return whether `counts` contradict an even split, by a sequential Bayes factor."""
    total, prior = sum(counts), _MISMATCH_CONCENTRATION
    log_evidence = math.lgamma(prior * len(counts)) - math.lgamma(prior * len(counts) + total)
    log_evidence += sum(math.lgamma(prior + count) - math.lgamma(prior) for count in counts)
    return log_evidence + total * math.log(len(counts)) > -math.log(_MISMATCH_ALPHA)


def _compute_variance(control: Sample, treatment: Sample) -> float:
    """Return the variance of the difference of the means: the larger of Welch's and the pooled.

    Welch's alone is too small for rare or skewed values, where a low mean has a low variance.
    """
    samples, size = (control, treatment), control.size + treatment.size
    mean = sum(sample.size * sample.mean for sample in samples) / size
    squares = sum((s.size - 1) * s.variance + s.size * (s.mean - mean) ** 2 for s in samples)
    pooled = squares / (size - 1) * (1 / control.size + 1 / treatment.size)
    return max(pooled, sum(sample.variance / sample.size for sample in samples))


def _compute_multiplier(size: int, alpha: float) -> float:
    """Return an interval's half-width in standard errors, which replaces a fixed test's 1.96."""
    ratio = size / _MIXTURE_SAMPLE_SIZE
    return math.sqrt((1 + 1 / ratio) * math.log((1 + ratio) / alpha**2))


def _build_interval(estimate: float, variance: float, size: int, alpha: float) -> Interval:
    half_width = _compute_multiplier(size, alpha) * math.sqrt(variance)
    return Interval(estimate, estimate - half_width, estimate + half_width)
