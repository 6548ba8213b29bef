from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate, pre_migrate

from entree.common.commands import check_schema_is_known


class OperationsConfig(AppConfig):
    name = "entree.operations"

    def ready(self) -> None:
        pre_migrate.connect(_reject_later_schema, sender=self)
        post_migrate.connect(_create_secret_key, sender=self)
        connection_created.connect(_disable_idle_timeout)


def _reject_later_schema(using: str, **_: Any) -> None:
    check_schema_is_known(MigrationExecutor(connections[using]))


def _create_secret_key(plan: Any = (), **_: Any) -> None:
    """Create the key now, because its first use may be in a transaction that is rolled back."""
    if not any(backwards for _, backwards in plan):
        str(settings.SECRET_KEY)


def _disable_idle_timeout(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A session that holds an advisory lock is idle, and ending it would release the lock."""
    if connection.vendor == "postgresql":
        with connection.wrap_database_errors:
            connection.connection.execute("SET idle_session_timeout = 0")
