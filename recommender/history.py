"""A city's past visits, stored as columns so that millions of events fit in memory."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from recommender.config import THESIS_SCORES
from recommender.visit import ACTION_CODES, Action, Entry, Profile, Step, Visit

MISSING_ID = -1  # in place of the id of a restaurant or a tag
_ACTIONS = list(Action)


class PastVisit(NamedTuple):
    visitor: int  # an anonymous visit has a negative id of its own
    time: float  # Unix time
    visit: Visit
    last_results: tuple[int, ...] = ()  # of the screen that answered the last step
    # Whether even an empty `visit.profile` is the one that served it. Otherwise training derives
    # an empty profile from the visitor's earlier visits.
    has_profile: bool = False
    is_anonymous: bool = False  # whether one client can pose as any number of such visitors


@dataclass(frozen=True)
class RaggedIds:
    """A list of id tuples. Row `i` is `ids[starts[i]:ends[i]]`, so selecting rows copies no id."""

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def get_row(self, index: int) -> tuple[int, ...]:
        return tuple(self.ids[self.starts[index] : self.ends[index]].tolist())

    def select_rows(self, selection: np.ndarray) -> Self:
        return replace(self, starts=self.starts[selection], ends=self.ends[selection])

    def list_entries(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the row index and the id of every entry."""
        lengths = self.ends - self.starts
        rows = np.arange(len(lengths)).repeat(lengths)
        shifts = self.ends - lengths.cumsum()
        return rows, self.ids[np.arange(len(rows)) + shifts[rows]]


class _RaggedIdsBuilder:
    def __init__(self) -> None:
        self._ids, self._offsets = array("q"), array("q", [0])

    def append(self, ids: tuple[int, ...]) -> None:
        self._ids.extend(ids)
        self._offsets.append(len(self._ids))

    def build(self) -> RaggedIds:
        offsets = np.asarray(self._offsets)
        return RaggedIds(np.asarray(self._ids), offsets[:-1], offsets[1:])


