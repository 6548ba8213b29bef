"""Exports events as CSV, for researchers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import batched
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from entree.catalogue.models import City, Restaurant, Tag
from entree.common.db import MAX_QUERY_PARAMETERS, read_rows
from entree.experiments.models import Enrollment, Experiment
from entree.imports.export import format_csv
from entree.visits.models import Event, Visit
from entree.visits.recommendations import format_screen_id
from recommender.queries import deserialize_query
from recommender.visit import Action

COLUMNS = (
    *("visit", "city", "channel", "visitor", "experiment", "variant", "participant"),
    *("number", "after", "time", "seconds_on_screen", "action", "restaurant", "position"),
    *("tag", "value", "undone", "shown", "recommendation_id", "model_version"),
)
_VISITS_PER_CHUNK = 50  # a web process serves other requests between two chunks
_VISIT_FIELDS = ("token", "city__slug", "channel", "visitor", "enrollment_id")
_ENROLLMENT_FIELDS = ("experiment__name", "variant__name", "participant_code")


def select_visits(
    city: City | None = None, experiment: Experiment | None = None, since: date | None = None
) -> QuerySet[Visit]:
    visits = Visit.objects.all()
    if city:
        visits = visits.filter(city=city)
    if experiment:
        # With `IN`, SQLite would sort all of the experiment's visits for each batch.
        is_enrolled = Exists(experiment.enrollments.filter(pk=OuterRef("enrollment_id")))
        visits = visits.filter(is_enrolled, city=experiment.city_id)
    return visits.filter(started_at__date__gte=since) if since else visits


def export_events(visits: QuerySet[Visit]) -> Iterator[str]:
    """Yield the CSV of `visits` in chunks, less those of visitors with learning off."""
    visits, names = visits.filter(trains=True).exclude(visitor__learns=False), _NameIndex()
    yield format_csv([COLUMNS])
    for batch in batched(
        read_rows(visits, *_VISIT_FIELDS, batch_size=500), _VISITS_PER_CHUNK, strict=False
    ):
        events = Event.objects.filter(visit__in=[row[0] for row in batch])
        events_by_visit = defaultdict(list)
        for event in events.order_by("visit", "number"):
            events_by_visit[event.visit_id].append(event)
        names.load_restaurants(events_by_visit)
        enrollments = Enrollment.objects.filter(pk__in={row[-1] for row in batch})
        labels = {pk: row for pk, *row in enrollments.values_list("pk", *_ENROLLMENT_FIELDS)}
        yield format_csv(
            [*visit, *labels.get(enrollment_id, ("", "", "")), *cells]
            for pk, *visit, enrollment_id in batch
            for cells in _iter_event_cells(visit[0], events_by_visit[pk], names)
        )


class _NameIndex:
    """Tag names and restaurants' public ids, by primary key. Merges are followed."""

    def __init__(self) -> None:
        self.tags: dict[int | None, str] = dict(Tag.objects.values_list("pk", "name"))
        self.restaurants: dict[int | None, str] = {}

    def load_restaurants(self, events_by_visit: dict[int, list[Event]]) -> None:
        ids = {
            id_
            for events in events_by_visit.values()
            for event in events
            for id_ in (event.restaurant_id, *_get_results(event))
        }
        fields = ("pk", "city__slug", "ref", "merged_into__city__slug", "merged_into__ref")
        missing_ids = [id_ for id_ in ids if id_ and id_ not in self.restaurants]
        for batch in batched(missing_ids, MAX_QUERY_PARAMETERS, strict=False):
            rows = Restaurant.with_staged.filter(pk__in=batch).values_list(*fields)
            for pk, slug, ref, kept_slug, kept_ref in rows:
                self.restaurants[pk] = f"{kept_slug or slug}:{kept_ref or ref}"

    def list_results(self, event: Event) -> list[str]:
        return [self.restaurants.get(id_, "deleted") for id_ in _get_results(event)]


def _get_results(event: Event) -> list[int]:
    return event.screen["results"] if event.screen else []


def _iter_event_cells(
    token: str, events: Sequence[Event], names: _NameIndex
) -> Iterator[list[Any]]:
    """Yield the cells from "number" onwards for each of the `events` of the visit `token`."""
    for event in events:
        parent = None if event.after is None else events[event.after]
        restaurant = names.restaurants.get(event.restaurant_id)
        seen = names.list_results(parent) if parent else []
        yield [
            event.number,
            event.after,
            event.created_at.isoformat(timespec="milliseconds"),
            parent and round((event.created_at - parent.created_at).total_seconds(), 3),
            event.action,
            restaurant,
            seen.index(restaurant) + 1 if restaurant in seen else None,
            names.tags.get(event.tag_id),
            deserialize_query(event.value).text if event.action == Action.QUERY else event.value,
            int(event.undone),
            " ".join(names.list_results(event)),
            format_screen_id(token, event.number) if event.screen else None,
            event.model_version,
        ]
