"""Record what an import changes in existing rows, and build the plan that undoes it.

An entry for a model is `[pk, old, new, old_imported, new_imported]`, each with only the keys that
changed. An entry for a through table is `[*link, was_added]`.
"""

from collections.abc import Iterable
from itertools import batched
from typing import Any

from django.apps import apps
from django.db.models import Model

from entree.common.db import (
    MAX_QUERY_PARAMETERS,
    encode_json,
    inline_ids,
    insert_rows,
    pace_transactions,
    read_rows,
)
from entree.imports.models import ImportRun, JournalChunk
from entree.imports.plan import (
    DISH_TAGS,
    ORDER_LINES,
    RESTAURANT_TAGS,
    ImportPlan,
    RowUpdate,
    ThroughTable,
    get_pk,
    get_stored_links,
    pause_garbage_collection,
)

_CHUNKS_PER_TRANSACTION = 10
_THROUGH_TABLES = {table.model: table for table in (RESTAURANT_TAGS, DISH_TAGS, ORDER_LINES)}


def write_journal(run: ImportRun, plan: ImportPlan) -> None:
    """Call after `plan` is staged, so that its drafts have primary keys."""
    for model, updates in plan.updates.items():
        _write_entries(run, model, map(_to_entry, updates))
    for model, through in _THROUGH_TABLES.items():
        for was_added, links in ((True, plan.links[through]), (False, plan.unlinks[through])):
            _write_entries(run, model, ([*link, was_added] for link in get_stored_links(links)))


@pause_garbage_collection()
def build_undo_plan(run: ImportRun) -> ImportPlan:
    """Return a plan that restores each value that still is what `run` wrote."""
    plan = ImportPlan()
    for _, label, entries in read_rows(run.journal.all(), "table", "entries", batch_size=10):
        model = apps.get_model(label)
        if through := _THROUGH_TABLES.get(model):
            _undo_links(plan, through, entries)
        else:
            _undo_updates(plan, model, entries)
    return plan


def _undo_links(plan: ImportPlan, through: ThroughTable, entries: list[list[Any]]) -> None:
    owner_ids, target_ids = (
        _filter_existing_ids(through.model, column, (entry[index] for entry in entries))
        for index, column in enumerate((through.owner, through.target))
    )
    links = through.model._base_manager.filter(**{f"{through.owner}__in": inline_ids(owner_ids)})
    existing = set(links.values_list(*through.columns))  # an interrupted revert restored some
    for *values, was_added in entries:
        if was_added:
            plan.unlinks[through].append(tuple(values))
        elif values[0] in owner_ids and values[1] in target_ids and tuple(values) not in existing:
            plan.links[through].append(tuple(values))


def _undo_updates(plan: ImportPlan, model: type[Model], entries: list[list[Any]]) -> None:
    imported, category_ids = {}, set()
    if hasattr(model, "imported"):
        rows = model._default_manager.filter(pk__in=inline_ids(entry[0] for entry in entries))
        imported = dict(rows.values_list("pk", "imported"))
    if former_ids := {old.get("category_id") for _, old, *_ in entries} - {None}:
        category_ids = _filter_existing_ids(model, "category_id", former_ids)
    for pk, old, new, old_imported, new_imported in entries:
        if "category_id" in old and old["category_id"] not in category_ids:
            old["category_id"] = None
        if pk in imported:
            stale = {key for key, value in new_imported.items() if imported[pk].get(key) == value}
            old["imported"] = {k: v for k, v in imported[pk].items() if k not in stale}
            old["imported"] |= {k: v for k, v in old_imported.items() if k in stale}
        plan.updates[model].append(RowUpdate(pk, new, old))


def _filter_existing_ids(model: type[Model], column: str, ids: Iterable[int]) -> set[int]:
    """Return those `ids` that the foreign key `column` of `model` can still refer to."""
    related: Any = model._meta.get_field(column).related_model
    return set(related.objects.filter(pk__in=inline_ids(ids)).values_list("pk", flat=True))


def _to_entry(update: RowUpdate) -> list[Any]:
    old, new = dict(update.old), {name: get_pk(value) for name, value in update.new.items()}
    before, after = old.pop("imported", {}), new.pop("imported", {})
    changed = {key: value for key, value in after.items() if before.get(key) != value}
    return [update.pk, old, new, {key: before[key] for key in changed if key in before}, changed]


def _write_entries(run: ImportRun, model: type[Model], entries: Iterable[list[Any]]) -> None:
    chunks = map(encode_json, batched(entries, MAX_QUERY_PARAMETERS, strict=False))
    rows = ((run.pk, model._meta.label_lower, chunk) for chunk in chunks)
    for batch in pace_transactions(batched(rows, _CHUNKS_PER_TRANSACTION, strict=False)):
        insert_rows(JournalChunk, ("run_id", "table", "entries"), batch)
