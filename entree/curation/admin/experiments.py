"""Experiments: starting and stopping one, its report, and the export of events."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.http import content_disposition_header

from entree.common.exceptions import ApplicationError
from entree.curation.admin.base import EntreeAdmin, ObjectTool, render_badge
from entree.curation.admin.locking import OptimisticLockingForm
from entree.curation.reports import get_report
from entree.experiments import services
from entree.experiments.export import export_events, select_visits
from entree.experiments.models import Experiment, Variant
from entree.experiments.outcomes import load_outcomes
from entree.experiments.report import MISMATCH_WARNING, VariantResult, build_report

MAX_INLINE_ENROLLMENTS = 3000
_STOP_PERMISSION = "experiments.change_experiment"
_EXPORT_PERMISSION = "visits.view_visit"


class ExperimentForm(OptimisticLockingForm):
    variants = forms.CharField(
        initial="live,popularity",
        max_length=300,
        widget=admin.widgets.AdminTextInputWidget,
        help_text=f"Separated by commas, the control first. Each is {services.VARIANT_SYNTAX}.",
    )

    def clean(self) -> Any:
        data = self.cleaned_data
        if "city" in data and "variants" in data:
            texts = {name: data.get(name, "") for name in ("consent_text", "questionnaire_url")}
            try:
                data["variants"] = services.parse_variants(data["variants"], data["city"])
                services.check_experiment(Experiment(city=data["city"], **texts))
            except ApplicationError as error:
                raise forms.ValidationError(str(error)) from error
        return super().clean()


@dataclass(frozen=True)
class PlottedResult:
    """`result` with the x coordinates of its difference, as percentages. Zero is at 50%."""

    result: VariantResult
    estimate: str = ""
    low: str = ""
    high: str = ""


def _plot_results(results: list[VariantResult]) -> list[PlottedResult]:
    limit = max((abs(x) for result in results for x in result.difference or ()), default=1)
    return [
        PlottedResult(result, *(f"{50 + 46 * x / limit:.1f}%" for x in result.difference or ()))
        for result in results
    ]


def render_results(experiment_id: int) -> str:
    if not (experiment := Experiment.objects.filter(pk=experiment_id).first()):
        return ""  # it was deleted before the worker came to it
    report = build_report(load_outcomes(experiment), experiment.min_effect)
    context = {
        "report": report,
        "mismatch_warning": MISMATCH_WARNING,
        "plots": [(metric, _plot_results(rows)) for metric, rows in report.results.items()],
    }
    return render_to_string("admin/experiments/results.html", context)


@admin.register(Experiment)
class ExperimentAdmin(EntreeAdmin):
    about = "An experiment splits a city's visitors evenly between rankings. It starts when saved."
    form = ExperimentForm
    fields = ["name", "city", "variants", "min_effect", "consent_text", "questionnaire_url"]
    list_display = ["name", "city", "variant_names", "started_at", "status_badge"]
    ordering = ["-pk"]
    deletion_note = "Its report is lost. Its visits and orders stay."

    def get_queryset(self, request: HttpRequest) -> QuerySet[Experiment]:
        return super().get_queryset(request).prefetch_related("variants")

    def get_urls(self) -> list[URLPattern]:
        def stop_experiment(experiment: Experiment) -> str:
            services.stop_experiment(experiment)
            return f"“{experiment}” has ended."

        return [
            self.make_button_route("stop", stop_experiment, _STOP_PERMISSION),
            path("events.csv", self.admin_site.admin_view(self.export_view), name="export_events"),
            *super().get_urls(),
        ]

    def get_object_tools(self, obj: Experiment) -> list[ObjectTool]:
        export_url = reverse("admin:export_events", query={"experiment": obj.name})
        stop_url = reverse("admin:experiments_experiment_stop", args=[obj.pk])
        stop_tools = [] if obj.ended_at else [ObjectTool("Stop", stop_url, _STOP_PERMISSION, True)]
        return [ObjectTool("Export its events", export_url, _EXPORT_PERMISSION), *stop_tools]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        variants: list[Variant] = form.cleaned_data["variants"]
        services.start_experiment(obj, variants)

    def response_add(
        self, request: HttpRequest, obj: Any, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        return redirect("admin:experiments_experiment_change", obj.pk)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Experiment]) -> None:
        for experiment in queryset:
            services.stop_experiment(experiment)
        super().delete_queryset(request, queryset)

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Show the report. An experiment cannot be edited, since that would invalidate it."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        if not (experiment := self.get_object(request, object_id)):
            raise Http404
        is_large = experiment.enrollments.all()[MAX_INLINE_ENROLLMENTS:].exists()
        report = get_report(render_results, experiment.pk, is_large=is_large)
        tools = self.get_object_tools(experiment)
        context = self.admin_site.each_context(request) | {
            "title": f"Experiment “{experiment}”",
            "experiment": experiment,
            "study_url": request.build_absolute_uri(experiment.study_path),
            "report": report,
            "tools": [tool for tool in tools if request.user.has_perm(tool.permission)],
        }
        return TemplateResponse(
            request, "admin/experiments/report.html", context, headers=report.headers
        )

    def export_view(self, request: HttpRequest) -> Any:
        """Download every event, or those of the experiment named in the query string."""
        if not request.user.has_perm(_EXPORT_PERMISSION):
            raise PermissionDenied
        name = request.GET.get("experiment", "").replace("\0", "")
        experiment = get_object_or_404(Experiment, name=name) if name else None
        # Excel reads a file without a byte order mark as Windows-1252.
        chunks = chain(["\ufeff"], export_events(select_visits(experiment=experiment)))
        disposition = content_disposition_header(True, f"{name or 'all'}-events.csv")
        return StreamingHttpResponse(
            chunks, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition}
        )

    @admin.display(description="variants")
    def variant_names(self, experiment: Experiment) -> str:
        return ", ".join(map(str, experiment.variants.all()))

    @admin.display(description="status", ordering="ended_at")
    def status_badge(self, experiment: Experiment) -> str:
        return render_badge("Ended") if experiment.ended_at else render_badge("Running", "good")
