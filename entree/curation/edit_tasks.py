"""The admin's actions as tasks, for `background.run_action`. Each returns a message in HTML."""

from collections.abc import Callable
from itertools import batched
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.admin.utils import model_ngettext
from django.db import transaction
from django.http import HttpRequest
from django.tasks import task
from django.urls import reverse
from django.utils.html import escape, format_html

from entree.accounts.models import User
from entree.catalogue.models import Category, City, Restaurant, Tag
from entree.common.db import yield_to_writers
from entree.common.exceptions import ApplicationError
from entree.curation import merging
from entree.curation.background import TASK_PRIORITY
from entree.curation.bulk_edit import EDIT_FACTORIES, edit_in_bulk
from entree.curation.deduplication.decisions import accept_group, accept_merge
from entree.curation.models import Merge, Proposal
from entree.imports.datasets import sample

_MERGE_FUNCTIONS: dict[Any, Callable[..., Merge]] = {
    Category: merging.merge_categories,
    City: merging.merge_cities,
    Restaurant: merging.merge_restaurants,
    Tag: merging.merge_tags,
}


@task(priority=TASK_PRIORITY)
def edit_rows(
    model_label: str, ids: list[int], edit_name: str, value: Any, summary: str, user_id: int
) -> str:
    def log_changes(model: Any, batch_ids: list[int]) -> None:
        rows = model._base_manager.filter(pk__in=batch_ids).only("name")
        LogEntry.objects.log_actions(user_id, rows, CHANGE, f"{summary}.")

    model = apps.get_model(model_label)
    row_count = edit_in_bulk(model, ids, EDIT_FACTORIES[edit_name](value), log_changes)
    return escape(f"{summary}: {row_count:,} {model_ngettext(model._meta, row_count)}.")


@task(priority=TASK_PRIORITY)
def delete_rows(model_label: str, ids: list[int], user_id: int) -> str:
    model_admin, request = admin.site.get_model_admin(apps.get_model(model_label)), HttpRequest()
    request.user, row_count = User(pk=user_id), 0
    for batch in batched(ids, 300, strict=False):
        rows = model_admin.model._default_manager.filter(pk__in=batch)
        with transaction.atomic():
            row_count += rows.count()
            model_admin.log_deletions(request, rows.all())
            model_admin.delete_queryset(request, rows)
        yield_to_writers()
    return escape(f"Deleted: {row_count:,} {model_ngettext(model_admin.opts, row_count)}.")


@task(priority=TASK_PRIORITY)
def merge_rows(model_label: str, kept_id: int, duplicate_ids: list[int], user_id: int) -> str:
    model = apps.get_model(model_label)
    rows = model._default_manager.in_bulk([kept_id, *duplicate_ids])
    if len(rows) <= len(duplicate_ids):
        raise ApplicationError("One of them has already been merged or deleted.")
    merge = _MERGE_FUNCTIONS[model](rows[kept_id], [rows[pk] for pk in duplicate_ids])
    LogEntry.objects.log_actions(user_id, [rows[kept_id]], CHANGE, merge.summary)
    url = reverse("admin:curation_merge_change", args=[merge.pk])
    return format_html('{} <a href="{}">Undo…</a>', merge.summary, url)


@task(priority=TASK_PRIORITY)
def revert_merge(merge_id: int, user_id: int) -> str:
    merge = Merge.objects.get(pk=merge_id)
    merging.undo_merge(merge)
    LogEntry.objects.log_actions(user_id, [merge], CHANGE, f"Undone: {merge}")
    return escape(f"Undone: {merge}")


@task(priority=TASK_PRIORITY)
def accept_proposal(
    proposal_id: int, is_group: bool, name: str, selected_ids: list[int], user_id: int
) -> str:
    if not (proposal := Proposal.objects.filter(pk=proposal_id, dismissed=False).first()):
        raise ApplicationError("That proposal has already been decided or replaced.")
    row, message = (accept_group if is_group else accept_merge)(proposal, name, selected_ids)
    LogEntry.objects.log_actions(user_id, [row], CHANGE, message)
    return escape(message)


@task(priority=TASK_PRIORITY)
def remove_sample() -> str:
    sample.remove_sample()
    return "The sample has been removed."
