"""The write operations of a merge. Each stores its undo record in the same transaction."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from typing import Any

from django.contrib.admin.utils import NestedObjects
from django.core import serializers
from django.db import transaction
from django.db.models import Model, QuerySet

from entree.common.db import yield_to_writers
from entree.curation.models import Merge, MergeChange

BATCH_SIZE = 500

Operation = MergeChange.Operation


def format_names(rows: Iterable[object]) -> str:
    return ", ".join(f"“{row}”" for row in rows)


def get_manager(model: Any) -> Any:
    """Return a manager that sees unpublished rows and invalidates the catalogue's caches."""
    return getattr(model, "with_staged", model._default_manager)


class MergeJournal:
    """Writes rows, and appends a `MergeChange` to `merge` for each batch."""

    def __init__(self, merge: Merge) -> None:
        self.merge = merge

    def create(self, rows: Iterable[Model]) -> None:
        """Insert `rows`, which are all of one model."""
        for batch in batched(rows, BATCH_SIZE, strict=False):
            model = type(batch[0])
            with self._write_batch():
                created = get_manager(model).bulk_create(batch)
                self._record_change(model, Operation.CREATE, ids=[row.pk for row in created])

    def update_row(self, row: Model, **new_values: Any) -> None:
        """Write `new_values` to `row`, both in the database and in memory."""
        old_values = {name: getattr(row, name) for name in new_values}
        with transaction.atomic():
            self._update_ids(type(row), [row.pk], old_values, new_values)
        for name, value in new_values.items():
            setattr(row, name, value)

    def move_rows(self, queryset: QuerySet[Any], column: str, target_id: int) -> None:
        """Set the foreign key `column` to `target_id`, which must take a row out of `queryset`."""
        while batch := list(queryset.order_by().values_list("pk", column)[:BATCH_SIZE]):
            ids_by_source = defaultdict(list)
            for pk, source_id in batch:
                ids_by_source[source_id].append(pk)
            with self._write_batch():
                for source_id, ids in ids_by_source.items():
                    self._update_ids(queryset.model, ids, {column: source_id}, {column: target_id})

    @transaction.atomic
    def delete(self, queryset: QuerySet[Any]) -> None:
        """Delete `queryset`, and record every row that the deletion cascades to."""
        collector: Any = NestedObjects(using=queryset.db)
        collector.collect(queryset.all())
        # Children first, so that an undo restores parents first.
        for model, instances in reversed(collector.data.items()):
            columns = [field.name for field in model._meta.concrete_fields]
            for batch in batched(instances, BATCH_SIZE, strict=False):
                rows = serializers.serialize("python", batch, fields=columns)
                # `DjangoJSONEncoder` would drop the microseconds of a datetime.
                rows = json.loads(json.dumps(rows, default=str))
                self._record_change(model, Operation.DELETE, rows=rows)
        queryset.delete()

    def copy_links(self, links: QuerySet[Any], column: str, target_id: int) -> None:
        """Copy the many-to-many `links` with `column` set to `target_id`, unless they exist."""
        model = links.model
        [other] = {f.attname for f in model._meta.concrete_fields if f.is_relation} - {column}
        existing = get_manager(model).filter(**{column: target_id}).values(other)
        missing = links.exclude(**{f"{other}__in": existing}).values_list(other, flat=True)
        self.create(model(**{column: target_id, other: pk}) for pk in sorted(set(missing)))

    def fill_missing_fields(
        self, kept: Model, duplicate: Model, field_groups: Iterable[Sequence[str]]
    ) -> None:
        """Copy each of `field_groups` whose first field only `duplicate` has a value for."""
        for names in field_groups:
            kept_value, duplicate_value = getattr(kept, names[0]), getattr(duplicate, names[0])
            if kept_value in (None, "") and duplicate_value not in (None, ""):
                self.update_row(kept, **{name: getattr(duplicate, name) for name in names})

    def _update_ids(
        self, model: Any, ids: list[int], old: dict[str, Any], new: dict[str, Any]
    ) -> None:
        get_manager(model).filter(pk__in=ids).update(**new)
        self._record_change(model, Operation.UPDATE, ids=ids, old=old, new=new)

    def _record_change(self, model: Any, operation: str, **data: Any) -> None:
        self.merge.changes.create(model_label=model._meta.label, operation=operation, data=data)

    @contextmanager
    def _write_batch(self) -> Iterator[None]:
        """Open a transaction; pause after it unless an outer one still holds the write lock."""
        is_nested = transaction.get_connection().in_atomic_block
        with transaction.atomic():
            yield
        if not is_nested:
            yield_to_writers()


@contextmanager
def record_merge(kept: Model, duplicates: Sequence[Model]) -> Iterator[MergeJournal]:
    """Create a `Merge`, which stays incomplete if the block raises or the process dies."""
    merge = Merge.objects.create(
        kind=str(kept._meta.model_name),
        kept_id=kept.pk,
        duplicate_ids=[duplicate.pk for duplicate in duplicates],
        summary=f"Merged {format_names(duplicates)} into “{kept}”.",
    )
    yield MergeJournal(merge)
    merge.status = Merge.Status.MERGED
    merge.save(update_fields=["status"])
