"""A city's page, and the form that starts a visit."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from entree.accounts.models import Visitor
from entree.accounts.preferences import add_must_haves, add_tastes, get_must_haves
from entree.catalogue.models import City
from entree.catalogue.selectors import get_city
from entree.common.exceptions import ApplicationError
from entree.dining.presenters.cards import build_cards, get_visible_restaurants
from entree.dining.presenters.options import (
    get_city_options,
    select_starting_points,
)
from entree.dining.presenters.screens import get_screen_url, is_far_from_city
from entree.dining.services import (
    ScreenPresenter,
    VisitInput,
    get_city_recommender,
    interpret_input,
    start_visit,
)
from entree.dining.services.search import is_request
from entree.dining.views.search import build_search_context
from entree.dining.views.shortcuts import (
    handle_application_errors,
    parse_posted_position,
)
from entree.dining.visitors import derive_idempotency_token, get_current_visitor, require_visitor
from entree.visits.models import Visit
from recommender.scope import Scope

_SEARCH_FIELDS = ("city", "q", "counted", "wish", "must", "price", "open_now")


@require_safe
def show_city(request: HttpRequest, city: City) -> HttpResponse:
    visitor = get_current_visitor(request)
    recommender = get_city_recommender(city)
    snapshot = recommender.snapshot
    options = get_city_options(snapshot)
    must_haves = get_must_haves(visitor)
    eligible_mask = recommender.compute_eligible_mask(tuple(must_haves))
    starting_points = get_visible_restaurants(select_starting_points(snapshot, eligible_mask))
    context = {
        **build_search_context(request, city),
        "city": city,
        "has_start_form": True,
        "options": options,
        "must_haves": must_haves,
        "must_have_options": [
            option
            for option in options.must_haves + options.amenities
            if option.id not in must_haves
        ],
        "nearby_count": len(snapshot.listings) - city.size,
        "starting_points": build_cards(starting_points),
        "offers_survey": not visitor or (visitor.learns and not visitor.tastes.exists()),
    }
    return render(request, "dining/start/city.html", context)


@sensitive_post_parameters("near")
@require_POST
@handle_application_errors
def submit_start_form(request: HttpRequest) -> HttpResponse:
    """Start a visit or, for the button `search` and a name, search with the choices kept."""
    data = request.POST
    city = get_city(data.get("city", ""))
    visit_input = interpret_input(get_city_recommender(city), _parse_visit_input(request, city))
    query = visit_input.interpretation
    if query and ("search" in data or "like" in data) and not is_request(query, city):
        if "search" in data:
            return redirect(_build_search_url(data))
        # The text only served to find the restaurant that was then pressed.
        visit_input = replace(visit_input, query="", interpretation=None)
    return _create_visit(request, city=city, visit_input=visit_input)


def derive_visit_token(visitor: Visitor, seed: str) -> str:
    """Return a token that duplicate submissions share, given a `seed` that only they share."""
    return derive_idempotency_token(
        visitor.key + seed, lambda token: Visit.with_staged.filter(token=token).exists()
    )


def _build_search_url(data: QueryDict) -> str:
    query = [(name, value) for name in _SEARCH_FIELDS for value in data.getlist(name) if value]
    return reverse("search", query=query)


def add_stored_must_haves(visit_input: VisitInput, visitor: Visitor | None) -> VisitInput:
    names = dict.fromkeys([*get_must_haves(visitor).values(), *visit_input.must])
    return replace(visit_input, must=list(names))


@require_visitor
@handle_application_errors
def _create_visit(
    request: HttpRequest, visitor: Visitor, city: City, visit_input: VisitInput
) -> HttpResponse:
    data = request.POST
    # The masked CSRF token and the nonce differ on each page view, so only a duplicate
    # submission has the same seed.
    token = derive_visit_token(visitor, data.urlencode())
    visit_input = add_stored_must_haves(visit_input, visitor)
    screen = start_visit(city, visit_input, visitor, Visit.Channel.SITE, token)
    _store_preferences(visitor, screen, data.get("picked", ""))
    return redirect(get_screen_url(screen))


def _store_preferences(visitor: Visitor, screen: ScreenPresenter, picked_name: str) -> None:
    """Add the visit's must-haves, its cuisines and the tag picked in a search. Remove nothing."""
    entry, recommender = screen.state.entry, screen.recommender
    vocabulary = recommender.snapshot.catalogue.vocabulary
    taste_ids = [id_ for id_ in entry.wishes if id_ in vocabulary and vocabulary[id_].is_cuisine]
    if picked_name:
        taste_ids.append(recommender.resolve_tag(picked_name))
    if entry.must:
        add_must_haves(visitor, entry.must)
    if taste_ids:
        add_tastes(visitor, taste_ids)


def _parse_visit_input(request: HttpRequest, city: City) -> VisitInput:
    data, position = request.POST, parse_posted_position(request)
    if data.get("price", "") not in ("", "1", "2", "3", "4"):
        raise ApplicationError(_("A price is a level from 1 to 4."))
    return VisitInput(
        # With a picked tag, the text only served to find that.
        query="" if data.get("picked") else data.get("q", ""),
        like=data.get("like"),
        wishes=[name for name in (data.get("picked"), *data.getlist("wish")) if name],
        price=int(data["price"]) if data.get("price") else None,
        must=data.getlist("must"),
        open_now="open_now" in data,
        surprise="surprise" in data,
        near=None if is_far_from_city(position, city) else position,
        scope=_parse_scope(data, city),
    )


def _parse_scope(data: QueryDict, city: City) -> Scope:
    """The field `among` limits the visit to restaurants with those space-separated public ids."""
    if "among" not in data:
        return Scope()
    listings = get_city_recommender(city).snapshot.listings_by_public_id
    public_ids = listings.keys() & data.get("among", "").split()
    return Scope(candidate_ids=tuple(sorted(listings[id_].id for id_ in public_ids)))
