"""Chooses the language of each request.

Django's `LocaleMiddleware` would also apply the browser's language to the API, whose clients may
compare its texts, and to the admin, which is not translated.
"""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.utils.encoding import escape_uri_path
from django.utils.http import escape_leading_slashes
from django.utils.translation.trans_real import parse_accept_lang_header

from entree.dining.visitors import set_persistent_cookie
from entree.operations.middleware.errors import Handler

LANGUAGE_PARAMETER = "lang"
_UNTRANSLATED_PATHS = ("/admin/", "/setup/", "/healthz")


class LanguageMiddleware:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(_UNTRANSLATED_PATHS):
            return self.get_response(request)
        requested = get_requested_language(request)
        if request.path_info.startswith("/api/"):
            return self._respond_in(requested, request) if requested else self.get_response(request)
        if requested and request.method == "GET":
            # The parameter must leave the address, or Back would switch the language again.
            response: HttpResponse = HttpResponseRedirect(build_url_without_language(request))
            name, max_age = settings.LANGUAGE_COOKIE_NAME, settings.LANGUAGE_COOKIE_AGE
            set_persistent_cookie(response, name, requested, max_age or 0)
            return response
        response = self._respond_in(negotiate_language(request), request)
        patch_vary_headers(response, ["Accept-Language", "Cookie"])
        return response

    def _respond_in(self, language: str, request: HttpRequest) -> HttpResponse:
        with translation.override(language, deactivate=True):
            response = self.get_response(request)
        response["Content-Language"] = language
        return response


def get_requested_language(request: HttpRequest) -> str | None:
    """Return the query parameter `lang`, if it is one of `ENTREE_LANGUAGES`."""
    language = request.GET.get(LANGUAGE_PARAMETER)
    return language if language in settings.ENTREE_LANGUAGES else None


def negotiate_language(request: HttpRequest) -> str:
    """Return the first offered language in the cookie or `Accept-Language`, or else the default."""
    accepted = parse_accept_lang_header(request.META.get("HTTP_ACCEPT_LANGUAGE", ""))
    candidates = (
        request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, ""),
        *(code.partition("-")[0] for code, quality in accepted if quality),
    )
    offered = settings.ENTREE_LANGUAGES
    return next((code for code in candidates if code in offered), offered[0])


def build_url_without_language(request: HttpRequest, path: str | None = None) -> str:
    """Return `path`, by default the request's, with the request's other query parameters."""
    query = request.GET.copy()
    query.pop(LANGUAGE_PARAMETER, None)
    url = escape_leading_slashes(escape_uri_path(path or request.path))
    return f"{url}?{query.urlencode()}" if query else url
