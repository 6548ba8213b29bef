"""The one place that replaces the revisions on which servers key their caches.

Catalogue models report their own writes through `catalogue_changed`, so other packages only
choose when caches are invalidated: see `defer_invalidation` and `publish_batch`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from django.db import transaction
from django.db.models import Aggregate, Avg, Count, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.db.models.signals import m2m_changed
from django.dispatch import receiver
from django.utils import timezone

from entree.catalogue.journal import record_changes
from entree.catalogue.models import Batch, City, Dish, Restaurant, Tag
from entree.catalogue.models.revisions import (
    CacheScope,
    Change,
    InvalidatingModel,
    catalogue_changed,
    generate_revision,
)

# A city with fewer open restaurants than this also lists those of neighbouring cities.
SMALL_CITY_SIZE = 15
NEARBY_KM = 40
NEARBY_DEGREES = NEARBY_KM / 111  # of latitude
_IDS_PER_QUERY = 5000


@dataclass
class _PendingInvalidation:
    all_cities: bool = False
    vocabulary: bool = False
    changes: set[Change] = field(default_factory=set)  # each has a city as its scope
    edited_city_ids: set[int] = field(default_factory=set)  # their inferences become stale
    recount_city_ids: set[int] = field(default_factory=set)
    menu_restaurant_ids: set[int] = field(default_factory=set)

    def add_edits(self, changes: Collection[Change], *, needs_recount: bool) -> None:
        city_ids = {change.scope_id for change in changes}
        self.changes.update(changes)
        self.edited_city_ids |= city_ids
        if needs_recount:
            self.recount_city_ids |= city_ids


_pending: ContextVar[_PendingInvalidation | None] = ContextVar("invalidation", default=None)


@contextmanager
def defer_invalidation() -> Iterator[None]:
    """Run the block in a transaction, and invalidate caches once for all of its writes."""
    with transaction.atomic(), _collect_invalidation():
        yield


@contextmanager
def coalesce_invalidation() -> Iterator[None]:
    """Invalidate caches once for a block of several transactions, even if it raises midway."""
    pending = _PendingInvalidation()
    try:
        with _pending.set(pending):
            yield
    finally:
        _apply_invalidation(pending)


def publish_batch(
    batch: Batch,
    changed_city_ids: Iterable[int] = (),
    changed_menu_restaurant_ids: Iterable[int] = (),
) -> None:
    """Make the rows of `batch` visible, and invalidate the cities and menus that they belong to.

    `changed_city_ids` and `changed_menu_restaurant_ids` name what the caller changed with raw SQL
    in the same transaction, which sends no signal.
    """
    with transaction.atomic(), _collect_invalidation() as pending:
        batch.published_at = timezone.now()
        batch.save(update_fields=["published_at"])
        new_city_ids = City.find_scope_ids("batch", [batch.pk])
        pending.vocabulary |= bool(new_city_ids)  # so that they share the others' copy
        city_ids = {
            *changed_city_ids,
            *new_city_ids,
            *Restaurant.find_scope_ids("batch", [batch.pk]),
        }
        pending.add_edits(list(map(Change, city_ids)), needs_recount=True)
        menu_ids = {*changed_menu_restaurant_ids, *Dish.find_scope_ids("batch", [batch.pk])}
        pending.menu_restaurant_ids |= menu_ids
        if Tag.objects.filter(batch=batch).exists():  # a city's snapshot holds the vocabulary
            pending.vocabulary = True
            pending.changes.update(map(Change, Restaurant.find_scope_ids("pk", menu_ids)))


def invalidate_city_models(city_ids: Collection[int] | None = None) -> None:
    """Replace `City.model_revision`, so that servers reload the models of `city_ids` (default all).

    Inside a transaction, the UPDATE locks the cities' rows until commit.
    """
    cities = City._base_manager.all()
    if city_ids is not None:
        cities = cities.filter(pk__in=city_ids)
    cities.update(model_revision=generate_revision())


def request_inference(cities: QuerySet[City]) -> None:
    """Mark the inferences of `cities` as stale, after a change outside the catalogue."""
    City._base_manager.filter(pk__in=cities.values("pk")).update(
        content_revision=generate_revision()
    )


def publish_inferences(restaurant_ids: Iterable[int]) -> None:
    """Have servers reload `restaurant_ids`, without marking their inferences as stale."""
    with _collect_invalidation() as pending:
        pending.changes |= Restaurant.find_changes("pk", restaurant_ids)


def get_catalogue_revision() -> int:
    """Return a number that changes whenever the revision of any city does."""
    return City.objects.aggregate(total=Sum("revision"))["total"] or 0


def get_vocabulary_revision() -> int:
    """Return a number that changes whenever the vocabulary does."""
    return City.objects.aggregate(total=Sum("vocabulary_revision"))["total"] or 0


@receiver(catalogue_changed)
def _handle_catalogue_change(
    sender: type[InvalidatingModel], changes: set[Change], **_: Any
) -> None:
    with _collect_invalidation() as pending:
        match sender.cache_scope:
            case CacheScope.ALL_CITIES:
                pending.all_cities |= bool(changes)
            case CacheScope.MENU:
                pending.menu_restaurant_ids |= {change.scope_id for change in changes}
            case CacheScope.CITY:
                # A saved city may be new, or may have written back an old `vocabulary_revision`.
                pending.vocabulary |= sender is City and bool(changes)
                pending.add_edits(changes, needs_recount=sender in (City, Restaurant))


@receiver(m2m_changed, sender=Tag.related.through)
def _handle_related_tags_change(action: str, instance: Tag, **_: Any) -> None:
    if action.startswith("post_"):
        _handle_catalogue_change(Tag, Tag.find_changes("pk", [instance.pk]))


@contextmanager
def _collect_invalidation() -> Iterator[_PendingInvalidation]:
    """Yield the pending invalidation, which the outermost block applies unless it raises."""
    if outer := _pending.get():
        yield outer
        return
    pending = _PendingInvalidation()
    with _pending.set(pending):
        yield pending
    _apply_invalidation(pending)


@transaction.atomic(savepoint=False)
def _apply_invalidation(pending: _PendingInvalidation) -> None:
    # The base managers send no signal, so these updates do not recurse.
    cities, revision = City._base_manager, generate_revision()
    for ids in batched(pending.menu_restaurant_ids, _IDS_PER_QUERY, strict=False):
        Restaurant._base_manager.filter(pk__in=ids).update(menu_revision=revision)
        menu_city_ids = Restaurant._base_manager.filter(pk__in=ids).values("city")
        cities.filter(pk__in=menu_city_ids).update(content_revision=revision)
    if pending.all_cities or pending.vocabulary:
        cities.update(vocabulary_revision=revision)
    if not pending.all_cities:
        _journal_restaurant_changes(pending, revision)
    changed_city_ids = {change.scope_id for change in pending.changes}
    for ids in batched(changed_city_ids, _IDS_PER_QUERY, strict=False):
        cities.filter(pk__in=ids).update(revision=revision)
    for ids in batched(pending.edited_city_ids, _IDS_PER_QUERY, strict=False):
        cities.filter(pk__in=ids).update(content_revision=revision)
    for ids in batched(pending.recount_city_ids, _IDS_PER_QUERY, strict=False):
        cities.filter(pk__in=ids).update(
            size=Coalesce(_aggregate_open_restaurants(Count("pk")), 0),
            latitude=_aggregate_open_restaurants(Avg("latitude")),
            longitude=_aggregate_open_restaurants(Avg("longitude")),
        )
    if pending.all_cities:
        cities.update(revision=revision, content_revision=revision)
    else:
        _filter_borrowing_cities(pending.changes).update(revision=revision)


def _journal_restaurant_changes(pending: _PendingInvalidation, revision: int) -> None:
    """Journal the cities in which nothing has changed but single restaurants."""
    reloaded_city_ids = {c.scope_id for c in pending.changes if c.restaurant_id is None}
    ids_by_city = defaultdict(set)
    for city_id, restaurant_id, _ in pending.changes:
        if restaurant_id is not None and city_id not in reloaded_city_ids:
            ids_by_city[city_id].add(restaurant_id)
    record_changes(ids_by_city, revision)


def _filter_borrowing_cities(changes: Collection[Change]) -> QuerySet[City]:
    """Return the small cities that may list, or have listed, a restaurant of `changes`."""
    cities = City._base_manager.filter(size__lt=SMALL_CITY_SIZE, latitude__isnull=False)
    if any(change.restaurant_id is None for change in changes):
        return cities
    latitudes = [change.latitude for change in changes if change.latitude is not None]
    if not latitudes:
        return cities.none()
    band = (min(latitudes) - NEARBY_DEGREES, max(latitudes) + NEARBY_DEGREES)
    return cities.filter(latitude__range=band)


def _aggregate_open_restaurants(aggregate: Aggregate) -> Subquery:
    restaurants = Restaurant.objects.filter(city=OuterRef("pk"), status=Restaurant.Status.OPEN)
    return Subquery(restaurants.values("city").annotate(value=aggregate).values("value"))
