"""Base classes and helpers for every list and form in the admin."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from typing import Any
from uuid import uuid4

from django import forms
from django.contrib import admin, messages
from django.contrib.admin import ActionLocation
from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import capfirst
from django.views.decorators.http import require_POST

from entree.common.exceptions import ApplicationError
from entree.curation.admin.deletion import DeletionSummaryAdmin
from entree.curation.admin.locking import MultilineField, OptimisticLockingForm
from entree.curation.admin.pagination import CappedPaginator, DeferredJoinPaginator
from entree.curation.admin.widgets import (
    AutocompleteWidget,
    MultipleAutocompleteWidget,
    get_autocomplete_media,
    is_id,
)
from entree.curation.models import FormSubmission

_SUBMISSION_RETENTION = timedelta(days=7)


@dataclass(frozen=True)
class ObjectTool:
    """A link at the top of a page or, if `posts` is true, a button."""

    label: str
    url: str
    permission: str
    posts: bool = False


def get_changelist_url(model: type[models.Model], **filters: Any) -> str:
    url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
    return f"{url}?{urlencode(filters)}" if filters else url


def render_badge(text: str, css_class: str = "") -> str:
    """`css_class` is "good", "warn", "bad" or empty."""
    return format_html('<span class="badge {}">{}</span>', css_class, text)


def render_link(text: object, url: str) -> str:
    return format_html('<a href="{}">{}</a>', url, text)


@contextmanager
def report_errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Suppress an `ApplicationError`, and show its text on the next page."""
    try:
        yield
    except ApplicationError as error:
        messages.error(request, str(error))


