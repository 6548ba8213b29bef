"""Runs an admin action in its request if it is short, and otherwise in the worker.

A web process serves one request at a time, so a long action would stall its diners.
"""

from collections.abc import Collection
from typing import Any

from django.contrib import messages
from django.db.models.deletion import get_candidate_relations_to_delete
from django.http import HttpRequest
from django.tasks import Task, TaskResultStatus
from django.utils.safestring import mark_safe
from django_tasks_db.models import DBTaskResult

from entree.catalogue.models import Tag
from entree.visits.models import Visit

MAX_INLINE_ROWS = 200  # that are edited or deleted, each with an entry in the history
MAX_INLINE_REFERENCES = 2000  # that a merge moves
TASK_PRIORITY = 10  # someone is waiting, unlike for a retrain
_SESSION_KEY = "background_actions"


def run_action(
    request: HttpRequest, description: str, task: Task[..., str], *args: Any, is_long: bool
) -> None:
    """Run `task(*args)`, which returns a message as escaped HTML, or enqueue it if `is_long`."""
    if not is_long:
        messages.success(request, mark_safe(task.call(*args)))
        return
    actions = request.session.get(_SESSION_KEY, {})
    statuses = [TaskResultStatus.READY, TaskResultStatus.RUNNING]
    unfinished = DBTaskResult.objects.filter(pk__in=actions, status__in=statuses)
    calls = unfinished.values_list("task_path", "args_kwargs__args")
    if (task.module_path, list(args)) not in calls:  # otherwise it was submitted twice
        request.session[_SESSION_KEY] = actions | {task.enqueue(*args).id: description}


def collect_results(request: HttpRequest) -> list[str]:
    """Add a message for each finished action, and return the descriptions of the others."""
    if not (actions := request.session.get(_SESSION_KEY)):
        return []
    unfinished = {}
    for row in DBTaskResult.objects.filter(pk__in=actions).defer("args_kwargs"):
        description = actions[str(row.pk)]
        if row.status == TaskResultStatus.SUCCESSFUL:
            messages.success(request, mark_safe(str(row.return_value)))
        elif row.status == TaskResultStatus.FAILED:
            messages.error(request, f"{description} failed. {row.traceback.partition('\n')[0]}")
        else:
            unfinished[str(row.pk)] = description
    if unfinished != actions:
        request.session[_SESSION_KEY] = unfinished
    return list(unfinished.values())


def has_many_references(model: Any, ids: Collection[int]) -> bool:
    """Return whether merging or removing the rows of `model` with `ids` is a long action."""
    relations: Any = get_candidate_relations_to_delete(model._meta)
    querysets = [
        relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": ids})
        for relation in relations
    ]
    if model is Tag:  # any visit may hold its id in a JSON column
        querysets.append(Visit.with_staged.all())
    counts = (rows.order_by()[: MAX_INLINE_REFERENCES + 1].count() for rows in querysets)
    return sum(counts) > MAX_INLINE_REFERENCES
