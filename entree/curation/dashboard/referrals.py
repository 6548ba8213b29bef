"""For each restaurant: how often it was shown and chosen, and the clicks on its links."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import batched
from operator import itemgetter
from typing import Any

from django.core.paginator import Paginator
from django.db.models import BigIntegerField, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from entree.catalogue.models import Restaurant
from entree.common.db import MAX_QUERY_PARAMETERS, read_batches
from entree.curation.dashboard.scope import DashboardScope, Metric
from entree.guide.models import DailyClicks
from entree.imports.export import format_csv

# Headings by `DailyStatistics.metric` or `DailyClicks.link`.
COLUMNS = {
    Metric.SHOWN.value: "Shown",
    Metric.CHOSE.value: "Chosen",
    **dict(DailyClicks.Link.choices),
}
_LABEL_FIELDS = ("city__slug", "ref", "name", "city__name")

# A restaurant's id and its counts in the order of `COLUMNS`, for each restaurant that has any.
type ReferralCounts = list[list[int]]


@dataclass(frozen=True)
class ReferralRow:
    restaurant: Restaurant
    counts: list[int]  # in the order of `COLUMNS`


def count_referrals(scope: DashboardScope) -> ReferralCounts:
    """Count this site's visits and clicks in the city and period of `scope`.

    The restaurants with the most choices and clicks come first, and then the most shown.
    """
    visits = replace(scope, is_logged=False, version=None).get_statistics(
        Metric.SHOWN, Metric.CHOSE
    )
    clicks = DailyClicks.objects.filter(scope.day_filter)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    in_city = Q(restaurant__city=scope.city) if scope.city else Q()
    for rows, column in ((visits, "metric"), (clicks.filter(in_city), "link")):
        for restaurant_id, key, total in _sum_by_restaurant(rows, column):
            counts[restaurant_id][key] = total
    table = [[pk, *(counter[key] for key in COLUMNS)] for pk, counter in counts.items()]
    return sorted(table, key=lambda row: (-sum(row[2:]), -row[1], row[0]))


def build_table_context(
    counts: ReferralCounts, page_size: int, page_number: str | None
) -> dict[str, Any]:
    """Return the context of admin/curation/referrals.html#table."""
    page = Paginator(counts, page_size).get_page(page_number)
    restaurants = Restaurant.objects.select_related("city").in_bulk([row[0] for row in page])
    return {
        "referral_page": page,
        "referral_headings": COLUMNS.values(),
        "referral_rows": [
            ReferralRow(restaurants[pk], values) for pk, *values in page if pk in restaurants
        ],
        "referral_totals": [
            sum(map(itemgetter(index), counts)) for index, _ in enumerate(COLUMNS, start=1)
        ],
    }


def export_referrals(scope: DashboardScope, counts: ReferralCounts) -> Iterator[str]:
    """Yield CSV with a row for each restaurant in `counts`, then for each other open one."""
    yield format_csv([["id", "name", "city", *(heading.lower() for heading in COLUMNS.values())]])
    for batch in batched(counts, MAX_QUERY_PARAMETERS, strict=False):
        rows = Restaurant.objects.filter(pk__in=[row[0] for row in batch])
        labels = {pk: _format_labels(*row) for pk, *row in rows.values_list("pk", *_LABEL_FIELDS)}
        yield format_csv([*labels[pk], *values] for pk, *values in batch if pk in labels)
    counted_ids, zeros = {row[0] for row in counts}, [0] * len(COLUMNS)
    open_restaurants = Restaurant.objects.filter(scope.city_filter, status=Restaurant.Status.OPEN)
    for others in read_batches(open_restaurants, *_LABEL_FIELDS, batch_size=MAX_QUERY_PARAMETERS):
        yield format_csv(
            [*_format_labels(*row), *zeros] for pk, *row in others if pk not in counted_ids
        )


def _format_labels(city_slug: str, ref: str, name: str, city_name: str) -> list[str]:
    return [f"{city_slug}:{ref}", name, city_name]


def _sum_by_restaurant(rows: QuerySet[Any], column: str) -> QuerySet[Any]:
    """Return `(restaurant_id, value of column, total)`. Merged rows are added up."""
    kept_id = Coalesce("restaurant__merged_into", "restaurant", output_field=BigIntegerField())
    existing = rows.filter(restaurant__status__isnull=False)
    return existing.values_list(kept_id, column).annotate(total=Sum("count"))