@dataclass(frozen=True)
class History:
    """Visits in order of time, and their events in order of visit and then of click.

    `get_visit` returns each visit as it was served. Undone steps are absent. An entry point is
    also an event, and may be a restaurant of another city.
    """

    # Per visit.
    visitors: np.ndarray
    times: np.ndarray
    is_anonymous: np.ndarray
    entries: np.ndarray  # of `Entry`, whose `like` is superseded by the entry event
    profiles: np.ndarray  # of `Profile`, or None where it was not recorded
    last_results: RaggedIds
    # Per event.
    visits: np.ndarray  # the index of its visit
    actions: np.ndarray  # from ACTION_CODES
    restaurants: np.ndarray  # an id, or MISSING_ID
    tags: np.ndarray  # an id, or MISSING_ID
    values: np.ndarray  # of `Step.value`
    screens: RaggedIds  # the results on which the click was made; an imported log has none
    suggestions: RaggedIds

    @classmethod
    def of(cls, logged: Iterable[tuple[int, float, Visit] | PastVisit]) -> History:
        """Build a history from `(visitor, time, visit)` tuples in any order."""
        visit_columns, event_columns = array("q"), array("q")
        entries: list[Entry] = []
        profiles: list[Profile | None] = []
        values: list[str] = []
        last_results, screens, suggestions = (_RaggedIdsBuilder() for _ in range(3))
        for index, past in enumerate(PastVisit(*row) for row in logged):
            entry, steps, profile = past.visit.entry, past.visit.steps, past.visit.profile
            visit_columns.extend((past.visitor, int(past.time), past.is_anonymous))
            entries.append(entry)
            profiles.append(profile if past.has_profile or profile != Profile() else None)
            last_results.append(past.last_results)
            for step in steps if entry.like is None else (Step(Action.ENTRY, entry.like), *steps):
                restaurant, tag = _encode_id(step.restaurant), _encode_id(step.tag)
                event_columns.extend((index, ACTION_CODES[step.action], restaurant, tag))
                values.append(step.value)
                screens.append(step.screen)
                suggestions.append(step.suggestions)
        visitors, times, is_anonymous = np.asarray(visit_columns).reshape(-1, 3).T
        visits, actions, restaurants, tags = np.asarray(event_columns).reshape(-1, 4).T
        unsorted = cls(
            visitors=visitors,
            times=times,
            is_anonymous=is_anonymous.astype(bool),
            entries=np.array(entries, dtype=object),
            profiles=np.array(profiles, dtype=object),
            last_results=last_results.build(),
            visits=visits,
            actions=actions,
            restaurants=restaurants,
            tags=tags,
            values=np.array(values, dtype=object),
            screens=screens.build(),
            suggestions=suggestions.build(),
        )
        return unsorted._take_visits(np.argsort(times, kind="stable"))

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Visit `i` has the events `offsets[i]:offsets[i + 1]`."""
        return np.searchsorted(self.visits, np.arange(len(self) + 1))

    @cached_property
    def targets(self) -> np.ndarray:
        """Per visit, the id of the restaurant chosen and not later disliked, or MISSING_ID."""
        targets = np.full(len(self), MISSING_ID, dtype=np.int64)
        is_choice = self.actions == ACTION_CODES[Action.CHOOSE]
        is_choice[self._find_answered_choices(Action.DISLIKED)] = False
        targets[self.visits[is_choice]] = self.restaurants[is_choice]
        return targets

    def get_step(self, event_index: int) -> Step:
        return Step(
            _ACTIONS[self.actions[event_index]],
            _decode_id(self.restaurants[event_index]),
            _decode_id(self.tags[event_index]),
            self.screens.get_row(event_index),
            self.suggestions.get_row(event_index),
            self.values[event_index],
        )

    def get_visit(self, index: int) -> Visit:
        """Return visit `index` without its choice."""
        steps = [self.get_step(event) for event in range(*self.offsets[index : index + 2])]
        like = next((step.restaurant for step in steps if step.action is Action.ENTRY), None)
        clicks = tuple(step for step in steps if step.action not in (Action.ENTRY, Action.CHOOSE))
        return Visit(
            replace(self.entries[index], like=like), clicks, self.profiles[index] or Profile()
        )

    def list_impressions(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the visit index and the id of each restaurant shown or clicked, with repeats."""
        is_click = (self.actions != ACTION_CODES[Action.ENTRY]) & (self.restaurants != MISSING_ID)
        events, screen_ids = self.screens.list_entries()
        visits, last_ids = self.last_results.list_entries()
        return (
            np.concatenate([self.visits[is_click], self.visits[events], visits]),
            np.concatenate([self.restaurants[is_click], screen_ids, last_ids]),
        )

    def compute_scores(self, scores: Mapping[Action, float] = THESIS_SCORES) -> np.ndarray:
        """Return each event's score, which is 0 for an action that `scores` lacks."""
        event_scores = np.array([scores.get(action, 0.0) for action in Action])[self.actions]
        for answer in (Action.ENJOYED, Action.DISLIKED):
            event_scores[self._find_answered_choices(answer)] = scores.get(answer, 0.0)
        return event_scores

    def _find_answered_choices(self, answer: Action) -> np.ndarray:
        """Return the indices of the CHOOSE events about which the diner later said `answer`."""
        choices = np.flatnonzero(self.actions == ACTION_CODES[Action.CHOOSE])
        return choices[self.values[choices] == answer.value]

    def select_visits(self, visit_mask: np.ndarray) -> History:
        return self._take_visits(np.flatnonzero(visit_mask))

    def split_at(self, index: int) -> tuple[History, History]:
        """Return the visits before `index`, and the rest."""
        is_earlier = np.arange(len(self)) < index
        return self.select_visits(is_earlier), self.select_visits(~is_earlier)

    def select_events(self, event_mask: np.ndarray) -> History:
        """Keep the events of `event_mask`, and no recorded profile, which may reveal the others."""
        history = replace(self, profiles=np.full(len(self), None))
        return history._take_events(np.flatnonzero(event_mask))

    def _take_visits(self, indices: np.ndarray) -> History:
        new_indices = np.full(len(self), -1)
        new_indices[indices] = np.arange(len(indices))
        event_visits = new_indices[self.visits]
        event_order = np.argsort(event_visits, kind="stable")
        history = replace(
            self,
            visitors=self.visitors[indices],
            times=self.times[indices],
            is_anonymous=self.is_anonymous[indices],
            entries=self.entries[indices],
            profiles=self.profiles[indices],
            last_results=self.last_results.select_rows(indices),
            visits=event_visits,
        )
        return history._take_events(event_order[event_visits[event_order] >= 0])

    def _take_events(self, indices: np.ndarray) -> History:
        return replace(
            self,
            visits=self.visits[indices],
            actions=self.actions[indices],
            restaurants=self.restaurants[indices],
            tags=self.tags[indices],
            values=self.values[indices],
            screens=self.screens.select_rows(indices),
            suggestions=self.suggestions.select_rows(indices),
        )


def _encode_id(id_: int | None) -> int:
    return MISSING_ID if id_ is None else id_


def _decode_id(code: np.integer) -> int | None:
    return None if code == MISSING_ID else int(code)
