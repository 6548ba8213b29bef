"""Load changes to existing rows into temporary tables, so that one statement applies each.

Filling a temporary table takes no write lock, and the table disappears with a killed process.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

from django.db import connection, models

from entree.common.db import copy_rows, encode_json
from entree.imports.plan import ImportPlan, RowUpdate, get_pk, get_stored_links


def prepare_statements(stack: ExitStack, plan: ImportPlan) -> list[str]:
    """Return SQL for the updates and links of `plan`, which is valid until `stack` closes."""
    statements = [
        _prepare_update(stack, model, rows) for model, rows in plan.updates.items() if rows
    ]
    templates = {
        "unlinks": "DELETE FROM {0} WHERE ({1}) IN (SELECT * FROM {2})",
        "links": "INSERT INTO {0} ({1}) SELECT * FROM {2} WHERE true ON CONFLICT DO NOTHING",
    }
    for suffix, links_by_table in (("unlinks", plan.unlinks), ("links", plan.links)):
        for through, links in links_by_table.items():
            if rows := get_stored_links(links):
                table, columns = through.model._meta.db_table, through.columns
                name = _create_temporary_table(stack, table, suffix, columns, rows)
                statements.append(templates[suffix].format(table, ", ".join(columns), name))
    return statements


def _prepare_update(
    stack: ExitStack, model: type[models.Model], updates: Sequence[RowUpdate]
) -> str:
    table = model._meta.db_table
    columns = sorted({column for update in updates for column in update.new})
    json_columns = {
        f.attname for f in model._meta.concrete_fields if isinstance(f, models.JSONField)
    }
    selections, assignments = ["id"], []
    for column in columns:
        current, old, new = f'{table}."{column}"', f"old_{column}", f"new_{column}"
        selections += [f'"{column}" AS {old}', f'"{column}" AS {new}']
        # A curator may have edited the row since the plan was built.
        is_unchanged = f"{current} = {old} OR ({current} IS NULL AND {old} IS NULL)"
        condition = f"{new} IS NOT NULL" if column in json_columns else is_unchanged
        assignments.append(f'"{column}" = CASE WHEN {condition} THEN {new} ELSE {current} END')

    def to_row(update: RowUpdate) -> list[Any]:
        row: list[Any] = [update.pk]
        for column in columns:  # a pair of nulls changes nothing
            new = update.new.get(column)
            is_json = column in json_columns and new is not None
            row += [None, encode_json(new)] if is_json else [update.old.get(column), get_pk(new)]
        return row

    name = _create_temporary_table(stack, table, "updates", selections, map(to_row, updates))
    return f"UPDATE {table} SET {', '.join(assignments)} FROM {name} WHERE {name}.id = {table}.id"


def _create_temporary_table(
    stack: ExitStack,
    table: str,
    suffix: str,
    selections: Sequence[str],
    rows: Iterable[Sequence[Any]],
) -> str:
    """Return the name of a new table of `rows`, with the types of `selections` from `table`."""
    name = f"{table}_{suffix}"
    cursor = stack.enter_context(connection.cursor())
    cursor.execute(
        f"CREATE TEMPORARY TABLE {name} AS SELECT {', '.join(selections)} FROM {table} LIMIT 0"
    )
    stack.callback(cursor.execute, f"DROP TABLE {name}")
    copy_rows(name, [selection.rpartition(" ")[2] for selection in selections], rows)
    return name
