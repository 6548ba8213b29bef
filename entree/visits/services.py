"""Writes to visits, events, action scores and failed searches."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import fields

from django.db import connection, transaction
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.invalidation import invalidate_city_models
from entree.catalogue.models import City
from entree.common.statements import insert_row
from entree.visits.models import Event, Visit
from entree.visits.references import (
    serialize_entry,
    serialize_profile,
    serialize_scope,
    serialize_screen,
)
from entree.visits.state import VisitState
from recommender.visit import Action

# Bounds the number of distinct queries, so that a crawler cannot fill the disk.
MAX_FAILED_SEARCHES_PER_DAY = 2000
_RETRACTING_ACTIONS = (Action.UNDO, Action.REMOVE)
# A merge of cities can leave two matching rows, of which only one must be incremented.
_INCREMENT_SEARCH_SQL = """
    UPDATE visits_failedsearch SET count = count + 1 WHERE id = (
        SELECT MIN(id) FROM visits_failedsearch
        WHERE day = %s AND words = %s AND COALESCE(city_id, 0) = COALESCE(%s, 0)
    )
"""
_INSERT_SEARCH_SQL = """
    INSERT INTO visits_failedsearch (day, words, city_id, count) SELECT %s, %s, %s, 1
    WHERE (SELECT COUNT(*) FROM visits_failedsearch WHERE day = %s) < %s
"""


@transaction.atomic
def store_visit(state: VisitState, visitor: Visitor | None, unparsed: Sequence[str] = ()) -> None:
    """Insert the visit and its entry event, and set `state.pk`. For `unparsed`, see `store_event`.

    Raises `IntegrityError` if a visit with `state.token` exists.
    """
    scope = serialize_scope(state.scope)
    state.pk = insert_row(
        Visit,
        city_id=state.city_id,
        visitor_id=visitor and visitor.pk,
        channel=str(state.channel),
        started_at=connection.ops.adapt_datetimefield_value(timezone.now()),
        token=state.token,
        entry=json.dumps(serialize_entry(state.entry)),
        profile=json.dumps(serialize_profile(state.profile)),
        open_now=state.open_now,
        scope=scope and json.dumps(scope),
        enrollment_id=state.enrollment_id,
        variant_id=state.variant_id,
        trains=visitor is None or visitor.learns,
    )
    _insert_last_event(state, unparsed)


def store_event(state: VisitState, unparsed: Sequence[str] = ()) -> None:
    """Insert the last event of `state` with its screen, and update `Event.undone` if needed.

    `unparsed` lists phrases of its query, which count as failed searches in the same commit.
    Raises `IntegrityError` if a concurrent request has stored an event with the same number.
    """
    if state.is_learning_paused:  # before the insert, so that the click can never train
        Visit.with_staged.filter(pk=state.pk, trains=True).update(trains=False)
    event = state.events[-1]
    is_retraction = event.after != event.number - 1 or event.action in _RETRACTING_ACTIONS
    with transaction.atomic() if is_retraction or unparsed else nullcontext():
        _insert_last_event(state, unparsed)
        if is_retraction:
            active_numbers = [0, *(step.number for step in state.get_step_events(event.number))]
            steps = Event.objects.filter(visit=state.pk).exclude(action__in=_RETRACTING_ACTIONS)
            steps.exclude(number__in=active_numbers).update(undone=True)
            steps.filter(number__in=active_numbers, undone=True).update(undone=False)


def _insert_last_event(state: VisitState, unparsed: Sequence[str]) -> None:
    event = state.events[-1]
    insert_row(
        Event,
        **{column.name: getattr(event, column.name) for column in fields(event)},
        visit_id=state.pk,
        undone=False,
        created_at=connection.ops.adapt_datetimefield_value(timezone.now()),
        screen=json.dumps(serialize_screen(state.screens[-1])),
    )
    for phrase in unparsed:
        _count_failed_search(phrase, state.city_id)


def invalidate_action_scores() -> None:
    """Make every server process reload the `ActionScore` rows."""
    invalidate_city_models()


@transaction.atomic
def record_failed_search(query: str, city: City | None) -> None:
    """Increment today's count of searches for `query` in `city` that had no result."""
    _count_failed_search(query, city.pk if city else None)


def _count_failed_search(query: str, city_id: int | None) -> None:
    day = connection.ops.adapt_datefield_value(timezone.localdate())
    key = (day, query.lower()[:100], city_id)
    with connection.cursor() as cursor:
        cursor.execute(_INCREMENT_SEARCH_SQL, key)
        if not cursor.rowcount:
            cursor.execute(_INSERT_SEARCH_SQL, (*key, day, MAX_FAILED_SEARCHES_PER_DAY))
