from datetime import date

from django.http import HttpRequest, HttpResponse
from django.template import Context, Template
from django.urls import include, path

from entree.catalogue.models import City
from entree.visits.models import FailedSearch

_REPLY = Template("{{ name }} {{ filler }}")


def render_floor(request: HttpRequest, size: int) -> HttpResponse:
    """Read one row, write one, and render a reply of that size."""
    city = City.with_staged.get(slug="chicago")
    FailedSearch.objects.create(city=city, day=date.min, words="floor")
    return HttpResponse(_REPLY.render(Context({"name": city.name, "filler": "x" * size})))


urlpatterns = [path("floor/<int:size>", render_floor), path("", include("entree.operations.urls"))]
