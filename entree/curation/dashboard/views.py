from codecs import BOM_UTF8
from itertools import chain
from typing import Any

from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.tasks import task
from django.template.response import TemplateResponse
from django.utils import timezone

from entree.catalogue.models import Restaurant
from entree.curation.admin.widgets import get_autocomplete_media
from entree.curation.background import TASK_PRIORITY, run_action
from entree.curation.dashboard import referrals
from entree.curation.dashboard.reports import compute_dashboard, compute_referrals
from entree.curation.dashboard.scope import RECENT_PERIODS, SOURCES, DashboardScope, ScopeForm
from entree.curation.dashboard.statistics import refresh_statistics
from entree.curation.models import DailyStatistics
from entree.curation.reports import ReportState, get_report
from entree.visits.models import Order

# The most that a page view counts itself. The worker counts the rest.
REFRESH_TIMEOUT = 0.1
MAX_VISITS_PER_DAY = 500
MAX_INLINE_RESTAURANTS = 6000
MAX_INLINE_COUNTS = 50_000  # orders, or rows of `DailyStatistics`
REFERRALS_PER_PAGE = 100


@permission_required("curation.view_dashboard", raise_exception=True)
def show_dashboard(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        run_action(request, "Counting the visits", count_visits, is_long=True)
        return redirect(request.get_full_path())
    context = _build_form_context(request)
    can_review = request.user.has_perm("catalogue.change_restaurant")
    parameters, is_large = context["parameters"], _is_large(context["scope"])
    report = get_report(compute_dashboard, parameters, can_review, is_large=is_large)
    context |= {"title": "Dashboard", "sources": SOURCES}
    return _render_report(request, "dashboard", report, context)


@permission_required("curation.view_dashboard", raise_exception=True)
def show_referrals(request: HttpRequest) -> HttpResponseBase:
    """List the referrals of every restaurant or, with `format=csv`, download them."""
    if request.method == "POST":
        return show_dashboard(request)
    context = _build_form_context(request)
    context["title"] = "Referrals"
    scope = context["scope"]
    report = get_report(compute_referrals, context["parameters"], is_large=_is_large(scope))
    if request.GET.get("format") == "csv":
        if not report.is_updating:
            return StreamingHttpResponse(
                # Excel needs the byte order mark.
                chain([BOM_UTF8], referrals.export_referrals(scope, report.data["counts"])),
                content_type="text/csv; charset=utf-8",
                headers={"Content-Disposition": 'attachment; filename="referrals.csv"'},
            )
        report = ReportState(None, is_updating=True)  # a file cannot say that it is outdated
    elif report.data:
        page_number = request.GET.get("page")
        context |= referrals.build_table_context(
            report.data["counts"], REFERRALS_PER_PAGE, page_number
        )
    return _render_report(request, "referrals", report, context)


@task(priority=TASK_PRIORITY)
def count_visits() -> str:
    if refresh_statistics(timeout=60):
        return "The visits have been counted."
    return "Some visits are still being counted."


def _build_form_context(request: HttpRequest) -> dict[str, Any]:
    """Refresh the statistics, and return the requested scope with its form."""
    is_current = refresh_statistics(REFRESH_TIMEOUT, MAX_VISITS_PER_DAY)
    form = ScopeForm(request.GET)
    scope = form.get_scope(timezone.now().date())
    return {
        **admin.site.each_context(request),
        "media": get_autocomplete_media(),
        "is_current": is_current,
        "form": form,
        "scope": scope,
        "parameters": form.get_parameters(scope),
    }


def _is_large(scope: DashboardScope) -> bool:
    restaurants = Restaurant.with_staged.filter(scope.city_filter)
    limits = (
        (restaurants, MAX_INLINE_RESTAURANTS),
        (DailyStatistics.objects.filter(scope.city_filter), MAX_INLINE_COUNTS),
        (Order.with_staged.filter(restaurant__in=restaurants), MAX_INLINE_COUNTS),
    )
    return any(rows[limit:].exists() for rows, limit in limits)


def _render_report(
    request: HttpRequest, name: str, report: ReportState, context: dict[str, Any]
) -> HttpResponse:
    years = report.data["years"] if report.data else []
    context |= {"report": report, "periods": RECENT_PERIODS | {str(y): str(y) for y in years}}
    return TemplateResponse(request, f"admin/curation/{name}.html", context, headers=report.headers)
