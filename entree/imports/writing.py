"""Write a plan: stage its new rows in short transactions, then publish all changes in one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import batched
from typing import Any

from django.db import connection, models, transaction
from django.db.models import Q, QuerySet

from entree.accounts.models import Visitor
from entree.catalogue.invalidation import publish_batch
from entree.catalogue.models import Batch, Category, City, Dish, Restaurant, Tag
from entree.common.db import (
    MAX_QUERY_PARAMETERS,
    encode_json,
    inline_ids,
    insert_rows,
    read_rows,
    yield_to_writers,
)
from entree.imports.plan import Draft, ImportPlan, get_defaults, get_pk
from entree.imports.temporary_tables import prepare_statements
from entree.visits.models import Order

type ProgressCallback = Callable[[str, int, int], None]  # (stage, done_count, total_count)

INSERTION_ORDER = (City, Tag, Category, Restaurant, Dish, Order)


def stage_plan(plan: ImportPlan, batch: Batch, progress: ProgressCallback) -> None:
    """Insert the drafts of `plan` and their links into `batch`, where they stay invisible."""
    total_count = sum(map(len, plan.drafts.values())) + sum(map(len, plan.links.values()))
    done_count = 0

    def track_progress[Row](rows: Iterable[Row]) -> Iterator[Row]:
        nonlocal done_count
        for chunk in batched(rows, 10_000, strict=False):
            progress("Writing", done_count, total_count)
            done_count += len(chunk)
            yield from chunk

    _stage_visitors(track_progress(plan.drafts[Visitor]), batch)
    for model in INSERTION_ORDER:
        if drafts := plan.drafts[model]:
            _insert_drafts(model, track_progress(drafts), batch)
            # Primary keys increase in the order of insertion.
            pks = read_rows(model.with_staged.filter(batch=batch))
            for draft, (pk,) in zip(drafts, pks, strict=True):
                draft.pk = pk
    for through, links in plan.links.items():
        rows = (tuple(map(get_pk, link)) for link in links if type(link[0]) is Draft)
        insert_rows(through.model, through.columns, track_progress(rows))
    progress("Publishing", total_count, total_count)


def publish_plan(plan: ImportPlan, batch: Batch) -> None:
    """Apply the changes that `plan` makes to existing rows, and publish `batch`, atomically."""
    city_ids, restaurant_ids, menu_ids = (
        model.find_scope_ids("pk", [update.pk for update in plan.updates[model]])
        for model in (City, Restaurant, Dish)
    )
    # A menu's cache holds its best sellers.
    menu_ids.update(
        filter_written_orders(plan, batch).values_list("restaurant", flat=True).distinct()
    )
    with ExitStack() as stack:
        statements = prepare_statements(stack, plan)
        with transaction.atomic(), connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            publish_batch(batch, city_ids | restaurant_ids, menu_ids)


def filter_written_orders(plan: ImportPlan, batch: Batch) -> QuerySet[Order]:
    """Return the orders that `plan` updates, and those of `batch`."""
    updated_ids = inline_ids(update.pk for update in plan.updates[Order])
    return Order.with_staged.filter(Q(batch=batch) | Q(pk__in=updated_ids))


def _insert_drafts(model: Any, drafts: Iterable[Draft], batch: Batch) -> None:
    fields, defaults = model._meta.concrete_fields, get_defaults(model)
    defaults["batch_id"] = batch.pk
    adapters = [(field.attname, adapt) for field in fields if (adapt := _get_adapter(field))]

    def to_row(draft: Draft) -> tuple[Any, ...]:
        values = defaults | draft.values
        for column, adapt in adapters:
            values[column] = adapt(values[column])
        return tuple(values.values())

    insert_rows(model, list(defaults), map(to_row, drafts))


def _get_adapter(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return encode_json
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    return get_pk if field.is_relation else None


def _stage_visitors(drafts: Iterable[Draft], batch: Batch) -> None:
    """A customer may already exist, or may be created through the API concurrently."""
    for chunk in batched(drafts, MAX_QUERY_PARAMETERS, strict=False):
        by_key = {draft.values["key"]: draft for draft in chunk}
        visitors = [Visitor(batch=batch, **draft.values) for draft in chunk]
        Visitor.with_staged.bulk_create(visitors, ignore_conflicts=True)
        for key, pk in Visitor.with_staged.filter(key__in=by_key).values_list("key", "pk"):
            by_key[key].pk = pk
        yield_to_writers()
