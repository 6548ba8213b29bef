"""The queries behind the dashboard's panels."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from django.db.models import BigIntegerField, F, Q, QuerySet, Sum
from django.db.models.functions import Coalesce
from django.urls import reverse

from entree.catalogue.models import City, Restaurant, Tag
from entree.curation.admin.base import get_changelist_url
from entree.curation.dashboard.charts import Bar, BarChart, VisitTotals
from entree.curation.dashboard.scope import VISIT_METRICS, DashboardScope, Metric
from entree.curation.dashboard.statistics import NO_MODEL
from entree.curation.gaps import GAPS, build_not_shown_filter, get_disabled_axes
from entree.dining.wording import get_action_label
from entree.visits.models import FailedSearch
from recommender.axes import CRITIQUES
from recommender.visit import Action
from recommender.vocabulary import Facet

MAX_ROWS = 8


@dataclass(frozen=True)
class BreakdownRow:
    label: str
    key: int  # the id of a city or a model version
    totals: VisitTotals


@dataclass(frozen=True)
class UnshownRestaurants:
    since: date | None
    count: int
    examples: list[Restaurant]
    url: str


@dataclass(frozen=True)
class DisabledCritiques:
    city: City
    labels: list[str]


def sum_visits_by(scope: DashboardScope, column: str) -> dict[Any, VisitTotals]:
    """Return the totals of `scope`, grouped by `column` of `DailyStatistics`."""
    chose = Q(metric=Metric.CHOSE)
    groups = scope.get_statistics(*VISIT_METRICS).values_list(column)
    rows = groups.annotate(
        visits=Sum("count"),
        in_progress=Sum("count", filter=Q(metric=Metric.IN_PROGRESS), default=0),
        choices=Sum("count", filter=chose, default=0),
        screens=Sum(F("count") * F("screen_count"), filter=chose, default=0),
    )
    return {key: VisitTotals(*sums) for key, *sums in rows}


def count_by_action(scope: DashboardScope, metric: str) -> BarChart:
    counts = scope.get_statistics(metric).values_list("action").annotate(total=Sum("count"))
    return BarChart(
        [
            Bar(_get_label(Action(action)), total)
            for action, total in counts.order_by("-total", "action")
        ]
    )


def count_by_restaurant(scope: DashboardScope, metric: str) -> BarChart:
    """Return the top restaurants. A merged duplicate counts as the restaurant that was kept."""
    rows = scope.get_statistics(metric).filter(restaurant__status__isnull=False)
    kept_id = Coalesce("restaurant__merged_into", "restaurant", output_field=BigIntegerField())
    counts = rows.values_list(kept_id).annotate(total=Sum("count"))
    totals = dict(counts.order_by("-total", kept_id)[:MAX_ROWS])
    restaurants = Restaurant.objects.select_related("city").in_bulk(totals)
    return BarChart(
        [
            Bar(
                restaurants[pk].name,
                total,
                url=reverse("admin:catalogue_restaurant_change", args=[pk]),
                note="" if scope.city else restaurants[pk].city.name,
            )
            for pk, total in totals.items()
            if pk in restaurants
        ]
    )


def list_busiest_cities(scope: DashboardScope) -> list[BreakdownRow]:
    totals = sum_visits_by(scope, "city")
    city_ids = sorted(totals, key=lambda pk: -totals[pk].visits)[:MAX_ROWS]
    cities = City.objects.in_bulk(city_ids)
    return [BreakdownRow(str(cities[pk]), pk, totals[pk]) for pk in city_ids if pk in cities]


def list_versions(scope: DashboardScope) -> list[BreakdownRow]:
    """Return every model version with a visit in `scope`, and the selected one, newest first."""
    totals = sum_visits_by(replace(scope, version=None), "model_version")
    if scope.version is not None:
        totals.setdefault(scope.version, VisitTotals())
    return [
        BreakdownRow(
            "No model: tags alone" if version == NO_MODEL else f"Version {version}",
            version,
            totals[version],
        )
        for version in sorted(totals, reverse=True)
    ]


def list_years(scope: DashboardScope) -> list[int]:
    """Return the years with a visit in the city and source of `scope`, newest first."""
    rows = DashboardScope(scope.city, is_logged=scope.is_logged).get_statistics(*VISIT_METRICS)
    return sorted({day.year for day in rows.values_list("day", flat=True).distinct()})[::-1]


def count_failed_searches(scope: DashboardScope) -> BarChart:
    searches = FailedSearch.objects.filter(scope.day_filter, scope.city_filter)
    counts = searches.values_list("words").annotate(total=Sum("count"))
    return BarChart([Bar(*row) for row in counts.order_by("-total", "words")[:MAX_ROWS]])


def find_unshown_restaurants(scope: DashboardScope, since: date | None) -> UnshownRestaurants:
    restaurants = get_open_restaurants(scope).filter(build_not_shown_filter(since))
    url = _get_gap_url(scope, f"unshown-{since}" if since else "unshown")
    examples = list(restaurants.order_by("pk")[:MAX_ROWS])
    return UnshownRestaurants(since, restaurants.count(), examples, url)


def count_gaps(scope: DashboardScope, restaurant_count: int) -> BarChart:
    restaurants = get_open_restaurants(scope)
    bars = [
        Bar(gap.label, restaurants.filter(gap.condition).count(), _get_gap_url(scope, name))
        for name, gap in GAPS.items()
    ]
    return BarChart(bars, scale=restaurant_count)


def list_disabled_critiques(scope: DashboardScope, city_ids: list[int]) -> list[DisabledCritiques]:
    """Return the critiques that diners cannot use, in the selected city or else in `city_ids`."""
    cities = [scope.city] if scope.city else City.objects.filter(pk__in=city_ids)
    return [
        DisabledCritiques(
            city,
            [get_action_label(action) for action, (axis, _) in CRITIQUES.items() if axis in axes],
        )
        for city in cities
        if (axes := get_disabled_axes(city))
    ]


def count_tags_without_facet() -> Bar:
    url = get_changelist_url(Tag, facet__exact=Facet.OTHER.value)
    return Bar("Tags without a facet", Tag.objects.filter(facet=Facet.OTHER).count(), url)


def has_sample_city(scope: DashboardScope) -> bool:
    cities = City.objects.filter(source=City.Source.SAMPLE)
    return (cities.filter(pk=scope.city.pk) if scope.city else cities).exists()


def get_open_restaurants(scope: DashboardScope) -> QuerySet[Restaurant]:
    return Restaurant.objects.filter(scope.city_filter, status=Restaurant.Status.OPEN)


def _get_gap_url(scope: DashboardScope, gap: str) -> str:
    filters: dict[str, Any] = {"gap": gap, "status__exact": Restaurant.Status.OPEN.value}
    if scope.city:
        filters["city__id__exact"] = scope.city.pk
    return get_changelist_url(Restaurant, **filters)


def _get_label(action: Action) -> str:
    return "The first screen" if action is Action.ENTRY else get_action_label(action)
