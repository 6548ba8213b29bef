"""Read CSV, with the separator that gives the most recognizable header."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from entree.common.exceptions import ApplicationError
from entree.imports.readers.table import (
    MAX_HEADER_ROW,
    HeaderScorer,
    NumberedRow,
    RawTable,
    fill_from_grid,
    find_header,
    iterate_lines,
)

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SNIFF_LENGTH = 300_000


def read_delimited(text: str, encoding: str, score: HeaderScorer) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    headers = {
        candidate: find_header(_read_first_rows(text, candidate), score)
        for candidate in _SEPARATORS
    }
    separator = max(headers, key=lambda candidate: headers[candidate][0])
    table = RawTable(f"CSV with {_SEPARATORS[separator]}, in {encoding}")
    rows = _read_rows(text, separator, table)
    _, header = next(islice(rows, headers[separator][1], None), (0, ()))
    return fill_from_grid(table, header, rows)


def _read_first_rows(text: str, separator: str) -> list[list[str]]:
    first_rows = []
    # Either `separator` is wrong, or the full read reports the error.
    with suppress(ApplicationError):
        for _, cells in islice(
            _read_rows(text[:_SNIFF_LENGTH], separator, RawTable("")), MAX_HEADER_ROW
        ):
            first_rows.append(list(cells))
    return first_rows


def _read_rows(text: str, separator: str, table: RawTable) -> Iterator[NumberedRow]:
    # Strict, because otherwise one unclosed quote silently swallows the rows after it.
    reader = csv.reader(
        iterate_lines(text), delimiter=separator, skipinitialspace=True, strict=True
    )
    row_number = 0
    while True:
        row_number, first_line = row_number + 1, reader.line_num + 1
        try:
            yield row_number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > first_line:
                raise ApplicationError(
                    f"A quote that opens on line {first_line} is not closed properly ({error})."
                ) from error
            table.reject_row(row_number, f"not valid CSV ({error})")
