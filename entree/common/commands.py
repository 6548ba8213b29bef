"""The base class of management commands, and its checks of the database schema."""

import os
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from entree.common.exceptions import ApplicationError


class EntreeCommand(BaseCommand):
    """A command that reports an expected error as one message, without a traceback."""

    requires_migrated_database = True
    requires_system_checks = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.requires_migrated_database:
                executor = MigrationExecutor(connection)
                check_schema_is_known(executor)
                if has_pending_migrations(executor):
                    raise ApplicationError(
                        "The database is not up to date. Run `entree migrate` first."
                    )
            return super().execute(*args, **options)
        except (ApplicationError, OSError) as error:
            raise CommandError(error) from error


class BackgroundCommand(EntreeCommand):
    """A long command, which leaves the CPU to web processes when it is run from a shell."""

    def run_from_argv(self, argv: list[str]) -> None:
        os.nice(10)
        super().run_from_argv(argv)


def has_pending_migrations(executor: MigrationExecutor) -> bool:
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def has_unknown_migrations(executor: MigrationExecutor) -> bool:
    """Return whether a later release has migrated the database of `executor`."""
    loader = executor.loader
    squashed = {key for migration in loader.replacements.values() for key in migration.replaces}
    return bool(loader.applied_migrations.keys() - loader.disk_migrations.keys() - squashed)


def check_schema_is_known(executor: MigrationExecutor) -> None:
    if has_unknown_migrations(executor):
        raise ApplicationError(
            "A later version of Entrée has migrated this database, and this version would damage "
            "it. Upgrade Entrée, or restore an earlier backup into an empty database."
        )
