"""How many restaurants have a stated value, an inferred one or neither, on each axis."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from entree.catalogue.models import Restaurant, RestaurantTag, Tag
from recommender.axes import Axis
from recommender.config import MIN_EVIDENT_TAG_WEIGHT


class AxisCoverage(NamedTuple):
    """Shares from 0 to 1, which add up to 1."""

    label: str
    stated: float
    inferred: float
    unknown: float


def compute_coverage(restaurants: QuerySet[Restaurant]) -> list[AxisCoverage]:
    """Return the coverage of `restaurants` on each axis, or an empty list if there are none."""
    total_count, rows = restaurants.count(), []
    for axis in Axis if total_count else ():
        field = "rating" if axis is Axis.QUALITY else axis.key
        stated_ids = _load_ids(restaurants.exclude(**{field: None}))
        inferred_ids = _load_ids(restaurants.filter(inference__axes__has_key=axis.key))
        if axis.definition.from_tags:
            stated_ids |= _load_tagged_ids(restaurants, axis, MIN_EVIDENT_TAG_WEIGHT)
            inferred_ids |= _load_tagged_ids(restaurants, axis, min_weight=0.001)
        stated, inferred = len(stated_ids), len(inferred_ids - stated_ids)
        counts = (stated, inferred, total_count - stated - inferred)
        rows.append(AxisCoverage(axis.label, *(count / total_count for count in counts)))
    return rows


def _load_tagged_ids(restaurants: QuerySet[Restaurant], axis: Axis, min_weight: float) -> set[int]:
    """Return the `restaurants` with a tag of at least `min_weight` on `axis`, of either sign."""
    tags = Tag.objects.filter(
        Q(**{f"{axis.key}__gte": min_weight}) | Q(**{f"{axis.key}__lte": -min_weight})
    )
    links = RestaurantTag.objects.filter(restaurant=OuterRef("pk"), tag__in=tags)
    return _load_ids(restaurants.filter(Exists(links)))


def _load_ids(restaurants: QuerySet[Restaurant]) -> set[int]:
    # PostgreSQL takes minutes to count the same sets with subqueries in one aggregate.
    return set(restaurants.values_list("pk", flat=True))
