"""Why each result is on its screen and what it gives up, as data. The application words it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from recommender.axes import Axis
from recommender.catalogue import Place
from recommender.conditions import AnyTag, Area, AxisBound
from recommender.config import MAX_REASONS, MIN_INFERRED_DIFFERENCE, MIN_UNREQUESTED_DIFFERENCE
from recommender.constraints import Constraint, select_evidence
from recommender.matching import Matching
from recommender.scoring import get_reference_id
from recommender.vocabulary import MUST_HAVE_FACETS, Facet

_TRAIT_FACETS = (Facet.ATMOSPHERE, Facet.STYLE, Facet.OCCASION)


class ReasonKind(IntEnum):
    BEYOND_BOUND = auto()  # beyond `reference` on `axis`, or beyond the median if that is None
    DIFFERENT = auto()  # differs on `axis` from the screen's reference
    EQUAL = auto()  # equals it on `axis`; `sign` gives the half of the axis
    ABOVE_AVERAGE = auto()  # on the preferred side of the median of `axis`
    CLOSER = auto()  # to the diner
    NEAR = auto()  # in the neighbourhood of `reference`
    HAS_TAG = auto()
    SHARES_TAG = auto()  # with the screen's reference
    PROFILE_TAG = auto()
    CHOSEN_BEFORE = auto()
    ORDERED_BEFORE = auto()


class Reason(NamedTuple):
    kind: ReasonKind
    axis: Axis | None = None
    sign: int = 0
    is_inferred: bool = False
    reference: int | None = None  # a restaurant id
    tag: int | None = None


@dataclass(frozen=True, slots=True)
class Explanation:
    reasons: tuple[Reason, ...]  # the most specific first
    given_up: tuple[Reason, ...]  # losses against the reference that violate no constraint
    violations: tuple[Constraint, ...]


class Explainer:
    """Explains the results of the screen that `matching` belongs to."""

    def __init__(self, matching: Matching) -> None:
        self._matching, self._catalogue = matching, matching.tag_index.catalogue
        self._visit = select_evidence(self._catalogue, matching.visit)
        self.reference_id = get_reference_id(self._visit)
        self._reference_row = row = self._catalogue.find_row(self.reference_id)
        self._reference_tags: tuple[int, ...] = ()
        self._reference_values = [math.nan] * len(Axis)
        self._reference_inferred = [False] * len(Axis)
        if row is not None:
            self._reference_tags = self._catalogue.places[row].tags
            self._reference_values = self._catalogue.axes.values[:, row].tolist()
            self._reference_inferred = self._catalogue.axes.inferred[:, row].tolist()
        elif self.reference_id == (entry := self._visit.entry).like:
            self._reference_tags = entry.like_tags
            if entry.like_price is not None:
                self._reference_values[Axis.PRICE] = round(entry.like_price, 3)
        vocabulary = self._catalogue.vocabulary
        self._reference_cuisines = {
            tag
            for tag in self._reference_tags
            if tag in vocabulary and vocabulary[tag].is_cuisine
            if vocabulary[tag].facet not in MUST_HAVE_FACETS
        }
        self._free_axes = [axis for axis in Axis if axis.key not in matching.constraints_by_key]

    def explain_result(self, row: int) -> Explanation:
        place, violations = self._catalogue.places[row], self._matching.get_violations(row)
        satisfied = [c for c in reversed(self._matching.constraints) if c not in violations]
        reasons = list(self._iter_constraint_reasons(row, satisfied, is_must_have=False))
        given_up: list[Reason] = []
        if row != self._reference_row:
            cuisines = self._catalogue.cuisines[row]
            if not any(reason.tag in cuisines for reason in reasons):
                shared = [tag for tag in cuisines if tag in self._reference_cuisines]
                reasons += [Reason(ReasonKind.SHARES_TAG, tag=tag) for tag in shared[:1]]
            for reason, is_loss in self._compare_with_reference(row):
                (given_up if is_loss else reasons).append(reason)
        reasons += self._iter_constraint_reasons(row, satisfied, is_must_have=True)
        if place.id in self._visit.profile.ordered:
            reasons.insert(0, Reason(ReasonKind.ORDERED_BEFORE))
        elif place.id in self._visit.profile.liked:
            reasons.append(Reason(ReasonKind.CHOSEN_BEFORE))
        reasons = list(dict.fromkeys(reasons))[:MAX_REASONS] or self._list_general_reasons(place)
        if place.inferred.tags:
            reasons = [_mark_inferred_tag(reason, place) for reason in reasons]
        return Explanation(tuple(reasons), tuple(given_up), violations)

    def _iter_constraint_reasons(
        self, row: int, satisfied: list[Constraint], *, is_must_have: bool
    ) -> Iterator[Reason]:
        place = self._catalogue.places[row]
        for constraint in satisfied:
            if constraint.is_must_have != is_must_have:
                continue
            match constraint.condition:
                case AxisBound(axis, sign, _, reference, is_inferred):
                    is_inferred |= bool(self._catalogue.axes.inferred[axis, row])
                    yield Reason(ReasonKind.BEYOND_BOUND, axis, sign, is_inferred, reference)
                case AnyTag(tags):
                    yield from (Reason(ReasonKind.HAS_TAG, tag=t) for t in tags if t in place.tags)
                case Area(reference=reference, is_around_diner=False) if reference is not None:
                    yield Reason(ReasonKind.NEAR, reference=reference)
                case Area(centre) if centre is not None:
                    yield Reason(ReasonKind.CLOSER)

    def _compare_with_reference(self, row: int) -> Iterator[tuple[Reason, bool]]:
        """Yield `(reason, is_loss)` for the axes with no constraint and no inferred value."""
        axes = self._catalogue.axes
        values, inferred = axes.values[:, row].tolist(), axes.inferred[:, row].tolist()
        for axis in self._free_axes:
            difference = values[axis] - self._reference_values[axis]
            if inferred[axis] or self._reference_inferred[axis]:
                continue
            preferred_sign = axis.definition.preferred_sign
            threshold = 0 if preferred_sign else MIN_UNREQUESTED_DIFFERENCE
            if abs(difference) > threshold:
                sign = 1 if difference > 0 else -1
                yield Reason(ReasonKind.DIFFERENT, axis, sign), sign == -preferred_sign
            elif abs(difference) <= MIN_INFERRED_DIFFERENCE:
                offset = values[axis] - 0.5
                if preferred_sign or abs(offset) > MIN_UNREQUESTED_DIFFERENCE:
                    yield Reason(ReasonKind.EQUAL, axis, 1 if offset > 0 else -1), False

    def _list_general_reasons(self, place: Place) -> list[Reason]:
        """Return reasons for a result that no constraint or comparison explains."""
        catalogue, row = self._catalogue, self._catalogue.row[place.id]
        tastes = [tag for tag in place.tags if tag in self._visit.profile.tags]
        traits = [tag for tag in place.tags if catalogue.vocabulary[tag].facet in _TRAIT_FACETS]
        shared = [tag for tag in traits if tag in self._reference_tags]
        reasons = [Reason(ReasonKind.PROFILE_TAG, tag=tag) for tag in tastes[:2]]
        reasons += [Reason(ReasonKind.SHARES_TAG, tag=tag) for tag in shared[:2]]
        for axis in reversed(Axis):
            sign = axis.definition.preferred_sign
            if sign * (catalogue.axes.values[axis, row] - catalogue.axes.medians[axis]) > 0:
                is_inferred = bool(catalogue.axes.inferred[axis, row])
                reasons.append(Reason(ReasonKind.ABOVE_AVERAGE, axis, sign, is_inferred))
        reasons = reasons or [Reason(ReasonKind.HAS_TAG, tag=tag) for tag in traits[:2]]
        return reasons[:MAX_REASONS]


def _mark_inferred_tag(reason: Reason, place: Place) -> Reason:
    """Return `reason`, or if it rests on an inferred tag of `place`, one that claims only that."""
    if reason.tag in place.inferred.tags:
        return Reason(ReasonKind.HAS_TAG, is_inferred=True, tag=reason.tag)
    return reason
