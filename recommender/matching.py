"""Evaluates a visit's constraints on a catalogue, and relaxes them where nothing matches."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recommender.conditions import AnyTag, AxisBound, Context
from recommender.config import MAX_TRADE_OFFS, SHORTFALL_TOLERANCE
from recommender.constraints import Constraint, derive_constraints, make_step_constraint
from recommender.tag_index import TagIndex
from recommender.visit import Action, Step, Visit


@dataclass(frozen=True, slots=True)
class TradeOff:
    """Removing the constraints `dropped` would make the restaurants in `rows` match."""

    dropped: tuple[Constraint, ...]
    kept: Constraint | None  # the newest constraint that conflicts with them, if any is left
    rows: np.ndarray
    reversed_keys: frozenset[str]  # of the dropped bounds that all `rows` are on the far side of


@dataclass(frozen=True, slots=True)
class StepPreview:
    """What a click would do to the constraints."""

    constraint: Constraint  # the one that it states
    is_dead_end: bool  # no candidate obeys it
    relaxed: tuple[Constraint, ...] = ()  # the others that the top result would violate


class Matching:
    """Which restaurants satisfy which constraints. Every mask has one value per catalogue row.

    Rows outside the mask `usable` are treated as absent.
    """

    def __init__(self, context: Context, visit: Visit, usable: np.ndarray | None = None) -> None:
        self.context, self.visit, self.tag_index = context, visit, context.tag_index
        self.constraints_by_key = derive_constraints(context, visit)
        self.constraints = tuple(self.constraints_by_key.values())
        shortfalls = [
            c.condition.compute_shortfalls(self._get_context(c)) for c in self.constraints
        ]
        # Shape (constraints, restaurants).
        self.shortfalls = np.array(shortfalls).reshape(len(shortfalls), self.tag_index.size)
        self.violated = self.shortfalls > 0
        self.violation_counts = self.violated.sum(axis=0, dtype=np.int16)
        self.total_shortfalls = self.shortfalls.sum(axis=0)

        self.usable = np.ones(self.tag_index.size, dtype=bool) if usable is None else usable.copy()
        if not visit.steps and visit.entry.like in self.tag_index.catalogue.row:
            self.usable[self.tag_index.catalogue.row[visit.entry.like]] = False
        must_haves = [index for index, c in enumerate(self.constraints) if c.is_must_have]
        self.meets_must_haves = ~self.violated[must_haves].any(axis=0)
        self.eligible = self.usable & self.meets_must_haves
        self._rejection_counts = _count_rejections(self.tag_index, visit)
        self.unrejected = self.usable & (self._rejection_counts == 0)
        self.candidates = self.eligible & self.unrejected
        # Every eligible restaurant has been rejected, so they are offered again.
        self.is_exhausted = bool(self.eligible.any() and not self.candidates.any())
        if self.is_exhausted:
            self.candidates = self._select_repeat_candidates()

    @property
    def newest(self) -> Constraint | None:
        """The constraint of the latest click that stated one."""
        has_newest = self.constraints and self.constraints[-1].is_from_step
        return self.constraints[-1] if has_newest else None

    @cached_property
    def allowed(self) -> np.ndarray:
        """The candidates that may be shown: those that obey `newest`, if any does."""
        if self.newest is None:
            return self.candidates
        obeying = self._find_obeying(self.newest, self.candidates, ~self.violated[-1])
        return narrow_mask(self.candidates, obeying)

    @cached_property
    def best(self) -> np.ndarray:
        """The rows that may be the top result: the matches, or else the least relaxation."""
        mask, count = _select_lowest(self.allowed, self.violation_counts)
        if not count:
            return mask
        lowest_total = self.total_shortfalls[np.flatnonzero(mask)].min()
        return mask & (self.total_shortfalls <= lowest_total + SHORTFALL_TOLERANCE)

    @cached_property
    def matches(self) -> np.ndarray:
        """The rows that satisfy every constraint and have not been rejected."""
        return self.unrejected & (self.violation_counts == 0)

    @cached_property
    def match_count(self) -> int:
        return int(np.count_nonzero(self.matches))

    @cached_property
    def removal_counts(self) -> list[int]:
        """Per constraint, how much its removal would add to `match_count`."""
        near_misses = self.unrejected & (self.violation_counts == 1)
        return [int(np.count_nonzero(violates)) for violates in self.violated & near_misses]

    def get_violations(self, row: int) -> tuple[Constraint, ...]:
        flags = self.violated[:, row].tolist()
        return tuple(c for c, violated in zip(self.constraints, flags, strict=True) if violated)

    def get_unconfirmed(self, row: int) -> tuple[Constraint, ...]:
        """Return the requests for a tag that `row` satisfies only by an inferred tag."""
        place = self.tag_index.catalogue.places[row]
        if not place.inferred.tags:
            return ()
        return tuple(
            constraint
            for constraint in self.constraints
            if isinstance(condition := constraint.condition, AnyTag)
            and not constraint.is_must_have
            and set(condition.tags).isdisjoint(place.stated_tags)
            and not set(condition.tags).isdisjoint(place.inferred.tags)
        )

    def find_excluded_rows(self, constraint: Constraint) -> np.ndarray:
        """Return the rows that would match if `constraint` were removed."""
        violates = self.violated[self.constraints.index(constraint)]
        return np.flatnonzero(violates & self.unrejected & (self.violation_counts == 1))

    def find_trade_offs(self) -> list[TradeOff]:
        """Return minimal sets of constraints whose removal gives a match, smallest first.

        The list is empty if there is a match already.
        """
        if self.match_count or self.is_exhausted or not self.candidates.any():
            return []
        remaining = self.candidates
        trade_offs: list[TradeOff] = []
        while len(trade_offs) < MAX_TRADE_OFFS and remaining.any():
            nearest, count = _select_lowest(remaining, self.violation_counts)
            rows = np.flatnonzero(nearest)
            row = int(rows[self.total_shortfalls[rows].argmin()])
            pattern = self.violated[:, row]
            violates_all = self.violated[pattern].all(axis=0)
            exact = np.flatnonzero(nearest & violates_all)
            # A single removal with nothing to weigh against it is offered by its chip.
            if (kept := self._find_conflicting(pattern)) or count > 1:
                dropped = self.get_violations(row)
                keys = frozenset(c.key for c in dropped if self._is_reversed(c, exact))
                trade_offs.append(TradeOff(dropped, kept, exact, keys))
            remaining = remaining & ~violates_all
        return trade_offs

    def preview_step(self, step: Step) -> StepPreview:
        """Return the effect of `step`, which must state a constraint."""
        constraint = make_step_constraint(self.context, step, self.constraints_by_key)
        if constraint is None:
            raise ValueError(f"The step {step} states no constraint.")
        available = self.candidates.copy()
        available[_find_rejected_rows(self.tag_index, step)] = False
        satisfied = constraint.condition.compute_mask(self._get_context(constraint))
        obeying = self._find_obeying(constraint, available, satisfied)
        if not np.count_nonzero(obeying):
            return StepPreview(constraint, is_dead_end=True)
        if np.count_nonzero(obeying & self.matches):
            return StepPreview(constraint, is_dead_end=False)
        counts, replaced = self.violation_counts, self.constraints_by_key.get(constraint.key)
        if replaced:
            index = list(self.constraints_by_key).index(constraint.key)
            counts = counts - self.violated[index]
        nearest, count = _select_lowest(obeying, counts)
        if not count:
            return StepPreview(constraint, is_dead_end=False)
        rows = nearest.nonzero()[0]
        totals = self.total_shortfalls[rows] - (self.shortfalls[index][rows] if replaced else 0)
        violations = self.get_violations(int(rows[totals.argmin()]))
        relaxed = tuple(other for other in violations if other is not replaced)
        return StepPreview(constraint, is_dead_end=False, relaxed=relaxed)

    def _get_context(self, constraint: Constraint) -> Context:
        if constraint.is_must_have:
            return replace(self.context, is_stated_only=True)
        return self.context

    def _find_obeying(
        self, constraint: Constraint, available: np.ndarray, satisfied: np.ndarray
    ) -> np.ndarray:
        """Return `available & satisfied`, or if that is empty, try `constraint.fallback`."""
        obeying = available & satisfied
        if constraint.fallback is None or obeying.any():
            return obeying
        return available & constraint.fallback.compute_mask(self.context)

    def _find_conflicting(self, dropped: np.ndarray) -> Constraint | None:
        """Return the newest constraint outside the mask `dropped` that excludes a candidate."""
        excludes = (self.violated & self.candidates).any(axis=1)
        indices = np.flatnonzero(excludes & ~dropped)
        return self.constraints[indices[-1]] if len(indices) else None

    def _is_reversed(self, constraint: Constraint, rows: np.ndarray) -> bool:
        bound = constraint.condition
        if not isinstance(bound, AxisBound):
            return False
        return bool((bound.compute_margins(self.context, rows) < 0).all())

    def _select_repeat_candidates(self) -> np.ndarray:
        """Return eligible rows, without the last rejected. BROWSE cycles through them evenly."""
        counts = self._rejection_counts
        if not self.visit.steps:
            return self.eligible
        others = np.ones(self.tag_index.size, dtype=bool)
        others[_find_rejected_rows(self.tag_index, self.visit.steps[-1])] = False
        candidates = narrow_mask(self.eligible, others)
        if self.visit.steps[-1].action is Action.BROWSE:
            return candidates & (counts == counts[candidates].min())
        return candidates


def narrow_mask(mask: np.ndarray, preferred: np.ndarray) -> np.ndarray:
    """Return `mask & preferred`, or `mask` if that would be empty."""
    narrowed = mask & preferred
    return narrowed if np.count_nonzero(narrowed) else mask


def _select_lowest(mask: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the part of `mask` with the lowest of `counts`, and that count, or 0 if it is empty.

    The counts are small, so trying each is faster than gathering `counts[mask]`.
    """
    count = 0
    if np.count_nonzero(mask):
        while not np.count_nonzero(lowest := mask & (counts == count)):
            count += 1
        return lowest, count
    return mask, count


def _count_rejections(tag_index: TagIndex, visit: Visit) -> np.ndarray:
    counts = np.zeros(tag_index.size, dtype=np.uint16)
    counts[tag_index.find_chain_rows([visit.entry.like])] = 1
    for step in visit.steps:
        counts[_find_rejected_rows(tag_index, step)] += 1
    return counts


def _find_rejected_rows(tag_index: TagIndex, step: Step) -> list[int]:
    """Return the rows that `step` rejects, with the other branches of their chains."""
    if step.action is Action.BROWSE:
        return tag_index.find_chain_rows((step.restaurant, *step.screen))
    row = tag_index.catalogue.find_row(step.restaurant)
    if row is None or step.tag in tag_index.catalogue.places[row].tags:
        return []  # a request for a tag that the restaurant has is no critique of it
    return tag_index.get_chain_rows(row)
