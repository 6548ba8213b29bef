from collections.abc import Callable
from functools import wraps
from typing import Any, override

from django.contrib import admin
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView

from entree.curation.navigation import get_sections

type View = Callable[..., HttpResponseBase]


class CuratorsSite(admin.AdminSite):
    """Imported before the models are loaded, so it includes its views by dotted path."""

    site_header = "Entrée"
    site_title = "Entrée admin"
    index_title = "Home"
    enable_nav_sidebar = False
    empty_value_display = "–"

    def get_urls(self) -> list[URLPattern | URLResolver]:
        return [path("", include("entree.curation.urls")), *super().get_urls()]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        return super().each_context(request) | {"sections": get_sections(request)}

    @override
    def app_index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Redirect to the home page, which groups pages by task instead of by app."""
        return RedirectView.as_view(pattern_name="admin:index")(request)

    @override
    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        return super().admin_view(_reject_nul_characters(view), cacheable)


def _reject_nul_characters(view: View) -> View:
    """Django's list filters pass NUL to the database, where PostgreSQL raises an error."""

    @wraps(view)
    def check_url(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if "%00" in request.get_full_path():
            raise BadRequest("The URL contains a NUL character.")
        return view(request, *args, **kwargs)

    return check_url
