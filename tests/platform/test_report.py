import math

import numpy as np
import pytest

from benchmarks.experiments import Scenario, measure_alarm_rates, simulate_reports
from entree.experiments.metrics import METRICS, Outcomes
from entree.experiments.report import build_report
from entree.experiments.statistics import Sample, compute_required_size, estimate_difference

CHOICE_RATE = METRICS[0]


def test_identical_variants_are_rarely_called_different():
    different, mismatched = measure_alarm_rates(Scenario(day_count=15), range(60))
    assert different <= 0.05
    assert mismatched <= 0.02


def test_real_difference_is_found_with_its_direction():
    for seed in range(5):
        *_, report = simulate_reports(Scenario((0, 0.3), daily_visitors=1000, day_count=4), seed)
        assert report.results[CHOICE_RATE][1].verdict == "Better"


def test_mismatch_withholds_verdicts():
    *_, report = simulate_reports(Scenario((0, 0.5), 2000, 2, loss_rate=0.2), seed=0)
    assert not report.has_difference
    assert "Sample ratio mismatch" in "".join(report.format_lines())


def test_required_size_gives_stated_power():
    pilot = Sample(100, 0.4, 0.24)
    size = compute_required_size(pilot, pilot._replace(mean=0.44), effect=0.04, alpha=0.0125)
    means = np.random.default_rng(0).binomial(size, [0.4, 0.44], (1000, 2)) / size
    intervals = (
        estimate_difference(*(Sample(size, mean, mean * (1 - mean)) for mean in pair), 0.0125)
        for pair in means
    )
    assert np.mean([i.excludes_zero for i in intervals]) == pytest.approx(0.8, abs=0.05)


def test_open_result_says_how_many_visitors_are_needed():
    early, later = simulate_reports(Scenario(daily_visitors=70, day_count=2), seed=0)
    assert early.results[CHOICE_RATE][1].verdict.startswith("Too few visitors")
    assert "more visitors to detect 10%" in later.results[CHOICE_RATE][1].verdict


def test_report_without_visitors_claims_nothing():
    report = build_report(dict.fromkeys("ab", Outcomes.create_empty(0)), 10)
    result = report.results[CHOICE_RATE][1]
    assert math.isnan(result.sample.mean)
    assert (result.mean_label, result.verdict) == ("–", "Nothing to compare yet")
