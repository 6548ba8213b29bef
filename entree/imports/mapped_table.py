"""A table whose columns are mapped to fields. Importers read it a field at a time."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from entree.common.exceptions import ApplicationError
from entree.imports.columns import find_column, format_columns, map_columns
from entree.imports.options import ImportOptions
from entree.imports.parsers.text import (
    CellError,
    convert_html,
    is_missing,
    join_lines,
)
from entree.imports.profiles import Profile
from entree.imports.readers.table import UNCALCULATED_FORMULA, RawTable
from entree.imports.report import ImportReport, RowOutcome, format_map_option, quote_value
from entree.imports.schema import load_fields

_NAME_FIELDS = ("name", "dish", "order", "ref", "restaurant", "customer")


class MappedTable:
    def __init__(
        self, raw: RawTable, kind: str, options: ImportOptions, profile: Profile | None
    ) -> None:
        self.raw, self.kind, self.user_options, self.profile = raw, kind, options, profile
        defaults = profile.options.model_dump() if profile else {}
        self.options = replace(
            options, **{k: getattr(options, k) or v for k, v in defaults.items()}
        )
        self.rows = dict(raw.rows)  # those not skipped so far
        self.specs = load_fields(kind)
        self.mapping = map_columns(raw, self.specs, options, profile)
        source = f"{profile.name}: " if profile else ""
        noun = "dishes" if kind == "menus" else kind
        self.report = ImportReport(noun, source + raw.format_description, dict(self.mapping.fields))
        # Only an export has these columns. Its cells are taken literally.
        self.is_export = bool(self.get_column("city_slug") and self.get_column("city_source"))
        titles = (self.get_column(field) for field in ("name", "dish", "order"))
        self._title_column = next(filter(None, titles), "")
        for number, reason in raw.rejected_rows.items():
            self.report.add_entry(number, RowOutcome.SKIPPED, "", reason)
        ignored = [find_column(name, raw.columns) for name in options.ignore]
        self.filtered_rows = profile.find_skipped_rows(raw, ignored) if profile else {}
        for number, reason in self.filtered_rows.items():
            self.skip_row(number, reason)

    def get_columns(self, field: str) -> list[str]:
        return [column for column, name in self.mapping.fields.items() if name == field]

    def get_column(self, field: str) -> str:
        """Return the preferred column of `field`, or "" if it has none."""
        return next(iter(self.get_columns(field)), "")

    def get_unmapped_columns(self) -> list[str]:
        taken = {*self.report.columns, *self.mapping.ignored, *self.mapping.doubtful}
        return [column for column in self.raw.columns if column not in taken]

    def get_cells(self, field: str) -> list[str]:
        """Return the non-null cells of `field` in the remaining rows."""
        columns = self.get_columns(field)
        cells = self._list_cells(columns) if columns else ()
        return [cell for cell in cells if cell and not is_missing(cell)]

    def get_title(self, number: int) -> str:
        return join_lines(self.raw.rows[number].get(self._title_column, ""))

    def require_field(self, field: str, alternative: str = "") -> None:
        """Raise ApplicationError unless `field` has a column. `alternative` is another option."""
        if not self.get_column(field):
            guesses = [column for column, name in self.mapping.doubtful.items() if name == field]
            raise ApplicationError(
                f"No column was recognised as the {field}. Name one with "
                f"{format_map_option(field, guesses[0] if guesses else 'COLUMN')}"
                f"{alternative and ', or give ' + alternative}. "
                f"The file has: {format_columns(self.raw.columns)}."
            )

    def check_doubtful_columns(self) -> None:
        """Raise ApplicationError for a doubtful column that is unsafe both to use and to ignore."""
        for column, field in self.mapping.doubtful.items():
            if self.specs[field].blocking:
                raise ApplicationError(
                    f"The column “{column}” may hold the field “{field}”, or mean something else. "
                    f"Decide with {format_map_option(field, column)} or "
                    f"--ignore {shlex.quote(column)}."
                )

    def describe_field(self, field: str, meaning: object) -> None:
        for column in self.get_columns(field):
            self.report.columns[column] = f"{field}: {meaning}"

    def read_values[Value](
        self,
        field: str,
        parse: Callable[[str], Value],
        *,
        missing: Any = None,
        required: bool = False,
        column: str = "",
    ) -> dict[int, Value]:
        """Return `parse(cell)` by row number, or `missing` for a null cell.

        The cell comes from `column`, or else from the first column of `field` that has one. An
        invalid cell is reported and omitted. If `required`, an invalid or None value skips its row.
        """
        if not (columns := [column] if column else self.get_columns(field)):
            return {}
        cells = self._list_cells(columns)
        formula_error = CellError("is a formula with no saved value; open and save the workbook")
        parsed: dict[str, Any] = {"": missing, UNCALCULATED_FORMULA: formula_error}
        is_name, is_export = field in _NAME_FIELDS, self.is_export
        for cell in cells:
            if cell not in parsed:
                try:
                    is_null = not is_export and is_missing(cell, is_name=is_name)
                    parsed[cell] = missing if is_null else parse(cell)
                except CellError as error:
                    parsed[cell] = error.with_traceback(None)
        values: dict[int, Value] = {}
        for number, cell in zip(list(self.rows), cells, strict=True):
            if type(value := parsed[cell]) is CellError:
                report_error = self.skip_row if required else self.add_warning
                report_error(number, f"{columns[0]} {quote_value(cell)} {value}")
            elif required and value is None:
                self.skip_row(number, f"no {field}")
            else:
                values[number] = value
        return values

    def read_text(
        self, field: str, max_length: int, *, multiline: bool = False, required: bool = False
    ) -> dict[int, str]:
        """Return plain text by row number, truncated to `max_length`."""

        def parse_text(cell: str) -> str | None:
            if not self.is_export:
                cell = convert_html(cell)
            return (cell if multiline else join_lines(cell)) or missing

        missing = None if required else ""
        texts: dict[int, Any] = self.read_values(
            field, parse_text, missing=missing, required=required
        )
        for number, text in texts.items():
            if len(text) > max_length:
                texts[number] = text[: max_length - 1].rstrip() + "…"
                self.add_warning(number, f"the {field} was cut to {max_length:,} characters")
        return texts

    def skip_row(self, number: int, reason: str) -> None:
        self.record_outcome(number, RowOutcome.SKIPPED, reason)
        del self.rows[number]

    def add_warning(self, number: int, reason: str) -> None:
        self.record_outcome(number, RowOutcome.WARNED, reason)

    def record_outcome(self, number: int, outcome: RowOutcome, detail: str = "") -> None:
        self.report.add_entry(number, outcome, self.get_title(number), detail)

    def _list_cells(self, columns: Sequence[str]) -> list[str]:
        """Return, for each remaining row, its first non-null cell in `columns`, or else ""."""
        if len(columns) == 1:
            return [row.get(columns[0], "") for row in self.rows.values()]
        return [
            next((row[c] for c in columns if c in row and not is_missing(row[c])), "")
            for row in self.rows.values()
        ]
