"""Loads a city's stored visits and orders as the recommender's `History`."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.models import City
from entree.catalogue.selectors import get_merged_restaurant_ids
from entree.common.db import MAX_QUERY_PARAMETERS, read_batches
from entree.visits.models import Event, Visit
from entree.visits.references import ReferenceResolver
from entree.visits.selectors import get_placed_orders
from recommender.history import History, PastVisit
from recommender.profiles import MAX_PROFILE_ORDERS, rank_ordered_restaurants
from recommender.ranking import Screen
from recommender.visit import Action, Profile, Step
from recommender.visit import Visit as VisitData

_MAX_ORDERS = 50_000  # the newest of a city
_ORDER_VISITOR_OFFSET = 2**40  # keeps the negative ids of anonymous orders and visits apart
_VISIT_FIELDS = (
    "visitor",
    "visitor__kind",
    "started_at",
    "channel",
    "entry",
    "profile",
    "open_now",
)
_EVENT_FIELDS = (
    "visit",
    "number",
    "after",
    "undone",
    "action",
    "restaurant",
    "tag",
    "value",
    "screen",
    "feedback__outcome",
)
_STEP_ACTIONS = {
    action.value: action
    for action in Action
    if action not in (Action.ENTRY, Action.UNDO, Action.REMOVE)
}


def load_history(city: City) -> History:
    """Load the visits to `city` as they were served, and each order as a visit with one choice.

    Those of visitors with learning off are omitted.
    """
    return History.of(chain(_iterate_visits(city), _iterate_orders(city)))


def _iterate_orders(city: City) -> Iterator[PastVisit]:
    orders = get_placed_orders().filter(restaurant__city=city).exclude(visitor__learns=False)
    rows = orders.order_by("-placed_at", "-pk").values_list(
        "pk", "visitor", "placed_at", "restaurant"
    )
    earlier_ids: dict[int, deque[int]] = defaultdict(lambda: deque(maxlen=MAX_PROFILE_ORDERS))
    now = timezone.now()  # an order dated in the future would leave no later visit to validate on
    for pk, visitor_id, placed_at, restaurant_id in reversed(list(rows[:_MAX_ORDERS])):
        visitor = visitor_id or -_ORDER_VISITOR_OFFSET - pk
        profile = Profile(ordered=rank_ordered_restaurants(earlier_ids[visitor]))
        visit = VisitData(steps=(Step(Action.CHOOSE, restaurant_id),), profile=profile)
        yield PastVisit(visitor, min(placed_at, now).timestamp(), visit, has_profile=True)
        earlier_ids[visitor].appendleft(restaurant_id)


def _iterate_visits(city: City) -> Iterator[PastVisit]:
    visits = Visit.objects.filter(city=city, trains=True).exclude(visitor__learns=False)
    resolver = ReferenceResolver(get_merged_restaurant_ids(city))
    for batch in read_batches(visits, *_VISIT_FIELDS, batch_size=MAX_QUERY_PARAMETERS):
        events_by_visit = defaultdict(list)
        events = Event.objects.filter(visit__in=[row[0] for row in batch])
        for event in events.order_by("visit", "number").values_list(*_EVENT_FIELDS, named=True):
            events_by_visit[event.visit].append(event)
        for row in batch:
            yield _build_past_visit(row, events_by_visit[row[0]], resolver)


def _build_past_visit(
    row: Sequence[Any], events: list[Any], resolver: ReferenceResolver
) -> PastVisit:
    """Build one visit from its id and `_VISIT_FIELDS`, and its events' `_EVENT_FIELDS`."""
    pk, visitor_id, visitor_kind, started_at, channel, entry_data, profile_data, open_now = row
    # The entry event's foreign key also follows the merges of other cities, and the JSON does not.
    like = next((event.restaurant for event in events if event.action == Action.ENTRY), None)
    entry = replace(resolver.load_entry(entry_data), like=like, open_now=open_now)
    screens = {event.number: resolver.load_screen(event.screen) for event in events if event.screen}
    steps, no_screen = [], Screen()
    for event in events:
        if not event.undone and (action := _STEP_ACTIONS.get(event.action)):
            screen = screens.get(event.after, no_screen)
            steps.append(
                Step(
                    action,
                    event.restaurant,
                    event.tag,
                    screen.results,
                    screen.suggestions,
                    event.feedback__outcome or event.value,
                )
            )
    is_served = channel != Visit.Channel.LOG
    return PastVisit(
        visitor=visitor_id or -pk,
        time=started_at.timestamp(),
        visit=VisitData(entry, tuple(steps), resolver.load_profile(profile_data)),
        last_results=screens[max(screens)].results if screens else (),
        has_profile=is_served,
        is_anonymous=is_served and visitor_kind in (None, Visitor.Kind.BROWSER),
    )
