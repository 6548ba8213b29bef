"""The conditions that a constraint can put on a restaurant.

A condition computes a shortfall for every restaurant: 0 where it holds, and otherwise a positive
amount by which it would have to be relaxed. A shortfall of 1 is the length of an axis.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from recommender.axes import Axis
from recommender.config import (
    CLOSED_SHORTFALL,
    CUISINE_SHORTFALL,
    EXCLUSION_SHORTFALL,
    KEYWORD_SHORTFALL,
    MIN_INFERRED_DIFFERENCE,
    MIN_SHORTFALL,
    OUTER_LIMIT_SHORTFALL,
    PRICE_LEVEL_COUNT,
    SHORTFALL_PER_KM,
    TAG_SHORTFALL,
    UNKNOWN_SHORTFALL,
)
from recommender.tag_index import TagIndex
from recommender.visit import Position


@dataclass(frozen=True, slots=True, eq=False)
class Context:
    """What conditions are evaluated against. Only `tag_index` outlives the request."""

    tag_index: TagIndex
    near: Position | None = None  # the diner's position
    open_mask: np.ndarray | None = None  # the rows that are open now; None if unknown
    is_stated_only: bool = False  # whether inferred tags are disregarded, as for a must-have


class BaseCondition(ABC):
    __slots__ = ()

    @abstractmethod
    def compute_shortfalls(self, context: Context) -> np.ndarray: ...

    def compute_mask(self, context: Context) -> np.ndarray:
        """Return a mask of the rows that satisfy the condition. An override only saves time."""
        return self.compute_shortfalls(context) == 0


@dataclass(frozen=True, slots=True)
class AxisBound(BaseCondition):
    """The value on `axis` is strictly beyond `limit`, in the direction `sign`."""

    axis: Axis
    sign: int
    limit: float  # NaN on a disabled axis
    reference: int | None = None  # the restaurant whose value is `limit`; None for the median
    is_inferred: bool = False  # whether `limit` is an inferred value
    outer_limit: float | None = None  # of the looser bound that this one tightened
    opposite_limit: float | None = None  # of the opposite bound that this one replaced

    def compute_margins(self, context: Context, rows: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        """Return how far each of `rows` lies beyond `limit`: negative if short, NaN if unknown."""
        values = context.tag_index.catalogue.axes.values[self.axis][rows]
        return values - self.limit if self.sign > 0 else self.limit - values

    def compute_mask(self, context: Context) -> np.ndarray:
        return self._check_margins(context, self.compute_margins(context))

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        margins = self.compute_margins(context)
        holds = self._check_margins(context, margins)
        shortfalls = _to_shortfalls(holds, -margins)
        if self.outer_limit is not None:
            within = margins > self.sign * (self.outer_limit - self.limit)
            shortfalls += ~(within | holds) * OUTER_LIMIT_SHORTFALL
        return shortfalls

    def _check_margins(self, context: Context, margins: np.ndarray) -> np.ndarray:
        """Return a mask of the `margins` that count. A small one needs two stated values."""
        is_clear = margins > MIN_INFERRED_DIFFERENCE
        if self.is_inferred:
            return is_clear
        return is_clear | (margins > 0) & ~context.tag_index.catalogue.axes.inferred[self.axis]


@dataclass(frozen=True, slots=True)
class PriceBand(BaseCondition):
    """The price level, from 1 to `PRICE_LEVEL_COUNT`, is within these inclusive bounds."""

    min_level: int
    max_level: int

    @classmethod
    def from_level(cls, level: float) -> PriceBand:
        """Return the band of the nearest level, or of both if `level` is halfway between two."""
        nearest = (math.ceil(level - 0.5), math.floor(level + 0.5))
        return cls(*(min(max(bound, 1), PRICE_LEVEL_COUNT) for bound in nearest))

    @property
    def upper_limit(self) -> float:
        """The exclusive upper bound on the price axis."""
        is_top = self.max_level == PRICE_LEVEL_COUNT
        return math.inf if is_top else self.max_level / PRICE_LEVEL_COUNT

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        prices = context.tag_index.catalogue.axes.values[Axis.PRICE]
        below, above = (self.min_level - 1) / PRICE_LEVEL_COUNT - prices, prices - self.upper_limit
        return _to_shortfalls((below <= 0) & (above < 0), np.maximum(below, above))


@dataclass(frozen=True, slots=True)
class AnyTag(BaseCondition):
    """The restaurant has at least one of `tags`."""

    tags: tuple[int, ...]

    def compute_mask(self, context: Context) -> np.ndarray:
        if context.is_stated_only:
            return context.tag_index.has_any_stated_tag(self.tags)
        return context.tag_index.has_any_tag(self.tags)

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        tag_index, lacks = context.tag_index, ~self.compute_mask(context)
        if context.is_stated_only or not tag_index.filter_cuisines(self.tags):
            return lacks * TAG_SHORTFALL
        return lacks * (1 - tag_index.compute_cuisine_similarity(self.tags)) * CUISINE_SHORTFALL


@dataclass(frozen=True, slots=True)
class Area(BaseCondition):
    """The restaurant is less than `radius_km` from `centre`.

    `centre` is None if it is not known at present. Then the condition holds for all restaurants
    if `is_around_diner`, whose position is never stored, and otherwise for none.
    """

    centre: Position | None
    radius_km: float
    reference: int | None  # the restaurant that was critiqued
    is_around_diner: bool

    def compute_mask(self, context: Context) -> np.ndarray:
        if self.centre is None:
            return np.full(context.tag_index.size, self.is_around_diner)
        return context.tag_index.get_distances_km(self.centre) < self.radius_km

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        holds = self.compute_mask(context)
        if self.centre is None:
            return ~holds * UNKNOWN_SHORTFALL
        excess = context.tag_index.get_distances_km(self.centre) - self.radius_km
        return _to_shortfalls(holds, excess * SHORTFALL_PER_KM)


@dataclass(frozen=True, slots=True)
class OpenNow(BaseCondition):
    """The restaurant is known to be open at the time of the request."""

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        if context.open_mask is None:
            return np.zeros(context.tag_index.size)
        return ~context.open_mask * TAG_SHORTFALL


@dataclass(frozen=True, slots=True)
class SimilarTo(BaseCondition):
    """The visit started from `reference`. This ranks through the belief, and excludes nothing."""

    reference: int

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        return np.zeros(context.tag_index.size)


@dataclass(frozen=True, slots=True)
class OpenAt(BaseCondition):
    """The restaurant is open at any of the local `times`."""

    times: tuple[datetime, ...]
    allow_unknown: bool  # whether unknown hours satisfy it

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        lookup = context.tag_index.catalogue.lookup
        if lookup is None:
            return np.zeros(context.tag_index.size)
        states = np.array([lookup.compute_open_states(time) for time in self.times])
        unknown_shortfall = 0 if self.allow_unknown else UNKNOWN_SHORTFALL
        shortfalls = np.where(np.isnan(states), unknown_shortfall, (1 - states) * CLOSED_SHORTFALL)
        return shortfalls.min(axis=0)


@dataclass(frozen=True, slots=True)
class HasWords(BaseCondition):
    """The restaurant's texts, or only its name if `in_name`, contain all of `words`."""

    words: tuple[str, ...]
    in_name: bool = False

    def compute_mask(self, context: Context) -> np.ndarray:
        lookup = context.tag_index.catalogue.lookup
        if lookup is None:
            return np.zeros(context.tag_index.size, dtype=bool)
        return (lookup.match_names if self.in_name else lookup.match_text)(self.words)

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        return ~self.compute_mask(context) * KEYWORD_SHORTFALL


