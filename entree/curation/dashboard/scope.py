"""The dashboard's filters."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django import forms
from django.db.models import Q, QuerySet

from entree.catalogue.models import City, Restaurant
from entree.curation.admin.widgets import AutocompleteWidget
from entree.curation.models import DailyStatistics

Metric = DailyStatistics.Metric

RECENT_PERIODS = {"7d": "Last 7 days", "30d": "Last 30 days", "365d": "Last 365 days"}
SOURCES = {"site": "Visits to this site", "log": "Imported logs"}
VISIT_METRICS = (Metric.CHOSE, Metric.LEFT, Metric.IN_PROGRESS)


@dataclass(frozen=True)
class DashboardScope:
    city: City | None = None
    since: date | None = None
    until: date | None = None  # exclusive
    version: int | None = None
    is_logged: bool = False

    @property
    def day_filter(self) -> Q:
        return Q(day__gte=self.since or date.min, day__lt=self.until or date.max)

    @property
    def city_filter(self) -> Q:
        return Q(city=self.city) if self.city else Q()

    @property
    def time_range(self) -> list[datetime | None]:
        """`since` and `until` at midnight UTC."""
        days = (self.since, self.until)
        return [datetime.combine(day, time.min, UTC) if day else None for day in days]

    def get_statistics(self, *metrics: str) -> QuerySet[DailyStatistics]:
        rows = DailyStatistics.objects.filter(
            self.day_filter, self.city_filter, is_logged=self.is_logged, metric__in=metrics
        )
        return rows if self.version is None else rows.filter(model_version=self.version)


class ScopeForm(forms.Form):
    """An invalid field falls back to its default, so that an outdated bookmark still works."""

    city = forms.ModelChoiceField(
        City.objects.all(),
        required=False,
        widget=AutocompleteWidget(
            Restaurant._meta.get_field("city"), attrs={"placeholder": "All cities"}
        ),
    )
    period = forms.RegexField(rf"\A({'|'.join(RECENT_PERIODS)}|[12][0-9]{{3}})\Z", required=False)
    source = forms.ChoiceField(choices=SOURCES, required=False)
    version = forms.IntegerField(required=False, min_value=0, max_value=2**31 - 1)

    def get_scope(self, today: date) -> DashboardScope:
        self.is_valid()
        city, period = self.cleaned_data.get("city"), self.cleaned_data.get("period")
        since = until = None
        if period in RECENT_PERIODS:
            since = today - timedelta(days=int(period.removesuffix("d")) - 1)
        elif period:
            since, until = date(int(period), 1, 1), date(int(period) + 1, 1, 1)
        source = self.cleaned_data.get("source") or _get_default_source(city)
        # A version belongs to one city, and made no screen of an imported log.
        version = self.cleaned_data.get("version") if city and source == "site" else None
        return DashboardScope(city, since, until, version, is_logged=source == "log")

    def get_parameters(self, scope: DashboardScope) -> dict[str, Any]:
        """Return the canonical query parameters of `scope`, which `get_scope` has returned."""
        parameters = {
            "city": scope.city and scope.city.pk,
            "period": self.cleaned_data.get("period") or None,
            "source": "log" if scope.is_logged else "site",
            "version": scope.version,
        }
        return {name: value for name, value in parameters.items() if value is not None}


def _get_default_source(city: City | None) -> str:
    """Return "site", unless `city` has only logged visits. The two are never added up."""
    has_visits = {
        is_logged: DashboardScope(city, is_logged=is_logged).get_statistics(*VISIT_METRICS).exists()
        for is_logged in (False, True)
    }
    return "log" if has_visits[True] and not has_visits[False] else "site"
