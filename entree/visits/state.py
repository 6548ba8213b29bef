"""A stored visit in memory, and the events that are active on each of its screens."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from entree.common.exceptions import NotFoundError
from entree.common.statements import CompiledQuery, Parameter
from entree.visits.models import Event
from entree.visits.references import ReferenceResolver
from recommender.ranking import Screen
from recommender.scope import Scope
from recommender.visit import Action, Entry, Profile, Step, Visit

_TOKEN_PATTERN = re.compile(r"[\w-]{1,32}", re.ASCII)


@dataclass(slots=True)
class VisitEvent:
    """The columns of an `Event` that a click needs. A model instance is far slower to create."""

    number: int
    action: str
    after: int | None = None
    restaurant_id: int | None = None
    tag_id: int | None = None
    removes: int | None = None
    value: str = ""
    key: str = ""
    score: float = 0.0
    model_version: int | None = None


_EVENT_FIELDS = (*(column.name for column in fields(VisitEvent)), "screen")
_VISIT_FIELDS = (
    "id",
    "city_id",
    "city__revision",
    "city__model_revision",
    "entry",
    "profile",
    "open_now",
    "scope",
    "variant_id",
    "channel",
    "visitor__key",
    "visitor__learns",
    "visitor__must_haves",
)
# Yields one row for each pair of an event and a stored must-have, which is the last column.
_EVENT_ROWS = CompiledQuery(
    Event.objects.filter(visit__token=Parameter("token"))
    .order_by("number")
    .values_list(*_EVENT_FIELDS, *(f"visit__{name}" for name in _VISIT_FIELDS))
)


class CityRevisions(NamedTuple):
    """`City.revision` and `City.model_revision`, which key the caches of a city."""

    catalogue: int
    model: int


class VisitNotFoundError(NotFoundError):
    def __init__(self) -> None:
        super().__init__("There is no such visit. Start a new one.")


@dataclass
class VisitState:
    """A visit with its events. `events` and `screens` are both indexed by `Event.number`.

    The events form a tree: `Event.after` is the number of the screen on which the click was made.
    """

    pk: int
    token: str
    city_id: int
    revisions: CityRevisions
    entry: Entry
    profile: Profile
    open_now: bool
    channel: str
    owner_key: str | None  # `Visitor.key`
    stored_must_haves: tuple[int, ...] = ()  # the owner's current tag ids
    scope: Scope = field(default_factory=Scope)
    variant_id: int | None = None
    enrollment_id: int | None = None  # set only until the visit is stored
    is_learning_paused: bool = False  # by the owner, at present
    events: list[VisitEvent] = field(default_factory=list)
    screens: list[Screen] = field(default_factory=list)

    def get_active_events(self, number: int) -> list[VisitEvent]:
        """Return the path from the entry to event `number`, less undos and the events undone."""
        path = [self.events[number]]
        while path[-1].after is not None:
            path.append(self.events[path[-1].after])
        active_events: list[VisitEvent] = []
        for event in reversed(path):
            if event.action == Action.UNDO:
                active_events.pop()
            else:
                active_events.append(event)
        return active_events

    def get_step_events(self, number: int) -> list[VisitEvent]:
        """Return the active events of screen `number`, less the entry and any removed step."""
        active_events = self.get_active_events(number)
        removed_numbers = {event.removes for event in active_events}
        return [
            event
            for event in active_events
            if event.action not in (Action.ENTRY, Action.REMOVE)
            and event.number not in removed_numbers
        ]

    def build_visit(self, step_events: Sequence[VisitEvent]) -> Visit:
        """Build the recommender's input, with one `Step` for each of `step_events`.

        A must-have that the owner has stored since the visit began counts as part of its entry.
        """
        must = tuple(dict.fromkeys((*self.entry.must, *self.stored_must_haves)))
        entry = replace(self.entry, must=must, open_now=self.open_now)
        return Visit(entry, tuple(map(self._build_step, step_events)), self.profile)

    def _build_step(self, event: VisitEvent) -> Step:
        screen = Screen() if event.after is None else self.screens[event.after]
        return Step(
            Action(event.action),
            event.restaurant_id,
            event.tag_id,
            screen.results,
            screen.suggestions,
            event.value,
        )


def load_visit_state(
    token: str, get_resolver: Callable[[int, CityRevisions], ReferenceResolver]
) -> VisitState:
    """Load the visit with `token` in one query, or raise `VisitNotFoundError`.

    `get_resolver(city_id, revisions)` supplies the city's merges, which the caller caches.
    """
    rows = _EVENT_ROWS.fetch_rows(token=token) if _TOKEN_PATTERN.fullmatch(token) else []
    if not rows:
        raise VisitNotFoundError
    visit = dict(zip(_VISIT_FIELDS, rows[0][len(_EVENT_FIELDS) :], strict=True))
    revisions = CityRevisions(visit["city__revision"], visit["city__model_revision"])
    resolver = get_resolver(visit["city_id"], revisions)
    events, screens = [], []
    for *values, screen in dict.fromkeys(row[: len(_EVENT_FIELDS)] for row in rows):
        event = VisitEvent(*values)
        if screen is None and event.number:  # An imported log is linear, and stores no `after`.
            event.after = event.number - 1
        events.append(event)
        screens.append(resolver.load_screen(_parse_json(screen)))
    return VisitState(
        pk=visit["id"],
        token=token,
        city_id=visit["city_id"],
        revisions=revisions,
        entry=resolver.load_entry(_parse_json(visit["entry"])),
        profile=resolver.load_profile(_parse_json(visit["profile"])),
        open_now=bool(visit["open_now"]),
        channel=visit["channel"],
        owner_key=visit["visitor__key"],
        stored_must_haves=tuple(sorted({row[-1] for row in rows} - {None})),
        is_learning_paused=visit["visitor__key"] is not None and not visit["visitor__learns"],
        scope=resolver.load_scope(_parse_json(visit["scope"])),
        variant_id=visit["variant_id"],
        events=events,
        screens=screens,
    )


def _parse_json(text: str | None) -> Any:
    return None if text is None else json.loads(text)
