"""The theme's style sheet and uploaded images. Each URL names its content, so it never expires."""

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from entree.guide.colours import DARK_BACKGROUND, LIGHT_BACKGROUND, adjust_colour
from entree.guide.models import Photo, SiteSettings

_cache_forever = cache_control(public=True, max_age=365 * 24 * 60 * 60, immutable=True)


@require_safe
@_cache_forever
def serve_theme(request: HttpRequest, colour: str) -> HttpResponse:
    light, dark = (adjust_colour(f"#{colour}", bg) for bg in (LIGHT_BACKGROUND, DARK_BACKGROUND))
    return HttpResponse(
        f":root {{ --brand: {light}; }}\n"
        f"@media (prefers-color-scheme: dark) {{ :root {{ --brand: {dark}; }} }}\n",
        content_type="text/css",
    )


@require_safe
@_cache_forever
def serve_logo(request: HttpRequest, key: str) -> HttpResponse:
    return _serve_column(SiteSettings.objects.filter(logo_key=key), "logo", "image/png")


@require_safe
@_cache_forever
def serve_photo(request: HttpRequest, key: str, column: str) -> HttpResponse:
    return _serve_column(Photo.objects.filter(key=key), column, "image/jpeg")


def _serve_column(rows: QuerySet, column: str, content_type: str) -> HttpResponse:
    content = rows.values_list(column, flat=True).first()
    if content is None:
        raise Http404
    return HttpResponse(content, content_type=content_type)
