"""What curators have done: merges, deletions and the change log."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_POST

from entree.catalogue.models import Tombstone
from entree.curation.admin.base import (
    ObjectTool,
    ReadOnlyAdmin,
    get_changelist_url,
    render_badge,
    report_errors_as_messages,
)
from entree.curation.admin.filters import AutocompleteFilter
from entree.curation.background import run_action
from entree.curation.edit_tasks import revert_merge
from entree.curation.models import Merge

_MAX_INLINE_CHANGES = 20  # each is a transaction of up to 500 rows
_UNDO_PERMISSION = "curation.change_merge"
_MERGE_BADGE_CLASSES: dict[str, str] = {
    Merge.Status.MERGED: "good",
    Merge.Status.INCOMPLETE: "warn",
}


@admin.register(Merge)
class MergeAdmin(ReadOnlyAdmin):
    about = "Open a merge to undo it. Edits, clicks and orders made since then stay where they are."
    list_display = ["summary", "kind", "merged_at", "status_badge"]
    list_filter = ["kind", "status"]
    search_fields = ["summary"]
    fields = ["kind", "merged_at", "status_badge"]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.undo_view))
        return [path("<pk>/undo/", view, name="curation_merge_undo"), *super().get_urls()]

    def undo_view(self, request: HttpRequest, pk: str) -> HttpResponse:
        merge = self.get_permitted_object(request, pk, _UNDO_PERMISSION)
        is_long = merge.changes.count() > _MAX_INLINE_CHANGES
        arguments = (merge.pk, request.user.pk)
        with report_errors_as_messages(request):
            run_action(request, "Undoing the merge", revert_merge, *arguments, is_long=is_long)
        return redirect(get_changelist_url(Merge))

    def get_object_tools(self, obj: Merge) -> list[ObjectTool]:
        if obj.status == Merge.Status.UNDONE:
            return []
        url = reverse("admin:curation_merge_undo", args=[obj.pk])
        return [ObjectTool("Undo this merge", url, _UNDO_PERMISSION, posts=True)]

    @admin.display(description="status")
    def status_badge(self, merge: Merge) -> str:
        return render_badge(merge.get_status_display(), _MERGE_BADGE_CLASSES.get(merge.status, ""))


@admin.register(Tombstone)
class TombstoneAdmin(ReadOnlyAdmin):
    about = "No import or restore brings these back, until you allow it."
    list_display = fields = ("name", "kind", "location", "deleted_at")
    list_filter = ["kind"]
    search_fields = ["name"]
    actions = ["allow_again"]

    def has_allow_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("catalogue.delete_tombstone")

    @admin.action(description="Allow again", permissions=["allow"])
    def allow_again(self, request: HttpRequest, queryset: Any) -> None:
        count, _ = Tombstone.objects.filter(pk__in=queryset.values("pk")).delete()
        self.message_user(request, f"The next import or restore may bring these back: {count:,}.")

    @admin.display(description="where")
    def location(self, tombstone: Tombstone) -> object:
        return tombstone.restaurant or tombstone.city


@admin.register(LogEntry)
class LogEntryAdmin(ReadOnlyAdmin):
    about = "Who changed what in the admin."
    list_display = ["action_time", "user", "content_type", "object_repr", "change_summary"]
    list_filter = [("user", AutocompleteFilter), "action_flag"]

    @admin.display(description="change")
    def change_summary(self, entry: LogEntry) -> str:
        return entry.get_change_message()
