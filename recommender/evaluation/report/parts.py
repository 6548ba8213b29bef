"""The parts of a report. All text is plain, and is escaped when written."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from recommender.evaluation.metrics import Estimate

SERVED = "served ranking"  # rows and lines whose names begin with this are highlighted

type Cell = Estimate | float | int | str | None


@dataclass(frozen=True)
class ReportTable:
    """If `highlights_best`, the best `Estimate` of each column is set in bold."""

    title: str
    rows: Mapping[str, Mapping[str, Cell]]  # row name, then column name
    note: str = ""
    heading: str = "method"  # of the first column
    digits: int = 3
    highlights_best: bool = True
    lower_is_better: Collection[str] = ()  # columns
    chart_column: str = ""  # a column to draw with its intervals
    printed: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # published values

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def is_text_column(self, column: str) -> bool:
        return any(isinstance(row.get(column), str) for row in self.rows.values())

    def is_best(self, row: str, column: str) -> bool:
        """Return whether the cell at `row` and `column` is highlighted as its column's best."""
        cell = self.rows[row].get(column)
        if not self.highlights_best or not isinstance(cell, Estimate):
            return False
        cells = [other_row.get(column) for other_row in self.rows.values()]
        values = [other.value for other in cells if isinstance(other, Estimate) and other.cases]
        return cell.value == (min if column in self.lower_is_better else max)(values, default=None)


@dataclass(frozen=True)
class ReportPlot:
    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, Mapping[float, Estimate]]  # line name, then x
    levels: Mapping[str, Estimate] = field(default_factory=dict)  # horizontal lines, by name
    note: str = ""
    log_x: bool = False


@dataclass(frozen=True)
class ReportSection:
    title: str
    # A string is a paragraph. Adjacent plots are laid out side by side.
    parts: Sequence[str | ReportTable | ReportPlot]


@dataclass(frozen=True)
class EvaluationReport:
    protocol: str
    title: str
    summary: str
    facts: Mapping[str, str | int | float]  # about the data and the run
    sections: Sequence[ReportSection]
    extra_results: Mapping[str, object] = field(default_factory=dict)  # top-level in results.json

    @property
    def tables(self) -> dict[str, ReportTable]:
        parts = (part for section in self.sections for part in section.parts)
        return {part.title: part for part in parts if isinstance(part, ReportTable)}
