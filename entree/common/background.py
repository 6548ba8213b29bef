"""A thread that keeps a web process's caches current, and that pauses while a request is served.

Threads share the interpreter lock, and a request gives that up at every query and array operation.
Beside a busy thread it would wait each time, so the thread has to pause by itself.
"""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.signals import request_finished, request_started
from django.db import connection

from entree.common.db import is_outage

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.5
# Under constant load, the thread alternates between these two, so that it still finishes.
_MAX_PAUSE_SECONDS, _MIN_RUN_SECONDS = 0.04, 0.01
_REPLY_SECONDS = 0.004  # for the server to send a reply, and to take the next request
# While the thread runs, a request that arrives must get the interpreter lock soon.
_SHORT_SWITCH_SECONDS, _DEFAULT_SWITCH_SECONDS = 0.0002, sys.getswitchinterval()
_MONITORING_TOOL_ID = 4


class BackgroundThread:
    def __init__(self) -> None:
        self._thread_id: int | None = None
        self._wakeup = threading.Event()
        self._busy_until = self._run_until = 0.0

    @property
    def is_available(self) -> bool:
        """Whether the calling thread can leave work to this one. Only `serve` starts it."""
        return self._thread_id not in (None, threading.get_ident())

    def start(self, job: Callable[[], None]) -> None:
        """Call `job` every `_POLL_SECONDS`, and after `wake`."""
        request_started.connect(self._handle_request_started)
        request_finished.connect(self._handle_request_finished)
        sys.monitoring.use_tool_id(_MONITORING_TOOL_ID, __name__)
        event = sys.monitoring.events.PY_START
        sys.monitoring.register_callback(_MONITORING_TOOL_ID, event, self._pause_for_requests)
        thread = threading.Thread(target=self._run_job, args=[job], daemon=True)
        thread.start()
        self._thread_id = thread.ident

    def wake(self) -> None:
        self._wakeup.set()

    @contextmanager
    def yield_to_requests(self) -> Iterator[None]:
        """Wrap long work in this. On the background thread, it can then pause at every call."""
        if threading.get_ident() != self._thread_id:
            yield
            return
        sys.setswitchinterval(_SHORT_SWITCH_SECONDS)
        self._pause_for_requests()
        sys.monitoring.set_events(_MONITORING_TOOL_ID, sys.monitoring.events.PY_START)
        try:
            yield
        finally:
            sys.monitoring.set_events(_MONITORING_TOOL_ID, 0)
            sys.setswitchinterval(_DEFAULT_SWITCH_SECONDS)

    @contextmanager
    def allow_to_run(self) -> Iterator[None]:
        """Wrap a request's wait for the background thread in this."""
        if not self.is_available:
            yield
            return
        self._busy_until = 0.0
        try:
            yield
        finally:
            self._busy_until = math.inf

    def _run_job(self, job: Callable[[], None]) -> None:
        while True:
            self._wakeup.wait(_POLL_SECONDS)
            self._wakeup.clear()
            try:
                job()
            except Exception as error:
                if not is_outage(error):  # requests report an outage
                    logger.exception("The background job %s failed.", job.__name__)
                connection.close()
                time.sleep(_POLL_SECONDS)

    def _pause_for_requests(self, *_: Any) -> None:
        """Every thread calls this at the start of every function, so it must return quickly."""
        if threading.get_ident() != self._thread_id:
            return
        if not self._run_until < (now := time.monotonic()) < self._busy_until:
            return
        sys.setswitchinterval(_DEFAULT_SWITCH_SECONDS)
        deadline = now + _MAX_PAUSE_SECONDS
        while now < self._busy_until:
            if now >= deadline:
                self._run_until = now + _MIN_RUN_SECONDS
                return
            time.sleep(_REPLY_SECONDS)
            now = time.monotonic()
        sys.setswitchinterval(_SHORT_SWITCH_SECONDS)

    def _handle_request_started(self, **_: Any) -> None:
        self._busy_until = math.inf

    def _handle_request_finished(self, **_: Any) -> None:
        self._busy_until = time.monotonic() + _REPLY_SECONDS


background_thread = BackgroundThread()
