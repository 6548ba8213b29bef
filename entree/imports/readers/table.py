"""The table of text cells that every reader returns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from django.conf import settings

from entree.common.exceptions import ApplicationError
from entree.imports.parsers.text import clean_cell, join_lines

MAX_COLUMNS = 5000
MAX_HEADER_ROW = 30  # titles and notes may precede the header
UNCALCULATED_FORMULA = "=…"  # replaces a formula that has no cached value

type Row = dict[str, str]  # holds no empty cell
type NumberedRow = tuple[int, Sequence[str]]
type HeaderScorer = Callable[[Sequence[str]], int]  # the number of recognized column names

_clean_cell = lru_cache(maxsize=4096)(clean_cell)  # repeated cells then share one string
_MAX_EMPTY_ROWS = 2**20  # a spreadsheet may save them all, however few are filled
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_TOTAL_LABELS = {"total", "totals", "total:", "grand total", "sum", "summe", "gesamt"}


@dataclass
class RawTable:
    format_description: str
    columns: list[str] = field(default_factory=list)
    rows: dict[int, Row] = field(default_factory=dict)  # by row number
    rejected_rows: dict[int, str] = field(default_factory=dict)  # the reason, by row number

    def add_row(self, row_number: int, cells: Iterable[tuple[str, str]]) -> None:
        if row := {column: text for column, cell in cells if cell and (text := _clean_cell(cell))}:
            self.rows[row_number] = row
        elif row_number > settings.ENTREE_IMPORT_MAX_ROWS + _MAX_EMPTY_ROWS:
            raise ApplicationError("The file has over a million empty rows. Remove them.")
        self.check_limits()

    def reject_row(self, row_number: int, reason: str) -> None:
        self.rows.pop(row_number, None)
        self.rejected_rows[row_number] = reason
        self.check_limits()

    def check_limits(self) -> None:
        check_row_count(len(self.rows) + len(self.rejected_rows))
        if len(self.columns) > MAX_COLUMNS:
            raise ApplicationError(
                f"The file has over {MAX_COLUMNS:,} columns. Remove those not needed."
            )

    def iterate_cells(self, column: str) -> Iterator[str]:
        return (row[column] for row in self.rows.values() if column in row)


def iterate_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` with their endings. `io.StringIO` would copy it at 4 bytes each."""
    return (line[0] for line in _LINE.finditer(text))


def check_size(size: int) -> None:
    if size > settings.ENTREE_IMPORT_MAX_MB * 2**20:
        raise ApplicationError(
            f"The file is larger than {settings.ENTREE_IMPORT_MAX_MB} MB. Split it."
        )


def check_row_count(row_count: int) -> None:
    if row_count > settings.ENTREE_IMPORT_MAX_ROWS:
        raise ApplicationError(
            f"The file has over {settings.ENTREE_IMPORT_MAX_ROWS:,} rows. Split it."
        )


def find_header(
    first_rows: Sequence[Sequence[str]], score: HeaderScorer
) -> tuple[tuple[int, int], int]:
    """Return `((field_count, width), index)` for the most likely header in `first_rows`."""
    scores = [(score(row), sum(map(bool, row))) for row in first_rows] or [(0, 0)]
    # A single recognized name, such as "Restaurant", may be a title or a value; width decides.
    scores = [(field_count if field_count > 1 else 0, width) for field_count, width in scores]
    best = max(scores)
    if not best[0]:
        wide_rows = [i for i, (_, width) in enumerate(scores) if 2 * width > best[1]] or [0]
        index = next((i for i in wide_rows if first_rows and score(first_rows[i])), wide_rows[0])
        return scores[index], index
    return best, scores.index(best)


def fill_from_grid(table: RawTable, header: Sequence[str], body: Iterable[NumberedRow]) -> RawTable:
    table.columns = _deduplicate_names(header)
    table.check_limits()
    width = len(header)
    for row_number, cells in body:
        if len(cells) > width and any(cell.strip() for cell in cells[width:]):
            table.reject_row(row_number, "more cells than columns; is a separator not in quotes?")
        elif cells == header:
            table.reject_row(row_number, "repeats the column names")
        else:
            table.add_row(row_number, zip(table.columns, cells, strict=False))
    _reject_units_and_totals(table)
    return table


def _deduplicate_names(header: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = join_lines(clean_cell(cell))[:200] or f"column {position}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _reject_units_and_totals(table: RawTable) -> None:
    """Reject a first row of units and a last row of totals."""
    if table.rows:
        row_number, row = next(iter(table.rows.items()))
        if len(row) > 2 and len(set(row.values())) == 1 and row[min(row)].isdigit():
            table.reject_row(row_number, "every cell holds the same number")
        elif all(cell[0] + cell[-1] in ("()", "[]") for cell in row.values()):
            table.reject_row(row_number, "a row of units")
    if table.rows:
        row_number, row = next(reversed(table.rows.items()))
        label, *others = row.values()
        if label.casefold() in _TOTAL_LABELS and not any(cell[0].isalpha() for cell in others):
            table.reject_row(row_number, "a row of totals")
