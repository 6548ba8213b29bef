"""Search for cities and restaurants. An htmx request gets only the `results` partial."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from entree.accounts.preferences import MAX_MUST_HAVES, find_unmet_must_haves, get_must_haves
from entree.catalogue.models import City, Tag
from entree.catalogue.search.cities import find_nearest_cities, search_cities
from entree.catalogue.selectors import get_city, get_restaurant, list_largest_cities
from entree.dining.presenters.cards import build_cards, get_visible_restaurants
from entree.dining.presenters.options import get_city_options
from entree.dining.queries.parser import MAX_QUERY_LENGTH
from entree.dining.services import get_city_recommender
from entree.dining.services.search import run_search
from entree.dining.views.shortcuts import handle_application_errors, parse_posted_position
from entree.dining.visitors import get_current_visitor
from entree.visits.services import record_failed_search
from recommender.constraints import ConstraintKind

_CITIES_PER_PAGE = 60
_RESULTS_PER_PAGE = 12


@never_cache
@require_safe
@handle_application_errors
def show_search_results(request: HttpRequest) -> HttpResponse:
    query = _parse_query(request)
    city = get_city(request.GET["city"]) if request.GET.get("city") else None
    context = build_search_context(request, city)
    result_count = context["result_count"]
    # A live search requests itself again with `settled` once typing has paused. The response puts
    # `counted` in the form, so that pressing Enter afterwards does not count the query twice.
    is_live, is_settled = "HX-Request" in request.headers, "settled" in request.GET
    is_failed = query and not result_count and query != request.GET.get("counted")
    if is_failed and (is_settled or not is_live):
        record_failed_search(query, city)
    if is_live:
        partial = "counted_marker" if is_settled else "results"
        context |= {"is_live": True, "has_start_form": city is not None}
        response = render(request, f"dining/start/search.html#{partial}", context)
        if not is_settled:  # the address keeps the text, so that Back restores it
            path = urlsplit(request.headers.get("HX-Current-URL", "")).path
            kept = {"q": query}
            if city:  # on a city's own page, `q` would start a visit
                kept = {"city": city.slug} | kept if path == request.path else {"search": query}
            response["HX-Replace-Url"] = "?" + urlencode(kept)
        return response
    if context["city"]:
        context |= _build_start_form_context(request, context["city"])
    context["has_start_form"] = context["city"] is not None
    return render(request, "dining/start/search.html", context)


def build_search_context(request: HttpRequest, city: City | None) -> dict[str, Any]:
    """Return the context of the `results` partial for the parameters `q`, `must` and `page`."""
    query = _parse_query(request)
    if not query:
        return {"query": "", "city": city, "result_count": 0}
    must_haves = _get_must_haves(request)
    results = run_search(query, city, tuple(must_haves))
    page = Paginator(results.restaurant_ids, _RESULTS_PER_PAGE).get_page(request.GET.get("page"))
    restaurants = get_visible_restaurants(page)
    unmet = find_unmet_must_haves(must_haves, [restaurant.pk for restaurant in restaurants])
    parameters = {name: request.GET.getlist(name) for name in ("must", "wish", "price", "open_now")}
    parameters |= {"city": [results.city.slug]} if results.city else {}

    def make_url(text: str, **extra: int) -> str:
        return f"{reverse('search')}?{urlencode(parameters | {'q': text} | extra, doseq=True)}"

    return {
        "query": query,
        "city": results.city,
        "chips": [
            {
                "label": resolved.constraint["label"],
                "is_keyword": resolved.constraint["kind"] == ConstraintKind.KEYWORD,
                "removal_url": make_url(query[:start] + query[end:]),
            }
            for resolved in (results.query.terms if results.query else ())
            for start, end in [resolved.term.span]
        ],
        "places": build_cards(sorted(restaurants, key=lambda r: r.pk in unmet), unmet),
        "restaurant_count": page.paginator.count,
        "next_url": page.has_next() and make_url(query, page=page.number + 1),
        "tags": results.tags,
        "cities": results.cities,
        "result_count": page.paginator.count + len(results.tags) + len(results.cities),
    }


@sensitive_post_parameters("near")
@vary_on_headers("HX-Request")
@handle_application_errors
def show_cities(request: HttpRequest) -> HttpResponse:
    """With the parameter `like`, choosing a city starts a visit there from that restaurant."""
    query, position = _parse_query(request), parse_posted_position(request)
    if position:
        paginator = Paginator(find_nearest_cities(position), _CITIES_PER_PAGE)
    elif query:
        paginator = Paginator(search_cities(query, limit=_CITIES_PER_PAGE), _CITIES_PER_PAGE)
    else:
        paginator = Paginator(list_largest_cities(), _CITIES_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    context = {
        "query": query,
        "has_position": bool(position),
        "like": get_restaurant(request.GET["like"]) if request.GET.get("like") else None,
        "page": page,
        "cities": list(page),
    }
    partial = "#results" if "HX-Request" in request.headers else ""
    return render(request, f"dining/start/cities.html{partial}", context)


def _parse_query(request: HttpRequest) -> str:
    """Return `q` or `search`, truncated, with single spaces and no unprintable words."""
    text = request.GET.get("q", request.GET.get("search", ""))[:MAX_QUERY_LENGTH]
    return " ".join(filter(str.isprintable, text.replace("\0", " ").split()))


def _get_must_haves(request: HttpRequest) -> dict[int, str]:
    """Return the names of the stored and the ticked must-haves, by tag id."""
    ticked_names = list(filter(str.isprintable, request.GET.getlist("must")[:MAX_MUST_HAVES]))
    ticked = Tag.objects.filter(name__in=ticked_names).values_list("pk", "name")
    return get_must_haves(get_current_visitor(request)) | dict(ticked)


def _build_start_form_context(request: HttpRequest, city: City) -> dict[str, Any]:
    """Restore the choices that `submit_start_form` put in the query string."""
    options = get_city_options(get_city_recommender(city).snapshot)
    tag_labels = {option.name: option.name for option in options.cuisines + options.features}
    price_labels = {str(level): label for level, label in options.prices}
    labels_by_field = {"must": tag_labels, "wish": tag_labels, "price": price_labels}
    selections = [
        (field, value, labels[value])
        for field, labels in labels_by_field.items()
        for value in dict.fromkeys(request.GET.getlist(field))
        if value in labels
    ]
    return {"options": options, "selections": selections, "is_open_now": "open_now" in request.GET}
