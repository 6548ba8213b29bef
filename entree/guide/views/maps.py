"""The JSON that static/guide/map.js requests when a diner opens a map."""

from collections.abc import Iterable
from itertools import islice
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from entree.catalogue.labels import translate_tag_name
from entree.catalogue.models import Restaurant
from entree.catalogue.selectors import get_city
from entree.catalogue.snapshot import Listing
from entree.dining.presenters.cards import format_price
from entree.dining.services import ScreenPresenter, get_city_recommender, get_screen
from entree.dining.services.start import preview_visit
from entree.dining.views.links import build_link_input
from entree.dining.views.shortcuts import handle_application_errors, resolve_restaurant
from entree.dining.visitors import View, get_current_visitor, get_visitor_key
from entree.guide.site import get_site
from recommender.geography import compute_distances_km
from recommender.visit import Position

_NEIGHBOUR_COUNT = 5
_NEIGHBOUR_RADIUS_KM = 2

type Pin = dict[str, Any]


def wrap_pins_view(view: View) -> View:
    return require_safe(never_cache(gzip_page(handle_application_errors(view))))


def build_listing_pin(listing: Listing, **overrides: Any) -> Pin:
    """`overrides` replaces keys of the pin, or adds `is_muted`."""
    details = " · ".join(
        filter(None, [*map(translate_tag_name, listing.cuisines[:1]), format_price(listing)])
    )
    pin = {"position": listing.position, "name": listing.name, "details": details}
    return pin | {"url": listing.url} | overrides


def build_restaurant_pin(restaurant: Restaurant) -> Pin:
    position = (restaurant.latitude, restaurant.longitude)
    return {
        "position": None if None in position else position,
        "name": restaurant.name,
        "details": restaurant.address,
        "url": restaurant.get_absolute_url(),
    }


def build_map_response(
    request: HttpRequest, pins: Iterable[Pin], *, is_partial: bool = False
) -> JsonResponse:
    """Return the `pins` that have a position, with the tile server and the credits to show.

    If `is_partial`, the map requests the pins within its bounds again whenever it moves.
    """
    site = get_site(request)
    credits = {source.attribution: source.url for source in site.page_credits}
    if site.settings.tile_url:
        credits.setdefault(site.settings.tile_attribution, "")
    return JsonResponse(
        {
            "pins": [pin for pin in pins if pin["position"]],
            "is_partial": is_partial,
            "tile_url": site.settings.tile_url,
            "credits": [{"text": text, "url": url} for text, url in credits.items()],
        }
    )


@wrap_pins_view
def serve_screen_pins(request: HttpRequest, token: str, number: int) -> JsonResponse:
    screen = get_screen(token, number, None, get_visitor_key(request))
    query = urlencode({"visit": screen.token, "screen": screen.number})
    return _build_screen_map(request, screen, url_suffix=f"?{query}")


@wrap_pins_view
def serve_link_pins(request: HttpRequest, slug: str) -> JsonResponse:
    """Serve the pins of the screen of `/{slug}/?q=...`, for which no visit is stored."""
    visitor = get_current_visitor(request)
    screen = preview_visit(get_city(slug), build_link_input(request, visitor), visitor)
    return _build_screen_map(request, screen)


@wrap_pins_view
def serve_restaurant_pins(request: HttpRequest, slug: str, ref: str) -> JsonResponse:
    """Include the nearest other restaurants, which give a map without tiles its bearings."""
    restaurant = resolve_restaurant(request, slug, ref)
    pin = build_restaurant_pin(restaurant)
    nearest = _list_nearest(restaurant, pin["position"]) if pin["position"] else []
    neighbours = [build_listing_pin(listing, is_muted=True) for listing in nearest]
    return build_map_response(request, [pin, *neighbours])


def _list_nearest(restaurant: Restaurant, position: Position) -> list[Listing]:
    recommender = get_city_recommender(restaurant.city)
    snapshot = recommender.snapshot
    distances = compute_distances_km(recommender.ranker.tag_index.unit_vectors, position)
    rows = np.flatnonzero(distances <= _NEIGHBOUR_RADIUS_KM)
    ids = snapshot.catalogue.ids[rows[np.argsort(distances[rows], kind="stable")]].tolist()
    others = (id_ for id_ in ids if id_ != restaurant.pk and id_ in snapshot.listings)
    return [snapshot.listings[id_] for id_ in islice(others, _NEIGHBOUR_COUNT)]


def _build_screen_map(
    request: HttpRequest, screen: ScreenPresenter, url_suffix: str = ""
) -> JsonResponse:
    """The result with the public id in the parameter `on`, or else the first, stands out."""
    listings = [result.listing for result in screen.results]
    listings.sort(key=lambda listing: listing.public_id != request.GET.get("on"))
    pins = (
        build_listing_pin(listing, url=listing.url + url_suffix, is_muted=index > 0)
        for index, listing in enumerate(listings)
    )
    return build_map_response(request, pins)
