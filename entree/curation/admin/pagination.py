"""Pagination and counts that stay fast on long tables."""

from functools import cached_property
from typing import Any, override

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

MAX_COUNT = 10_000


def count_capped(queryset: QuerySet[Any]) -> int:
    """Return the row count of `queryset`, or `MAX_COUNT` if it is larger."""
    return queryset.order_by().values("pk")[:MAX_COUNT].count()


def format_capped_count(count: int) -> str:
    return f"{MAX_COUNT:,} or more" if count >= MAX_COUNT else f"{count:,}"


class DeferredJoinPaginator(Paginator):
    """Selects a page's ids in a subquery, so that the database sorts ids instead of whole rows."""

    object_list: Any

    @override
    def page(self, number: int | str) -> Page:
        page: Any = super().page(number)
        page.object_list = self.object_list.filter(pk__in=page.object_list.values("pk"))
        return page


class CappedPaginator(DeferredJoinPaginator):
    @cached_property
    def count(self) -> int:
        return count_capped(self.object_list)

    @property
    def count_label(self) -> str:
        return format_capped_count(self.count)
