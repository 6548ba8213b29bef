"""Changelist actions that several models share, and their confirmation page."""

from collections.abc import Callable, Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.utils import model_ngettext
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils.html import format_html

from entree.common.exceptions import ApplicationError
from entree.curation.admin.widgets import TagsField
from entree.curation.background import MAX_INLINE_ROWS, has_many_references, run_action
from entree.curation.edit_tasks import edit_rows, merge_rows

MAX_MERGE_SIZE = 20


class TagsForm(forms.Form):
    tags = TagsField(help_text="Type a name, or another name for it.")


class MergeForm(forms.Form):
    kept = forms.TypedChoiceField(label="Which one stays?", coerce=int, widget=forms.RadioSelect)

    def __init__(self, data: Any, choices: Sequence[tuple[int, str]]) -> None:
        super().__init__(data, initial={"kept": choices[0][0]})
        self.fields["kept"].choices = choices  # type: ignore[attr-defined]


def get_confirmation_data(request: HttpRequest) -> Any:
    """Return the POST data if it comes from the confirmation page, and otherwise None."""
    return request.POST if "answered" in request.POST else None


def render_confirmation(
    model_admin: admin.ModelAdmin,
    request: HttpRequest,
    form: forms.Form,
    *,
    title: str,
    button: str,
    about: str = "",
) -> TemplateResponse:
    """Render a page that posts the same action and selection again, with the data of `form`."""
    context = model_admin.admin_site.each_context(request) | {
        "title": title,
        "about": about,
        "button": button,
        "form": form,
        "opts": model_admin.opts,
        "media": model_admin.media,
    }
    return TemplateResponse(request, "admin/curation/confirmation.html", context)


def format_row_count(queryset: QuerySet[Any], count: int) -> str:
    return f"{count:,} {model_ngettext(queryset.model._meta, count)}"


def apply_bulk_edit(
    request: HttpRequest, queryset: QuerySet[Any], edit_name: str, value: Any, summary: str
) -> bool:
    """Apply `EDIT_FACTORIES[edit_name](value)`. Return False if it is left to the worker.

    `summary`, such as "Hidden", goes into a message and into each row's history.
    """
    ids = list(queryset.order_by("pk").values_list("pk", flat=True))
    arguments = (queryset.model._meta.label, ids, edit_name, value, summary, request.user.pk)
    description, is_long = (
        f"Editing {format_row_count(queryset, len(ids))}",
        len(ids) > MAX_INLINE_ROWS,
    )
    run_action(request, description, edit_rows, *arguments, is_long=is_long)
    return not is_long


def make_update_action(
    name: str, description: str, values: dict[str, Any], summary: str, **filters: Any
) -> Any:
    """Return an action that writes `values` at once to the selected rows that match `filters`."""

    def handle_action(_: admin.ModelAdmin, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        apply_bulk_edit(request, queryset.filter(**filters), "update", values, summary)

    handle_action.__name__ = name
    return admin.action(handle_action, description=description, permissions=["change"])


def _make_tag_action(label: str, name: str, summary: str) -> Any:
    def handle_action(model_admin: admin.ModelAdmin, request: HttpRequest, queryset: Any) -> Any:
        form = TagsForm(get_confirmation_data(request))
        if not form.is_valid():
            title = f"{label}: {format_row_count(queryset, queryset.count())}"
            return render_confirmation(model_admin, request, form, title=title, button=label)
        tags = list(form.cleaned_data["tags"])
        names = ", ".join(map(str, tags))
        apply_bulk_edit(request, queryset, name, [tag.pk for tag in tags], f"{summary} {names}")
        return None

    handle_action.__name__ = name
    return admin.action(handle_action, description=f"{label}…", permissions=["change"])


add_tags = _make_tag_action("Add tags", "add_tags", "Tagged")
remove_tags = _make_tag_action("Remove tags", "remove_tags", "No longer tagged")


def make_merge_action(
    describe_row: Callable[[Any], str],
    about: str,
    ordering: Sequence[Any] = (),
) -> Any:
    """Return an action that asks which row to keep, and merges the others into it.

    The first row by `ordering`, and then by id, is preselected.
    """

    @admin.action(description="Merge…", permissions=["delete"])
    def merge_selected(model_admin: admin.ModelAdmin, request: HttpRequest, queryset: Any) -> Any:
        rows = {row.pk: row for row in queryset.order_by(*ordering, "pk")[: MAX_MERGE_SIZE + 1]}
        if not 2 <= len(rows) <= MAX_MERGE_SIZE:
            noun = model_admin.opts.verbose_name_plural
            raise ApplicationError(f"Tick from 2 to {MAX_MERGE_SIZE} {noun}.")
        label = '<span>{} <span class="aside">{}</span></span>'
        choices = [(pk, format_html(label, row, describe_row(row))) for pk, row in rows.items()]
        form = MergeForm(get_confirmation_data(request), choices)
        if not form.is_valid():
            title = f"Merge {format_row_count(queryset, len(rows))}"
            return render_confirmation(
                model_admin, request, form, title=title, about=about, button="Merge"
            )
        kept, model = rows.pop(form.cleaned_data["kept"]), queryset.model
        arguments = (model._meta.label, kept.pk, list(rows), request.user.pk)
        is_long = has_many_references(model, list(rows))
        return run_action(
            request, f"The merge into “{kept}”", merge_rows, *arguments, is_long=is_long
        )

    return merge_selected
