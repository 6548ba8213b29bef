"""The journal of recent small changes, from which servers update a city without reloading it.

Entries form a chain from one `City.revision` to the next. A large change, or one to the city itself
or to the vocabulary, has no entry, and so breaks the chain.
"""

from collections.abc import Collection, Mapping

from django.db.models import Subquery

from entree.catalogue.models import City, CityChange

MAX_RESTAURANTS_PER_CHANGE = 500
_MAX_CITIES_PER_CHANGE = 100
_RETAINED_CHANGE_COUNT = 1000


def record_changes(restaurant_ids_by_city: Mapping[int, Collection[int]], revision: int) -> None:
    """Journal the step to `revision`. Call it in the transaction that then stores `revision`."""
    if not 0 < len(restaurant_ids_by_city) <= _MAX_CITIES_PER_CHANGE:
        return
    cities = City._base_manager.filter(pk__in=restaurant_ids_by_city).order_by("pk")
    changes = CityChange.objects.bulk_create(
        CityChange(
            city_id=pk, previous_revision=previous, revision=revision, restaurant_ids=sorted(ids)
        )
        for pk, previous in cities.select_for_update(no_key=True).values_list("pk", "revision")
        if len(ids := restaurant_ids_by_city[pk]) <= MAX_RESTAURANTS_PER_CHANGE
    )
    if changes:
        CityChange.objects.filter(pk__lte=changes[-1].pk - _RETAINED_CHANGE_COUNT).delete()


def find_changed_ids(city_id: int, old_revision: int, new_revision: int) -> set[int] | None:
    """Return the restaurants that differ between two revisions, or None if that is not known."""
    ids: set[int] = set()
    if old_revision == new_revision:
        return ids
    changes = CityChange.objects.filter(city_id=city_id).order_by("pk")
    first = changes.filter(previous_revision=old_revision).values("pk")[:1]
    fields = ("previous_revision", "revision", "restaurant_ids")
    reached_revision = old_revision
    for previous, revision, changed in changes.filter(pk__gte=Subquery(first)).values_list(*fields):
        if previous != reached_revision:
            break
        ids.update(changed)
        if (reached_revision := revision) == new_revision:
            return ids
    return None
