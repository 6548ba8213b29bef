"""The pages that depend on the site settings, and robots.txt."""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import get_script_prefix, reverse
from django.views.decorators.http import require_safe

from entree.catalogue.models import City
from entree.dining.views import home
from entree.guide.site import build_public_url, get_site

# The first segments of visits, personal pages and other pages that search engines must not index.
PRIVATE_SEGMENTS = ("account", "admin", "api", "embed", "me", "search", "setup", "visits")


@require_safe
def show_home(request: HttpRequest) -> HttpResponse:
    """Redirect to the home city with the query string kept, or else show the choice of cities."""
    city = get_site(request).settings.home_city
    if city is None or not city.size:
        return home.show_home(request)
    query = request.META.get("QUERY_STRING")
    return redirect(city.get_absolute_url() + (f"?{query}" if query else ""))


@require_safe
def show_about(request: HttpRequest) -> HttpResponse:
    site = get_site(request)
    context = {
        "site": site,
        "days": settings.ENTREE_ANONYMISE_AFTER_DAYS,
        "city_sources": set(City.objects.order_by().values_list("source", flat=True).distinct()),
        "tile_host": (urlsplit(site.settings.tile_url).hostname or "").removeprefix("{s}."),
    }
    return render(request, "dining/about.html", context)


@require_safe
def show_imprint(request: HttpRequest) -> HttpResponse:
    if not (imprint := get_site(request).settings.imprint):
        raise Http404
    return render(request, "guide/imprint.html", {"imprint": imprint})


@require_safe
def serve_robots(request: HttpRequest) -> HttpResponse:
    lines = [
        "User-agent: *",
        *(f"Disallow: {get_script_prefix()}{segment}/" for segment in PRIVATE_SEGMENTS),
        f"Sitemap: {build_public_url(request, reverse('sitemap'))}",
    ]
    return HttpResponse("\n".join(lines) + "\n", content_type="text/plain; charset=utf-8")
