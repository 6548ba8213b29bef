"""Identifies a request's visitor: the signed-in account, or else the browser's cookie.

The cookie is separate from Django's session, so identifying an anonymous diner takes no query.
"""

import re
import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from entree.accounts.models import Visitor
from entree.accounts.services import (
    ensure_account_visitor,
    ensure_visitor,
    find_visitor,
    make_visitor_key,
)

VISITOR_COOKIE = "entree_visitor"
_VISITOR_COOKIE_SECONDS = 365 * 24 * 60 * 60
_IDEMPOTENCY_WINDOW_SECONDS = 10
_TOKEN_PATTERN = re.compile(r"[\w-]{1,64}", re.ASCII)

View = Callable[..., HttpResponse]


def get_visitor_key(request: HttpRequest) -> str:
    """Return the `Visitor.key` of `request`, whether or not that visitor exists."""
    return make_visitor_key(*_get_identity(request))


def get_current_visitor(request: HttpRequest) -> Visitor | None:
    kind, name = _get_identity(request)
    return find_visitor(kind, name) if name else None


def get_browser_visitor(request: HttpRequest) -> Visitor | None:
    """Return the visitor of the browser's cookie, even if `request` is signed in."""
    token = _get_cookie_token(request)
    return find_visitor(Visitor.Kind.BROWSER, token) if token else None


def require_visitor(view: View) -> View:
    """Accept only POST, and call `view(request, visitor, ...)`, creating the visitor if needed."""

    @require_POST
    @wraps(view)
    def call_with_visitor(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if request.user.is_authenticated:
            return view(request, ensure_account_visitor(request.user), **kwargs)
        token = _get_cookie_token(request) or _derive_first_token(request)
        request.COOKIES[VISITOR_COOKIE] = token
        response = view(request, ensure_visitor(Visitor.Kind.BROWSER, token), **kwargs)
        set_persistent_cookie(response, VISITOR_COOKIE, token, _VISITOR_COOKIE_SECONDS)
        return response

    return call_with_visitor


def set_persistent_cookie(response: HttpResponse, name: str, value: str, max_age: int) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(name, value, max_age, secure=secure, httponly=True, samesite="Lax")


def sanitize_redirect_url(request: HttpRequest, url: str | None, default: str = "") -> str:
    """Return `url` if it is on this site, and otherwise `default` or the home page."""
    if url and url.isprintable() and url_has_allowed_host_and_scheme(url, request.get_host()):
        return url
    return default or reverse("home")


def derive_idempotency_token(seed: str, exists: Callable[[str], object]) -> str:
    """Return an unguessable token that is equal for both requests of a double tap.

    The token depends on `seed` and the current time window. `exists(token)` says whether a token
    is in use, which covers a double tap that spans two windows.
    """
    window = int(time.time() // _IDEMPOTENCY_WINDOW_SECONDS)
    previous, current = (
        salted_hmac("double click", f"{index}:{seed}", algorithm="sha256").hexdigest()[:32]
        for index in (window - 1, window)
    )
    return previous if exists(previous) else current


def _get_cookie_token(request: HttpRequest) -> str:
    """Return the visitor cookie's value, or "" if it is missing or malformed."""
    token = request.COOKIES.get(VISITOR_COOKIE, "")
    return token if _TOKEN_PATTERN.fullmatch(token) else ""


def _derive_first_token(request: HttpRequest) -> str:
    # A double tap sends two requests without the cookie. They share the random CSRF secret.
    get_token(request)
    seed = request.META["CSRF_COOKIE"]
    return derive_idempotency_token(seed, lambda token: find_visitor(Visitor.Kind.BROWSER, token))


def _get_identity(request: HttpRequest) -> tuple[Visitor.Kind, str]:
    # Evaluating `request.user` takes time even if there is no session.
    if settings.SESSION_COOKIE_NAME in request.COOKIES and request.user.is_authenticated:
        return Visitor.Kind.ACCOUNT, str(request.user.pk)
    return Visitor.Kind.BROWSER, _get_cookie_token(request)
