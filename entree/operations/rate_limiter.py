"""The generic cell rate algorithm, on a fixed hash table in memory shared by the web processes."""

import ctypes
import hashlib
import multiprocessing
import secrets

SLOT_COUNT = 2**17
WINDOW_SECONDS = 60


class RateLimiter:
    """Each slot holds the time at which its client's quota is full again.

    There is no lock: a race loses one count, and a killed process cannot block the others.
    """

    def __init__(self) -> None:
        self._reset_times = multiprocessing.RawArray(ctypes.c_double, SLOT_COUNT)
        self._hash_key = secrets.token_bytes(16)  # prevents deliberate collisions

    def consume_quota(self, fractions: dict[str, float], now: float) -> float:
        """Consume `fractions[client]` of each client's quota per window, for all clients or none.

        Return 0 on success, or else the seconds until every client has enough quota.
        """
        backlogs = {}
        for client, fraction in fractions.items():
            digest = hashlib.blake2s(client.encode(), key=self._hash_key, digest_size=4).digest()
            slot = int.from_bytes(digest) % SLOT_COUNT
            cost_seconds = min(fraction, 1) * WINDOW_SECONDS
            backlogs[slot] = max(self._reset_times[slot] - now, 0) + cost_seconds
        wait_seconds = max(backlogs.values()) - WINDOW_SECONDS
        if wait_seconds > 1e-6:
            return wait_seconds
        for slot, backlog in backlogs.items():
            self._reset_times[slot] = now + backlog
        return 0


# `serve` sets this in each web process.
shared_limiter: RateLimiter | None = None
