"""The admin pages that upload, preview, import, revert and export."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header

from entree.catalogue.selectors import get_city
from entree.common.exceptions import NotFoundError
from entree.imports.export import export_csv
from entree.imports.forms import ImportSettingsForm, UploadForm
from entree.imports.models import ImportKind, ImportRun, Upload, UploadPart
from entree.imports.reverting import get_import_runs
from entree.imports.tasks import (
    RUN_RETENTION,
    UPLOAD_RETENTION,
    create_upload,
    start_revert,
    start_upload,
)


class _ImportAdmin(admin.ModelAdmin):
    list_title: str

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": self.list_title})

    def get_object_or_404(self, request: HttpRequest, object_id: str) -> Any:
        _require_permission(self.has_view_permission(request))
        if row := self.get_object(request, object_id):
            return row
        raise Http404(f"There is no such {self.opts.verbose_name}.")

    def render_page(
        self, request: HttpRequest, template: str, *, is_busy: bool = False, **context: Any
    ) -> HttpResponse:
        context |= self.admin_site.each_context(request)
        headers = {"Refresh": "1"} if is_busy else {}
        return TemplateResponse(request, f"admin/imports/{template}.html", context, headers=headers)


@admin.register(Upload)
class UploadAdmin(_ImportAdmin):
    list_title = "Uploads"
    about = (
        f"Files of the last {UPLOAD_RETENTION.days} days. Deleting one does not revert its import."
    )
    list_display = ("name", "kind", "state", "message", "uploaded_at")

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("export/", admin_view(self.export_view), name="imports_upload_export"),
            path(
                "<int:pk>/report/", admin_view(self.download_report), name="imports_upload_report"
            ),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Upload]:
        return super().get_queryset(request).filter(kind__in=_get_permitted_kinds(request))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Do not list the parts, which would read every file into memory."""
        return [str(upload) for upload in objs], {"uploads": len(objs)}, set(), []

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _require_permission(self.has_add_permission(request))
        data = (request.POST, request.FILES) if request.method == "POST" else ()
        initial = {"kind": ImportKind.RESTAURANTS} | request.GET.dict()
        form = UploadForm(*data, kinds=_get_permitted_kinds(request), initial=initial)
        if form.is_valid():
            file, kind = form.cleaned_data["file"], form.cleaned_data["kind"]
            return redirect(create_upload(file, kind, form.get_options(), request.user.pk))
        return self.render_page(request, "upload", title="Import a file", form=form)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        upload = self.get_object_or_404(request, object_id)
        form = ImportSettingsForm(request.POST if request.method == "POST" else None, upload=upload)
        if request.method == "POST":
            _require_permission(self.has_change_permission(request))
            if upload.is_busy or upload.state == Upload.State.DONE:
                return redirect(upload)
            if form.is_valid():
                _submit_settings(request, upload, form)
                return redirect(upload)
        return self.render_page(
            request, "preview", is_busy=upload.is_busy, title=upload.name, upload=upload, form=form
        )

    def download_report(self, request: HttpRequest, pk: int) -> StreamingHttpResponse:
        upload = self.get_object_or_404(request, str(pk))
        return _build_csv_response(upload.read_parts(UploadPart.Of.REPORT), f"report-{pk}.csv")

    def export_view(self, request: HttpRequest) -> StreamingHttpResponse:
        _require_permission(request.user.has_perm("catalogue.view_restaurant"))
        try:
            city = get_city(request.GET["city"]) if request.GET.get("city") else None
        except NotFoundError as error:
            raise Http404(error) from error
        # Excel reads a file without a byte order mark as Windows-1252.
        chunks = chain(["\ufeff"], export_csv(city))
        return _build_csv_response(chunks, f"{city.slug if city else 'restaurants'}.csv")


@admin.register(ImportRun)
class ImportRunAdmin(_ImportAdmin):
    list_title = "Past imports"
    about = f"Imports of the last {RUN_RETENTION.days} days. Open one to revert it."
    list_display = ("file_name", "kind", "state", "summary", "imported_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ImportRun]:
        return get_import_runs().filter(kind__in=_get_permitted_kinds(request))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        run = self.get_object_or_404(request, object_id)
        if request.method == "POST":
            _require_permission(self.has_change_permission(request))
            self.log_change(request, run, "Reverted.")
            start_revert(run)
            return redirect(request.path)
        is_busy = run.state == ImportRun.State.REVERTING
        return self.render_page(request, "run", is_busy=is_busy, title=run.file_name, run=run)


def _submit_settings(request: HttpRequest, upload: Upload, form: ImportSettingsForm) -> None:
    """Import `upload` only with the settings that were previewed, and otherwise preview it."""
    is_confirmed = "confirm" in request.POST and upload.state == Upload.State.PREVIEWED
    if is_confirmed and form.has_changed():
        messages.warning(request, "You changed a setting, so here is a new preview first.")
        is_confirmed = False
    close_missing = is_confirmed and request.POST["confirm"] == "close_missing"
    start_upload(
        upload, form.get_options() | {"close_missing": close_missing}, confirmed=is_confirmed
    )


def _get_permitted_kinds(request: HttpRequest) -> list[ImportKind]:
    """Orders hold personal data, which curators may not see."""
    can_see_orders = request.user.has_perm("visits.add_order")
    return [kind for kind in ImportKind if kind != ImportKind.ORDERS or can_see_orders]


def _require_permission(is_permitted: bool) -> None:
    if not is_permitted:
        raise PermissionDenied


def _build_csv_response(
    chunks: Iterable[str] | Iterable[bytes], name: str
) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(chunks, content_type="text/csv; charset=utf-8", headers=headers)