@dataclass(frozen=True, slots=True)
class AnyOf(BaseCondition):
    """At least one of `conditions` holds. With none, it holds for no restaurant."""

    conditions: tuple[Condition, ...]

    def compute_mask(self, context: Context) -> np.ndarray:
        mask = np.zeros(context.tag_index.size, dtype=bool)
        for condition in self.conditions:
            mask |= condition.compute_mask(context)
        return mask

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        if not self.conditions:
            return np.full(context.tag_index.size, UNKNOWN_SHORTFALL)
        # The first condition measures the near misses, such as related cuisines.
        return self.conditions[0].compute_shortfalls(context) * ~self.compute_mask(context)


@dataclass(frozen=True, slots=True)
class Negation(BaseCondition):
    condition: Condition

    def compute_shortfalls(self, context: Context) -> np.ndarray:
        context = replace(context, is_stated_only=False)  # an inferred tag is enough to exclude
        return self.condition.compute_mask(context) * EXCLUSION_SHORTFALL


type Condition = (
    AxisBound
    | PriceBand
    | AnyTag
    | Area
    | OpenNow
    | OpenAt
    | SimilarTo
    | HasWords
    | AnyOf
    | Negation
)


def _to_shortfalls(holds: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return 0 where `holds`, and elsewhere `distances` made positive. NaN means unknown."""
    shortfalls = np.maximum(distances, MIN_SHORTFALL)
    shortfalls[np.isnan(shortfalls)] = UNKNOWN_SHORTFALL
    shortfalls *= ~holds  # assignment through an irregular mask is ten times slower
    return shortfalls
