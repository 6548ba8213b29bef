"""The home page of a site with no home city."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from entree.catalogue.selectors import list_largest_cities
from entree.dining.views.search import build_search_context
from entree.dining.views.shortcuts import handle_application_errors

_HOME_CITY_COUNT = 12


@require_safe
@handle_application_errors
def show_home(request: HttpRequest) -> HttpResponse:
    cities = list(list_largest_cities()[: _HOME_CITY_COUNT + 1])
    context = {
        "largest_cities": cities[:_HOME_CITY_COUNT],
        "has_more_cities": len(cities) > _HOME_CITY_COUNT,
    }
    return render(request, "dining/start/home.html", context | build_search_context(request, None))
