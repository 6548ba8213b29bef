"""The dashboard and the referrals as JSON values, for `reports.get_report`.

`parameters` are those of `ScopeForm.get_parameters`.
"""

from datetime import date, timedelta
from typing import Any

from django.template.loader import render_to_string
from django.utils import timezone

from entree.curation.coverage import compute_coverage
from entree.curation.dashboard import panels, referrals
from entree.curation.dashboard.charts import VisitTotals, build_timeline
from entree.curation.dashboard.scope import DashboardScope, Metric, ScopeForm
from entree.visits.orders.uptake import get_suggestion_uptake


def compute_dashboard(parameters: dict[str, Any], can_review: bool) -> dict[str, Any]:
    """Return the panels as HTML, and the years and the model versions that the form offers."""
    scope = _parse_scope(parameters)
    totals_by_day = panels.sum_visits_by(scope, "day")
    context = {
        **_get_visit_context(scope, totals_by_day, timezone.now().date()),
        **_get_breakdown_context(scope),
        **_get_catalogue_context(scope, first_day=min(totals_by_day, default=scope.since)),
        **referrals.build_table_context(referrals.count_referrals(scope), panels.MAX_ROWS, "1"),
        "scope": scope,
        "parameters": parameters,
        "can_review": can_review,
    }
    return {
        "html": render_to_string("admin/curation/dashboard_panels.html", context),
        "years": panels.list_years(scope),
        "versions": [{"key": row.key, "label": row.label} for row in context["versions"]],
    }


def compute_referrals(parameters: dict[str, Any]) -> dict[str, Any]:
    scope = _parse_scope(parameters)
    return {"counts": referrals.count_referrals(scope), "years": panels.list_years(scope)}


def _parse_scope(parameters: dict[str, Any]) -> DashboardScope:
    return ScopeForm(parameters).get_scope(timezone.now().date())


def _get_visit_context(
    scope: DashboardScope, totals_by_day: dict[date, VisitTotals], today: date
) -> dict[str, Any]:
    days = list(totals_by_day) or [today]
    last_day = scope.until - timedelta(days=1) if scope.until else max(days)
    if scope.since and not scope.until:
        last_day = max(last_day, today)
    return {
        "totals": sum(totals_by_day.values(), VisitTotals()),
        "timeline": build_timeline(totals_by_day, scope.since or min(days), last_day),
        "left_at": panels.count_by_restaurant(scope, Metric.LEFT_AT),
        "dead_ends": panels.count_by_action(scope, Metric.DEAD_END),
    }


def _get_breakdown_context(scope: DashboardScope) -> dict[str, Any]:
    versions = panels.list_versions(scope) if scope.city and not scope.is_logged else []
    cities = [] if scope.city else panels.list_busiest_cities(scope)
    return {
        "versions": versions,
        "breakdown": cities or versions[: panels.MAX_ROWS],
        "disabled_critiques": panels.list_disabled_critiques(scope, [row.key for row in cities]),
    }


def _get_catalogue_context(scope: DashboardScope, first_day: date | None) -> dict[str, Any]:
    restaurant_count = panels.get_open_restaurants(scope).count()
    unshown_since = scope.since if scope.version is None else first_day
    return {
        "restaurant_count": restaurant_count,
        "has_sample": panels.has_sample_city(scope),
        "failed_searches": panels.count_failed_searches(scope),
        "unshown": panels.find_unshown_restaurants(scope, unshown_since),
        "gaps": panels.count_gaps(scope, restaurant_count),
        "coverage": compute_coverage(panels.get_open_restaurants(scope)),
        "tags_without_facet": panels.count_tags_without_facet(),
        "uptake": get_suggestion_uptake(scope.city, *scope.time_range),
    }
