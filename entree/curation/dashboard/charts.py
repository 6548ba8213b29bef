"""Labelled series for the chart templates, which do the scaling and drawing."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

_MAX_COLUMNS = 62
# By unit: a function from a day to the first day of its interval, and that day's format.
_INTERVALS: dict[str, tuple[Callable[[date], date], str]] = {
    "day": (lambda day: day, "%-d %b %Y"),
    "week": (lambda day: day - timedelta(days=day.weekday()), "%-d %b %Y"),
    "month": (lambda day: day.replace(day=1), "%b %Y"),
    "year": (lambda day: day.replace(month=1, day=1), "%Y"),
}


@dataclass(frozen=True)
class VisitTotals:
    visits: int = 0
    in_progress: int = 0
    choices: int = 0
    screens: int = 0  # summed over the visits that end in a choice

    def __add__(self, other: VisitTotals) -> VisitTotals:
        return VisitTotals(
            self.visits + other.visits,
            self.in_progress + other.in_progress,
            self.choices + other.choices,
            self.screens + other.screens,
        )

    @property
    def choice_rate(self) -> float | None:
        """The share of finished visits that end in a choice."""
        finished = self.visits - self.in_progress
        return self.choices / finished if finished else None

    @property
    def screens_per_choice(self) -> float | None:
        return self.screens / self.choices if self.choices else None


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    url: str = ""
    note: str = ""
    highlighted_count: int = 0  # a part of `count`


@dataclass(frozen=True)
class BarChart:
    bars: list[Bar]
    scale: int = 0  # the count of a full-length bar; by default, the largest
    unit: str = ""  # a key of `_INTERVALS` in a timeline

    @property
    def maximum(self) -> int:
        return self.scale or max((bar.count for bar in self.bars), default=0)

    @property
    def total(self) -> int:
        return sum(bar.count for bar in self.bars)


def build_timeline(totals_by_day: Mapping[date, VisitTotals], first: date, last: date) -> BarChart:
    """Return visits and choices from `first` to `last`, in the finest unit that fits."""
    days = [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
    fitting_units = (
        unit
        for unit, (get_start, _) in _INTERVALS.items()
        if len(set(map(get_start, days))) <= _MAX_COLUMNS
    )
    unit = next(fitting_units, "year")
    get_start, date_format = _INTERVALS[unit]
    intervals: dict[date, VisitTotals] = defaultdict(VisitTotals)
    for day in days:
        intervals[get_start(day)] += totals_by_day.get(day, VisitTotals())
    bars = [
        Bar(start.strftime(date_format), totals.visits, highlighted_count=totals.choices)
        for start, totals in intervals.items()
    ]
    return BarChart(bars, unit=unit)
