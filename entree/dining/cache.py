"""The process-wide cache of values that are loaded from the database, keyed by revision."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from cachetools import Cache, LRUCache
from django.conf import settings

from entree.catalogue.snapshot import CitySnapshot

_MIN_ENTRY_BYTES = 2000


class _CacheEntry(NamedTuple):
    revision: Hashable
    value: Any
    byte_count: int


_entries: LRUCache[Hashable, _CacheEntry] = LRUCache(
    settings.ENTREE_CACHE_MB * 2**20, getsizeof=lambda entry: entry.byte_count
)
_lock = Lock()  # `LRUCache` is not thread-safe, even for reads.
_snapshot_functions: list[Callable[[CitySnapshot], object]] = []


def get_or_load[T](
    key: Hashable,
    revision: Hashable,
    load: Callable[[], T],
    estimate_bytes: Callable[[T], int] = lambda value: 0,
) -> T:
    """Return the value cached under `key`, calling `load` if it is missing or not at `revision`.

    `load` runs outside the lock, so a slow load does not block requests for other keys.
    A value for which `estimate_bytes` exceeds the whole cache is cached alone.
    """
    with _lock:
        entry = _entries.get(key)
    if entry is not None and entry.revision == revision:
        return entry.value
    value = load()
    byte_count = int(min(max(estimate_bytes(value), _MIN_ENTRY_BYTES), _entries.maxsize))
    with _lock:
        _entries[key] = _CacheEntry(revision, value, byte_count)
    return value


def get_cached(key: Hashable) -> Any:
    """Return the value cached under `key` at any revision, or None."""
    with _lock:
        entry = _entries.get(key)
    return None if entry is None else entry.value


def get_cached_revision(key: Hashable) -> Hashable | None:
    """Return the revision cached under `key`, without counting that as a use."""
    with _lock:
        return Cache.__getitem__(_entries, key).revision if key in _entries else None


def get_free_bytes() -> int:
    return int(_entries.maxsize - _entries.currsize)


def cache_per_snapshot[T](compute: Callable[[CitySnapshot], T]) -> Callable[[CitySnapshot], T]:
    """Cache `compute(snapshot)` as long as its catalogue lives. The result must not refer to that.

    The result is shared with the views that `CitySnapshot.exclude_listings` returns, so it may
    name a restaurant that `snapshot.listings` lacks.
    """
    return _cache_per_part(compute, lambda snapshot: snapshot.catalogue)


def cache_per_vocabulary[T](compute: Callable[[CitySnapshot], T]) -> Callable[[CitySnapshot], T]:
    """Like `cache_per_snapshot`, for a result that depends only on tags and synonyms."""
    return _cache_per_part(compute, lambda snapshot: snapshot.vocabulary)


def precompute_snapshot_values(snapshot: CitySnapshot) -> None:
    """Call every function that is cached per snapshot or vocabulary, so that no request has to."""
    for get_result in _snapshot_functions:
        get_result(snapshot)


def _cache_per_part[T](
    compute: Callable[[CitySnapshot], T], get_part: Callable[[CitySnapshot], object]
) -> Callable[[CitySnapshot], T]:
    results: WeakKeyDictionary[object, T] = WeakKeyDictionary()

    @wraps(compute)
    def get_result(snapshot: CitySnapshot) -> T:
        if (part := get_part(snapshot)) not in results:
            results[part] = compute(snapshot)
        return results[part]

    _snapshot_functions.append(get_result)
    return get_result
