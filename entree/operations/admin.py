"""The admin's list of background tasks."""

from datetime import datetime
from importlib import import_module
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.tasks import TaskResultStatus
from django.utils.html import format_html
from django_tasks_db.models import DBTaskResult, get_date_max

from entree.curation.admin.base import ReadOnlyAdmin
from entree.operations.task_queue import retry_tasks

import_module("django_tasks_db.admin")  # registers the page that this one replaces
admin.site.unregister(DBTaskResult)

_STATUS_LABELS = {
    TaskResultStatus.READY: "Waiting",
    TaskResultStatus.RUNNING: "Running",
    TaskResultStatus.SUCCESSFUL: "Done",
    TaskResultStatus.FAILED: "Failed",
}


@admin.register(DBTaskResult)
class BackgroundTaskAdmin(ReadOnlyAdmin):
    """It never shows a task's arguments, because those of a mail include a reset link."""

    list_display = ("get_name", "get_status", "get_error", "enqueued_at", "get_next_attempt")
    fields = ("get_name", "get_status", "enqueued_at", "started_at", "finished_at", "get_traceback")
    list_filter = ("status",)
    ordering = ["-enqueued_at"]
    actions = ["retry_selected", "discard_selected"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return super().changelist_view(request, {"title": "Background tasks"})

    def has_manage_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(f"{self.opts.app_label}.change_{self.opts.model_name}")

    @admin.display(description="task")
    def get_name(self, row: DBTaskResult) -> str:
        return row.task_name.replace("_", " ").capitalize()

    @admin.display(description="status")
    def get_status(self, row: DBTaskResult) -> str:
        return _STATUS_LABELS[TaskResultStatus(row.status)]

    @admin.display(description="last error")
    def get_error(self, row: DBTaskResult) -> str:
        return row.traceback.partition("\n")[0][:200]

    @admin.display(description="next attempt")
    def get_next_attempt(self, row: DBTaskResult) -> datetime | None:
        is_postponed = row.status == TaskResultStatus.READY and row.run_after != get_date_max()
        return row.run_after if is_postponed else None

    @admin.display(description="last error")
    def get_traceback(self, row: DBTaskResult) -> str | None:
        return format_html("<pre>{}</pre>", row.traceback) if row.traceback else None

    @admin.action(description="Retry now", permissions=["manage"])
    def retry_selected(self, request: HttpRequest, rows: QuerySet[DBTaskResult]) -> None:
        messages.success(request, f"Tasks queued again: {retry_tasks(rows)}.")

    @admin.action(description="Discard, if failed", permissions=["manage"])
    def discard_selected(self, request: HttpRequest, rows: QuerySet[DBTaskResult]) -> None:
        deleted_count, _ = rows.filter(status=TaskResultStatus.FAILED).delete()
        messages.success(request, f"Failed tasks discarded: {deleted_count}.")
