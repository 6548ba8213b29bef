"""Constraints: everything that a diner has asked for, derived from the stored visit."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from recommender.axes import CRITIQUES, Axis
from recommender.catalogue import Catalogue
from recommender.conditions import (
    AnyTag,
    Area,
    AxisBound,
    Condition,
    Context,
    Negation,
    OpenNow,
    PriceBand,
    SimilarTo,
)
from recommender.config import MIN_NEIGHBOURHOOD_SIZE, NEIGHBOURHOOD_SHARE, PRICE_LEVEL_COUNT
from recommender.queries import deserialize_query, load_condition
from recommender.tag_index import TagIndex
from recommender.visit import EDIT_ACTIONS, Action, Entry, Position, Step, Visit
from recommender.vocabulary import MUST_HAVE_FACETS, Facet

# Keys of constraints, beside `Axis.key` and `make_tag_key`. CLEAR steps store them.
CUISINE_KEY, AREA_KEY, OPEN_NOW_KEY, REFERENCE_KEY = "cuisine", "area", "open_now", "like"
KEY_SEPARATOR = ","
# Values of a CLOSER step. An empty value means the diner if there is a position.
AROUND_DINER, AROUND_RESTAURANT = "diner", "restaurant"


class ConstraintKind(StrEnum):
    CUISINE = "cuisine"
    DISH = "dish"
    TAG = "tag"
    AMBIENCE = "ambience"
    PRICE = "price"
    RATING = "rating"
    LOCATION = "location"
    TIME = "time"
    REFERENCE = "reference"
    KEYWORD = "keyword"


_KEYS_BY_ACTION = {
    Action.CLOSER: AREA_KEY,
    Action.PRICE: Axis.PRICE.key,
    Action.OPEN_NOW: OPEN_NOW_KEY,
}
_KINDS_BY_FACET = {
    Facet.CUISINE: ConstraintKind.CUISINE,
    Facet.ATMOSPHERE: ConstraintKind.AMBIENCE,
    Facet.LOCATION: ConstraintKind.LOCATION,
    Facet.HOURS: ConstraintKind.TIME,
}


@dataclass(frozen=True, slots=True)
class Constraint:
    key: str  # a later constraint with the same key replaces this one
    kind: ConstraintKind
    condition: Condition
    is_must_have: bool = False  # never relaxed
    is_from_step: bool = False  # false if it comes from the entry
    # The click's own condition, if `condition` is an earlier and tighter one that it repeated.
    fallback: Condition | None = None
    label: str = ""  # set if it was typed; other labels are made from `condition`


_OPEN_NOW = Constraint(OPEN_NOW_KEY, ConstraintKind.TIME, OpenNow(), is_must_have=True)


def make_tag_key(tag_id: int) -> str:
    return f"tag:{tag_id}"


def derive_constraints(context: Context, visit: Visit) -> dict[str, Constraint]:
    """Return the constraints in force after `visit` by key, oldest first.

    `Step.value` holds the keys to remove for CLEAR, the level for PRICE, and the centre for
    CLOSER, and the stored query for QUERY. For a critique it holds the restaurant's value, used
    once it has left the catalogue.
    """
    catalogue = context.tag_index.catalogue
    visit = drop_withdrawn_requests(catalogue, visit)
    constraints = {c.key: c for c in _iter_entry_constraints(catalogue, visit.entry)}
    _apply_query(context, constraints, visit.entry.query, is_from_step=False)
    for step in visit.steps:
        if step.action is Action.QUERY:
            _apply_query(context, constraints, step.value, is_from_step=True)
        elif step.action is Action.CLEAR:  # only typed constraints are left to remove
            for key in step.value.split(KEY_SEPARATOR):
                constraints.pop(key, None)
        elif constraint := make_step_constraint(context, step, constraints):
            if constraint.key == CUISINE_KEY:
                _remove_cuisines(constraints)
            constraints.pop(constraint.key, None)
            constraints[constraint.key] = constraint
    return constraints


def _apply_query(
    context: Context, constraints: dict[str, Constraint], value: str, *, is_from_step: bool
) -> None:
    """Add the constraints of the stored query `value` to `constraints`, replacing equal keys."""
    stated = deserialize_query(value).constraints
    if any(data["key"] == CUISINE_KEY for data in stated):
        _remove_cuisines(constraints)
    for data in stated:
        key, condition = data["key"], load_condition(context, data["condition"])
        previous = constraints.pop(key, None)
        is_must_have = data.get("must", False) or bool(previous and previous.is_must_have)
        kind, label = ConstraintKind(data["kind"]), data["label"]
        constraints[key] = Constraint(key, kind, condition, is_must_have, is_from_step, label=label)


def _remove_cuisines(constraints: dict[str, Constraint]) -> None:
    """Remove the requests for cuisines that a change of cuisine replaces. Exclusions stay."""
    for key, constraint in list(constraints.items()):
        is_request = not (constraint.is_must_have or isinstance(constraint.condition, Negation))
        if constraint.kind is ConstraintKind.CUISINE and is_request:
            del constraints[key]


def make_step_constraint(
    context: Context, step: Step, constraints: Mapping[str, Constraint]
) -> Constraint | None:
    """Return the constraint that `step` adds to `constraints` or replaces there, if any."""
    catalogue = context.tag_index.catalogue
    key = _get_step_key(catalogue, step)
    if key is None:
        return None
    previous = constraints.get(key)
    previous_condition = previous.condition if previous else None
    if step.action in CRITIQUES:
        bound = _make_bound(catalogue, step)
        condition, fallback = _combine_bounds(bound, previous_condition)
        kind = ConstraintKind(bound.axis.definition.constraint_kind)
        return Constraint(key, kind, condition, is_from_step=True, fallback=fallback)
    if step.action is Action.CLOSER:
        condition, fallback = _combine_areas(_make_area(context, step), previous_condition)
        constraint = Constraint(key, ConstraintKind.LOCATION, condition, fallback=fallback)
    elif step.action is Action.PRICE:
        constraint = _make_price_constraint(float(step.value))
    elif step.tag is None:
        constraint = _OPEN_NOW
    elif key == CUISINE_KEY:
        constraint = Constraint(key, ConstraintKind.CUISINE, AnyTag((step.tag,)))
    else:
        constraint = previous or _make_tag_constraint(catalogue, step.tag)
    return replace(constraint, is_from_step=True)


def compute_critique_mask(
    tag_index: TagIndex, step: Step, near: Position | None = None
) -> np.ndarray:
    """Return a mask of the rows that obey `step`, regardless of the rest of its visit."""
    context = Context(tag_index, near)
    if constraint := make_step_constraint(context, step, {}):
        return constraint.condition.compute_mask(context)
    return np.ones(tag_index.size, dtype=bool)


def drop_withdrawn_requests(catalogue: Catalogue, visit: Visit) -> Visit:
    """Return `visit` without the requests that a later CLEAR, CUISINE or PRICE step withdrew.

    A withdrawn step keeps its restaurant and its screen, which the diner has still seen.
    """
    if not any(step.action in (Action.CLEAR, Action.CUISINE, Action.PRICE) for step in visit.steps):
        return visit
    keys: set[str] = set()
    has_changed_cuisine, steps = False, []

    def is_withdrawn(tag_id: int) -> bool:
        is_replaced = has_changed_cuisine and _is_optional_cuisine(catalogue, tag_id)
        return is_replaced or make_tag_key(tag_id) in keys

    for step in reversed(visit.steps):
        key = _get_step_key(catalogue, step)
        if key == CUISINE_KEY and has_changed_cuisine:
            steps.append(step._replace(tag=None))
        elif key in keys or (step.action is Action.TAG and step.tag and is_withdrawn(step.tag)):
            steps.append(step._replace(action=Action.CLEAR, tag=None, value=""))
        else:
            steps.append(step)
        if step.action is Action.CLEAR:
            keys.update(step.value.split(KEY_SEPARATOR))
        elif step.action is Action.PRICE:
            keys.add(Axis.PRICE.key)
        elif step.action is Action.CUISINE:
            has_changed_cuisine = True

    entry = visit.entry
    wishes = [tag for tag in entry.wishes if not is_withdrawn(tag)]
    if CUISINE_KEY in keys:
        wishes = [tag for tag in wishes if not _is_optional_cuisine(catalogue, tag)]
    if REFERENCE_KEY in keys:
        entry = replace(entry, like=None, like_tags=(), like_price=None, like_quality=None)
    entry = replace(
        entry,
        wishes=tuple(wishes),
        must=tuple(tag for tag in entry.must if make_tag_key(tag) not in keys),
        price=None if Axis.PRICE.key in keys else entry.price,
        open_now=entry.open_now and OPEN_NOW_KEY not in keys,
    )
    return Visit(entry, tuple(reversed(steps)), visit.profile)


def has_open_now(visit: Visit) -> bool:
    """Return whether `visit` has asked for Open now, even if it has since withdrawn that."""
    if visit.entry.open_now or any(step.action is Action.OPEN_NOW for step in visit.steps):
        return True
    values = (visit.entry.query, *(s.value for s in visit.steps if s.action is Action.QUERY))
    queries = map(deserialize_query, values)
    return any(data["key"] == OPEN_NOW_KEY for query in queries for data in query.constraints)


def select_evidence(catalogue: Catalogue, visit: Visit) -> Visit:
    """Return the part of `visit` that the belief uses: no withdrawn request, and no edit."""
    visit = drop_withdrawn_requests(catalogue, visit)
    steps = tuple(
        # A query's constraints filter, so the belief needs only the restaurant that it rejected.
        step._replace(action=Action.CLEAR, value="") if step.action is Action.QUERY else step
        for step in visit.steps
        if step.restaurant or step.action not in EDIT_ACTIONS
    )
    return Visit(visit.entry, steps, visit.profile)


def _iter_entry_constraints(catalogue: Catalogue, entry: Entry) -> Iterator[Constraint]:
    if entry.like is not None:
        yield Constraint(REFERENCE_KEY, ConstraintKind.REFERENCE, SimilarTo(entry.like))
    wishes = [tag for tag in entry.wishes if tag in catalogue.vocabulary]
    cuisines = tuple(tag for tag in wishes if _is_optional_cuisine(catalogue, tag))
    if cuisines:
        yield Constraint(CUISINE_KEY, ConstraintKind.CUISINE, AnyTag(cuisines))
    if entry.price is not None:
        yield _make_price_constraint(round(entry.price * PRICE_LEVEL_COUNT + 0.5, 6))
    yield from (_make_tag_constraint(catalogue, tag) for tag in wishes if tag not in cuisines)
    for tag in entry.must:
        yield replace(_make_tag_constraint(catalogue, tag), is_must_have=True)
    if entry.open_now:
        yield _OPEN_NOW


def _get_step_key(catalogue: Catalogue, step: Step) -> str | None:
    """Return the key of the constraint that `step` states, or None if it states none."""
    if step.action in CRITIQUES:
        return CRITIQUES[step.action][0].key
    if step.tag is not None and step.tag in catalogue.vocabulary:
        is_must_have = catalogue.vocabulary[step.tag].facet in MUST_HAVE_FACETS
        is_cuisine = step.action is Action.CUISINE and not is_must_have
        return CUISINE_KEY if is_cuisine else make_tag_key(step.tag)
    return _KEYS_BY_ACTION.get(step.action)


def _is_optional_cuisine(catalogue: Catalogue, tag_id: int) -> bool:
    tag = catalogue.vocabulary.get(tag_id)
    return tag is not None and tag.is_cuisine and tag.facet not in MUST_HAVE_FACETS


def _make_tag_constraint(catalogue: Catalogue, tag_id: int) -> Constraint:
    facet = catalogue.vocabulary[tag_id].facet if tag_id in catalogue.vocabulary else Facet.OTHER
    kind = _KINDS_BY_FACET.get(facet, ConstraintKind.TAG)
    return Constraint(make_tag_key(tag_id), kind, AnyTag((tag_id,)), facet in MUST_HAVE_FACETS)


def _make_price_constraint(level: float) -> Constraint:
    return Constraint(Axis.PRICE.key, ConstraintKind.PRICE, PriceBand.from_level(level))


def _make_bound(catalogue: Catalogue, step: Step) -> AxisBound:
    """Return the bound of the critique `step`. The median stands in for an unknown value."""
    axis, sign = CRITIQUES[step.action]
    axes, row = catalogue.axes, catalogue.find_row(step.restaurant)
    limit = float(step.value or "nan") if row is None else float(axes.values[axis, row])
    if math.isnan(limit):
        return AxisBound(axis, sign, float(axes.medians[axis]))
    is_inferred = row is not None and bool(axes.inferred[axis, row])
    return AxisBound(axis, sign, limit, step.restaurant, is_inferred)


def _combine_bounds(
    bound: AxisBound, previous: Condition | None
) -> tuple[Condition, Condition | None]:
    """Return `(condition, fallback)` for a critique's `bound` on the axis of `previous`."""
    match previous:
        case PriceBand() if previous.upper_limit <= bound.limit:
            return replace(previous, min_level=1), bound
        case PriceBand():
            return replace(bound, outer_limit=previous.upper_limit), None
        case AxisBound() if previous.sign != bound.sign:
            return replace(bound, opposite_limit=previous.limit), None
        case AxisBound() if bound.sign * (previous.limit - bound.limit) >= 0:
            return previous, bound
        case AxisBound():
            # The first limit stays the outer one, so that a budget survives any number of clicks.
            outer = previous.limit if previous.outer_limit is None else previous.outer_limit
            return replace(bound, outer_limit=outer, opposite_limit=previous.opposite_limit), None
    return bound, None


