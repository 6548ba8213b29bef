"""The values that a restaurant's card displays."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import get_language, gettext

from entree.catalogue.hours import format_opening_status, get_closing_time, is_open
from entree.catalogue.hours.schedule import to_local_time
from entree.catalogue.labels import format_number, translate_price_label, translate_tag_name
from entree.catalogue.models import Restaurant, RestaurantTag
from entree.catalogue.snapshot import Listing, get_cuisine_names
from recommender.vocabulary import Facet, Tag

CLOSING_SOON_THRESHOLD = timedelta(minutes=45)
_CACHE_SIZE = 4096
_SUMMARY_LENGTH = 160
_GLAZE_COUNT, _RIM_COUNT = 8, 7  # the .glaze-N and .rim-N classes of cards.css
_POSTCODE = re.compile(r"\d{4,6}")


@dataclass(frozen=True, slots=True)
class RestaurantCard:
    """Display strings; each is empty where the catalogue has no value."""

    name: str
    cuisines: str
    price: str
    rating: str
    rating_label: str
    street: str
    description: str
    summary: str
    external_photo_url: str
    photo_key: str  # of an uploaded photograph, which takes precedence
    initial: str
    glaze: str
    rim: str

    # A card is cached, but a reversed URL depends on the request's script prefix.
    @property
    def photo_url(self) -> str:
        return (
            reverse("photo", args=[self.photo_key]) if self.photo_key else self.external_photo_url
        )

    @property
    def thumbnail_url(self) -> str:
        return reverse("thumbnail", args=[self.photo_key]) if self.photo_key else self.photo_url


class OpeningStatus(NamedTuple):
    state: Literal["open", "closing", "closed"]
    label: str


class CardListItem(NamedTuple):
    """One item of dining/parts/cards.html."""

    restaurant: Restaurant
    card: RestaurantCard
    opening: OpeningStatus | None
    unmet_must_haves: Sequence[str]


def get_visible_restaurants(ids: Iterable[int]) -> list[Restaurant]:
    """Return the restaurants with `ids`, in that order, omitting hidden and deleted ones."""
    ids = list(ids)
    visible = Restaurant.objects.exclude(status=Restaurant.Status.HIDDEN).defer("imported")
    by_id = visible.select_related("city").in_bulk(ids)
    return [by_id[id_] for id_ in ids if id_ in by_id]


def build_cards(
    restaurants: Iterable[Restaurant], unmet_must_haves: Mapping[int, Sequence[str]] | None = None
) -> list[CardListItem]:
    """Build the items for `restaurants`, which may be of any city, in one query.

    `unmet_must_haves` maps a restaurant's id to the names of the must-haves that it fails.
    """
    restaurants = list(restaurants)
    cuisine_tags = _load_cuisine_tags(restaurants)
    return [
        CardListItem(
            restaurant,
            _build_card(
                restaurant, get_cuisine_names(cuisine_tags[restaurant.pk]), restaurant.city.name
            ),
            get_opening_status(restaurant.hours, restaurant.city.time_zone)
            if restaurant.status == Restaurant.Status.OPEN
            else None,
            (unmet_must_haves or {}).get(restaurant.pk, ()),
        )
        for restaurant in restaurants
    ]


def build_listing_card(listing: Listing) -> RestaurantCard:
    return _build_listing_card(listing, get_language())


def get_opening_status(hours: str, time_zone: str) -> OpeningStatus | None:
    """Return the status at the current minute, or None if `hours` does not determine it."""
    if not hours:
        return None
    return _compute_opening_status(
        hours, time_zone, timezone.now().replace(second=0, microsecond=0), get_language()
    )


def format_price(restaurant: Listing | Restaurant) -> str:
    """Return `price_label`, or one "$" for each price level if there is no label."""
    if restaurant.price_label or restaurant.price is None:
        return restaurant.price_label
    return "$" * get_price_level(restaurant.price)


def get_price_level(price: float) -> int:
    """Round `price`, which runs from 0.5 to 4.5, to a level from 1 to 4."""
    return min(4, int(price + 0.5))


def format_distance(km: float) -> str:
    if km < 0.975:
        return f"{max(1, round(km * 20)) * 50} m"
    return f"{format_number(km, 1 if km < 10 else 0)} km"


def format_street(address: str, city_name: str) -> str:
    """Return the last two parts of `address` before its city and postcode.

    These are usually a street and its number, or a street and its neighbourhood.
    """
    first, *rest = (part.strip() for part in address.split(","))
    parts = [first]
    for part in rest:
        if city_name.casefold() == _POSTCODE.sub("", part).strip().casefold():
            break
        if part and not _POSTCODE.fullmatch(part):
            parts.append(part)
    return ", ".join(parts[-2:])


@lru_cache(_CACHE_SIZE)
def _build_listing_card(listing: Listing, language: str) -> RestaurantCard:
    """`language` is the active one, and is a parameter only to be part of the cache key."""
    card = _build_card(listing, listing.cuisines, listing.city_name)
    inferred = [translate_tag_name(tag.name) for tag, _ in listing.inferred_tags if tag.is_cuisine]
    if card.cuisines or not inferred:
        return card
    return replace(card, cuisines=gettext("Probably {cuisine}").format(cuisine=inferred[0]))


def _load_cuisine_tags(restaurants: list[Restaurant]) -> dict[int, list[Tag]]:
    """Map restaurant ids to tags in tagging order, which is the order of `Listing.cuisines`."""
    rows = (
        RestaurantTag.objects.filter(restaurant__in=restaurants)
        .filter(Q(tag__facet=Facet.CUISINE) | Q(tag__names_a_cuisine=True))
        .order_by("pk")
        .values_list("restaurant", "tag", "tag__name", "tag__facet")
    )
    tags = defaultdict(list)
    for restaurant_id, tag_id, name, facet in rows:
        tags[restaurant_id].append(Tag(tag_id, name, Facet(facet), names_a_cuisine=True))
    return tags


def _build_card(
    restaurant: Listing | Restaurant, cuisines: Sequence[str], city_name: str
) -> RestaurantCard:
    name = restaurant.name
    # Omit a cuisine that another contains: "North Indian" implies "Indian".
    specific = [cuisine for cuisine in cuisines if sum(cuisine in other for other in cuisines) == 1]
    return RestaurantCard(
        name=name,
        cuisines=" · ".join(map(translate_tag_name, specific[:2])),
        price=translate_price_label(format_price(restaurant)),
        rating="" if restaurant.rating is None else format_number(restaurant.rating, 1),
        rating_label=restaurant.rating_label,
        street=format_street(restaurant.address, city_name),
        description=restaurant.description,
        summary=Truncator(restaurant.description).chars(_SUMMARY_LENGTH),
        photo_key=restaurant.photo_key,
        external_photo_url=restaurant.photo_url
        if restaurant.photo_url.startswith("https://")
        else "",
        initial=next(filter(str.isalnum, name.removeprefix("The ")), "").upper(),
        glaze=str(zlib.crc32(next(iter(cuisines), name).encode()) % _GLAZE_COUNT),
        rim=str(zlib.crc32(name.encode()) % _RIM_COUNT),
    )


@lru_cache(_CACHE_SIZE)
def _compute_opening_status(
    hours: str, time_zone: str, now: datetime, language: str
) -> OpeningStatus | None:
    """`language` is as in `_build_listing_card`."""
    label = format_opening_status(hours, now, time_zone)
    if not label:
        return None
    if not is_open(hours, now, time_zone):
        return OpeningStatus("closed", label)
    closing_time = get_closing_time(hours, now, time_zone)
    if closing_time and closing_time - to_local_time(now, time_zone) <= CLOSING_SOON_THRESHOLD:
        label = gettext("Closes soon, at {time}").format(time=f"{closing_time:%H:%M}")
        return OpeningStatus("closing", label)
    return OpeningStatus("open", label)
