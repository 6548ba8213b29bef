"""A visitor's stored must-haves, tastes and saved places.

They change only through an explicit add or remove. A form never replaces the whole set, because
a page from before the last change, or one restored by Back, would delete what it did not show.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import batched

from django.db import transaction
from django.utils.translation import gettext as _

from entree.accounts.models import Visitor
from entree.catalogue.models import Restaurant, RestaurantTag, Tag
from entree.catalogue.vocabulary import load_implied_diets
from entree.common.db import MAX_QUERY_PARAMETERS
from entree.common.exceptions import ApplicationError
from entree.common.statements import CompiledQuery, Parameter
from recommender.vocabulary import Facet

MAX_MUST_HAVES = 20
MAX_SAVED_PLACES = 500
MUST_HAVE_FACETS = (Facet.DIET, Facet.ACCESS)
_MUST_HAVES = CompiledQuery(
    Tag.objects.filter(
        pk__in=Visitor.must_haves.through.objects.filter(visitor=Parameter("visitor_id")).values(
            "tag"
        )
    ).values_list("pk", "name")
)


def get_must_haves(visitor: Visitor | None) -> dict[int, str]:
    """Return the names of the must-haves of `visitor`, by tag id."""
    return dict(_MUST_HAVES.fetch_rows(visitor_id=visitor.pk)) if visitor else {}


@transaction.atomic
def add_must_haves(visitor: Visitor, tag_ids: Collection[int]) -> None:
    """Add `tag_ids`, or raise `ApplicationError` if the total would exceed `MAX_MUST_HAVES`."""
    if tag_ids:
        visitor.must_haves.add(*tag_ids)
        if visitor.must_haves.count() > MAX_MUST_HAVES:
            raise ApplicationError(
                _("You can keep {count} must-haves. Remove one first.").format(count=MAX_MUST_HAVES)
            )


def remove_must_haves(visitor: Visitor, tag_ids: Collection[int]) -> None:
    visitor.must_haves.remove(*tag_ids)


@transaction.atomic
def add_tastes(visitor: Visitor, tag_ids: Collection[int]) -> None:
    """Add `tag_ids` as tastes if learning is on. A diet or access tag becomes a must-have."""
    needs = Tag.objects.filter(pk__in=tag_ids, facet__in=MUST_HAVE_FACETS)
    must_have_ids = set(needs.values_list("pk", flat=True))
    add_must_haves(visitor, must_have_ids)
    if visitor.learns:
        visitor.tastes.add(*set(tag_ids) - must_have_ids)


def remove_tastes(visitor: Visitor, tag_ids: Collection[int]) -> None:
    visitor.tastes.remove(*tag_ids)


def save_place(visitor: Visitor, restaurant: Restaurant) -> None:
    """Save `restaurant`, or raise `ApplicationError` if `MAX_SAVED_PLACES` others are saved."""
    # A hidden restaurant is not listed, so the diner could not remove it to make room.
    listed = visitor.saved_places.exclude(restaurant__status=Restaurant.Status.HIDDEN)
    if listed.exclude(restaurant=restaurant).count() >= MAX_SAVED_PLACES:
        raise ApplicationError(
            _("You can save {count} places. Remove some to make room.").format(
                count=MAX_SAVED_PLACES
            )
        )
    visitor.saved_places.get_or_create(restaurant=restaurant)


def remove_saved_place(visitor: Visitor, restaurant: Restaurant) -> None:
    visitor.saved_places.filter(restaurant=restaurant).delete()


def find_unmet_must_haves(
    must_haves: Mapping[int, str], restaurant_ids: Iterable[int]
) -> dict[int, list[str]]:
    """Return the names of the `must_haves` that each restaurant is not known to meet.

    Restaurants that meet them all are omitted. A stricter diet meets the one that it implies.
    """
    if not must_haves:
        return {}
    restaurant_ids = list(restaurant_ids)
    implied_ids = {stricter: wider.pk for stricter, wider in load_implied_diets().items()}
    links = RestaurantTag.objects.filter(tag__in=[*must_haves, *implied_ids])
    met_ids: dict[int, set[int]] = defaultdict(set)
    for batch in batched(restaurant_ids, MAX_QUERY_PARAMETERS, strict=False):
        for pk, tag_id in links.filter(restaurant__in=batch).values_list("restaurant", "tag"):
            met_ids[pk] |= {tag_id, implied_ids.get(tag_id, tag_id)}
    return {
        pk: names
        for pk in restaurant_ids
        if (names := [name for tag_id, name in must_haves.items() if tag_id not in met_ids[pk]])
    }
