"""The JSON of cities, restaurants and dishes, which several operations share."""

import math
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.urls import reverse

from entree.catalogue.models import City, Restaurant
from entree.catalogue.snapshot import CitySnapshot, Listing
from entree.dining.cache import cache_per_snapshot
from entree.dining.presenters.cards import format_price
from entree.dining.presenters.inferences import list_inferred_values
from entree.dining.services import get_city_recommender
from entree.experiments.models import Variant
from recommender.axes import Axis
from recommender.dishes.data import MenuItem


def serialize_listing(snapshot: CitySnapshot, listing: Listing) -> dict[str, Any]:
    """Return the fields of `RestaurantSchema`. The result is cached, so do not modify it."""
    cached = _get_serialized_listings(snapshot)
    if listing.id not in cached:
        values = snapshot.catalogue.axes.values[:, snapshot.catalogue.row[listing.id]].tolist()
        cached[listing.id] = {
            **_serialize_stated_fields(listing),
            "cuisines": listing.cuisines,
            "tags": listing.tags,
            "position": _serialize_position(*listing.position or (None, None)),
            "axes": {axis.key: None if math.isnan(values[axis]) else values[axis] for axis in Axis},
            "inferred": [
                {"attribute": value.attribute, "label": value.label, "evidence": value.evidence}
                for value in list_inferred_values(snapshot, listing)
            ],
        }
    return cached[listing.id]


def serialize_restaurant(restaurant: Restaurant) -> dict[str, Any]:
    """Return the fields of `RestaurantDetail`. A closed restaurant has no axes and no tags."""
    snapshot = get_city_recommender(restaurant.city).get_current_snapshot([restaurant.pk])
    if listing := snapshot.listings.get(restaurant.pk):
        fields = serialize_listing(snapshot, listing)
    else:
        fields = _serialize_stated_fields(restaurant) | {
            "cuisines": [],
            "tags": [],
            "position": _serialize_position(restaurant.latitude, restaurant.longitude),
            "axes": {axis.key: None for axis in Axis},
            "inferred": [],
        }
    details = ("status", "description", "phone", "website", "booking_url")
    return fields | {name: getattr(restaurant, name) for name in details}


def serialize_city(city: City) -> dict[str, Any]:
    names = ("slug", "name", "region", "country", "time_zone")
    return {name: getattr(city, name) for name in names} | {
        "position": _serialize_position(city.latitude, city.longitude),
        "restaurants": city.size,
    }


def serialize_dish(dish: MenuItem) -> dict[str, Any]:
    return {
        "name": dish.name,
        "category": dish.category,
        "tags": dish.tag_names,
        "description": dish.description,
        "price": None if dish.price is None else float(dish.price),
        "is_minimum_price": dish.is_minimum_price,
        "currency": dish.currency,
    }


def serialize_variant(variant: Variant | None) -> dict[str, str] | None:
    return {"name": variant.experiment.name, "variant": variant.name} if variant else None


def _serialize_stated_fields(restaurant: Listing | Restaurant) -> dict[str, Any]:
    return {
        "id": restaurant.public_id,
        "name": restaurant.name,
        "price_label": format_price(restaurant),
        "rating": restaurant.rating,
        "address": restaurant.address,
        "hours": restaurant.hours,
        "photo_url": _get_photo_url(restaurant),
    }


def _get_photo_url(restaurant: Listing | Restaurant) -> str:
    """An uploaded photograph takes precedence. Without `ENTREE_PUBLIC_URL`, its URL is a path."""
    if not restaurant.photo_key:
        return restaurant.photo_url
    return urljoin(settings.ENTREE_PUBLIC_URL, reverse("photo", args=[restaurant.photo_key]))


def _serialize_position(latitude: float | None, longitude: float | None) -> dict[str, float] | None:
    if latitude is None or longitude is None:
        return None
    return {"latitude": latitude, "longitude": longitude}


@cache_per_snapshot
def _get_serialized_listings(snapshot: CitySnapshot) -> dict[int, dict[str, Any]]:
    return {}