class EntreeAdmin(DeletionSummaryAdmin):
    """Adds autocomplete widgets, page tools, optimistic locking and idempotent saves.

    A subclass's `form` must extend `OptimisticLockingForm` to be locked.
    """

    form = OptimisticLockingForm
    formfield_overrides = {models.TextField: {"form_class": MultilineField}}
    paginator = DeferredJoinPaginator
    list_per_page = 50
    list_max_show_all = 0
    # A join could make the database sort the whole table. `FETCH_PEERS` loads one page's rows.
    list_select_related = ()
    # Each of these would count the whole table.
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    about = ""  # shown under the list's title
    already_saved_message = "That form had already been saved, so it was not saved again."

    @property
    def media(self) -> forms.Media:
        return super().media + get_autocomplete_media()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).fetch_mode(models.FETCH_PEERS)

    def get_list_tools(self, request: HttpRequest) -> list[ObjectTool]:
        return []

    def get_object_tools(self, obj: Any) -> list[ObjectTool]:
        return []

    def get_action_choices(
        self,
        request: HttpRequest,
        default_choices: Any = None,
        action_location: ActionLocation = ActionLocation.CHANGE_LIST,
    ) -> Any:
        return super().get_action_choices(request, [("", "For those ticked…")], action_location)

    def get_changelist_form(self, request: HttpRequest, **kwargs: Any) -> Any:
        return super().get_changelist_form(request, form=OptimisticLockingForm, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {
            "title": capfirst(self.opts.verbose_name_plural),
            "tools": _filter_permitted_tools(request, self.get_list_tools(request)),
            **(extra_context or {}),
        }
        with report_errors_as_messages(request):
            if "_save" in request.POST:
                return self._save_changelist(request, context)
            return super().changelist_view(request, context)
        return redirect(request.get_full_path())

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method != "POST":
            return super().changeform_view(request, object_id, *args, **kwargs)
        with transaction.atomic():
            submission, is_new = _record_submission(request)
            if not is_new:
                messages.info(request, self.already_saved_message)
                return redirect(get_changelist_url(self.model))
            self._lock_rows([object_id or ""])
            response = super().changeform_view(request, object_id, *args, **kwargs)
            if "adminform" in (getattr(response, "context_data", None) or {}):  # it has errors
                submission.delete()
            return response

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if isinstance(form, OptimisticLockingForm):
            form.save_changed_columns()
        else:
            super().save_model(request, obj, form, change)

    def render_change_form(
        self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if obj := kwargs.get("obj"):
            tools = _filter_permitted_tools(request, self.get_object_tools(obj))
            context.update(title=str(obj), subtitle=None, tools=tools)
        return super().render_change_form(request, context, *args, **kwargs)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and db_field.is_relation:
            # The icon that deletes the related row looks as if it only cleared the field.
            field.widget.can_delete_related = field.widget.can_change_related = False
        return field

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        kwargs.setdefault("widget", AutocompleteWidget(db_field))
        return super().formfield_for_foreignkey(db_field, request, **kwargs)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name in self.autocomplete_fields:
            kwargs.setdefault("widget", MultipleAutocompleteWidget(db_field))
        return super().formfield_for_manytomany(db_field, request, **kwargs)

    def get_permitted_object(self, request: HttpRequest, pk: str, permission: str) -> Any:
        if not request.user.has_perm(permission):
            raise PermissionDenied
        if not (obj := is_id(pk) and self.get_object(request, pk)):
            raise Http404
        return obj

    def make_button_route(
        self, name: str, handler: Callable[[Any], str], permission: str, redirect_model: Any = None
    ) -> URLPattern:
        """Return the route `<pk>/<name>/`, which calls `handler` with that row on a POST.

        `handler` returns a success message or raises `ApplicationError`. The view redirects to
        the changelist of `redirect_model`, by default this admin's own.
        """

        @wraps(handler)
        def run_handler(request: HttpRequest, pk: str) -> HttpResponse:
            obj = self.get_permitted_object(request, pk, permission)
            with report_errors_as_messages(request):
                message = handler(obj)
                self.log_change(request, obj, message)
                messages.success(request, message)
            return redirect(get_changelist_url(redirect_model or self.model))

        view = self.admin_site.admin_view(require_POST(run_handler))
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"
        return path(f"<pk>/{name}/", view, name=f"{prefix}_{name}")

    @transaction.atomic
    def _save_changelist(self, request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
        self._lock_rows(pk for key, pk in request.POST.dict().items() if key.endswith("-id"))
        response = super().changelist_view(request, context)
        changelist = (getattr(response, "context_data", None) or {}).get("cl")
        if not (changelist and changelist.formset):
            return response
        instances = [form.instance for form in changelist.formset.forms]
        if not all(instance.pk for instance in instances):
            raise ApplicationError(
                "Nothing was saved: a row on that page has been deleted. Make your changes again."
            )
        # Django pairs rows and forms by index, but the list may have changed since it loaded.
        changelist.result_list = instances
        return response

    def _lock_rows(self, ids: Iterable[Any]) -> None:
        """Block concurrent writes to `ids` between the form's conflict check and its save."""
        rows = self.model._base_manager.filter(pk__in=[pk for pk in ids if is_id(pk)])
        list(rows.select_for_update(no_key=True).order_by("pk").values_list("pk"))


class ReadOnlyAdmin(EntreeAdmin):
    """For long tables that only the application writes. Lists the newest rows first."""

    paginator = CappedPaginator
    ordering = ["-pk"]
    sortable_by = ()
    deletable = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.deletable and super().has_delete_permission(request, obj)


def _filter_permitted_tools(request: HttpRequest, tools: list[ObjectTool]) -> list[ObjectTool]:
    return [tool for tool in tools if request.user.has_perm(tool.permission)]


def _record_submission(request: HttpRequest) -> tuple[FormSubmission, bool]:
    """Return `(submission, is_new)`. A concurrent duplicate waits for the first to commit.

    The CSRF token is masked anew for each page, so equal data means one page was sent twice.
    """
    FormSubmission.objects.filter(created_at__lt=timezone.now() - _SUBMISSION_RETENTION).delete()
    # Without the token, as from a script, nothing identifies the page: never treat it as a repeat.
    nonce = "" if "csrfmiddlewaretoken" in request.POST else uuid4().hex
    content = f"{request.path} {request.POST.urlencode()} {nonce}"
    digest = salted_hmac("entree.curation.FormSubmission", content, algorithm="sha256").hexdigest()
    return FormSubmission.objects.get_or_create(digest=digest)
