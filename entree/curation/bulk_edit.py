"""Edits to any number of restaurants or dishes, in short transactions."""

from collections.abc import Callable, Collection, Mapping
from itertools import batched
from typing import Any

from django.db import transaction

from entree.catalogue.invalidation import coalesce_invalidation
from entree.catalogue.models import Tag
from entree.common.db import yield_to_writers

# Receives a model and the ids of one batch of its rows.
type BulkEdit = Callable[[Any, list[int]], object]


def edit_in_bulk(model: Any, ids: Collection[int], *edits: BulkEdit) -> int:
    """Apply `edits` to the rows with `ids`, one transaction per batch. Return how many exist."""
    row_count = 0
    with coalesce_invalidation():
        for batch in batched(ids, 500, strict=False):
            with transaction.atomic():
                existing_ids = list(model.objects.filter(pk__in=batch).values_list("pk", flat=True))
                for edit in edits:
                    edit(model, existing_ids)
            row_count += len(existing_ids)
            yield_to_writers()
    return row_count


def make_field_update(values: Mapping[str, Any]) -> BulkEdit:
    return lambda model, ids: model.objects.filter(pk__in=ids).update(**values)


def make_tag_addition(tag_ids: Collection[int]) -> BulkEdit:
    def add_tags(model: Any, ids: list[int]) -> None:
        link_model, owner_field = model.tags.through, f"{model._meta.model_name}_id"
        tags = Tag.objects.filter(pk__in=tag_ids)  # some may have been deleted meanwhile
        links = [link_model(tag=tag, **{owner_field: pk}) for pk in ids for tag in tags]
        link_model.objects.bulk_create(links, ignore_conflicts=True)

    return add_tags


def make_tag_removal(tag_ids: Collection[int]) -> BulkEdit:
    def remove_tags(model: Any, ids: list[int]) -> None:
        owner_filter = {f"{model._meta.model_name}__in": ids}
        model.tags.through.objects.filter(tag__in=tag_ids, **owner_filter).delete()

    return remove_tags


# By the name under which a task stores the edit. Each takes one JSON value.
EDIT_FACTORIES: dict[str, Callable[[Any], BulkEdit]] = {
    "update": make_field_update,
    "add_tags": make_tag_addition,
    "remove_tags": make_tag_removal,
}
