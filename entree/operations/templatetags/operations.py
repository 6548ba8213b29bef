from datetime import timedelta
from typing import Any

from django import template
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

register = template.Library()
STALLED_AFTER = timedelta(minutes=10)


@register.inclusion_tag("operations/task_alerts.html", takes_context=True)
def show_task_alerts(context: template.Context) -> dict[str, Any]:
    """Count the tasks that need the operator's attention, if the user may see tasks."""
    if not context["user"].has_perm("django_tasks_database.view_dbtaskresult"):
        return {}
    tasks = DBTaskResult.objects
    overdue = tasks.ready().filter(enqueued_at__lt=timezone.now() - STALLED_AFTER, started_at=None)
    recently_started = tasks.filter(started_at__gt=timezone.now() - STALLED_AFTER)
    return {
        "failed_count": tasks.failed().count(),
        "retrying_count": tasks.filter(status="READY").exclude(traceback="").count(),
        "is_stalled": overdue.exists() and not (tasks.running() | recently_started).exists(),
    }
