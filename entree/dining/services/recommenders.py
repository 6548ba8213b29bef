"""Caches each city's `CityRecommender`, and brings it up to date when the city changes."""

import time
from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from threading import Lock

import numpy as np

from entree.catalogue.invalidation import SMALL_CITY_SIZE
from entree.catalogue.journal import find_changed_ids
from entree.catalogue.models import City
from entree.catalogue.snapshot import (
    CitySnapshot,
    find_unlisted_ids,
    load_snapshot,
    update_snapshot,
)
from entree.common.background import background_thread
from entree.dining.cache import (
    get_cached,
    get_cached_revision,
    get_or_load,
)
from entree.dining.services.city_recommender import CityRecommender, PendingChanges
from entree.learning.models import ModelKind
from entree.learning.registry import load_live_model
from entree.learning.sharing import load_shared_model
from entree.visits.selectors import get_action_scores
from entree.visits.state import CityRevisions, VisitState, load_visit_state
from recommender.model import RestaurantModel
from recommender.ranking import Ranker
from recommender.storage import Arrays

# A city of this size is loaded before serving, and no request waits for its update.
LARGE_CITY_SIZE = 1000
_MAX_WAIT_SECONDS = 0.25
_BYTES_PER_CITY, _BYTES_PER_RESTAURANT, _BYTES_PER_CHARACTER = 50_000, 3500, 5

# The cities that an interim recommender has answered for, which are refreshed first.
requested_city_ids: set[int] = set()
_build_locks: dict[int, Lock] = defaultdict(Lock)


@dataclass(eq=False)
class _CachedCity:
    recommender: CityRecommender
    interim: CityRecommender | None = None  # answers until `recommender` is replaced


def get_city_recommender(city: City) -> CityRecommender:
    """Return the recommender of `city`. That of a large city may have `pending` changes."""
    revisions = CityRevisions(city.revision, city.model_revision)
    return _get_recommender(city.pk, revisions, is_click=False)


def wait_for_restaurants(city: City, restaurant_ids: Collection[int]) -> None:
    """Wait until none of `restaurant_ids` has a pending change, or for `_MAX_WAIT_SECONDS`."""
    deadline = time.monotonic() + _MAX_WAIT_SECONDS
    while restaurant_ids and get_city_recommender(city).is_pending(restaurant_ids):
        if time.monotonic() > deadline:
            return
        with background_thread.allow_to_run():
            time.sleep(_MAX_WAIT_SECONDS / 25)


def load_visit(token: str) -> tuple[CityRecommender, VisitState]:
    """Load the visit with `token`, and its city's recommender, which may have `pending` changes."""
    state = load_visit_state(token, lambda *key: _get_recommender(*key, is_click=True).resolver)
    return _get_recommender(state.city_id, state.revisions, is_click=True), state


def get_cached_revisions(city_id: int) -> Hashable | None:
    """Return the `CityRevisions` at which `city_id` is cached, if it is."""
    return get_cached_revision(("city", city_id))


def refresh_recommender(city_id: int, *, precompute: bool = False) -> CityRecommender:
    """Bring the cached recommender up to date. With `precompute`, leave no work to a request."""
    with background_thread.allow_to_run():
        _build_locks[city_id].acquire()
    try:
        city, cached = City.objects.get(pk=city_id), _get_cached_city(city_id)

        def load_city() -> _CachedCity:
            recommender = _build_recommender(city, cached.recommender if cached else None)
            if precompute:
                recommender.precompute_values()
            return _CachedCity(recommender)

        key, revisions = ("city", city_id), CityRevisions(city.revision, city.model_revision)
        return get_or_load(key, revisions, load_city, _estimate_bytes).recommender
    finally:
        _build_locks[city_id].release()


def _get_cached_city(city_id: int) -> _CachedCity | None:
    return get_cached(("city", city_id))


