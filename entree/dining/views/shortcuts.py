"""Request parsing and error handling shared by the views."""

from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import get_script_prefix
from django.utils.translation import gettext as _

from entree.catalogue.models import City, Restaurant
from entree.catalogue.selectors import get_city, get_restaurant
from entree.common.exceptions import ApplicationError, NotFoundError
from entree.dining.views.errors import render_error_page
from entree.dining.visitors import View
from recommender.visit import Position


class ResourceMovedError(Exception):
    """The request's path starts with `old_prefix`, which a rename or a merge has replaced."""

    def __init__(self, request: HttpRequest, old_prefix: str, new_prefix: str) -> None:
        query = request.META.get("QUERY_STRING")
        path = new_prefix + request.path.removeprefix(old_prefix)
        self.url = f"{path}?{query}" if query else path


def handle_application_errors(view: View) -> View:
    """Turn `ResourceMovedError` into a redirect, and `ApplicationError` into an error page."""

    @wraps(view)
    def call_view(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except ResourceMovedError as error:
            # 307 preserves a POST, and is temporary because a curator may reuse the old slug.
            return HttpResponseRedirect(error.url, preserve_request=True)
        except NotFoundError as error:
            raise Http404 from error
        except ApplicationError as error:
            return render_error_page(error.status, _("That cannot be done"), str(error))

    return call_view


def resolve_city(request: HttpRequest, slug: str) -> City:
    """Return the city with `slug`; raise `ResourceMovedError` if `slug` is an alias."""
    city = get_city(slug)
    if city.slug != slug:
        raise ResourceMovedError(request, f"{get_script_prefix()}{slug}/", city.get_absolute_url())
    return city


def resolve_restaurant(request: HttpRequest, slug: str, ref: str) -> Restaurant:
    """Return the restaurant `slug:ref`; raise `ResourceMovedError` if its URL has changed."""
    restaurant = get_restaurant(f"{slug}:{ref}")
    requested_url = f"{get_script_prefix()}{slug}/{ref}/"
    if restaurant.get_absolute_url() != requested_url:
        raise ResourceMovedError(request, requested_url, restaurant.get_absolute_url())
    return restaurant


def parse_posted_position(request: HttpRequest) -> Position | None:
    """Parse the POST field `near`, "latitude,longitude".

    A position is never read from the query string, so that it cannot reach an access log.
    """
    if not (text := request.POST.get("near")):
        return None
    try:
        latitude, longitude = map(float, text.split(","))
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    except ValueError:
        pass
    raise ApplicationError(_("Your browser gave a position that is not on Earth."))
