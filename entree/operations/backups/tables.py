"""Table metadata that the SQLite and PostgreSQL backends share."""

import sqlite3
from collections.abc import Iterable

from django.apps.registry import Apps
from django.db import connection, models

from entree.common.progress import show_progress

type Table = type[models.Model]


def list_tables(registry: Apps) -> list[Table]:
    return [
        model for model in registry.get_models(include_auto_created=True) if not model._meta.proxy
    ]


def track_tables(tables: list[Table]) -> Iterable[Table]:
    return show_progress(tables, desc="Copying", unit="table")


def quote_table(table: Table) -> str:
    return connection.ops.quote_name(table._meta.db_table)


def quote_columns(table: Table) -> str:
    fields = table._meta.local_concrete_fields
    return ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)


def build_select(table: Table) -> str:
    return f"SELECT {quote_columns(table)} FROM {quote_table(table)}"


def build_sqlite_insert(table: Table) -> str:
    placeholders = ", ".join("?" * len(table._meta.local_concrete_fields))
    return f"INSERT INTO {quote_table(table)} ({quote_columns(table)}) VALUES ({placeholders})"


def read_sqlite_sequences(database: sqlite3.Connection) -> dict[str, int]:
    """Return the last primary key that was assigned, by table name."""
    return dict(database.execute("SELECT name, seq FROM sqlite_sequence"))


def write_sqlite_sequence(database: sqlite3.Connection, table_name: str, last_key: int) -> None:
    database.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table_name])
    database.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", [table_name, last_key])
