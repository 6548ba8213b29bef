"""What the parts of a query mean, before they are applied to a city."""

from dataclasses import dataclass
from enum import StrEnum, auto

from recommender.axes import Axis

type Span = tuple[int, int]  # start and end, in characters of the query


class Degree(StrEnum):
    """A position on an axis. The values are the keys of `axes` in the phrase files."""

    LOWEST = auto()
    LOWER = auto()
    LOW = auto()
    MIDDLE = auto()
    HIGH = auto()
    HIGHER = auto()
    HIGHEST = auto()

    @property
    def sign(self) -> int:
        return 0 if self is Degree.MIDDLE else -1 if self.startswith("low") else 1


class TimeRelation(StrEnum):
    AT = auto()
    AFTER = auto()
    BEFORE = auto()
    UNTIL = auto()


@dataclass(frozen=True)
class AnyTag:
    ids: tuple[int, ...]


@dataclass(frozen=True)
class AxisDegree:
    axis: Axis
    degree: Degree


@dataclass(frozen=True)
class PriceRange:
    """Amounts of money for one person."""

    minimum: float | None
    maximum: float | None


@dataclass(frozen=True)
class PriceLevel:
    level: int  # 1 to 4, typed as "$" to "$$$$"


@dataclass(frozen=True)
class MinimumRating:
    stars: float  # out of 5


@dataclass(frozen=True)
class Proximity:
    """Near the diner, or nearer than the top result."""

    radius_km: float | None = None
    is_comparative: bool = False


@dataclass(frozen=True)
class Area:
    """A street or neighbourhood, to be found in addresses."""

    words: tuple[str, ...]


@dataclass(frozen=True)
class InCity:
    id: int | None  # None for the city that is being searched


@dataclass(frozen=True)
class OpenAt:
    """With every field at its default, it means now."""

    weekday: int | None = None  # 0 is Monday
    day_offset: int | None = None  # 0 is today
    minutes: int | None = None  # after midnight
    relation: TimeRelation = TimeRelation.AT
    is_meal: bool = False  # `minutes` only stands for a part of the day
    lacks_meridiem: bool = False  # `minutes` is before noon, and may mean 12 hours later


@dataclass(frozen=True)
class LikeRestaurant:
    id: int


@dataclass(frozen=True)
class Keywords:
    """Words to be found in names, descriptions and menus."""

    words: tuple[str, ...]
    feature_label: str = ""  # set if they are a known amenity that has no tag


type Meaning = (
    AnyTag
    | AxisDegree
    | PriceRange
    | PriceLevel
    | MinimumRating
    | Proximity
    | Area
    | InCity
    | OpenAt
    | LikeRestaurant
    | Keywords
)


@dataclass(frozen=True)
class Term:
    meaning: Meaning
    span: Span
    negated: bool = False
