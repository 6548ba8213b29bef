"""A restaurant's page, on its own or within a visit."""

import re
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from entree.accounts.preferences import find_unmet_must_haves, get_must_haves
from entree.catalogue.hours import format_weekly_hours
from entree.catalogue.models import Restaurant
from entree.common.exceptions import NotFoundError
from entree.dining.menu.presenters import build_menu_context
from entree.dining.presenters.branches import list_other_branches
from entree.dining.presenters.cards import build_cards
from entree.dining.presenters.gauges import build_gauges
from entree.dining.presenters.inferences import list_inferred_values
from entree.dining.presenters.screens import get_screen_url
from entree.dining.services import ScreenPresenter, get_city_recommender, get_screen
from entree.dining.views.shortcuts import handle_application_errors, resolve_restaurant
from entree.dining.visitors import get_current_visitor, get_visitor_key
from recommender.conditions import AnyTag
from recommender.vocabulary import HIDDEN_FACETS, Facet

_PHONE_NUMBER = re.compile(r"\+?\d[\d ()./-]{4,}")


@never_cache
@require_safe
@handle_application_errors
def show_restaurant(request: HttpRequest, slug: str, ref: str) -> HttpResponse:
    restaurant = resolve_restaurant(request, slug, ref)
    return render_restaurant(request, restaurant, _find_referring_screen(request))


def render_restaurant(
    request: HttpRequest, restaurant: Restaurant, screen: ScreenPresenter | None = None
) -> HttpResponse:
    """`screen` is the screen that linked to `restaurant`, or the one on which it was chosen."""
    city, visitor = restaurant.city, get_current_visitor(request)
    recommender = get_city_recommender(city)
    listing = recommender.snapshot.listings.get(restaurant.pk)  # None if closed for good
    must_haves = get_must_haves(visitor) | (_get_visit_must_haves(screen) if screen else {})
    [item] = build_cards([restaurant], find_unmet_must_haves(must_haves, [restaurant.pk]))
    context = {
        "restaurant": restaurant,
        "city": city,
        "card": item.card,
        "opening": item.opening,
        "unmet_must_haves": item.unmet_must_haves,
        "gauges": listing and build_gauges(recommender.snapshot, listing),
        "inferred_values": listing and list_inferred_values(recommender.snapshot, listing),
        "branches": listing and list_other_branches(recommender, listing, must_haves),
        "tags": restaurant.tags.exclude(facet__in=[*HIDDEN_FACETS, Facet.CUISINE]),
        "is_saved": visitor and visitor.saved_places.filter(restaurant=restaurant).exists(),
        "weekly_hours": format_weekly_hours(restaurant.hours, timezone.now(), city.time_zone),
        "links": _build_links(restaurant),
        **build_menu_context(request, restaurant, list(must_haves) if screen else ()),
    }
    if screen:
        result_ids = [result.listing.id for result in screen.results]
        context |= {
            "screen": screen,
            "screen_url": get_screen_url(screen, restaurant.public_id),
            "can_choose": not screen.ended and restaurant.pk in result_ids,
        }
    return render(request, "dining/restaurant.html", context)


def _find_referring_screen(request: HttpRequest) -> ScreenPresenter | None:
    """Return the screen that the parameters `visit` and `screen` name, if it is the visitor's."""
    try:
        token, number = request.GET["visit"], int(request.GET["screen"])
        screen = get_screen(token, number, None, get_visitor_key(request))
    except KeyError, ValueError, NotFoundError:
        return None
    return None if screen.ended else screen


def _get_visit_must_haves(screen: ScreenPresenter) -> dict[int, str]:
    """Return the names of the must-haves in force on `screen`, by tag id."""
    return {
        constraint.condition.tags[0]: chip.label
        for constraint, chip in zip(screen.matching.constraints, screen.constraints, strict=True)
        if constraint.is_must_have and isinstance(constraint.condition, AnyTag)
    }


def _build_links(restaurant: Restaurant) -> dict[str, str]:
    """Return URLs under the key "map" and, where known, "website", "booking" and "phone"."""
    # Bulk writes skip the fields' validators, and a javascript: URL would run in the page.
    urls = {"website": restaurant.website, "booking": restaurant.booking_url}
    links = {name: url for name, url in urls.items() if re.match("https?://", url, re.IGNORECASE)}
    if number := _PHONE_NUMBER.search(restaurant.phone.replace("(0)", "")):
        links["phone"] = "tel:" + re.sub(r"[^+\d]", "", number[0])
    if restaurant.latitude is None or restaurant.longitude is None:
        parts = (restaurant.name, restaurant.address, str(restaurant.city))
        path, parameters = "search", {"query": ", ".join(filter(None, parts))}
    else:
        path, parameters = "dir", {"destination": f"{restaurant.latitude},{restaurant.longitude}"}
    return links | {"map": f"https://www.google.com/maps/{path}/?api=1&{urlencode(parameters)}"}
