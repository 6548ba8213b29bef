"""Compares each variant of an experiment with the control, and words the result."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from entree.experiments import statistics
from entree.experiments.metrics import METRICS, Metric, Outcomes
from entree.experiments.statistics import Interval, Sample

MISMATCH_WARNING = (
    "Sample ratio mismatch: the variants have unequal numbers of visitors, beyond chance. "
    "Something drops visitors from one of them, so no verdict is given."
)


@dataclass(frozen=True)
class VariantResult:
    """One metric in one variant. The control has no `difference` and an empty `verdict`."""

    metric: Metric
    name: str
    sample: Sample
    difference: Interval | None = None
    verdict: str = ""
    is_different: bool = False

    @property
    def mean_label(self) -> str:
        if not self.sample.size:
            return "–"
        scale, unit = (100, "%") if self.metric.is_share else (1, "")
        label = f"{scale * self.sample.mean:,.{1 if unit else 2}f}{unit}"
        if interval := statistics.estimate_mean(self.sample):
            low, high = max(interval.low, 0), min(interval.high, 1 if unit else math.inf)
            label += (
                f" ({scale * low:,.{1 if unit else 2}f} to {scale * high:,.{1 if unit else 2}f})"
            )
        return label

    @property
    def difference_label(self) -> str:
        if self.difference is None:
            return ""
        if self.metric.is_share:
            return "{:+.1f} points ({:+.1f} to {:+.1f})".format(*(100 * x for x in self.difference))
        return "{:+,.2f} ({:+,.2f} to {:+,.2f})".format(*self.difference)


@dataclass(frozen=True)
class Report:
    visitor_counts: dict[str, int]  # by variant name
    has_mismatch: bool
    results: dict[Metric, list[VariantResult]]  # the control first

    @property
    def has_difference(self) -> bool:
        return any(result.is_different for results in self.results.values() for result in results)

    def format_lines(self) -> Iterator[str]:
        counts = ", ".join(f"{name} {count:,}" for name, count in self.visitor_counts.items())
        yield f"Visitors: {counts}."
        if self.has_mismatch:
            yield MISMATCH_WARNING
        width = max(map(len, self.visitor_counts))
        for metric, results in self.results.items():
            yield f"\n{metric.label}"
            for result in results:
                cells = (result.mean_label, result.difference_label, result.verdict)
                yield f"  {result.name:{width}}  {'  '.join(filter(None, cells))}"


def build_report(outcomes: Mapping[str, Outcomes], min_effect: int) -> Report:
    """Compare `outcomes` with the first of them. `min_effect` is in percent of the control."""
    counts = {name: len(variant) for name, variant in outcomes.items()}
    has_mismatch = statistics.has_sample_ratio_mismatch(list(counts.values()))
    # A Bonferroni correction, so that `ALPHA` bounds a false verdict on any metric or variant.
    alpha = statistics.ALPHA / (sum(m.is_tested for m in METRICS) * (len(outcomes) - 1))
    results = {}
    for metric in METRICS:
        control, *treatments = (
            VariantResult(metric, name, Sample.from_values(metric.compute_values(variant)))
            for name, variant in outcomes.items()
        )
        if metric.is_tested and not has_mismatch:
            comparison = _Comparison(control.sample, alpha, min_effect, sum(counts.values()))
            treatments = list(map(comparison.compare_variant, treatments))
        results[metric] = [control, *treatments]
    return Report(counts, has_mismatch, results)


@dataclass(frozen=True)
class _Comparison:
    control: Sample
    alpha: float
    min_effect: int
    visitor_count: int  # in all variants

    def compare_variant(self, result: VariantResult) -> VariantResult:
        metric, sample = result.metric, result.sample
        difference = statistics.estimate_difference(self.control, sample, self.alpha)
        if difference and difference.excludes_zero:
            verdict = "Better" if (difference.low > 0) == metric.is_higher_better else "Worse"
            return VariantResult(metric, result.name, sample, difference, verdict, True)
        verdict = self._describe_open_result(sample, difference)
        return VariantResult(metric, result.name, sample, difference, verdict)

    def _describe_open_result(self, sample: Sample, difference: Interval | None) -> str:
        """Say how many more visitors, in all variants together, would settle the comparison."""
        size, effect = (
            min(self.control.size, sample.size),
            self.min_effect / 100 * self.control.mean,
        )
        if difference and -effect < difference.low and difference.high < effect:
            return f"No difference of {self.min_effect}% or more"
        if not size or (size >= statistics.MIN_SAMPLE_SIZE and not difference):
            return "Nothing to compare yet"
        required_size = statistics.compute_required_size(self.control, sample, effect, self.alpha)
        # A metric may apply to only some visitors, such as those who chose.
        shortfall = (required_size or statistics.MIN_SAMPLE_SIZE) / size - 1
        count = math.ceil(shortfall * self.visitor_count)
        count = round(count, min(2 - len(str(count)), 0))  # an estimate: two significant digits
        if difference is None:
            return f"Too few visitors: about {count:,} more for a first interval"
        if count <= 0:
            return "Undecided: any difference is small"
        return f"Undecided: about {count:,} more visitors to detect {self.min_effect}%"
