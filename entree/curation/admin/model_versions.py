"""The admin of model versions: their metrics, rolling back and releasing."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, reverse
from django.utils.html import format_html, format_html_join

from entree.curation.admin.base import ObjectTool, ReadOnlyAdmin, render_badge
from entree.curation.admin.filters import AutocompleteFilter
from entree.learning.models import ModelVersion, TrainingState
from entree.learning.registry import release_rollback, roll_back_model

type RowButton = tuple[str, str, int]  # label, URL name without the app's prefix, primary key

Status = ModelVersion.Status
_MAY_SERVE = "learning.change_modelversion"
_BADGE_STYLES: dict[str, str] = {
    Status.LIVE: "good",
    Status.WAITING: "warn",
    Status.REJECTED: "bad",
    Status.CORRUPT: "bad",
}


def render_row_buttons(buttons: Iterable[RowButton]) -> str:
    """Render submit buttons that use the changelist's form, and so its CSRF token."""
    return format_html_join(
        " ",
        '<button class="button" formaction="{}">{}</button>',
        ((_get_button_url(url_name, pk), label) for label, url_name, pk in buttons),
    )


def _get_button_url(url_name: str, pk: int) -> str:
    return reverse(f"admin:learning_{url_name}", args=[pk])


def _serve_version(version: ModelVersion) -> str:
    roll_back_model(version.city, version.kind, version_id=version.pk)
    return f"{version} now serves, and stays until you release it."


def _release_version(version: ModelVersion) -> str:
    if promoted := release_rollback(version.city, version.kind):
        return f"Released. {promoted} now serves."
    return "Released. The next retrain that passes its checks will serve."


def _list_buttons(version: ModelVersion) -> list[RowButton]:
    if version.held:
        return [("Release", "modelversion_release", version.pk)]
    if version.status == Status.RETIRED:
        return [("Roll back to this", "modelversion_serve", version.pk)]
    if version.status == Status.SUPERSEDED:
        return [("Serve this", "modelversion_serve", version.pk)]
    return []


def _flatten_metrics(metrics: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield a `(label, formatted value)` pair for each leaf of `metrics`."""
    for name, value in metrics.items():
        label = f"{prefix}{name.replace('_', ' ')}"
        if isinstance(value, dict):
            yield from _flatten_metrics(value, f"{label} › ")
        elif isinstance(value, float):
            yield label, f"{value:,.4g}"
        elif value is not None:
            yield label, f"{value:,}" if type(value) is int else str(value)


@admin.register(ModelVersion)
class ModelVersionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "render_status", "created_at", "reason", "render_buttons"]
    list_filter = [("city", AutocompleteFilter), "kind", "status"]
    fields = [
        "city",
        "kind",
        "render_status",
        "created_at",
        "promoted_at",
        "reason",
        "render_metrics",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelVersion]:
        return super().get_queryset(request).select_related("city").defer("arrays", "shared_arrays")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.make_button_route("serve", _serve_version, _MAY_SERVE, TrainingState),
            self.make_button_route("release", _release_version, _MAY_SERVE, TrainingState),
            *super().get_urls(),
        ]

    def get_object_tools(self, row: ModelVersion) -> list[ObjectTool]:
        return [
            ObjectTool(label, _get_button_url(url_name, pk), _MAY_SERVE, posts=True)
            for label, url_name, pk in _list_buttons(row)
        ]

    @admin.display(description="status")
    def render_status(self, version: ModelVersion) -> str:
        label = "Live, held" if version.held else version.get_status_display()
        return render_badge(label, _BADGE_STYLES.get(version.status, ""))

    @admin.display(description="actions")
    def render_buttons(self, version: ModelVersion) -> str:
        return render_row_buttons(_list_buttons(version))

    @admin.display(description="Figures")
    def render_metrics(self, version: ModelVersion) -> str:
        metrics = _flatten_metrics(version.figures)
        rows = format_html_join("", "<tr><th>{}</th><td>{}</td></tr>", metrics)
        return format_html('<table class="plain">{}</table>', rows)
