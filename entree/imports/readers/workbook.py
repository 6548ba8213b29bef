"""Read XLSX in streaming mode, including merged cells, hyperlinks and uncalculated formulas."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import openpyxl
from django.conf import settings
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from entree.common.exceptions import ApplicationError
from entree.imports.parsers.text import clean_cell
from entree.imports.readers.table import (
    MAX_HEADER_ROW,
    UNCALCULATED_FORMULA,
    HeaderScorer,
    NumberedRow,
    RawTable,
    check_size,
    fill_from_grid,
    find_header,
)

MAX_CELLS = 30_000_000  # including empty cells, which take time but no space in the file
_MAX_ROW_CELLS = 16_384  # Excel's own limit
_CELL_TAG = re.compile(rb"<(?:\w+:)?c[ />]")
_HYPERLINK_FORMULA = re.compile(r'(?i)HYPERLINK\("([^"]+)"(?:\s*[,;]\s*"([^"]*)")?')
_LINK_COLUMN = re.compile(r"(?i)web|url|link|site|homepage|book|photo|image")


class _SheetParser(WorkSheetParser):
    """openpyxl's streaming parser. Its public read-only mode discards merges and hyperlinks."""

    def __init__(self, sheet: Any) -> None:
        workbook = sheet.parent
        super().__init__(
            sheet._get_source(),
            sheet._shared_strings,
            data_only=True,
            epoch=workbook.epoch,
            date_formats=workbook._date_formats,
            timedelta_formats=workbook._timedelta_formats,
        )
        self.sheet = sheet
        self.urls: dict[str, str] = {}  # by cell range

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        if (formula := element.find(FORMULA_TAG)) is not None:
            if link := _HYPERLINK_FORMULA.match(formula.text or ""):
                self.urls[element.get("r", "A1")] = link[1]
                cell["value"] = link[2] or cell["value"] or link[1]
            elif cell["value"] is None and element.get("t") != "str":  # "str": calculated as ""
                cell["value"] = UNCALCULATED_FORMULA
        return cell

    def read_rows(self) -> Iterator[NumberedRow]:
        cell_count = text_length = 0
        for row_number, cells in self.parse():
            values = {cell["column"]: cell["value"] for cell in cells if cell["value"] is not None}
            width = max(values, default=0)
            if (cell_count := cell_count + max(width, len(cells))) > MAX_CELLS:
                raise ApplicationError(
                    f"The sheet has over {MAX_CELLS:,} cells. Split it, or save it as CSV."
                )
            row = [str(values.get(index, "")) for index in range(1, width + 1)]
            # Many cells can refer to one shared string, so the file's size does not bound this.
            check_size(text_length := text_length + sum(map(len, row)))
            yield row_number, row

    def apply_hyperlinks(self, table: RawTable) -> None:
        """Put each URL in its cell if that is a link column, or else in a new "… link" column."""
        if links := [link for link in self.hyperlinks.hyperlink if link.id]:
            path = get_rels_path(self.sheet._worksheet_path)
            targets = {r.Id: r.Target for r in get_dependents(self.sheet.parent._archive, path)}
            self.urls |= {str(link.ref): targets[link.id] for link in links}
        for cell_range, url in self.urls.items():
            column_number, row_number, *_ = _get_boundaries(cell_range)
            row, is_web_url = table.rows.get(row_number), url.lower().startswith("http")
            if row and is_web_url and column_number <= len(table.columns):
                column = table.columns[column_number - 1]
                if not _LINK_COLUMN.search(column):
                    column = f"{column} link"
                    table.columns += [column] * (column not in table.columns)
                row[column] = clean_cell(url)

    def fill_merged_cells(self, table: RawTable) -> None:
        """Copy the value of each vertically merged range to its other rows."""
        for merged in self.merged_cells.mergeCell if self.merged_cells else ():
            column_number, first_row, _, last_row = _get_boundaries(merged.ref)
            for column in table.columns[column_number - 1 : column_number]:
                if value := table.rows.get(first_row, {}).get(column):
                    for row_number in range(first_row, min(last_row, self.row_counter) + 1):
                        table.rows.get(row_number, {})[column] = value


def read_workbook(content: bytes, sheet_name: str, score: HeaderScorer) -> RawTable:
    """Read the sheet `sheet_name`, or else the only visible sheet with a recognizable header."""
    try:
        _check_limits(content)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheet, header_index = _choose_sheet(workbook.worksheets, sheet_name, score)
            parser = _SheetParser(sheet)
            rows = parser.read_rows()
            _, header = next(islice(rows, header_index, None), (0, []))
            table = RawTable(f"XLSX, sheet “{sheet.title}”")
            fill_from_grid(table, header, rows)
            parser.apply_hyperlinks(table)
            parser.fill_merged_cells(table)
            return table
    except ApplicationError:
        raise
    except Exception as error:  # openpyxl has no exception class for a corrupt file
        raise ApplicationError(
            f"This is not a readable XLSX workbook ({error}). Unpack it, or save it as XLSX or CSV."
        ) from error


def _check_limits(content: bytes) -> None:
    """Bound the XML before parsing it, since openpyxl holds a whole row in memory."""
    limit = settings.ENTREE_IMPORT_MAX_UNPACKED_MB
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile never decompresses more than a member's declared size.
        if sum(member.file_size for member in archive.infolist()) > limit * 2**20:
            raise ApplicationError(
                f"The workbook unpacks to over {limit} MB. Split it, or save it as CSV."
            )
        for member in archive.infolist():
            with archive.open(member) as stream:
                row_cell_count = 0
                while chunk := stream.read(2**16):
                    _, row_end, tail = chunk.rpartition(b"row>")
                    row_cell_count = (0 if row_end else row_cell_count) + len(
                        _CELL_TAG.findall(tail)
                    )
                    if row_cell_count > _MAX_ROW_CELLS:
                        raise ApplicationError(
                            f"A row of the workbook has over {_MAX_ROW_CELLS:,} cells."
                        )


def _choose_sheet(sheets: list[Any], name: str, score: HeaderScorer) -> tuple[Any, int]:
    """Return the sheet to read, and the index of its header among its stored rows."""
    titles = ", ".join(f"“{sheet.title}”" for sheet in sheets)
    if name:
        sheets = [sheet for sheet in sheets if sheet.title.casefold() == name.casefold()]
        if not sheets:
            raise ApplicationError(f"The workbook has no sheet “{name}”. It has {titles}.")
    else:
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    headers = []
    for sheet in sheets:
        first_rows = islice(_SheetParser(sheet).read_rows(), MAX_HEADER_ROW)
        headers.append(find_header([cells for _, cells in first_rows], score))
    scores = [header_score for header_score, _ in headers]
    if sum(field_count > 0 for field_count, _ in scores) > 1:
        raise ApplicationError(f"Several sheets hold data. Choose one of {titles} with --sheet.")
    best = scores.index(max(scores))
    return sheets[best], headers[best][1]


def _get_boundaries(cell_range: str) -> list[int]:
    """Return `[first_column, first_row, last_column, last_row]`, counted from 1."""
    return [bound or 1 for bound in range_boundaries(cell_range)]
