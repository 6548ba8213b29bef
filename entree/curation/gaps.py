"""Missing restaurant data. The dashboard counts it, and the restaurant list filters by it."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Exists, OuterRef, Q

from entree.catalogue.models import City, Dish, Restaurant, RestaurantTag
from entree.curation.models import DailyStatistics
from entree.dining.services import get_city_recommender
from recommender.axes import Axis
from recommender.vocabulary import Facet

_TAGS = RestaurantTag.objects.filter(restaurant=OuterRef("pk"))
_CUISINES = _TAGS.filter(Q(tag__facet=Facet.CUISINE) | Q(tag__names_a_cuisine=True))


@dataclass(frozen=True)
class Gap:
    label: str
    condition: Q  # matches the restaurants that have this gap


GAPS = {
    "price": Gap("No price", Q(price=None)),
    "rating": Gap("No rating", Q(rating=None)),
    "cuisine": Gap("No cuisine", Q(~Exists(_CUISINES))),
    "tags": Gap("No tags", Q(~Exists(_TAGS))),
    "position": Gap("No position", Q(latitude=None) | Q(longitude=None)),
    "hours": Gap("No hours", Q(hours="")),
    "menu": Gap("No menu", Q(~Exists(Dish.objects.filter(restaurant=OuterRef("pk"))))),
}


def build_not_shown_filter(since: date | None) -> Q:
    """Match restaurants that were on no screen of this site from `since`, or ever if None."""
    shown = DailyStatistics.objects.filter(
        metric=DailyStatistics.Metric.SHOWN, day__gte=since or date.min
    )
    shown_duplicates = Restaurant.objects.filter(
        Exists(shown.filter(restaurant=OuterRef("pk"))), merged_into=OuterRef("pk")
    )
    return Q(~Exists(shown.filter(restaurant=OuterRef("pk"))), ~Exists(shown_duplicates))


def get_disabled_axes(city: City) -> list[Axis]:
    """Return the axes that too few restaurants of `city` have a value on. Loads the city."""
    enabled = get_city_recommender(city).snapshot.catalogue.axes.enabled
    return [axis for axis in Axis if not enabled[axis]]
