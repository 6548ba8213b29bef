"""A snapshot is a temporary SQLite file that holds the whole database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.executor import MigrationExecutor

from entree.common.commands import has_unknown_migrations
from entree.common.exceptions import ApplicationError
from entree.operations.startup import migrate_database


@contextmanager
def use_snapshot(path: Path, secret_key: str, customer_key: str = "") -> Iterator[None]:
    """Make `path` the default database of this thread, and the given keys the process's.

    Migrations and services then run on the snapshot unchanged, and cannot reach the live data.
    """
    # The file is temporary, so it needs no durability. Erased rows must still be overwritten.
    pragmas = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF; PRAGMA secure_delete=ON"
    config = connection.settings_dict | {"NAME": str(path), "OPTIONS": {"init_command": pragmas}}
    # `settings.SECRET_KEY` would evaluate the lazy key, which an empty PostgreSQL cannot supply.
    live_key = settings._wrapped.SECRET_KEY  # type: ignore[misc]
    live_connection = connections[DEFAULT_DB_ALIAS]
    live_customer_key = settings.ENTREE_CUSTOMER_KEY
    with closing(DatabaseWrapper(config, DEFAULT_DB_ALIAS)) as snapshot:
        connections[DEFAULT_DB_ALIAS], settings.SECRET_KEY = snapshot, secret_key
        settings.ENTREE_CUSTOMER_KEY = customer_key
        try:
            yield
        finally:
            connections[DEFAULT_DB_ALIAS], settings.SECRET_KEY = live_connection, live_key
            settings.ENTREE_CUSTOMER_KEY = live_customer_key


def check_integrity() -> None:
    """Raise DatabaseError if the default database, which must be SQLite, is corrupt."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA quick_check(1)")
        if (result := cursor.fetchone()[0]) != "ok":
            raise DatabaseError(result)


def upgrade_snapshot() -> None:
    """Migrate the snapshot in use. Reject it if it is corrupt or from a later release."""
    try:
        check_integrity()
        executor = MigrationExecutor(connection)
        if "catalogue" not in {app for app, _ in executor.loader.applied_migrations}:
            raise DatabaseError("it has none of Entrée's tables")
        if has_unknown_migrations(executor):
            raise ApplicationError(
                "This backup is from a later version of Entrée. Upgrade, then restore."
            )
        migrate_database()
    except DatabaseError as error:
        raise ApplicationError(f"The database in this backup is damaged: {error}") from error
