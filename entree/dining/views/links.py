"""Links that start a visit, such as `/salzburg/?q=quiet+italian`.

The link shows the first screen and stores nothing, so crawlers and link previews leave no visits.
The first click stores the visit together with its step.
"""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from entree.accounts.models import Visitor
from entree.catalogue.models import City
from entree.dining.queries.parser import MAX_QUERY_LENGTH
from entree.dining.services import VisitInput, get_city_recommender, interpret_input
from entree.dining.services.search import is_request
from entree.dining.services.start import preview_visit, start_visit
from entree.dining.views.screen import build_screen_response, handle_screen
from entree.dining.views.shortcuts import (
    handle_application_errors,
    parse_posted_position,
    resolve_city,
)
from entree.dining.views.start import add_stored_must_haves, derive_visit_token, show_city
from entree.dining.visitors import get_current_visitor, require_visitor
from entree.visits.models import Visit


@never_cache
@sensitive_post_parameters("near")
@require_http_methods(["GET", "HEAD", "POST"])
@handle_application_errors
def handle_city(request: HttpRequest, slug: str) -> HttpResponse:
    """Handle a link if the parameter `q` asks for something. Otherwise show the city's page."""
    city = resolve_city(request, slug)
    link_input = interpret_input(get_city_recommender(city), build_link_input(request))
    query = link_input.interpretation
    # A name, or words that are not understood, are left to the city's search.
    if not (query and (query.like_id or is_request(query, city))):
        return show_city(request, city)
    selected_id = request.GET.get("on", "")
    if "do" in request.POST and not selected_id:
        return _take_first_step(request, city=city, link_input=link_input)
    visitor = get_current_visitor(request)
    screen = preview_visit(city, add_stored_must_haves(link_input, visitor), visitor)
    return build_screen_response(request, screen, selected_id)


@require_visitor
def _take_first_step(
    request: HttpRequest, visitor: Visitor, city: City, link_input: VisitInput
) -> HttpResponse:
    # The masked CSRF token differs on each page view.
    seed = f"{request.POST.get('csrfmiddlewaretoken')} {city.pk} {link_input.query}"
    token = derive_visit_token(visitor, seed)
    visit_input = add_stored_must_haves(link_input, visitor)
    start_visit(city, visit_input, visitor, Visit.Channel.SITE, token, was_previewed=True)
    response = handle_screen(request, token)
    if url := response.get("HX-Push-Url"):  # a swap would leave the form posting to the link
        return HttpResponse(headers={"HX-Redirect": url})
    return response


def build_link_input(request: HttpRequest, visitor: Visitor | None = None) -> VisitInput:
    query = request.GET.get("q", "")[:MAX_QUERY_LENGTH].strip()
    link_input = VisitInput(query=query, near=parse_posted_position(request))
    return add_stored_must_haves(link_input, visitor)
