"""Backing up and restoring a site while it runs."""

import logging
import sqlite3
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import ModuleType

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from entree.catalogue.models import City
from entree.common.commands import check_schema_is_known
from entree.common.db import truncate_wal
from entree.common.exceptions import ApplicationError
from entree.common.locks import Lock, acquire_lock
from entree.curation.dashboard.statistics import STATISTICS_LOCK
from entree.imports.staging import IMPORT_LOCK
from entree.learning.models import TrainingState
from entree.learning.training import get_training_lock
from entree.operations.backups import postgresql, sqlite
from entree.operations.backups.archive import extract_archive, write_archive
from entree.operations.backups.snapshot import check_integrity, upgrade_snapshot, use_snapshot
from entree.operations.backups.tombstones import read_tombstones
from entree.operations.models import Secret
from entree.operations.secret_key import (
    CUSTOMER_KEY_NAME,
    SECRET_KEY_NAME,
    derive_key,
    has_stored_key,
    read_key,
    replace_key,
)
from entree.operations.sqlite_file import record_database_in_use, replace_with_empty_database
from entree.operations.startup import migrate_database
from entree.operations.task_queue import QUEUE_LOCK, get_worker_lock

logger = logging.getLogger(__name__)
BACKUP_LOCK = Lock("backup", "A backup or a restore")


def create_backup(archive_path: Path) -> None:
    """Write a backup. The file appears at `archive_path` only when it is complete."""
    if not archive_path.parent.is_dir():
        raise ApplicationError(f"Output directory {archive_path.parent} does not exist.")
    if not _has_tables():
        raise ApplicationError("There is nothing to back up: the database is empty.")
    if connection.vendor == "postgresql":  # the dump would omit unknown tables and columns
        check_schema_is_known(MigrationExecutor(connection))
    with acquire_lock(BACKUP_LOCK):
        _write_backup(archive_path)


def restore_backup(archive_path: Path, *, keep_current: bool, undo_deletions: bool) -> Path | None:
    """Replace all data atomically. Return the backup of the replaced data, if one was made."""
    with acquire_lock(BACKUP_LOCK), _create_snapshot_path(settings.ENTREE_HOME) as snapshot_path:
        secret_key = extract_archive(archive_path, snapshot_path)
        if settings.ENTREE_SECRET_KEY not in ("", secret_key):
            raise ApplicationError(
                "This backup was made with another secret key. Unset ENTREE_SECRET_KEY, "
                "or set it to the content of the file `secret-key` in the zip."
            )
        customer_key = _choose_customer_key(snapshot_path, secret_key)
        with use_snapshot(snapshot_path, secret_key, customer_key):
            upgrade_snapshot()
            # With SQLite the keys are files, and a key from the environment is not stored.
            Secret.objects.filter(name__in=[SECRET_KEY_NAME, CUSTOMER_KEY_NAME]).delete()
        _move_unusable_sqlite_file()
        had_tables = _has_tables()
        migrate_database()

        # Writers wait from before the safety backup, so it holds every acknowledged click.
        with _pause_background_work(), _get_backend().block_writers():
            tombstones = read_tombstones(include_deletions=not undo_deletions)
            with use_snapshot(snapshot_path, secret_key, customer_key):
                tombstones.apply_to_database()
            safety_path = _write_safety_backup() if keep_current and had_tables else None
            with (
                connection.wrap_database_errors,
                closing(sqlite3.connect(snapshot_path)) as snapshot,
            ):
                _get_backend().load_database(snapshot)
            replace_key(CUSTOMER_KEY_NAME, customer_key)
            if not settings.ENTREE_SECRET_KEY:
                replace_key(SECRET_KEY_NAME, secret_key)
    record_database_in_use()
    truncate_wal()
    return safety_path


def _get_backend() -> ModuleType:
    return postgresql if connection.vendor == "postgresql" else sqlite


def _has_tables() -> bool:
    return City._meta.db_table in connection.introspection.table_names()


def _choose_customer_key(snapshot_path: Path, secret_key: str) -> str:
    """Return the backup's customer key, or else the live one, which the live tombstones use."""
    query = "SELECT value FROM operations_secret WHERE name = ?"
    # `upgrade_snapshot` reports a damaged snapshot.
    with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(snapshot_path)) as snapshot:
        if row := snapshot.execute(query, [CUSTOMER_KEY_NAME]).fetchone():
            return row[0]
    if has_stored_key(CUSTOMER_KEY_NAME):
        return read_key(CUSTOMER_KEY_NAME)
    return derive_key(CUSTOMER_KEY_NAME, secret_key)  # as a lost database will have done


def _write_backup(archive_path: Path) -> None:
    secret_key = settings.ENTREE_SECRET_KEY or read_key(SECRET_KEY_NAME)
    with _create_snapshot_path(archive_path.parent) as snapshot_path:
        _get_backend().dump_database(snapshot_path, secret_key)
        if connection.vendor == "sqlite":  # PostgreSQL holds this row already
            with closing(sqlite3.connect(snapshot_path)) as snapshot, snapshot:
                row = (CUSTOMER_KEY_NAME, read_key(CUSTOMER_KEY_NAME))
                snapshot.execute("REPLACE INTO operations_secret (name, value) VALUES (?, ?)", row)
        write_archive(snapshot_path, secret_key, snapshot_path.with_suffix(".zip"))
        snapshot_path.with_suffix(".zip").replace(archive_path)


def _write_safety_backup() -> Path:
    """Use another thread, and so another connection: this one is in a write transaction."""
    archive_path = settings.ENTREE_HOME / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}.zip"

    def write_and_disconnect() -> None:
        with closing(connection):
            _write_backup(archive_path)

    with ThreadPoolExecutor(max_workers=1) as executor:
        executor.submit(write_and_disconnect).result()
    return archive_path


def _move_unusable_sqlite_file() -> None:
    """Start from an empty file if the database is corrupt, or was moved without its WAL."""
    if (path := settings.ENTREE_SQLITE_FILE) is None:
        return
    if not path.exists():
        directory = replace_with_empty_database(path)
        logger.warning("The database was moved without its WAL, which is now in %s.", directory)
        return
    try:
        check_integrity()
    except OperationalError:  # locked or out of space, not corrupt
        raise
    except DatabaseError:
        logger.warning("The damaged database is now in %s.", replace_with_empty_database(path))


@contextmanager
def _pause_background_work() -> Iterator[None]:
    """Wait for running work, which must not write a result from the old data into the new."""
    with ExitStack() as stack:
        stack.enter_context(acquire_lock(QUEUE_LOCK, wait=True))
        locks = [get_worker_lock(row.worker_ids[-1]) for row in DBTaskResult.objects.running()]
        locks += [IMPORT_LOCK, STATISTICS_LOCK]
        running = TrainingState.objects.filter(state=TrainingState.State.RUNNING)
        locks += [get_training_lock(training.city_id, training.kind) for training in running]
        for lock in dict.fromkeys(locks):
            stack.enter_context(acquire_lock(lock, wait=True))
        yield


@contextmanager
def _create_snapshot_path(parent: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=parent, prefix=".entree-") as directory:
        yield Path(directory, "snapshot")
