"""Past visits that ended in a choice, as examples for training, validation and evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from recommender.catalogue import Catalogue
from recommender.config import MAX_PROFILE_EVENTS
from recommender.history import History
from recommender.profiles import ProfileEvent, build_profile
from recommender.ranking import Ranker, rank_restaurants
from recommender.visit import Visit

_MAX_PREFIX_LENGTH = 40


@dataclass(frozen=True)
class VisitExample:
    visit_index: int  # in its history
    visit: Visit  # without its choice, and with the profile that its visitor had at its start
    target_id: int  # the restaurant chosen
    is_returning: bool  # whether the visitor has an earlier visit

    def iterate_prefixes(self, *, include_empty: bool = False) -> Iterator[Visit]:
        """Yield the visit after each step, until a step is made on a screen with the target."""
        if self.target_id == self.visit.entry.like:
            return
        if include_empty:
            yield replace(self.visit, steps=())
        for length, step in enumerate(self.visit.steps[:_MAX_PREFIX_LENGTH], start=1):
            if self.target_id in (step.restaurant, *step.screen):
                return
            yield replace(self.visit, steps=self.visit.steps[:length])


def build_examples(
    catalogue: Catalogue,
    history: History,
    first_index: int,
    max_count: int | None = None,
    seed: int = 0,
) -> list[VisitExample]:
    """Return the visits from `first_index` on whose target is in `catalogue`.

    If there are more than `max_count`, a random sample of that size is returned, in order of time.
    """
    indices = first_index + np.flatnonzero(catalogue.find_rows(history.targets[first_index:]) >= 0)
    if max_count is not None and len(indices) > max_count:
        indices = np.sort(np.random.default_rng(seed).choice(indices, max_count, replace=False))
    by_visitor = pd.Series(np.arange(len(history))).groupby(history.visitors)
    previous_visits = by_visitor.shift(fill_value=-1).to_numpy()

    def build_example(index: int) -> VisitExample:
        visit = history.get_visit(index)
        if history.profiles[index] is None:
            events = _collect_profile_events(history, previous_visits, index)
            visit = replace(visit, profile=build_profile(events))
        is_returning = bool(previous_visits[index] >= 0)
        return VisitExample(index, visit, int(history.targets[index]), is_returning)

    return [build_example(index) for index in indices.tolist()]


def compute_target_rank(ranker: Ranker, prefix: Visit, target_id: int) -> float:
    """Return the target's rank, from 1, in the order that serving gives after `prefix`.

    Ties get their mean rank. The rank is infinite if the target cannot be shown.
    """
    scores = rank_restaurants(ranker, prefix)
    target_score = scores[ranker.catalogue.row[target_id]]
    if target_score == -np.inf:
        return np.inf
    return float((scores > target_score).sum() + ((scores == target_score).sum() + 1) / 2)


def _collect_profile_events(
    history: History, previous_visits: np.ndarray, index: int
) -> list[ProfileEvent]:
    """Return the visitor's events before visit `index`, newest first."""
    events: list[int] = []
    while (index := int(previous_visits[index])) >= 0 and len(events) < MAX_PROFILE_EVENTS:
        events.extend(reversed(range(history.offsets[index], history.offsets[index + 1])))
    steps = map(history.get_step, events[:MAX_PROFILE_EVENTS])
    return [(step.action, step.restaurant, step.tag) for step in steps]