def _get_recommender(city_id: int, revisions: CityRevisions, *, is_click: bool) -> CityRecommender:
    """Make no query if the city is cached at `revisions`."""
    cached = _get_cached_city(city_id)
    if cached is None:
        return refresh_recommender(city_id)
    if cached.recommender.revisions == revisions:
        return cached.recommender
    is_large = len(cached.recommender.snapshot.listings) >= LARGE_CITY_SIZE
    if background_thread.is_available and (is_large or is_click):
        if cached.interim is None or cached.interim.revisions != revisions:
            cached.interim = _build_interim(cached.recommender, may_ignore_changes=is_large)
        if cached.interim:
            requested_city_ids.add(city_id)
            background_thread.wake()
            return cached.interim
    return refresh_recommender(city_id)


def _build_interim(stale: CityRecommender, *, may_ignore_changes: bool) -> CityRecommender | None:
    """Return `stale` without the restaurants that have closed, and with the changed ones pending.

    If the changes are not journalled, return None unless `may_ignore_changes`.
    """
    city = City.objects.get(pk=stale.snapshot.city.pk)
    changed_ids = _find_changed_ids(stale.snapshot, city)
    if changed_ids is None and not may_ignore_changes:
        return None
    unlisted_ids = find_unlisted_ids(stale.snapshot, changed_ids)
    withheld_ids = list(unlisted_ids if changed_ids is None else changed_ids)
    usable = np.isin(stale.snapshot.catalogue.ids, withheld_ids, invert=True)
    has_new_scores = city.model_revision != stale.revisions.model
    return replace(
        stale,
        snapshot=stale.snapshot.exclude_listings(unlisted_ids) if unlisted_ids else stale.snapshot,
        scores=get_action_scores() if has_new_scores else stale.scores,
        revisions=CityRevisions(city.revision, city.model_revision),
        pending=PendingChanges(city, stale.snapshot, changed_ids, usable),
    )


def _build_recommender(city: City, stale: CityRecommender | None) -> CityRecommender:
    """Read only the restaurants that have changed since `stale`, if the journal names them."""
    if stale is None or (changed_ids := _find_changed_ids(stale.snapshot, city)) is None:
        snapshot = load_snapshot(city)
    elif changed_ids:
        snapshot = update_snapshot(stale.snapshot, city, changed_ids)
    else:
        snapshot = stale.snapshot

    def build_ranker(arrays: Arrays) -> Ranker:
        return Ranker(snapshot.catalogue, RestaurantModel.from_arrays(arrays))

    live_model = load_live_model(city.pk, ModelKind.RESTAURANTS, build_ranker)
    model_version, ranker = live_model or (
        None,
        Ranker(snapshot.catalogue, load_shared_model(city.pk)),
    )
    revisions = CityRevisions(city.revision, city.model_revision)
    return CityRecommender(snapshot, ranker, model_version, get_action_scores(), revisions)


def _find_changed_ids(snapshot: CitySnapshot, city: City) -> set[int] | None:
    """Return None if the journal does not tell. It never covers what a small city borrows."""
    old_revision = snapshot.city.revision
    if old_revision != city.revision and min(city.size, snapshot.city.size) < SMALL_CITY_SIZE:
        return None
    return find_changed_ids(city.pk, old_revision, city.revision)


def _estimate_bytes(cached: _CachedCity) -> int:
    snapshot, model = cached.recommender.snapshot, cached.recommender.ranker.extractor.model
    text_length = sum(len(listing.description) for listing in snapshot.listings.values())
    # Scoring keeps a second copy of the model's embeddings.
    model_bytes = 2 * model.count_bytes()
    return (
        estimate_city_bytes(len(snapshot.listings))
        + _BYTES_PER_CHARACTER * text_length
        + model_bytes
    )


def estimate_city_bytes(restaurant_count: int) -> int:
    """Return the memory of a loaded city, without its descriptions and its model."""
    return _BYTES_PER_CITY + _BYTES_PER_RESTAURANT * restaurant_count
