"""What `serve` does before it listens."""

import logging
import os
from contextlib import suppress

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from entree.common.commands import check_schema_is_known, has_pending_migrations
from entree.common.locks import Lock, LockUnavailableError, acquire_lock
from entree.imports.datasets.sample.loading import load_sample_once
from entree.operations.sqlite_file import record_database_in_use
from entree.operations.static_files import collect_static_files

logger = logging.getLogger(__name__)
STARTUP_LOCK = Lock("startup", "Another server's start")


def prepare_site() -> None:
    """Migrate, load the sample and collect static files, one server at a time."""
    with acquire_lock(STARTUP_LOCK, wait=True):
        executor = MigrationExecutor(connection)
        check_schema_is_known(executor)
        if has_pending_migrations(executor):
            logger.info("Migrating the database.")
        # Even with nothing pending: a killed run may have missed the post_migrate handlers.
        migrate_database()
        record_database_in_use()
        with suppress(LockUnavailableError):  # an import of real cities is running
            load_sample_once()
        if not settings.DEBUG:
            os.environ["COLLECTED_STATIC_ROOT"] = str(collect_static_files())


def migrate_database() -> None:
    call_command("migrate", interactive=False, verbosity=0)
