"""Locks across processes and machines, released when the holding process exits."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count

from django.conf import settings
from django.db import Error, connection, connections
from filelock import FileLock, Timeout

from entree.common.exceptions import ConflictError

logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.3


class LockUnavailableError(ConflictError):
    pass


@dataclass(frozen=True)
class Lock:
    key: str  # identifies the lock; must be a valid file name
    description: str  # the subject of a sentence in messages, such as "An import"


@contextmanager
def acquire_lock(lock: Lock, *, wait: bool = False) -> Iterator[None]:
    """Hold `lock`, which is not reentrant. Unless `wait`, raise LockUnavailableError if held."""
    try_lock = _try_advisory_lock if connection.vendor == "postgresql" else _try_file_lock
    message = f"{lock.description} is already running."
    for attempt in count():
        with try_lock(lock.key) as acquired:
            if acquired:
                yield
                return
        if not wait:
            raise LockUnavailableError(f"{message} Try again when it has finished.")
        if attempt == 0:
            logger.info("%s Waiting for it.", message)
        time.sleep(_POLL_SECONDS)


@contextmanager
def _try_advisory_lock(key: str) -> Iterator[bool]:
    lock_id = int.from_bytes(blake2b(key.encode(), digest_size=8).digest(), signed=True)
    # A separate connection, because advisory locks are reentrant within a session.
    with closing(connections.create_connection("default")) as holder, holder.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [lock_id])
        try:
            yield cursor.fetchone()[0]
        finally:
            # Closing releases the lock only asynchronously. A lost connection has released it.
            with suppress(Error):
                cursor.execute("SELECT pg_advisory_unlock_all()")


@contextmanager
def _try_file_lock(key: str) -> Iterator[bool]:
    file_lock = FileLock(settings.ENTREE_HOME / "locks" / key)
    with suppress(Timeout):
        file_lock.acquire(blocking=False)
    try:
        yield file_lock.is_locked
    finally:
        file_lock.release()
