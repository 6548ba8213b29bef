"""Copying between a live PostgreSQL database and a snapshot, without pg_dump."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import OperationalError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from entree.operations.backups import tables
from entree.operations.backups.snapshot import use_snapshot
from entree.operations.backups.tables import Table

_MAX_LOCK_ATTEMPTS = 20


def dump_database(snapshot_path: Path, secret_key: str) -> None:
    state = _create_snapshot_schema(snapshot_path, secret_key)
    with (
        connection.wrap_database_errors,  # the raw cursors bypass Django's translation
        _translate_snapshot_errors(),
        closing(sqlite3.connect(snapshot_path)) as snapshot,
        snapshot,
        transaction.atomic(),
        connection.cursor() as cursor,
    ):
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        for table in tables.track_tables(tables.list_tables(state.apps)):
            snapshot.execute(f"DELETE FROM {tables.quote_table(table)}")  # rows from migrations
            with connection.connection.cursor(name="backup") as rows:  # a server-side cursor
                rows.itersize = 20 if _has_binary_field(table) else 2000
                rows.execute(tables.build_select(table))
                converted = ([_convert_for_sqlite(value) for value in row] for row in rows)
                snapshot.executemany(tables.build_sqlite_insert(table), converted)
            if sequence := _find_sequence(table):
                last_key = _read_last_key(sequence)
                tables.write_sqlite_sequence(snapshot, table._meta.db_table, last_key)


@contextmanager
def block_writers() -> Iterator[None]:
    """Open a transaction during which other sessions can read every table, and write none."""
    names = ", ".join(map(tables.quote_table, tables.list_tables(apps)))
    with transaction.atomic(), connection.cursor() as cursor:
        # This can deadlock with a click. A timeout below `deadlock_timeout` lets the click win.
        cursor.execute("SET LOCAL lock_timeout = '500ms'")
        for attempt in count(1):
            try:
                with transaction.atomic():
                    cursor.execute(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
                break
            except OperationalError:
                if attempt == _MAX_LOCK_ATTEMPTS:
                    raise
        cursor.execute("SET LOCAL lock_timeout = 0")
        yield


def load_database(snapshot: sqlite3.Connection) -> None:
    """Replace every row by those of `snapshot`. Call inside `block_writers`."""
    last_keys = tables.read_sqlite_sequences(snapshot)
    with connection.cursor() as cursor:
        for table in tables.list_tables(apps):
            # Not TRUNCATE, whose lock would deadlock with the clicks that are waiting.
            cursor.execute(f"DELETE FROM {tables.quote_table(table)}")
        for table in tables.track_tables(tables.list_tables(apps)):
            name = tables.quote_table(table)
            with cursor.copy(f"COPY {name} ({tables.quote_columns(table)}) FROM STDIN") as copy:
                for row in snapshot.execute(tables.build_select(table)):
                    copy.write_row(row)
            # Keys are never reused, because watermarks and caches rely on the newest key.
            last_key = last_keys.get(table._meta.db_table, 0)
            if (sequence := _find_sequence(table)) and last_key > _read_last_key(sequence):
                cursor.execute("SELECT setval(%s, %s)", [sequence, last_key])
            cursor.execute(f"ANALYZE {name}")
        connection.check_constraints()


def _create_snapshot_schema(snapshot_path: Path, secret_key: str) -> ProjectState:
    """Apply only the live database's migrations, which lag the code's before an upgrade."""
    loader = MigrationExecutor(connection).loader
    applied = [key for key in loader.graph.nodes if key in loader.applied_migrations]
    ordered = dict.fromkeys(step for key in applied for step in loader.graph.forwards_plan(key))
    plan = [(loader.graph.nodes[key], False) for key in ordered]
    with use_snapshot(snapshot_path, secret_key):
        return MigrationExecutor(connection).migrate(applied, plan=plan)


@contextmanager
def _translate_snapshot_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot write the backup: {error}") from error


def _convert_for_sqlite(value: Any) -> Any:
    match value:
        case datetime():
            return str(value.astimezone(UTC).replace(tzinfo=None))
        case UUID():
            return value.hex
        case Decimal():
            return str(value)
        case _:
            return value


def _find_sequence(table: Table) -> str | None:
    if not isinstance(table._meta.pk, models.AutoField):
        return None
    with connection.cursor() as cursor:
        parameters = [tables.quote_table(table), table._meta.pk.column]
        cursor.execute("SELECT pg_get_serial_sequence(%s, %s)", parameters)
        return cursor.fetchone()[0]


def _read_last_key(sequence: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT last_value - (NOT is_called)::int FROM {sequence}")
        return cursor.fetchone()[0]


def _has_binary_field(table: Table) -> bool:
    return any(isinstance(field, models.BinaryField) for field in table._meta.fields)
