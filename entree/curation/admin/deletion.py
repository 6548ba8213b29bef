"""Deletion whose confirmation page shows counts.

Django would list every related row, which takes minutes for a long history and shows visits to
users who may not view them.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from django.contrib import admin
from django.contrib.admin import ActionLocation
from django.contrib.admin.actions import delete_selected
from django.contrib.admin.models import LogEntry
from django.contrib.admin.utils import model_ngettext
from django.db import models
from django.db.models import QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete
from django.http import HttpRequest

from entree.catalogue.models import Tombstone
from entree.catalogue.tombstones import delete_with_tombstones
from entree.curation.admin.pagination import count_capped, format_capped_count
from entree.curation.background import MAX_INLINE_ROWS, run_action
from entree.curation.edit_tasks import delete_rows
from entree.curation.models import DailyStatistics

_MAX_LISTED_NAMES = 20
# Derived rows, and log entries, which are reassigned instead of deleted.
_UNREPORTED_MODELS = (DailyStatistics, Tombstone, LogEntry)


@dataclass
class DeletionImpact:
    """Counts of related rows, by plural name."""

    cascaded: Counter[str] = field(default_factory=Counter)
    protecting: Counter[str] = field(default_factory=Counter)


class DeletionSummaryAdmin(admin.ModelAdmin):
    """Deletes in batches, and leaves a `Tombstone` for a catalogue row."""

    protected_advice = ""  # shown when related rows prevent a deletion
    alternative_actions: dict[str, str] = {}  # offered with that advice: labels by action name
    deletion_note = ""  # side effects, shown on the confirmation page

    def get_actions(
        self, request: HttpRequest, action_location: ActionLocation = ActionLocation.CHANGE_LIST
    ) -> dict[str, Any]:
        actions: dict[str, Any] = super().get_actions(request, action_location)
        if action := actions.pop("delete_selected", None):  # reinserted last
            actions[action.name] = replace(
                action, func=_delete_selected, plural_description="Delete…"
            )
        return actions

    def compute_deletion_impact(self, queryset: QuerySet[Any]) -> DeletionImpact:
        """A subclass may add to `protecting`, which prevents the deletion."""
        impact = DeletionImpact()
        _count_related_rows(queryset, impact)
        return impact

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        ids = objs.values("pk") if isinstance(objs, QuerySet) else [obj.pk for obj in objs]
        queryset = self.model._base_manager.filter(pk__in=ids)
        impact = self.compute_deletion_impact(queryset)
        names = [str(obj) for obj in objs[: _MAX_LISTED_NAMES + 1]]
        counts = {str(self.opts.verbose_name_plural): count_capped(queryset), **+impact.cascaded}
        return (
            names if len(names) <= _MAX_LISTED_NAMES else [*names[:-1], "…"],
            {name: format_capped_count(count) for name, count in counts.items()},
            set(),
            [
                f"{name.capitalize()}: {format_capped_count(count)}"
                for name, count in (+impact.protecting).items()
            ],
        )

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_queryset(request, self.model._default_manager.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        if self.opts.model_name in Tombstone.Kind:
            delete_with_tombstones(queryset)
        else:
            queryset.delete()


def _delete_selected(
    model_admin: DeletionSummaryAdmin, request: HttpRequest, queryset: QuerySet[Any]
) -> Any:
    """Confirm with Django's action, which would then delete all rows in one long transaction."""
    if not request.POST.get("post") or +model_admin.compute_deletion_impact(queryset).protecting:
        return delete_selected(model_admin, request, queryset)
    ids = list(queryset.order_by("pk").values_list("pk", flat=True))
    description = f"Deleting {len(ids):,} {model_ngettext(model_admin.opts, len(ids))}"
    arguments = (model_admin.opts.label, ids, request.user.pk)
    is_long = len(ids) > MAX_INLINE_ROWS
    return run_action(request, description, delete_rows, *arguments, is_long=is_long)


def _count_related_rows(queryset: QuerySet[Any], impact: DeletionImpact) -> None:
    relation: Any
    for relation in get_candidate_relations_to_delete(queryset.model._meta):
        model = relation.related_model
        if model._meta.auto_created or model in _UNREPORTED_MODELS:
            continue
        related = model._base_manager.filter(**{f"{relation.field.name}__in": queryset.order_by()})
        if relation.on_delete is models.PROTECT:
            impact.protecting[model._meta.verbose_name_plural] += count_capped(related)
        elif relation.on_delete is models.CASCADE:
            impact.cascaded[model._meta.verbose_name_plural] += count_capped(related)
            _count_related_rows(related, impact)
