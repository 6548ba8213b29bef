"""Revert an import. Later edits stay, and so do diners' visits, saves and orders."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, ManyToOneRel, OuterRef, QuerySet

from entree.accounts.models import Visitor
from entree.catalogue.invalidation import coalesce_invalidation
from entree.catalogue.models import (
    Category,
    City,
    Dish,
    DishTag,
    Inference,
    Restaurant,
    RestaurantTag,
    Tag,
)
from entree.common.db import delete_in_batches, read_rows
from entree.common.exceptions import ApplicationError
from entree.common.locks import acquire_lock
from entree.imports.journal import build_undo_plan
from entree.imports.models import ImportRun
from entree.imports.plan import ImportPlan
from entree.imports.staging import IMPORT_LOCK
from entree.imports.writing import filter_written_orders, publish_plan
from entree.inference.models import Review
from entree.learning.models import ModelKind
from entree.learning.tasks import request_retrain
from entree.visits.models import Order, Visit

# In deletion order: each model, and those whose rows are no reason to keep one of its rows.
_OWNED_MODELS: dict[Any, tuple[Any, ...]] = {
    Visitor: (),
    Dish: (DishTag,),
    Restaurant: (RestaurantTag, Inference, Review),
    Category: (),
    Tag: (Tag.related.through,),
}


def get_import_runs() -> QuerySet[ImportRun]:
    """Return the runs, except one that is still staging its rows."""
    return ImportRun.objects.filter(batch__published_at__isnull=False)


def revert_import(run: ImportRun) -> None:
    """Restore what `run` changed, and delete what it created, or hide it if it is referenced.

    If it is interrupted, calling it again finishes the job.
    """
    with acquire_lock(IMPORT_LOCK):
        run.refresh_from_db()
        if run.state == ImportRun.State.REVERTED:
            raise ApplicationError(f"The import of {run.file_name} has already been reverted.")
        batch, runs = run.batch, ImportRun.objects.filter(pk=run.pk)
        runs.update(state=ImportRun.State.REVERTING)
        plan = build_undo_plan(run)
        order_city_ids = filter_written_orders(plan, batch).values("restaurant__city")
        order_cities = list(City.objects.filter(pk__in=order_city_ids))
        _withdraw_created_rows(run, plan)
        publish_plan(plan, batch)
        with coalesce_invalidation():
            delete_in_batches(Order.objects.filter(batch=batch))
            for model, owned_models in _OWNED_MODELS.items():
                delete_in_batches(
                    _exclude_referenced(model.objects.filter(batch=batch), owned_models)
                )
            cities = City.objects.filter(batch=batch, restaurants=None)
            delete_in_batches(cities.exclude(Exists(Visit.with_staged.filter(city=OuterRef("pk")))))
        delete_in_batches(run.journal.all())
        with transaction.atomic():
            runs.update(state=ImportRun.State.REVERTED)
            for city in order_cities:
                if City.objects.filter(pk=city.pk).exists():
                    request_retrain(city, ModelKind.DISHES)


def _withdraw_created_rows(run: ImportRun, plan: ImportPlan) -> None:
    """Add updates that take the rows of `run` off the site at once, ahead of their deletion."""
    # The survivor of a merge, or a dish that a later menu listed, no longer stands for `run` alone.
    restaurants = Restaurant.objects.filter(batch=run.batch, status="open").exclude(
        Exists(Restaurant.objects.filter(merged_into=OuterRef("pk")).exclude(batch=run.batch))
    )
    dishes = Dish.objects.filter(batch=run.batch, available=True)
    if run.kind == "orders":
        dishes = dishes.filter(price=None, category=None)
    withdrawals: list[tuple[QuerySet[Any], str, Any]] = [
        (restaurants, "status", "hidden"),
        (dishes, "available", False),
    ]
    for rows, field, value in withdrawals:
        for pk, current, imported in read_rows(rows, field, "imported"):
            stored = {"id": pk, field: current, "imported": imported}
            plan.add_update(rows.model, stored, {field: value}, {field: value, "withdrawn": True})


def _exclude_referenced(rows: QuerySet[Any], owned_models: tuple[Any, ...]) -> QuerySet[Any]:
    """Return the `rows` that no foreign key refers to, other than from `owned_models`."""
    if rows.model is Restaurant:
        rows = rows.filter(merged_into=None).exclude(status="open")
    elif rows.model is Dish:
        rows = rows.filter(available=False)
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel) and relation.related_model not in owned_models:
            references = relation.related_model._base_manager
            rows = rows.exclude(Exists(references.filter(**{relation.field.name: OuterRef("pk")})))
    return rows
