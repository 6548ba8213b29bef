"""Why a screen does not simply show a match, as data. The application words it."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from recommender.constraints import OPEN_NOW_KEY, Constraint
from recommender.matching import Matching
from recommender.visit import Action


class NoticeKind(Enum):
    EMPTY_CITY = auto()
    NO_OTHER_RESTAURANT = auto()  # the only one is the entry's reference
    MUST_HAVES_UNMET = auto()  # no restaurant meets `constraints`
    MATCHES_CLOSED = auto()  # `count` restaurants satisfy everything but Open now
    ALL_REJECTED = auto()  # the results are repeats
    DEAD_END = auto()  # no candidate satisfies the one constraint in `constraints`
    MATCHES_REJECTED = auto()  # BROWSE used up the matches; the top result violates `constraints`
    RELAXED = auto()  # nothing matches; the top result violates `constraints`
    OUTDATED = auto()  # the stored top result violates `constraints`, but a match exists


@dataclass(frozen=True, slots=True)
class Notice:
    kind: NoticeKind
    constraints: tuple[Constraint, ...] = ()
    # For DEAD_END and MUST_HAVES_UNMET, the restaurants that qualify but have been rejected.
    count: int = 0


def find_notices(matching: Matching, top_row: int | None) -> list[Notice]:
    """Return the notices of a screen whose top result is `top_row`, or None if it is empty."""
    notices = []
    open_now = matching.constraints_by_key.get(OPEN_NOW_KEY)
    if open_now and not matching.match_count and len(rows := matching.find_excluded_rows(open_now)):
        notices.append(Notice(NoticeKind.MATCHES_CLOSED, (open_now,), len(rows)))
    if top_row is None:
        return notices or _find_empty_screen_notices(matching)
    violations = matching.get_violations(top_row)
    if violations:
        notices += _find_violation_notices(matching, violations)
    if matching.is_exhausted and not any(n.kind is NoticeKind.DEAD_END for n in notices):
        notices.insert(0, Notice(NoticeKind.ALL_REJECTED))
    return notices


def make_dead_end_notice(matching: Matching, constraint: Constraint) -> Notice:
    """Return the DEAD_END notice for `constraint`, which no candidate satisfies."""
    condition = constraint.fallback or constraint.condition
    satisfied = condition.compute_mask(matching.context)
    count = int(np.count_nonzero(satisfied & matching.eligible))
    return Notice(NoticeKind.DEAD_END, (constraint,), count)


def _find_empty_screen_notices(matching: Matching) -> list[Notice]:
    if not matching.tag_index.size:
        return [Notice(NoticeKind.EMPTY_CITY)]
    if not matching.usable.any():
        return [Notice(NoticeKind.NO_OTHER_RESTAURANT)]
    if matching.eligible.any():
        return []
    must_haves = tuple(c for c in matching.constraints if c.is_must_have)
    count = int(matching.meets_must_haves.sum())
    return [Notice(NoticeKind.MUST_HAVES_UNMET, must_haves, count)]


def _find_violation_notices(matching: Matching, violations: tuple[Constraint, ...]) -> list[Notice]:
    if matching.match_count:
        return [Notice(NoticeKind.OUTDATED, violations)]
    steps = matching.visit.steps
    if steps and steps[-1].action is Action.BROWSE:
        had_match = (matching.eligible & (matching.violation_counts == 0)).any()
        kind = NoticeKind.MATCHES_REJECTED if had_match else NoticeKind.RELAXED
        return [Notice(kind, violations)]
    just_stated = [c for c in violations if not steps or c is matching.newest]
    for constraint in just_stated:
        condition = constraint.fallback or constraint.condition
        if not (condition.compute_mask(matching.context) & matching.candidates).any():
            others = tuple(other for other in violations if other is not constraint)
            relaxed = [Notice(NoticeKind.RELAXED, others)] if others else []
            return [make_dead_end_notice(matching, constraint), *relaxed]
    return [Notice(NoticeKind.RELAXED, violations)]
