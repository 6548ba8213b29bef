"""Undoing a merge by replaying its journal backwards. Edits made since the merge are kept."""

from contextlib import suppress
from typing import Any

from django.apps import apps
from django.core import serializers
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q

from entree.catalogue.invalidation import coalesce_invalidation
from entree.catalogue.models import Restaurant
from entree.catalogue.models.revisions import InvalidatingModel, catalogue_changed
from entree.common.db import yield_to_writers
from entree.common.exceptions import ApplicationError
from entree.common.locks import acquire_lock
from entree.curation.dashboard.statistics import invalidate_statistics
from entree.curation.merging.journal import get_manager
from entree.curation.merging.restaurants import copy_ordered_dishes, invalidate_menus
from entree.curation.models import Merge, MergeChange
from entree.imports.staging import IMPORT_LOCK


def undo_merge(merge: Merge) -> None:
    """Revert `merge`. If this is interrupted, calling it again resumes it.

    Raises `ApplicationError`, with nothing changed, if a later change stands in the way.
    """
    with acquire_lock(IMPORT_LOCK):
        merge.refresh_from_db()
        if merge.status == Merge.Status.UNDONE:
            raise ApplicationError("That merge has already been undone.")
        _check_later_merges(merge)
        _check_unique_names(merge)
        _set_status(merge, Merge.Status.INCOMPLETE)
        with coalesce_invalidation():
            _revert_changes(merge)
        if merge.kind == Merge.Kind.RESTAURANT:
            copy_ordered_dishes(merge.kept_id, merge.duplicate_ids)
            invalidate_menus([merge.kept_id, *merge.duplicate_ids])
            invalidate_statistics(Q(restaurant=merge.kept_id))
        elif merge.kind == Merge.Kind.CITY:
            invalidate_statistics(Q(city=merge.kept_id))
        _set_status(merge, Merge.Status.UNDONE)


def _set_status(merge: Merge, status: Merge.Status) -> None:
    merge.status = status
    merge.save(update_fields=["status"])


def _check_later_merges(merge: Merge) -> None:
    """Require merges that share a row to be undone in reverse order."""
    later_merges = Merge.objects.filter(pk__gt=merge.pk).exclude(status=Merge.Status.UNDONE)
    row_ids = {merge.kept_id, *merge.duplicate_ids}
    blocking = [
        later
        for later in later_merges.filter(kind=merge.kind)
        if row_ids & {later.kept_id, *later.duplicate_ids}
    ]
    if merge.kind == Merge.Kind.CITY:
        restaurant_ids = Restaurant.objects.filter(city=merge.kept_id).values("pk")
        blocking += later_merges.filter(kind=Merge.Kind.RESTAURANT, kept_id__in=restaurant_ids)
    if blocking:
        newest = max(blocking, key=lambda later: later.pk)
        raise ApplicationError(f"Undo this later merge first: {newest}")


def _check_unique_names(merge: Merge) -> None:
    """Require that no other row has taken the slug or name of a deleted duplicate."""
    changes = merge.changes.filter(
        operation=MergeChange.Operation.DELETE, model_label__iexact=f"catalogue.{merge.kind}"
    )
    for change in changes:
        for deleted in _deserialize_rows(change):
            try:
                deleted.object.validate_unique()
            except ValidationError as error:
                raise ApplicationError(
                    f"Another {merge.kind} now has the name or slug of “{deleted.object}”. "
                    "Change that first."
                ) from error


def _revert_changes(merge: Merge) -> None:
    for pk in list(merge.changes.order_by("-pk").values_list("pk", flat=True)):
        with transaction.atomic():
            change = merge.changes.get(pk=pk)
            model = apps.get_model(change.model_label)
            match change.operation:
                case MergeChange.Operation.CREATE:
                    get_manager(model).filter(pk__in=change.data["ids"]).delete()
                case MergeChange.Operation.UPDATE:
                    _revert_update(model, **change.data)
                case MergeChange.Operation.DELETE:
                    _restore_rows(model, _deserialize_rows(change))
            change.delete()
        yield_to_writers()


def _revert_update(model: Any, ids: list[int], old: dict[str, Any], new: dict[str, Any]) -> None:
    """Write `old` to those of `ids` that still hold `new`, unless a constraint forbids it."""
    if not _filter_valid_references(model, [model(**old)]):
        return
    try:
        with transaction.atomic():
            get_manager(model).filter(pk__in=ids, **new).update(**old)
    except IntegrityError:
        if len(ids) > 1:
            for pk in ids:
                _revert_update(model, [pk], old, new)


def _restore_rows(model: Any, deleted_rows: list[Any]) -> None:
    """Insert `deleted_rows`, except those whose parent is gone or that exist again."""
    valid_rows = _filter_valid_references(model, [deleted.object for deleted in deleted_rows])
    for row in valid_rows:
        with suppress(IntegrityError), transaction.atomic():
            row.save_base(raw=True, force_insert=True)
    if issubclass(model, InvalidatingModel):  # a raw save bypasses `InvalidatingModel.save`
        changes = model.find_changes("pk", [row.pk for row in valid_rows])
        catalogue_changed.send(model, changes=changes)


def _filter_valid_references(model: Any, rows: list[Any]) -> list[Any]:
    """Return the `rows` whose foreign keys resolve. The database checks them only at commit."""
    for field in model._meta.concrete_fields:
        if field.is_relation:
            ids = {getattr(row, field.attname) for row in rows} - {None}
            targets = field.related_model._base_manager.filter(pk__in=ids)
            valid_ids = {None, *targets.values_list("pk", flat=True)}
            rows = [row for row in rows if getattr(row, field.attname) in valid_ids]
    return rows


def _deserialize_rows(change: MergeChange) -> list[Any]:
    return list(serializers.deserialize("python", change.data["rows"], ignorenonexistent=True))
