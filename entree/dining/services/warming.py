"""Loads cities into a web process's cache before a request needs them."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from django.db.models import Sum

from entree.catalogue.models import City
from entree.catalogue.search.index import get_search_index
from entree.common.background import background_thread
from entree.dining.cache import get_free_bytes
from entree.dining.services.recommenders import (
    LARGE_CITY_SIZE,
    estimate_city_bytes,
    get_cached_revisions,
    refresh_recommender,
    requested_city_ids,
)
from entree.visits.models import Visit

_RECENT_VISIT_COUNT = 5000
_MAX_PRELOAD_SECONDS = 5  # for the cities that are not large
# A large city is preloaded only once, or two that do not fit together would evict each other.
_preloaded_city_ids: set[int] = set()


def preload_cities() -> None:
    """Load the large cities and the search index, and then the cities with most recent visits."""
    for city_id in _iter_stale_city_ids():
        refresh_recommender(city_id, precompute=True)
    get_search_index()
    deadline = time.monotonic() + _MAX_PRELOAD_SECONDS
    visited = Visit.objects.order_by("-pk").values_list("city", flat=True)[:_RECENT_VISIT_COUNT]
    for city_id, _ in Counter(visited).most_common():
        if time.monotonic() > deadline or not _fits_in_cache(LARGE_CITY_SIZE):
            break
        _refresh_city(city_id)


class CityWarmer:
    def __init__(self) -> None:
        self._checksum: object = None

    def refresh_cities(self) -> None:
        """Bring the cache up to date, beginning with the cities that a request has asked for."""
        checksum = City.objects.aggregate(Sum("revision"), Sum("model_revision"))
        if checksum == self._checksum and not requested_city_ids:
            return
        with background_thread.yield_to_requests():
            _refresh_requested_cities()
            get_search_index()
            for city_id in _iter_stale_city_ids():
                _refresh_city(city_id)
                _refresh_requested_cities()
        self._checksum = checksum


def _iter_stale_city_ids() -> Iterator[int]:
    """Yield the cached cities that have changed, and the large ones that fit, the largest first."""
    cities = City.objects.filter(size__gt=0).order_by("-size", "pk")
    for pk, size, *revisions in cities.values_list("pk", "size", "revision", "model_revision"):
        if cached_revisions := get_cached_revisions(pk):
            if cached_revisions != tuple(revisions):
                yield pk
        elif size >= LARGE_CITY_SIZE and pk not in _preloaded_city_ids and _fits_in_cache(size):
            _preloaded_city_ids.add(pk)
            yield pk


def _fits_in_cache(restaurant_count: int) -> bool:
    return estimate_city_bytes(restaurant_count) < get_free_bytes()


def _refresh_requested_cities() -> None:
    for city_id in requested_city_ids.copy():
        requested_city_ids.discard(city_id)
        _refresh_city(city_id)


def _refresh_city(city_id: int) -> None:
    with suppress(City.DoesNotExist):
        refresh_recommender(city_id, precompute=True)