def _make_area(context: Context, step: Step) -> Area:
    """Return the area nearer to the diner than `step.restaurant`, or else its neighbourhood."""
    tag_index = context.tag_index
    row = tag_index.catalogue.find_row(step.restaurant)
    position = None if row is None else tag_index.catalogue.places[row].position
    is_around_diner = step.value == AROUND_DINER or (not step.value and context.near is not None)
    centre = context.near if is_around_diner else position
    if centre is None:
        return Area(None, math.inf, step.restaurant, is_around_diner)
    distances = tag_index.get_distances_km(centre)
    if is_around_diner and position is not None:
        return Area(centre, float(distances[row]), step.restaurant, is_around_diner)
    if row is not None:
        distances = np.delete(distances, row)
    return Area(centre, _compute_neighbourhood_radius(distances), step.restaurant, is_around_diner)


def _compute_neighbourhood_radius(distances: np.ndarray) -> float:
    """Return a radius that includes the nearest of `distances`, but at most half of them."""
    known_count = len(distances) - int(np.count_nonzero(np.isnan(distances)))
    if not known_count:
        return 0.0
    size = max(int(NEIGHBOURHOOD_SHARE * known_count), MIN_NEIGHBOURHOOD_SIZE)
    index = min(size, (known_count + 1) // 2) - 1
    return math.nextafter(np.partition(distances, index)[index], math.inf)  # NaNs sort last


def _combine_areas(area: Area, previous: Condition | None) -> tuple[Condition, Condition | None]:
    """Return `(condition, fallback)`: a repeated CLOSER never widens the radius."""
    if not isinstance(previous, Area) or previous.is_around_diner != area.is_around_diner:
        return area, None
    if area.radius_km <= previous.radius_km:
        return area, None
    return previous if area.is_around_diner else replace(area, radius_km=previous.radius_km), area
