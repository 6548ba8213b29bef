"""Checks an experiment's report on simulated visitors, reading it after every day.

python -m benchmarks.experiments [RUNS]
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from entree.experiments.metrics import Outcomes
from entree.experiments.report import Report, build_report

_RETURN_PROBABILITY = 0.05  # a day, on average


@dataclass(frozen=True)
class Scenario:
    """Visitors differ in how often they return, choose and order, and in what they spend."""

    choice_lifts: Sequence[float] = (0, 0)  # per variant, relative to a choice rate of 40%
    daily_visitors: int = 100
    day_count: int = 60
    order_rate: float = 0.3  # among choices
    loss_rate: float = 0  # the share of the last variant's visitors who are never recorded


def simulate_reports(scenario: Scenario, seed: int) -> Iterator[Report]:
    """Yield the report at the end of each day."""
    random, size = np.random.default_rng(seed), scenario.daily_visitors * scenario.day_count
    variant_count = len(scenario.choice_lifts)
    variants = random.integers(variant_count, size=size)
    choice_rates = random.beta(2, 3, size) * (1 + np.array(scenario.choice_lifts)[variants])
    return_rates = random.exponential(_RETURN_PROBABILITY, size)
    budgets = random.lognormal(3, 0.8, size)
    variants[(variants == variant_count - 1) & (random.random(size) < scenario.loss_rate)] = -1
    first_days = np.arange(size) // scenario.daily_visitors
    totals = Outcomes.create_empty(size)
    for day in range(scenario.day_count):
        visits = (first_days == day) | ((first_days < day) & (random.random(size) < return_rates))
        choices = visits & (random.random(size) < choice_rates)
        orders = choices & (random.random(size) < scenario.order_rate)
        totals.visit_counts[visits] += 1
        totals.choice_counts[choices] += 1
        totals.screen_counts[choices] += random.geometric(0.3, choices.sum())
        totals.order_counts[orders] += 1
        totals.order_totals[orders] += budgets[orders] * random.lognormal(0, 0.5, orders.sum())
        outcomes = {
            str(variant): totals.select_visitors((variants == variant) & (first_days <= day))
            for variant in range(variant_count)
        }
        yield build_report(outcomes, min_effect=10)


def measure_alarm_rates(scenario: Scenario, seeds: Sequence[int]) -> tuple[float, float]:
    """Return the shares of runs in which any day's report has a verdict, and a mismatch."""
    alarms = [
        np.any([(r.has_difference, r.has_mismatch) for r in simulate_reports(scenario, seed)], 0)
        for seed in tqdm(seeds, leave=False, disable=None)
    ]
    return tuple(np.mean(alarms, axis=0))


SCENARIOS = {
    "2 identical variants": Scenario(),
    "2 identical variants, rare orders": Scenario(order_rate=0.02),
    "choice rate 10% higher": Scenario((0, 0.1)),
    "choice rate 20% higher": Scenario((0, 0.2)),
    "15% of one variant's visitors lost": Scenario(loss_rate=0.15),
}

if __name__ == "__main__":
    run_seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    for label, selected in SCENARIOS.items():
        different, mismatched = measure_alarm_rates(selected, run_seeds)
        print(f"{label}: called different {different:.1%}, mismatch {mismatched:.1%}", flush=True)
