"""What task functions need from the queue. `entree.operations.worker` runs and retries them.

A task must be idempotent, because it runs again after a stop, a kill or an outage.
"""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import Signal
from django.tasks import Task, TaskResultStatus
from django_tasks_db.models import DBTaskResult

# Sent when the worker gives up on a task, with `task`, `args` and `message`.
task_failed = Signal()


class TransientError(Exception):
    """Raised by a task to be retried with backoff. The message is shown to the operator."""


def enqueue_once(task: Task[..., Any], *args: Any) -> None:
    """Enqueue `task(*args)`, unless the same call is already waiting."""
    if not _find_calls(task, args).filter(status=TaskResultStatus.READY).exists():
        task.enqueue(*args)


def is_pending(task: Task[..., Any], *args: Any) -> bool:
    """Return whether `task(*args)` is waiting or running."""
    statuses = [TaskResultStatus.READY, TaskResultStatus.RUNNING]
    return _find_calls(task, args).filter(status__in=statuses).exists()


def _find_calls(task: Task[..., Any], args: tuple[Any, ...]) -> QuerySet[DBTaskResult]:
    lookups = {f"args_kwargs__args__{index}": value for index, value in enumerate(args)}
    return DBTaskResult.objects.filter(task_path=task.module_path, **lookups)
