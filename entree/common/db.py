"""Batched reads and writes, whose short transactions never delay a click for long."""

import errno
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import batched, chain
from typing import Any

from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.models import Model, QuerySet, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from pydantic_core import to_json

MAX_QUERY_PARAMETERS = 900
_ROWS_PER_STATEMENT = 200
_ROW_COST = 12  # of inserting a row and its index entries, where each of its values costs 1
_TRANSACTION_COST = 80_000
# For its first 0.1 s, a writer that waits for SQLite's lock retries at least this often.
_LOCK_RETRY_SECONDS = 0.025
_CHECKPOINT_TIMEOUT_SECONDS = 0.25
_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# undefined_table, and read_only_sql_transaction from a server that has become a standby.
_POSTGRESQL_OUTAGE_STATES = ("42P01", "25006")


def read_batches(
    rows: QuerySet[Any], *fields: str | Cast, batch_size: int = 5000
) -> Iterator[list[Any]]:
    """Yield lists of `(pk, *fields)` tuples in primary key order, with one query per list."""
    ordered = rows.order_by("pk").values_list("pk", *fields)
    remaining = ordered
    while batch := list(remaining[:batch_size]):
        yield batch
        if len(batch) < batch_size:
            return
        remaining = ordered.filter(pk__gt=batch[-1][0])


def read_rows(rows: QuerySet[Any], *fields: str | Cast, batch_size: int = 5000) -> Iterator[Any]:
    """Yield `(pk, *fields)` tuples in primary key order, without holding a cursor open."""
    for batch in read_batches(rows, *fields, batch_size=batch_size):
        yield from batch


def inline_ids(ids: Iterable[int]) -> RawSQL:
    """Return `ids` for an `__in` lookup. Django would spend longer on them than the database."""
    return RawSQL(",".join(f"{pk:d}" for pk in ids) or "SELECT 0 WHERE false", ())


def select_json_text(field: str) -> Cast:
    """Select a JSON `field` as text, for `pydantic_core.from_json`, which is faster than `json`."""
    return Cast(field, TextField())


def encode_json(value: Any) -> str:
    return to_json(value).decode()


def insert_rows(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert `rows` of database-ready values. `columns` must cover every NOT NULL column.

    This is several times faster than `bulk_create`, and invalidates no cache.
    """
    batch_size = _TRANSACTION_COST // (_ROW_COST + len(columns))
    for batch in pace_transactions(batched(rows, batch_size, strict=False)):
        with transaction.atomic():
            copy_rows(model._meta.db_table, columns, batch)


def copy_rows(table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert `rows` into `table` by the database's fastest method, without a transaction."""
    target = f"{table} ({', '.join(map(connection.ops.quote_name, columns))})"
    # Django does not translate the exceptions of the driver's own cursor.
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        placeholders = f"({','.join('?' * len(columns))})"
        for batch in batched(rows, _ROWS_PER_STATEMENT, strict=False):
            statement = f"INSERT INTO {target} VALUES {','.join([placeholders] * len(batch))}"
            cursor.cursor.connection.execute(statement, [*chain.from_iterable(batch)])


def pace_transactions[Item](items: Iterable[Item]) -> Iterator[Item]:
    """Yield `items`, each for one transaction, with a gap in which a waiting writer gets the lock.

    The time that `items` takes to produce the next item counts towards the gap.
    """
    resume_at = 0.0
    for item in items:
        if connection.vendor == "sqlite":
            time.sleep(max(0, resume_at - time.monotonic()))
        yield item
        resume_at = time.monotonic() + _LOCK_RETRY_SECONDS


def delete_in_batches(rows: QuerySet[Any]) -> None:
    for batch in pace_transactions(read_batches(rows, batch_size=300)):
        rows.filter(pk__in=[pk for (pk,) in batch]).delete()


def yield_to_writers() -> None:
    """Sleep briefly on SQLite, whose write lock has no queue and can starve other writers."""
    if connection.vendor == "sqlite":
        time.sleep(0.01)


def truncate_wal() -> None:
    """Checkpoint and truncate SQLite's write-ahead log, which retains deleted rows.

    Call after the commit. Writers wait while this waits for readers, so it gives up after
    `_CHECKPOINT_TIMEOUT_SECONDS`; the worker repeats it periodically.
    """
    if connection.vendor == "sqlite":
        name, timeout = connection.settings_dict["NAME"], _CHECKPOINT_TIMEOUT_SECONDS
        with (
            connection.wrap_database_errors,
            closing(sqlite3.connect(name, timeout=timeout, uri=True)) as database,
        ):
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def is_outage(error: BaseException | None) -> bool:
    """Return whether `error` is caused by an unavailable database or a full disk, not a bug."""
    if isinstance(error, OSError):
        return error.errno in _DISK_FULL_ERRNOS
    if not isinstance(error, Error):
        return False
    # sqlite3 also raises OperationalError for invalid SQL.
    code = getattr(error.__cause__, "sqlite_errorcode", None)
    if code == sqlite3.SQLITE_ERROR:
        return str(error).startswith("no such table")
    return (
        isinstance(error, OperationalError | InterfaceError)
        or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        or getattr(error.__cause__, "sqlstate", None) in _POSTGRESQL_OUTAGE_STATES
    )
