"""Copying between a live SQLite database and a snapshot."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.db import connection, transaction

from entree.operations.backups import tables


def dump_database(snapshot_path: Path, secret_key: str) -> None:
    """Copy in one step, because a copy in several steps restarts after every write."""
    connection.ensure_connection()
    with connection.wrap_database_errors, closing(sqlite3.connect(snapshot_path)) as snapshot:
        connection.connection.backup(snapshot)


@contextmanager
def block_writers() -> Iterator[None]:
    """Open a transaction that holds the write lock. Foreign keys are not checked within it."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def load_database(snapshot: sqlite3.Connection) -> None:
    """Replace every row by those of `snapshot`. Call inside `block_writers`."""
    live = connection.connection
    for table in tables.track_tables(tables.list_tables(apps)):
        live.execute(f"DELETE FROM {tables.quote_table(table)}")
        rows = snapshot.execute(tables.build_select(table))
        live.executemany(tables.build_sqlite_insert(table), rows)
    live_keys = tables.read_sqlite_sequences(live)
    for name, last_key in tables.read_sqlite_sequences(snapshot).items():
        tables.write_sqlite_sequence(live, name, max(last_key, live_keys.get(name, 0)))
