"""Tags, their facets and their weights on the axes."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Facet(StrEnum):
    CUISINE = "cuisine"
    STYLE = "style"  # the kind of restaurant or of cooking: Brasserie, Creative
    ATMOSPHERE = "atmosphere"
    OCCASION = "occasion"
    DIET = "diet"
    ACCESS = "access"
    AMENITY = "amenity"
    DRINKS = "drinks"
    HOURS = "hours"
    LOCATION = "location"
    CAVEAT = "caveat"  # displayed but never requested: Cash Only
    OTHER = "other"
    GRADE = "grade"  # restates the price or the rating
    NOISE = "noise"  # a fragment of a name, or "not rated"


# These count toward similarity as the thesis defines it, but are never displayed.
HIDDEN_FACETS = frozenset({Facet.GRADE, Facet.NOISE})
# A request for one of these is a must-have, however it was entered.
MUST_HAVE_FACETS = frozenset({Facet.DIET, Facet.ACCESS})


@dataclass(frozen=True, slots=True)
class Tag:
    id: int
    name: str
    facet: Facet = Facet.OTHER
    liveliness: float = 0.0  # -1 (hushed) to 1 (loud)
    creativity: float = 0.0  # -1 (classic) to 1 (inventive)
    related: tuple[int, ...] = ()  # ids of cuisines that can substitute for this one
    names_a_cuisine: bool = False  # a diet or style that is also a cuisine: Vegetarian, Diners

    def __hash__(self) -> int:
        return self.id  # faster than a hash of every field

    @property
    def is_cuisine(self) -> bool:
        return self.facet is Facet.CUISINE or self.names_a_cuisine


def select_cuisines(tags: Iterable[Tag]) -> list[Tag]:
    """Return the cuisines among `tags`.

    A diet or style counts only if no tag has the cuisine facet: a vegetarian pizzeria serves pizza.
    """
    cuisines = [tag for tag in tags if tag.is_cuisine]
    return [tag for tag in cuisines if tag.facet is Facet.CUISINE] or cuisines
