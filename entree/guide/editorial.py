"""Queries for editorial lists."""

from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet

from entree.catalogue.models import Restaurant
from entree.guide.models import EditorialList, ListEntry


def get_published_lists() -> QuerySet[EditorialList]:
    """Return the published lists that have an open restaurant, with their `entry_count`."""
    is_open = Q(entries__restaurant__status=Restaurant.Status.OPEN)
    lists = EditorialList.objects.filter(is_published=True).select_related("city").order_by("-pk")
    counted = lists.annotate(
        entry_count=Count("entries__restaurant", filter=is_open, distinct=True)
    )
    return counted.filter(entry_count__gt=0)


def list_open_entries(editorial_list: EditorialList) -> list[ListEntry]:
    """Return the first entry of each open restaurant of `editorial_list`, in order."""
    entries = editorial_list.entries.filter(restaurant__status=Restaurant.Status.OPEN)
    return _drop_duplicates(entries.select_related("restaurant__city"))


def list_published_entries(restaurant: Restaurant) -> list[ListEntry]:
    """Return the first entry of `restaurant` in each published list."""
    entries = restaurant.list_entries.filter(editorial_list__is_published=True)
    return _drop_duplicates(entries.select_related("editorial_list__city"))


def _drop_duplicates(entries: Iterable[ListEntry]) -> list[ListEntry]:
    unique: dict[tuple[int, int], ListEntry] = {}
    for entry in entries:
        unique.setdefault((entry.editorial_list_id, entry.restaurant_id), entry)
    return list(unique.values())
