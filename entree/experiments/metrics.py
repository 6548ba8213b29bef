"""The metrics of an experiment. Each has one value per visitor, since visitors are randomized."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Outcomes:
    """Totals of one variant. Each array has one value per enrolled visitor."""

    visit_counts: np.ndarray
    choice_counts: np.ndarray
    screen_counts: np.ndarray  # over the visits that end in a choice
    order_counts: np.ndarray
    shown_order_counts: np.ndarray  # orders of a restaurant or a dish that was recommended
    order_totals: np.ndarray

    @classmethod
    def create_empty(cls, visitor_count: int) -> Outcomes:
        return cls(*np.zeros((len(fields(cls)), visitor_count)))

    def __len__(self) -> int:
        return len(self.visit_counts)

    def select_visitors(self, index: np.ndarray | slice) -> Outcomes:
        return Outcomes(*(values[index] for values in vars(self).values()))


@dataclass(frozen=True)
class Metric:
    label: str
    description: str
    compute_values: Callable[[Outcomes], np.ndarray]  # NaN where it does not apply
    is_share: bool = False
    is_higher_better: bool = True
    is_tested: bool = True


def _divide_counts(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    return numerators / np.where(denominators > 0, denominators, np.nan)


METRICS = (
    Metric(
        "Choice rate",
        "The share of a visitor's visits that end in a choice.",
        lambda outcomes: _divide_counts(outcomes.choice_counts, outcomes.visit_counts),
        is_share=True,
    ),
    Metric(
        "Screens to a choice",
        "Among visitors who chose. Read it with the choice rate: giving up early also lowers it.",
        lambda outcomes: _divide_counts(outcomes.screen_counts, outcomes.choice_counts),
        is_higher_better=False,
    ),
    Metric(
        "Conversion",
        "The share of visitors with an order that was not cancelled.",
        lambda outcomes: np.sign(outcomes.order_counts),
        is_share=True,
    ),
    Metric(
        "Order value",
        "The sum of a visitor's order totals, which is 0 for a visitor without an order.",
        lambda outcomes: outcomes.order_totals,
    ),
    Metric(
        "Ordered what was shown",
        "The share of visitors who ordered a recommended restaurant or dish. It is not tested: a "
        "variant can raise it just by showing what would have been ordered anyway.",
        lambda outcomes: np.sign(outcomes.shown_order_counts),
        is_share=True,
        is_tested=False,
    ),
)
