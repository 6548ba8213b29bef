"""Maintains `DailyStatistics`. A changed day is recomputed whole, so counts cannot drift."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from entree.catalogue.models import Batch
from entree.common.db import MAX_QUERY_PARAMETERS, insert_rows, read_batches, yield_to_writers
from entree.common.locks import Lock, LockUnavailableError, acquire_lock
from entree.curation.models import DailyStatistics, StaleDay, Watermark
from entree.visits.models import Event, Visit
from recommender.visit import Action

Metric = DailyStatistics.Metric

STATISTICS_LOCK = Lock(key="statistics", description="Counting visits")
NO_MODEL = 0
# A visit with no choice counts as abandoned after this long without a click.
IDLE_TIMEOUT = timedelta(minutes=30)
# PostgreSQL can commit events out of id order, so the watermark stays this far behind.
_COMMIT_DELAY = timedelta(minutes=1)
_REMOVALS = (Action.REMOVE, Action.CLEAR)
_CRITIQUES = frozenset(Action) - {Action.ENTRY, Action.CHOOSE, Action.UNDO, *_REMOVALS}


class _EventRow(NamedTuple):
    number: int
    action: str
    restaurant: int | None
    undone: bool
    screen: dict[str, Any] | None  # None in an imported log
    model_version: int | None
    created_at: datetime

    @property
    def shown_ids(self) -> list[int]:
        """The restaurants on the new screen of this event, if it made one."""
        if self.screen is None:  # a log records only the restaurant that was acted on
            return [self.restaurant] if self.restaurant and self.action != Action.ENTRY else []
        # Undo, like the browser's Back, returns to a screen. Choose only confirms one.
        return [] if self.action in (Action.UNDO, Action.CHOOSE) else self.screen["results"]


class _Observation(NamedTuple):
    """The columns of `DailyStatistics` that vary within a visit."""

    metric: str
    screen_count: int = 0
    action: str = ""
    restaurant_id: int | None = None


_COLUMNS = ("day", "city_id", "is_logged", "model_version", *_Observation._fields, "count")


def refresh_statistics(timeout: float = 20, max_visits_per_day: int | None = None) -> bool:
    """Recompute the stale days, newest first, and return whether all of them were done.

    No day is started after `timeout` seconds. A day with more than `max_visits_per_day` visits
    is skipped.
    """
    deadline = time.monotonic() + timeout
    # IntegrityError: a city was deleted during the count. Its days stay stale.
    with suppress(LockUnavailableError, IntegrityError), acquire_lock(STATISTICS_LOCK):
        _invalidate_new_events()
        is_complete = True
        for day in list(StaleDay.objects.values_list("day", flat=True).distinct().order_by("-day")):
            if time.monotonic() > deadline:
                return False
            if max_visits_per_day and _get_visits(day).count() > max_visits_per_day:
                is_complete = False
            else:
                _recompute_day(day)
        return is_complete
    return False


def invalidate_statistics(condition: Q) -> None:
    """Mark as stale each day that has a `DailyStatistics` row matching `condition`."""
    days = DailyStatistics.objects.filter(condition).values_list("day", flat=True).distinct()
    StaleDay.objects.bulk_create(StaleDay(day=day) for day in days)


def _invalidate_new_events() -> None:
    watermark = Watermark.objects.values_list("event_id", flat=True).first() or 0
    new_events = Event.objects.filter(pk__gt=watermark)
    committed = new_events.filter(created_at__lt=timezone.now() - _COMMIT_DELAY)
    new_watermark = committed.aggregate(last_id=Max("pk"))["last_id"]
    # A running import has events below `new_watermark` whose visits are not yet visible.
    is_importing = Batch.objects.filter(published_at=None).exists()
    visits = Visit.objects.filter(pk__in=new_events.values("visit"))
    days = {start.date() for start in visits.datetimes("started_at", "day", tzinfo=UTC)}
    StaleDay.objects.bulk_create(StaleDay(day=day) for day in days)
    if new_watermark and not is_importing:
        Watermark.objects.update_or_create(pk=1, defaults={"event_id": new_watermark})


def _get_visits(day: date) -> QuerySet[Visit]:
    start = datetime(day.year, day.month, day.day, tzinfo=UTC)
    return Visit.objects.filter(started_at__gte=start, started_at__lt=start + timedelta(days=1))


def _recompute_day(day: date) -> None:
    # Read before counting, so that a mark added meanwhile survives.
    last_mark_id = StaleDay.objects.filter(day=day).aggregate(last_id=Max("pk"))["last_id"]
    rows = _count_day(day)
    with transaction.atomic():
        DailyStatistics.objects.filter(day=day).delete()
        insert_rows(DailyStatistics, _COLUMNS, rows)
        StaleDay.objects.filter(day=day, pk__lte=last_mark_id).delete()
        if any(Metric.IN_PROGRESS in row for row in rows):  # time alone will change these
            StaleDay.objects.create(day=day)
    yield_to_writers()


def _count_day(day: date) -> list[tuple[Any, ...]]:
    """Return the values of `_COLUMNS` for each row of `day`."""
    counts: Counter[tuple[int, bool, int, _Observation]] = Counter()
    active_since = timezone.now() - IDLE_TIMEOUT
    for city_id, is_logged, events in _read_visits(day):
        version = events[0].model_version or NO_MODEL
        for observation in _observe_visit(events, is_logged, active_since):
            counts[city_id, is_logged, version, observation] += 1
    return [
        (day.isoformat(), *group, *observation, count)
        for (*group, observation), count in counts.items()
    ]


def _read_visits(day: date) -> Iterator[tuple[int, bool, list[_EventRow]]]:
    """Yield `(city_id, is_logged, events)` for each visit of `day` that has an event."""
    visits = _get_visits(day)
    for batch in read_batches(visits, "city", "channel", batch_size=MAX_QUERY_PARAMETERS):
        events = Event.objects.filter(visit__in=[pk for pk, _, _ in batch])
        events_by_visit = defaultdict(list)
        for visit_id, *values in events.values_list("visit", *_EventRow._fields):
            events_by_visit[visit_id].append(_EventRow(*values))
        for pk, city_id, channel in batch:
            if pk in events_by_visit:
                yield city_id, channel == Visit.Channel.LOG, sorted(events_by_visit[pk])


def _observe_visit(
    events: list[_EventRow], is_logged: bool, active_since: datetime
) -> Iterator[_Observation]:
    screens = [event.shown_ids for event in events if event.shown_ids]
    if choices := [event for event in events if event.action == Action.CHOOSE and not event.undone]:
        yield _Observation(Metric.CHOSE.value, len(screens), restaurant_id=choices[-1].restaurant)
    elif not is_logged and events[-1].created_at > active_since:
        yield _Observation(Metric.IN_PROGRESS.value, len(screens))
    else:
        yield _Observation(Metric.LEFT.value, len(screens))
        if screens:
            yield _Observation(Metric.LEFT_AT.value, restaurant_id=screens[-1][0])
    if not is_logged:
        for restaurant_id in set().union(*screens):
            yield _Observation(Metric.SHOWN.value, restaurant_id=restaurant_id)
    for event in events:
        if _is_dead_end(event, is_last=event is events[-1]):
            yield _Observation(Metric.DEAD_END.value, action=event.action)


def _is_dead_end(event: _EventRow, is_last: bool) -> bool:
    """An undone event counts too, since Undo is the usual way out of a dead end."""
    if event.screen is None:
        return is_last and event.action in _CRITIQUES - {Action.BROWSE}
    if event.action in (Action.UNDO, Action.CHOOSE, *_REMOVALS):
        return False
    return bool(event.screen.get("relaxed")) or not event.screen["results"]
