"""The Models page: each city's serving version, its tuned settings and its retraining."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.tasks import task
from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from django.urls import URLPattern, reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from entree.catalogue.models import City
from entree.common.exceptions import ApplicationError
from entree.curation.admin.actions import get_confirmation_data, render_confirmation
from entree.curation.admin.base import (
    EntreeAdmin,
    ObjectTool,
    get_changelist_url,
    render_badge,
    render_link,
    report_errors_as_messages,
)
from entree.curation.admin.filters import AutocompleteFilter
from entree.curation.admin.locking import OptimisticLockingForm
from entree.curation.admin.model_versions import render_row_buttons
from entree.curation.admin.widgets import AutocompleteWidget
from entree.curation.background import TASK_PRIORITY
from entree.learning.curves import is_curve_pending, request_learning_curve
from entree.learning.models import ModelKind, ModelVersion, TrainingState
from entree.learning.registry import filter_predecessors
from entree.learning.tasks import request_retrain
from entree.learning.training import TRAINING_SOURCES

State, Status = TrainingState.State, ModelVersion.Status
MAY_TRAIN = "learning.change_trainingstate"
_REFRESH_SECONDS = 5
# A label names the retrain, so that it is not read as the status of the serving version.
_STATE_BADGES: dict[str, tuple[str, str]] = {
    State.QUEUED: ("Retrain queued", "warn"),
    State.RUNNING: ("Retraining", "warn"),
    State.FAILED: ("Last retrain failed", "bad"),
}


@task(priority=TASK_PRIORITY)
def queue_retrains(city_ids: list[int]) -> str:
    """Request a retrain of each model of `city_ids` that has history, and return a message."""
    queued_count = 0
    for kind, source in TRAINING_SOURCES.items():
        for city in source.get_cities_with_history().filter(pk__in=city_ids):
            request_retrain(city, kind)
            queued_count += 1
    if not queued_count:
        raise ApplicationError(
            "There are no visits or orders to learn from yet. Until then, tags serve."
        )
    return f"Queued for retraining: {queued_count:,} model{pluralize(queued_count)}."


def retrain_city(city: City) -> str:
    return queue_retrains.call([city.pk])


def _retrain_model(training: TrainingState) -> str:
    request_retrain(training.city, training.kind)
    return f"Queued for retraining: {training}."


def _measure_learning(training: TrainingState) -> str:
    request_learning_curve(training)
    return f"Queued. In a minute or two, open “{training}” below to see its learning curve."


def _render_version_link(version_id: int) -> str:
    url = reverse("admin:learning_modelversion_change", args=[version_id])
    return render_link(f"Version {version_id}", url)


class RetrainCityForm(forms.Form):
    city = forms.ModelChoiceField(
        City.objects.all(), widget=AutocompleteWidget(TrainingState._meta.get_field("city"))
    )


class TrainingSettingsForm(OptimisticLockingForm):
    def clean_settings(self) -> dict[str, Any]:
        """Reject whatever the next retrain would reject."""
        settings = self.cleaned_data["settings"] or {}
        if not isinstance(settings, dict):
            raise forms.ValidationError('Give names and values, such as {"seed": 1}, or nothing.')
        try:
            TRAINING_SOURCES[self.instance.kind].build_settings(settings)
        except ApplicationError as error:
            raise forms.ValidationError(str(error.__cause__)) from error
        return settings


@admin.register(TrainingState)
class TrainingStateAdmin(EntreeAdmin):
    about = "Each retrains by itself once enough has happened. A rollback holds until released."
    form = TrainingSettingsForm
    list_display = ["__str__", "render_serving_version", "render_last_retrain", "render_buttons"]
    list_filter = [("city", AutocompleteFilter), "kind", "state"]
    ordering = ["-city__size", "city_id", "-kind"]
    readonly_fields = [
        "city",
        "kind",
        "render_serving_version",
        "render_last_retrain",
        "render_learning_curve",
    ]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[TrainingState]:
        versions = ModelVersion.objects.filter(city=OuterRef("city"), kind=OuterRef("kind"))
        live = versions.filter(status=Status.LIVE)
        waiting = versions.filter(status=Status.WAITING).order_by("-pk")
        predecessors = filter_predecessors(versions, OuterRef("live_id"))
        states = super().get_queryset(request).select_related("city")
        return states.annotate(live_id=Subquery(live.values("pk"))).annotate(
            is_held=Subquery(live.values("held")),
            waiting_id=Subquery(waiting.values("pk")[:1]),
            predecessor_id=Subquery(predecessors.values("pk")[:1]),
        )

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Ask for a city and retrain it, since a row is created by its first retrain."""
        if not self.has_change_permission(request):
            raise PermissionDenied
        form = RetrainCityForm(get_confirmation_data(request))
        if not form.is_valid():
            return render_confirmation(
                self, request, form, title="Retrain a city", button="Retrain now"
            )
        with report_errors_as_messages(request):
            messages.success(request, retrain_city(form.cleaned_data["city"]))
        return redirect(get_changelist_url(TrainingState))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [
            self.make_button_route("retrain", _retrain_model, MAY_TRAIN),
            self.make_button_route("measure", _measure_learning, MAY_TRAIN),
            *super().get_urls(),
        ]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        *fields, curve_field = self.readonly_fields
        has_curve = obj and obj.kind == ModelKind.RESTAURANTS
        return [*fields, curve_field, "settings"] if has_curve else [*fields, "settings"]

    def get_object_tools(self, training: TrainingState) -> list[ObjectTool]:
        if training.kind != ModelKind.RESTAURANTS:
            return []
        url = reverse("admin:learning_trainingstate_measure", args=[training.pk])
        return [ObjectTool("Measure learning", url, MAY_TRAIN, posts=True)]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, {"title": "Models"})
        unfinished = TrainingState.objects.filter(state__in=[State.QUEUED, State.RUNNING])
        if response.status_code == 200 and unfinished.exists():
            response["Refresh"] = str(_REFRESH_SECONDS)
        return response

    def get_list_tools(self, request: HttpRequest) -> list[ObjectTool]:
        versions_url = get_changelist_url(ModelVersion)
        return [
            ObjectTool("Retrain a city", reverse("admin:learning_trainingstate_add"), MAY_TRAIN),
            ObjectTool("All versions", versions_url, "learning.view_modelversion"),
        ]

    @admin.display(description="serving")
    def render_serving_version(self, training: Any) -> str:
        if not training.live_id:
            return "No model yet"
        link = _render_version_link(training.live_id)
        if not training.is_held:
            return format_html("{} {}", link, render_badge("Live", "good"))
        html = format_html("{} {}", link, render_badge("Live, held", "warn"))
        if training.waiting_id:
            waiting = _render_version_link(training.waiting_id)
            return format_html('{} <span class="aside">{} serves on release.</span>', html, waiting)
        return html

    @admin.display(description="last retrain", ordering="state")
    def render_last_retrain(self, training: TrainingState) -> str:
        badge = _STATE_BADGES.get(training.state)
        time = format_html('<span class="aside">{}</span>', naturaltime(training.changed_at))
        parts = [render_badge(*badge) if badge else "", training.message, time]
        return format_html_join(" ", "{}", zip(filter(None, parts)))

    @admin.display(description="learning curve")
    def render_learning_curve(self, training: TrainingState) -> str:
        points = (training.curve or {}).get("points", [])
        context = {
            "curve": training.curve,
            "measured_at": training.curve_measured_at,
            "best_mrr": max((point["mrr"]["value"] for point in points), default=1),
            "is_pending": is_curve_pending(training),
        }
        # The admin would turn each newline of a read-only field into a line break.
        html = render_to_string("admin/curation/learning_curve.html", context)
        return mark_safe(html.replace("\n", " "))

    @admin.display(description="actions")
    def render_buttons(self, training: Any) -> str:
        buttons = [("Retrain now", "trainingstate_retrain", training.pk)]
        if training.predecessor_id:  # by id, so that a double click rolls back only once
            buttons.append(("Roll back", "modelversion_serve", training.predecessor_id))
        if training.is_held:
            buttons.append(("Release", "modelversion_release", training.live_id))
        return render_row_buttons(buttons)
