"""The axes along which a restaurant is critiqued, each with its critiques and labels."""

from bisect import bisect
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from recommender.visit import Action

NEUTRAL_LEVEL_RADIUS = 0.07  # values this near to 0.5 get the middle label
LEVEL_BOUNDARIES = (0.27, 0.5 - NEUTRAL_LEVEL_RADIUS, 0.5 + NEUTRAL_LEVEL_RADIUS, 0.73)


@dataclass(frozen=True, slots=True)
class Pole:
    """One direction along an axis."""

    comparative: str  # describes a restaurant that lies further in this direction
    equal: str  # describes an equal value in this half of the axis
    critique: Action | None = None
    label: str = ""  # of the critique's button


@dataclass(frozen=True, slots=True)
class AxisDefinition:
    low: Pole
    high: Pole
    constraint_kind: str  # a value of `ConstraintKind`
    known_phrase: str  # completes "No ..." and "Too few ..."
    perception_noise: float  # how much diners disagree about a value, in standard deviations
    preferred_sign: int = 0  # the direction that every diner prefers; 0 if it is a matter of taste
    # Only for an axis whose unstated values are computed from the weights of tags:
    level_labels: tuple[str, ...] = ()  # five, from low to high
    price_coefficient: float = 0.0  # how price shifts a value that has no evident tag

    @property
    def from_tags(self) -> bool:
        return bool(self.level_labels)


class Axis(IntEnum):
    """An index into per-axis arrays. Stored data and the API use `key` instead.

    `Place` has a field named `key` for every axis, and `Tag` for every axis in `TAG_AXES`.
    """

    PRICE = 0
    QUALITY = 1
    LIVELINESS = 2
    CREATIVITY = 3

    @cached_property
    def key(self) -> str:
        return self.name.lower()

    @property
    def label(self) -> str:
        return self.name.title()

    @property
    def definition(self) -> AxisDefinition:
        return _DEFINITIONS[self]

    def get_pole(self, sign: float) -> Pole:
        """Return the high pole if `sign` is positive, and otherwise the low pole."""
        return self.definition.high if sign > 0 else self.definition.low

    def get_level_label(self, value: float) -> str:
        """Return the adjective for `value`, from 0 to 1, on an axis in `TAG_AXES`."""
        return self.definition.level_labels[bisect(LEVEL_BOUNDARIES, value)]


_DEFINITIONS = {
    Axis.PRICE: AxisDefinition(
        low=Pole("cheaper", "the same price", Action.CHEAPER, "Cheaper"),
        high=Pole("pricier", "the same price"),
        constraint_kind="price",
        known_phrase="prices are known",
        perception_noise=0.12,
        preferred_sign=-1,
    ),
    Axis.QUALITY: AxisDefinition(
        low=Pole("rated lower", "just as nice"),
        high=Pole("nicer", "just as nice", Action.NICER, "Nicer"),
        constraint_kind="rating",
        known_phrase="ratings are known",
        perception_noise=0.22,
        preferred_sign=1,
    ),
    Axis.LIVELINESS: AxisDefinition(
        low=Pole("quieter", "just as quiet", Action.QUIETER, "Quieter"),
        high=Pole("livelier", "just as lively", Action.LIVELIER, "More lively"),
        constraint_kind="ambience",
        known_phrase="places say how lively they are",
        perception_noise=0.45,
        level_labels=("hushed", "quiet", "easygoing", "lively", "buzzing"),
        price_coefficient=-0.5,
    ),
    Axis.CREATIVITY: AxisDefinition(
        low=Pole("more traditional", "just as traditional", Action.TRADITIONAL, "More traditional"),
        high=Pole("more creative", "just as creative", Action.CREATIVE, "More creative"),
        constraint_kind="ambience",
        known_phrase="places say how creative they are",
        perception_noise=0.45,
        level_labels=("old-school", "traditional", "a bit of both", "creative", "inventive"),
    ),
}

TAG_AXES = tuple(axis for axis in Axis if axis.definition.from_tags)
# The axis of each critique, and its direction: -1 or 1.
CRITIQUES: dict[Action, tuple[Axis, int]] = {
    critique: (axis, sign)
    for axis in Axis
    for sign in (-1, 1)
    if (critique := axis.get_pole(sign).critique)
}
