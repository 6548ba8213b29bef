"""The worker's loop, which runs queued tasks and periodic tasks."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from django.conf import settings
from django.db import connection
from django.utils.crypto import get_random_string

from entree.common.mail import MAIL_QUEUE
from entree.operations.sqlite_file import reconnect_if_replaced
from entree.operations.task_queue import run_next_task

logger = logging.getLogger(__name__)
POLL_SECONDS = 1


@dataclass
class PeriodicTask:
    run: Callable[[], object]
    every_seconds: float
    due_at: float = -math.inf  # in `time.monotonic()`


def run_worker(periodic_tasks: Sequence[PeriodicTask]) -> NoReturn:
    """Run until a signal arrives. Mail has its own thread, so it never waits for a retrain."""
    if settings.ENTREE_SENDS_MAIL:
        threading.Thread(target=_run_loop, args=[(), MAIL_QUEUE], daemon=True).start()
    _run_loop(periodic_tasks, None)


def _run_loop(periodic_tasks: Sequence[PeriodicTask], queue_name: str | None) -> NoReturn:
    worker_id = get_random_string(32)
    while True:
        reconnect_if_replaced()
        for task in periodic_tasks:
            if time.monotonic() >= task.due_at:
                _call_logging_errors(task.run)
                task.due_at = time.monotonic() + task.every_seconds
        if not _call_logging_errors(run_next_task, worker_id, queue_name):
            time.sleep(POLL_SECONDS)


def _call_logging_errors(function: Callable[..., object], *args: Any) -> object:
    try:
        return function(*args)
    except Exception:
        logger.exception("%s failed, and will be retried.", function.__name__)
        connection.close()
        return None
