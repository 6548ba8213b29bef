"""What the preview page shows. The results are stored in `Upload.columns` and `Upload.report`."""

import re
from itertools import islice
from typing import Any

from entree.imports.mapped_table import MappedTable
from entree.imports.report import HEADINGS, ImportReport, RowOutcome

_MAX_ROWS = 50
_MAX_COLUMNS = 200
_ARGUMENT = r"""(?:'[^']*'(?:"'"'[^']*')*|[^\s,]*[^\s,.])"""
_COLUMN_OPTION = re.compile(rf"--(map \w+=|ignore ){_ARGUMENT}( or --ignore {_ARGUMENT})?")
_OTHER_OPTION = re.compile(
    r"--(city|restaurant|sheet|encoding|join|dates|decimal|time-zone|forget-mapping)"
    r"( NAME| \S+ or --\1 [\w,-]+)?"
)


def replace_cli_options(message: str) -> str:
    """Return `message` with the page's settings in place of the command's options."""
    message = _COLUMN_OPTION.sub("the choices under “Columns”", message)
    return _OTHER_OPTION.sub(
        lambda option: f"the setting “{option[1].replace('-', ' ').capitalize()}”", message
    )


def describe_columns(table: MappedTable) -> list[dict[str, Any]]:
    """Return the doubtful columns, then the used ones, then the rest, with sample values."""
    meanings, doubtful = table.report.columns, table.mapping.doubtful
    columns = sorted(table.raw.columns, key=lambda c: (c not in doubtful, c not in meanings))
    descriptions = []
    for column in columns[:_MAX_COLUMNS]:
        cells = dict.fromkeys(cell[:60] for cell in islice(table.raw.iterate_cells(column), 30))
        field, _, detail = meanings.get(column, "").partition(": ")
        descriptions.append(
            {
                "name": column,
                "examples": [*cells][:3],
                "field": table.mapping.fields.get(column, field),
                "detail": detail,
                "suggestion": doubtful.get(column, "").replace("_", " "),
            }
        )
    return descriptions


def describe_report(report: ImportReport) -> dict[str, Any]:
    counts = report.count_outcomes()
    lists = [
        {
            "heading": heading,
            "count": counts[outcome],
            "rows": [
                (entry.row_number, entry.name, replace_cli_options(entry.detail))
                for entry in report.get_entries(outcome)[:_MAX_ROWS]
            ],
        }
        for outcome, heading in HEADINGS.items()
        if counts[outcome]
    ]
    return {
        "source": report.format_description,
        "notes": list(map(replace_cli_options, report.notes)),
        "unused_columns": report.unused_columns[:_MAX_COLUMNS],
        "counts": {outcome.value: counts[outcome] for outcome in RowOutcome},
        "lists": lists,
        "has_writes": report.has_writes,
        "run_id": report.run_id,
    }
