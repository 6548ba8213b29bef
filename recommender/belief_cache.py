"""A process-wide cache of the beliefs of recent visits.

A belief is a function of its visit, so a miss only costs time and any server can answer any click.
"""

from threading import Lock

from cachetools import FIFOCache

from recommender.belief import Belief
from recommender.config import BELIEF_CACHE_SIZE, BELIEF_OVERHEAD, MIN_CACHED_BELIEFS
from recommender.visit import Visit


class BeliefCache:
    """Thread-safe. `namespace` separates the beliefs of different rankers."""

    def __init__(self) -> None:
        self._beliefs: FIFOCache[tuple[object, Visit], Belief] = FIFOCache(
            BELIEF_CACHE_SIZE, getsizeof=_get_size
        )
        self._lock = Lock()

    def get(self, namespace: object, visit: Visit) -> Belief | None:
        with self._lock:
            return self._beliefs.get((namespace, visit))

    def put(self, namespace: object, visit: Visit, belief: Belief) -> None:
        with self._lock:
            self._beliefs[namespace, visit] = belief


def _get_size(belief: Belief) -> int:
    return min(len(belief.prior) + BELIEF_OVERHEAD, BELIEF_CACHE_SIZE // MIN_CACHED_BELIEFS)
