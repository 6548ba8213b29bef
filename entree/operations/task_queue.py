"""Claiming, running and retrying the tasks that django-tasks-db stores.

A worker holds its own lock while it runs a task, so a running task whose lock is free was killed.
`DBTaskResult.worker_ids` keeps only the attempts that are running or were killed.
"""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from traceback import format_exception
from typing import Any

from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.tasks import TaskResultStatus
from django.utils import timezone
from django.utils.json import normalize_json
from django_tasks_db.models import DBTaskResult, get_date_max

from entree.common.db import is_outage
from entree.common.exceptions import ApplicationError, get_first_line
from entree.common.locks import Lock, LockUnavailableError, acquire_lock
from entree.common.mail import MAIL_QUEUE
from entree.common.tasks import TransientError, task_failed
from entree.operations.sqlite_file import reconnect_if_replaced

logger = logging.getLogger(__name__)
# Held while a task is claimed, and by a restore.
QUEUE_LOCK = Lock("task-queue", "A restore")
MAX_KILL_COUNT = 3
MIN_RETRY_DELAY = timedelta(seconds=3)
MAX_RETRY_DELAY = timedelta(minutes=15)
RETRY_PERIOD = timedelta(days=1)
_RECONNECT_SECONDS = 1


class WorkerKilledError(ApplicationError):
    pass


def get_worker_lock(worker_id: str) -> Lock:
    return Lock(f"worker-{worker_id}", "A background task")


def run_next_task(worker_id: str = "default", queue_name: str | None = None) -> bool:
    """Run the next due task of `queue_name`, or of any queue. Return False if there is none."""
    due_tasks = DBTaskResult.objects.ready()
    if queue_name:
        due_tasks = due_tasks.filter(queue_name=queue_name)
    # Claiming takes SQLite's write lock, so an idle worker only reads.
    if not due_tasks.exists():
        return False
    with acquire_lock(get_worker_lock(worker_id), wait=True):
        try:
            with acquire_lock(QUEUE_LOCK), transaction.atomic():
                if (row := due_tasks.select_for_update().first()) is None:
                    return False
                row.claim(worker_id)
        except LockUnavailableError:
            return False
        _run_task(row)
    return True


def requeue_killed_tasks() -> None:
    for row in DBTaskResult.objects.running():
        with suppress(LockUnavailableError), acquire_lock(get_worker_lock(row.worker_ids[-1])):
            # The filter excludes a task that has finished or been claimed again since the query.
            attempt = _find_attempt(row).filter(status=TaskResultStatus.RUNNING)
            if len(row.worker_ids) < MAX_KILL_COUNT:
                if attempt.update(status=TaskResultStatus.READY):
                    logger.warning("Task %s was interrupted, and will run again.", row.task_name)
            else:
                message = f"Killed {MAX_KILL_COUNT} times. The worker may lack memory."
                _fail_task(row, attempt, WorkerKilledError(message))


def retry_tasks(rows: QuerySet[DBTaskResult]) -> int:
    """Make the failed and waiting tasks in `rows` due now, and return their count."""
    return rows.filter(status__in=[TaskResultStatus.FAILED, TaskResultStatus.READY]).update(
        status=TaskResultStatus.READY,
        enqueued_at=timezone.now(),
        run_after=get_date_max(),
        finished_at=None,
        worker_ids=[],
        return_value=None,
        **_describe_error(None),
    )


def _run_task(row: DBTaskResult) -> None:
    start_time = time.monotonic()
    try:
        arguments = row.args_kwargs
        result = normalize_json(row.task.call(*arguments["args"], **arguments["kwargs"]))
    except Exception as error:
        _store_outcome(row, None, error)
    except BaseException:  # the worker is stopping
        with suppress(Error):
            _find_attempt(row).update(status=TaskResultStatus.READY, worker_ids=row.worker_ids[:-1])
        raise
    else:
        _store_outcome(row, result, None)
        logger.info("Task %s succeeded in %.1f s.", row.task_name, time.monotonic() - start_time)


def _store_outcome(row: DBTaskResult, result: Any, error: Exception | None) -> None:
    """Wait for the end of any outage, since a task left running would count as killed."""
    if is_outage(error):
        logger.error("Task %s was interrupted.", row.task_name, exc_info=error)
    while True:
        try:
            attempt = _find_attempt(row)
            if error is None:
                _complete_task(row, attempt, result)
            elif delay := _get_retry_delay(row, error):
                _postpone_task(row, attempt, error, delay)
            else:
                _fail_task(row, attempt, error)
            return
        except Error as database_error:
            if not is_outage(database_error):
                raise
            connection.close()
            time.sleep(_RECONNECT_SECONDS)
            reconnect_if_replaced()


def _find_attempt(row: DBTaskResult) -> QuerySet[DBTaskResult]:
    """Match `row` unless another worker has claimed it since, as it may after an outage."""
    return DBTaskResult.objects.filter(pk=row.pk, started_at=row.started_at)


def _get_retry_delay(row: DBTaskResult, error: Exception) -> timedelta | None:
    """Return None if `error` is permanent."""
    if isinstance(error, LockUnavailableError) or is_outage(error):
        return MIN_RETRY_DELAY
    age = timezone.now() - row.enqueued_at
    if isinstance(error, TransientError) and age < RETRY_PERIOD:
        return min(max(age / 2, MIN_RETRY_DELAY), MAX_RETRY_DELAY)  # exponential backoff
    return None


def _complete_task(row: DBTaskResult, attempt: QuerySet[DBTaskResult], result: Any) -> None:
    if row.queue_name == MAIL_QUEUE:  # its arguments contain an address and a secret link
        attempt.delete()
    else:
        attempt.update(
            status=TaskResultStatus.SUCCESSFUL,
            finished_at=timezone.now(),
            return_value=result,
            **_describe_error(None),
        )


def _postpone_task(
    row: DBTaskResult, attempt: QuerySet[DBTaskResult], error: Exception, delay: timedelta
) -> None:
    attempt.update(
        status=TaskResultStatus.READY,
        run_after=timezone.now() + delay,
        worker_ids=row.worker_ids[:-1],
        **_describe_error(None if isinstance(error, LockUnavailableError) else error),
    )
    if isinstance(error, TransientError):
        seconds = delay.total_seconds()
        logger.warning("Task %s will be retried in %.0f s. %s", row.task_name, seconds, error)


def _fail_task(row: DBTaskResult, attempt: QuerySet[DBTaskResult], error: Exception) -> None:
    is_expected = isinstance(error, ApplicationError | TransientError)
    message = get_first_line(error) if is_expected else "It failed. The server’s log says why."
    values = {"status": TaskResultStatus.FAILED, "finished_at": timezone.now()}
    with transaction.atomic():
        if not attempt.update(**values, **_describe_error(error)):
            return
        with suppress(ImportError):  # the task no longer exists, so nothing listens for it
            arguments = row.args_kwargs["args"]
            task_failed.send_robust(None, task=row.task, args=arguments, message=message)
    if is_expected:
        logger.error("Task %s failed. %s", row.task_name, message)
    else:
        logger.error("Task %s failed.", row.task_name, exc_info=error)


def _describe_error(error: Exception | None) -> dict[str, str]:
    """Return the error's column values. The first line of `traceback` is its summary."""
    if error is None:
        return {"exception_class_path": "", "traceback": ""}
    summary = get_first_line(error) or type(error).__name__
    return {
        "exception_class_path": f"{type(error).__module__}.{type(error).__qualname__}",
        "traceback": f"{summary}\n\n{''.join(format_exception(error))}".replace("\0", ""),
    }
