"""The base class of `import_restaurants`, `import_menus` and `import_orders`."""

import dataclasses
import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from django.conf import settings

from entree.common.commands import BackgroundCommand, EntreeCommand
from entree.common.progress import show_progress
from entree.imports.options import (
    DATE_ORDERS,
    DECIMAL_MARKS,
    OPTIONS_BY_KIND,
    PRICE_SCALES,
    ImportOptions,
)
from entree.imports.pipeline import open_table, preview_import, run_import
from entree.imports.readers.table import check_size
from entree.imports.report import RowOutcome
from entree.imports.schema import load_fields

_MAX_REPORTED_ROWS = 10
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "city": {"metavar": "NAME", "help": "For a file that names none: 'Venice, Italy' or /venice/."},
    "restaurant": {"metavar": "NAME", "help": "A name, ref or id, for a file that names none."},
    "time_zone": {"metavar": "ZONE", "help": "For a city that has none: Europe/Vienna."},
    "profile": {"metavar": "NAME", "help": "The file's source, or 'none'. Default: detected."},
    "forget_mapping": {"action": "store_true", "help": "Drop the choices made for earlier files."},
    "encoding": {"help": "Unless it is UTF-8, UTF-16 or Windows-1252."},
    "sheet": {"help": "The sheet of a workbook."},
    "join": {"action": "store_true", "help": "Add to an Entrée or sample city of that name."},
    "dates": {"choices": DATE_ORDERS, "help": "Where the column does not show which."},
    "decimal": {"choices": DECIMAL_MARKS, "metavar": "MARK", "help": "In prices: . or ,"},
    "overwrite": {"action": "store_true", "help": "Let the file replace curators' edits."},
    "close_missing": {"action": "store_true", "help": "Close what the report lists as gone."},
    "price_scale": {"choices": PRICE_SCALES, "help": "The top level, or 'amount'."},
    "rating_scale": {"type": int, "metavar": "TOP", "help": "The best possible rating."},
}


class ImportCommand(BackgroundCommand):
    kind: str

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", help="CSV, XLSX, JSON Lines or GeoJSON; - is standard input.")
        add("--dry-run", action="store_true", help="Report what would happen, and change nothing.")
        add(
            "--map",
            dest="mapping",
            action="append",
            type=_parse_mapping,
            metavar="FIELD=COLUMN",
            help=f"Fields: {', '.join(load_fields(self.kind))}.",
        )
        add("--ignore", action="append", metavar="COLUMN", help="Leave a column out.")
        for option in OPTIONS_BY_KIND[self.kind]:
            add(f"--{option.replace('_', '-')}", **_ARGUMENTS[option])

    def handle(self, *args: Any, file: str, dry_run: bool, verbosity: int, **values: Any) -> None:
        names = (field.name for field in dataclasses.fields(ImportOptions))
        options = ImportOptions(**{name: values[name] for name in names if values.get(name)})
        with show_progress(desc="Reading", unit=" rows", unit_scale=True, delay=0) as bar:

            def update_bar(stage: str, done_count: int, total_count: int) -> None:
                bar.total, bar.n = total_count, done_count
                bar.set_description(stage)

            table = open_table(self.kind, _read_file(file), options)
            bar.set_description("Comparing")
            file_name = Path(file).name.encode(errors="replace").decode()
            report = preview_import(table) if dry_run else run_import(table, file_name, update_bar)
        lines: list[str] = []
        if verbosity:
            lines += report.format_lines(_MAX_REPORTED_ROWS if verbosity == 1 else None)
            if report.count_outcomes()[RowOutcome.GONE]:
                is_closed = options.close_missing and not dry_run
                lines.append(
                    "What is gone was closed."
                    if is_closed
                    else "--close-missing closes what is gone."
                )
            if report.run_id:
                lines.append(f"To undo this import: entree revert_import {report.run_id}")
        lines.append(
            report.format_summary() + " This was a dry run: nothing was written." * dry_run
        )
        set_utf8_output(self)
        self.stdout.write("\n".join(lines))


def set_utf8_output(command: EntreeCommand) -> None:
    """Names come in any script, whatever the terminal's locale."""
    if hasattr(command.stdout, "reconfigure"):
        command.stdout.reconfigure(encoding="utf-8", errors="replace")


def _read_file(file: str) -> bytes:
    if file != "-":
        check_size(Path(file).stat().st_size)
    with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
        return stream.read(settings.ENTREE_IMPORT_MAX_MB * 2**20 + 1)  # a pipe has no size


def _parse_mapping(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise ArgumentTypeError("write FIELD=COLUMN, such as name=Title")
    return field.strip().lower().replace("-", "_"), column.strip()
