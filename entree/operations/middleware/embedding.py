"""Serves the diners' pages under /embed/, for iframes on ENTREE_EMBED_ORIGINS.

An embedded page neither reads nor sets the browser's cookies, so it works where they are blocked
and can never act for an account. Its visitor and CSRF cookies are derived from the random key in
its URL, and the usual checks then apply.
"""

import hashlib
import secrets

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import get_script_prefix, set_script_prefix
from django.utils.csp import CSP

from entree.dining.frames import FRAME_PATTERN, FRAME_ROOT, format_frame_prefix, is_framed
from entree.dining.visitors import VISITOR_COOKIE
from entree.operations.middleware.errors import Handler
from entree.operations.middleware.language import (
    build_url_without_language,
    get_requested_language,
    negotiate_language,
)

# Saved places would be lost when the host page is reloaded.
_UNEMBEDDED_PATHS = ("/account/", "/admin/", "/setup/", "/api/", "/me/save")


class EmbeddingMiddleware:
    """Must run outside the middleware that reads cookies or sets the content security policy."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not (request.path_info.startswith(FRAME_ROOT) and settings.ENTREE_EMBED_ORIGINS):
            return self.get_response(request)
        request.COOKIES = {}
        response = self._handle_frame(request)
        response.cookies.clear()
        response["Cache-Control"] = "no-store"
        response["X-Robots-Tag"] = "noindex, nofollow"
        _allow_listed_ancestors(response)
        return response

    def process_view(self, request: HttpRequest, *args: object) -> None:
        if request.path_info.startswith(_UNEMBEDDED_PATHS) and is_framed():
            raise Http404

    def _handle_frame(self, request: HttpRequest) -> HttpResponse:
        site_prefix = get_script_prefix().removesuffix("/")
        frame = FRAME_PATTERN.match(request.path_info)
        page_path = request.path_info[frame.end() if frame else len(FRAME_ROOT) - 1 :]
        # Outside a frame the key would show in the address bar, and be shared with the address.
        if request.headers.get("Sec-Fetch-Dest") == "document":
            return HttpResponseRedirect(
                build_url_without_language(request, site_prefix + page_path)
            )
        requested_language = get_requested_language(request)
        if frame is None or requested_language:
            frame_prefix = format_frame_prefix(
                language=requested_language or negotiate_language(request),
                key=frame["key"] if frame else secrets.token_hex(16),
            )
            path = site_prefix + frame_prefix + page_path
            return HttpResponseRedirect(build_url_without_language(request, path))

        request.path_info = page_path
        request.COOKIES = {
            VISITOR_COOKIE: _derive_secret("visitor", frame["key"]),
            settings.CSRF_COOKIE_NAME: _derive_secret("csrf", frame["key"]),
            settings.LANGUAGE_COOKIE_NAME: frame["language"],
        }
        set_script_prefix(site_prefix + frame[0])
        try:
            return self.get_response(request)
        finally:
            set_script_prefix(site_prefix)


def _derive_secret(purpose: str, key: str) -> str:
    """Hash `key`, so that no choice of key yields the cookie of an existing browser."""
    return hashlib.sha256(f"{purpose}:{key}".encode()).hexdigest()[:32]


def _allow_listed_ancestors(response: HttpResponse) -> None:
    del response["X-Frame-Options"]
    if policy := response.get("Content-Security-Policy"):
        allowed = " ".join(["frame-ancestors", *settings.ENTREE_EMBED_ORIGINS])
        response["Content-Security-Policy"] = policy.replace(f"frame-ancestors {CSP.NONE}", allowed)
