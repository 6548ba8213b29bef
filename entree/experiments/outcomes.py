"""Loads what each visitor in an experiment did."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import batched
from typing import Any

import numpy as np
from django.db.models import OuterRef, Subquery

from entree.common.db import MAX_QUERY_PARAMETERS, read_rows
from entree.experiments.metrics import Outcomes
from entree.experiments.models import Experiment
from entree.visits.models import Event, Order, Visit
from recommender.visit import Action


def load_outcomes(experiment: Experiment) -> dict[str, Outcomes]:
    """Return the outcomes by variant name, the control first. Nothing after the end counts."""
    enrollments = list(read_rows(experiment.enrollments.all(), "variant"))
    index_by_id = {pk: index for index, (pk, _) in enumerate(enrollments)}
    outcomes = Outcomes.create_empty(len(enrollments))
    for enrollment_id, screen_count in _iter_visits(experiment, list(index_by_id)):
        index = index_by_id[enrollment_id]
        outcomes.visit_counts[index] += 1
        outcomes.choice_counts[index] += screen_count is not None
        outcomes.screen_counts[index] += screen_count or 0
    for enrollment_id, total, was_shown in _load_orders(experiment):
        if enrollment_id in index_by_id:  # otherwise enrolled since the first query
            index = index_by_id[enrollment_id]
            outcomes.order_counts[index] += 1
            outcomes.shown_order_counts[index] += bool(was_shown)
            outcomes.order_totals[index] += float(total or 0)
    variant_ids = np.array([variant_id for _, variant_id in enrollments])
    return {
        variant.name: outcomes.select_visitors(variant_ids == variant.pk)
        for variant in experiment.variants.all()
    }


def _iter_visits(
    experiment: Experiment, enrollment_ids: list[int]
) -> Iterator[tuple[Any, int | None]]:
    """Yield each visit's enrollment id, and the screens seen before its choice or else None."""
    choices = Event.objects.filter(visit=OuterRef("pk"), action=Action.CHOOSE, undone=False)
    if experiment.ended_at:
        choices = choices.filter(created_at__lte=experiment.ended_at)
    # Event `n` is the click after `n` screens, those that were undone included.
    visits = Visit.with_staged.annotate(screen_count=Subquery(choices.values("number")[:1]))
    for batch in batched(enrollment_ids, 10 * MAX_QUERY_PARAMETERS, strict=False):
        rows = visits.filter(enrollment_id__in=batch)
        yield from rows.values_list("enrollment_id", "screen_count")


def _load_orders(experiment: Experiment) -> list[tuple[int, Decimal | None, bool | None]]:
    """Return `(enrollment_id, total, was_shown)` for each order that counts, once.

    An enrolled visitor's orders count with or without a `recommendation_id`. Otherwise a variant
    that shows less would seem to sell less.
    """
    orders = Order.objects.filter(restaurant__city=experiment.city_id, cancelled_at=None)
    if experiment.ended_at:
        orders = orders.filter(placed_at__lte=experiment.ended_at)
    rows_by_order = {}
    own_orders = orders.filter(visitor__enrollments__experiment=experiment)
    for pk, enrollment_id, enrolled_at, placed_at, *values in own_orders.values_list(
        *("pk", "visitor__enrollments", "visitor__enrollments__created_at", "placed_at"),
        *("total", "was_shown"),
    ):
        # A platform may give an order's time in whole seconds.
        if placed_at >= enrolled_at.replace(microsecond=0):
            rows_by_order[pk] = (enrollment_id, *values)
    for lookup in ("visit__enrollment_id", "dish_recommendation__enrollment_id"):
        attributed = orders.filter(**{f"{lookup}__in": experiment.enrollments.values("pk")})
        for pk, *values in attributed.values_list("pk", lookup, "total", "was_shown"):
            rows_by_order[pk] = tuple(values)
    return list(rows_by_order.values())
