"""Paged lists of a city's restaurants, filtered by the constraints that start a visit."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django.core.exceptions import BadRequest
from django.core.paginator import InvalidPage, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from entree.accounts.preferences import get_must_haves
from entree.catalogue.labels import translate_tag_name
from entree.catalogue.selectors import get_city
from entree.common.exceptions import ApplicationError
from entree.dining.presenters.cards import build_cards, get_visible_restaurants
from entree.dining.presenters.options import get_city_options
from entree.dining.services import CityRecommender, VisitInput, get_city_recommender
from entree.dining.views.shortcuts import handle_application_errors
from entree.dining.visitors import get_current_visitor
from entree.guide.browsing import (
    Bounds,
    Group,
    GroupKind,
    find_matching_rows,
    get_groups,
    select_located_rows,
    sort_rows_by_name,
)
from entree.guide.views.maps import build_listing_pin, build_map_response, wrap_pins_view

PAGE_SIZE = 24
MAX_PINS = 1000
_FILTER_PARAMETERS = ("q", "cuisine", "neighbourhood", "price", "wish", "must", "open_now", "sort")


@dataclass(frozen=True)
class _Selection:
    """What a request's path and query string ask of a city."""

    recommender: CityRecommender
    groups: dict[GroupKind, Group]
    visit_input: VisitInput
    stored_must_haves: dict[int, str]

    def find_rows(self) -> np.ndarray:
        return find_matching_rows(self.recommender, self.visit_input, self.groups.values())


@never_cache
@require_safe
@handle_application_errors
def show_restaurants(request: HttpRequest, slug: str, **group_slugs: str) -> HttpResponse:
    """`group_slugs` holds the `cuisine` or the `neighbourhood` that the path names."""
    selection = _parse_selection(request, slug, group_slugs)
    snapshot = selection.recommender.snapshot
    city = snapshot.city
    if city.slug != slug:
        return redirect(
            request.get_full_path().replace(f"/cities/{slug}/", f"/cities/{city.slug}/", 1)
        )
    rows = selection.find_rows()
    if request.GET.get("sort") == "name":
        rows = sort_rows_by_name(snapshot, rows)
    ids = snapshot.catalogue.ids[rows].tolist()
    try:
        page = Paginator(ids, PAGE_SIZE).page(request.GET.get("page", 1))
    except InvalidPage as error:
        raise Http404 from error
    parameters = {name: request.GET.getlist(name) for name in _FILTER_PARAMETERS}
    pins_query = urlencode(parameters | group_slugs, doseq=True)
    context = {
        "city": city,
        "heading": _format_heading(selection),
        "page": page,
        "places": build_cards(get_visible_restaurants(page)),
        "is_filtered": any(map(any, parameters.values())),
        "canonical_query": f"?page={page.number}" if page.number > 1 else "",
        "pins_url": f"{reverse('browse_pins', args=[slug])}?{pins_query}",
        "located_count": len(select_located_rows(selection.recommender, rows)),
        **_build_form_context(selection),
    }
    return render(request, "guide/browse.html", context)


@wrap_pins_view
def serve_pins(request: HttpRequest, slug: str) -> HttpResponse:
    """Serve the first `MAX_PINS` matches, within the parameter `bounds` if it is given."""
    selection, bounds = _parse_selection(request, slug, {}), _parse_bounds(request)
    snapshot = selection.recommender.snapshot
    rows = select_located_rows(selection.recommender, selection.find_rows(), bounds)
    ids = snapshot.catalogue.ids[rows[:MAX_PINS]].tolist()
    pins = (build_listing_pin(snapshot.listings[id_]) for id_ in ids)
    return build_map_response(request, pins, is_partial=len(rows) > MAX_PINS)


def _parse_bounds(request: HttpRequest) -> Bounds | None:
    if "bounds" not in request.GET:
        return None
    try:
        west, south, east, north = map(float, request.GET["bounds"].split(","))
    except ValueError:
        raise BadRequest("`bounds` must be west,south,east,north, in degrees.") from None
    return Bounds(west, south, east, north)


def _parse_selection(request: HttpRequest, slug: str, group_slugs: dict[str, str]) -> _Selection:
    recommender, data = get_city_recommender(get_city(slug)), request.GET
    groups = {}
    for kind, groups_by_slug in get_groups(recommender.snapshot).items():
        if group_slug := group_slugs.get(kind) or data.get(kind):
            if group_slug not in groups_by_slug:
                raise Http404
            groups[kind] = groups_by_slug[group_slug]
    if data.get("price", "") not in ("", "1", "2", "3", "4"):
        raise ApplicationError(_("A price is a level from 1 to 4."))
    stored_must_haves = get_must_haves(get_current_visitor(request))
    tag_names = [group.name for group in groups.values() if group.is_tag]
    visit_input = VisitInput(
        query=data.get("q", ""),
        wishes=[*tag_names, *filter(None, data.getlist("wish"))],
        price=int(data["price"]) if data.get("price") else None,
        must=list(dict.fromkeys([*stored_must_haves.values(), *data.getlist("must")])),
        open_now="open_now" in data,
    )
    return _Selection(recommender, groups, visit_input, stored_must_haves)


def _format_heading(selection: _Selection) -> str:
    cuisine, neighbourhood = selection.groups.get("cuisine"), selection.groups.get("neighbourhood")
    area = selection.recommender.snapshot.city.name
    area = f"{neighbourhood.name}, {area}" if neighbourhood else area
    if cuisine:
        return _("{cuisine} in {area}").format(cuisine=translate_tag_name(cuisine.name), area=area)
    return _("Restaurants in {area}").format(area=area)


def _build_form_context(selection: _Selection) -> dict[str, Any]:
    """Return the context of the filter form, and of the form that starts the same visit."""
    snapshot, visit_input = selection.recommender.snapshot, selection.visit_input
    options = get_city_options(snapshot)
    districts = [group.name for group in selection.groups.values() if not group.is_tag]
    return {
        "options": options,
        "groups": {kind: list(groups.values()) for kind, groups in get_groups(snapshot).items()},
        "selected_groups": selection.groups,
        "visit_input": visit_input,
        # A visit finds a district's name in the addresses.
        "start_query": ", ".join(filter(None, [visit_input.query, *districts])),
        "wish_options": options.atmospheres + options.occasions + options.amenities,
        "must_haves": selection.stored_must_haves,
        "must_have_options": [
            option for option in options.must_haves if option.id not in selection.stored_must_haves
        ],
    }
