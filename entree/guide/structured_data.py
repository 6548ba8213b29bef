"""schema.org descriptions of restaurants and lists, for search engines."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.http import HttpRequest

from entree.catalogue.models import Restaurant
from entree.dining.presenters.cards import RestaurantCard
from entree.guide.models import ReviewLink
from entree.guide.site import build_public_url


def describe_restaurant(
    request: HttpRequest,
    restaurant: Restaurant,
    card: RestaurantCard,
    links: Mapping[str, str],
    reviews: Sequence[ReviewLink],
) -> dict[str, Any]:
    """Return a `Restaurant`. It omits the rating, for which schema.org needs a count of votes."""
    city = restaurant.city
    address = _build_node(
        "PostalAddress",
        streetAddress=restaurant.address,
        addressLocality=city.name,
        addressRegion=city.region,
        addressCountry=city.country,
    )
    position = {"latitude": restaurant.latitude, "longitude": restaurant.longitude}
    return {"@context": "https://schema.org"} | _build_node(
        "Restaurant",
        name=restaurant.name,
        url=build_public_url(request, restaurant.get_absolute_url()),
        description=restaurant.description,
        image=card.photo_url and build_public_url(request, card.photo_url),
        address=address,
        geo=None if None in position.values() else _build_node("GeoCoordinates", **position),
        servesCuisine=card.cuisines and card.cuisines.split(" · "),
        priceRange=card.price,
        telephone=restaurant.phone,
        sameAs=links.get("website"),
        acceptsReservations=links.get("booking"),
        subjectOf=[
            _build_node(
                "Article",
                headline=review.title,
                url=review.url,
                author=_build_node("Person", name=review.author),
            )
            for review in reviews
        ],
    )


def describe_list(
    request: HttpRequest, title: str, restaurants: Sequence[Restaurant]
) -> dict[str, Any]:
    items = [
        _build_node(
            "ListItem",
            position=position,
            name=restaurant.name,
            url=build_public_url(request, restaurant.get_absolute_url()),
        )
        for position, restaurant in enumerate(restaurants, start=1)
    ]
    node = _build_node("ItemList", name=title, itemListElement=items)
    return {"@context": "https://schema.org"} | node


def _build_node(schema_type: str, **properties: Any) -> dict[str, Any]:
    known = {name: value for name, value in properties.items() if value not in (None, "", [])}
    return {"@type": schema_type, **known}
