"""Stage logged visits and their visitors in a batch."""

import json
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.models import Batch, City
from entree.common.db import insert_rows, read_rows
from entree.common.progress import show_progress
from entree.visits.models import Event, Visit
from entree.visits.selectors import get_action_scores
from recommender.visit import Action

_VISITOR_COLUMNS = ("batch_id", "kind", "key", "learns", "created_at")
_VISIT_COLUMNS = (
    *("batch_id", "city_id", "channel", "profile", "open_now", "trains"),
    *("token", "visitor_id", "started_at", "entry"),
)
_EVENT_COLUMNS = (
    *("undone", "key"),
    *("visit_id", "number", "action", "restaurant_id", "score", "created_at"),
)


class LoggedVisit(NamedTuple):
    token: str
    visitor_id: int
    time: datetime
    clicks: Sequence[tuple[Action, int | None]]  # (action, restaurant_id); any entry point first


def stage_visitors(batch: Batch, kind: Visitor.Kind, keys: Collection[str]) -> dict[str, int]:
    """Return visitor ids by key, after adding the missing `keys` to `batch`."""
    visitors = Visitor.with_staged.filter(kind=kind)
    existing_ids = {key: pk for pk, key in read_rows(visitors, "key")}
    now = _adapt_datetime(timezone.now())
    new_rows = ((batch.pk, kind.value, key, True, now) for key in keys if key not in existing_ids)
    insert_rows(Visitor, _VISITOR_COLUMNS, new_rows)
    return existing_ids | {key: pk for pk, key in read_rows(visitors.filter(batch=batch), "key")}


def stage_visits(batch: Batch, city: City, visits: Sequence[LoggedVisit]) -> None:
    constant_values = (batch.pk, city.pk, Visit.Channel.LOG.value, "{}", False, True)
    rows = (
        (
            *constant_values,
            visit.token,
            visit.visitor_id,
            _adapt_datetime(visit.time),
            _serialize_entry(visit),
        )
        for visit in _track_progress(visits)
    )
    insert_rows(Visit, _VISIT_COLUMNS, rows)
    visit_ids = {
        token: pk for pk, token in read_rows(Visit.with_staged.filter(batch=batch), "token")
    }
    insert_rows(Event, _EVENT_COLUMNS, _build_event_rows(visits, visit_ids))


def _build_event_rows(
    visits: Sequence[LoggedVisit], visit_ids: dict[str, int]
) -> Iterator[tuple[Any, ...]]:
    scores = get_action_scores()
    for visit in _track_progress(visits, "Writing clicks"):
        pk, time = visit_ids[visit.token], _adapt_datetime(visit.time)
        for number, (action, restaurant_id) in enumerate(visit.clicks):
            yield False, "", pk, number, action.value, restaurant_id, scores[action], time


def _serialize_entry(visit: LoggedVisit) -> str:
    entry_ids = [
        restaurant_id for action, restaurant_id in visit.clicks[:1] if action is Action.ENTRY
    ]
    return json.dumps({"like": entry_ids[0]} if any(entry_ids) else {})


def _adapt_datetime(time: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(time)


def _track_progress(
    visits: Sequence[LoggedVisit], label: str = "Writing visits"
) -> Iterator[LoggedVisit]:
    return iter(show_progress(visits, desc=label, unit="visit"))
