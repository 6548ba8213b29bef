"""Makes account forms idempotent, and ties every form to the sign-in that it was rendered for.

The CSRF secret is rotated whenever a browser's identity changes. A form's CSRF token therefore
identifies the owner of its page, and a form from before the change fails the CSRF check.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext_lazy

from entree.accounts.models import StoredRedirect
from entree.dining.views.errors import render_stale_form
from entree.dining.visitors import set_persistent_cookie

type Handler = Callable[[HttpRequest], HttpResponse]

# Holds the date on which the session was last extended. It outlives the session, which is how an
# ended sign-in is told from an anonymous browser.
SIGNED_IN_COOKIE = "entree_signed_in"
STAFF_SESSION_AGE = timedelta(days=14)
SIGNED_OUT_MESSAGE = gettext_lazy(
    "You have been signed out. Sign in again for your must-haves and saved places."
)

_COOKIELESS_PATHS = ("/api/", "/healthz")
# These authenticate the user themselves.
_SELF_AUTHENTICATING_PATHS = ("/account/sign-in/", "/account/reset/", "/admin/", "/setup/")
# A POST to these replaces the session or deletes its owner, so it cannot simply run twice.
_REPLAYED_PATHS = ("/account/", "/me/erase/", "/admin/login/", "/admin/password_change/")
REPLAY_WINDOW = timedelta(seconds=30)
_REPLAY_TIMEOUT_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.05
_MAX_LENGTH_DIGITS = 5  # of `Content-Length`; a longer body is left to the size limit


def track_sign_in(get_response: Handler) -> Handler:
    """Extend a session that is in use, and report one that has expired or been revoked."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith(_COOKIELESS_PATHS):
            return get_response(request)
        was_signed_in = bool(request.COOKIES.get(SIGNED_IN_COOKIE))
        if was_signed_in and not request.user.is_authenticated:
            response = _handle_ended_sign_in(request, get_response)
        else:
            response = get_response(request)
        has_session = settings.SESSION_COOKIE_NAME in request.COOKIES or request.session.modified
        if has_session and response.status_code < 500 and request.user.is_authenticated:
            _extend_session(request, response)
        elif was_signed_in and response.status_code < 500:
            response.delete_cookie(SIGNED_IN_COOKIE, samesite="Lax")
        return response

    return middleware


def replay_duplicate_posts(get_response: Handler) -> Handler:
    """Answer the second POST of a double tap with the redirect and cookies of the first.

    The browser discards the first response, and with it the new session. This must run outside
    `SessionMiddleware`, so that it sees every cookie.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if not _is_replayable(request):
            return get_response(request)
        # The body holds a CSRF token with a random mask, so only the same page can repeat it.
        content = request.path_info.encode() + b"?" + request.body
        digest = salted_hmac("duplicate post", content, algorithm="sha256").hexdigest()
        if stored := _claim_or_wait(digest):
            replayed = HttpResponseRedirect(stored.location)
            for cookie in stored.cookies:
                replayed.cookies.load(cookie)
            return replayed
        response = get_response(request)
        claim = StoredRedirect.objects.filter(pk=digest)
        if isinstance(response, HttpResponseRedirect):
            cookies = [morsel.OutputString() for morsel in response.cookies.values()]
            claim.update(location=response.url, cookies=cookies)
        else:
            claim.delete()
        return response

    return middleware


@receiver(user_logged_out)
def _invalidate_open_forms(request: HttpRequest, **kwargs: Any) -> None:
    """Rotate the CSRF secret at sign-out. Django does so only at sign-in."""
    rotate_token(request)


def _handle_ended_sign_in(request: HttpRequest, get_response: Handler) -> HttpResponse:
    rotate_token(request)
    if request.path_info.startswith(_SELF_AUTHENTICATING_PATHS):
        return get_response(request)
    if request.method == "POST":
        return render_stale_form(request, "signed_out")
    messages.warning(request, SIGNED_OUT_MESSAGE)
    return get_response(request)


def _extend_session(request: HttpRequest, response: HttpResponse) -> None:
    """Restart the session's lifetime, with at most one write a day."""
    today = timezone.localdate().isoformat()
    if request.session.modified or request.COOKIES.get(SIGNED_IN_COOKIE) != today:
        is_staff = getattr(request.user, "is_staff", False)
        staff_seconds = int(STAFF_SESSION_AGE.total_seconds())
        request.session.set_expiry(staff_seconds if is_staff else settings.SESSION_COOKIE_AGE)
        set_persistent_cookie(response, SIGNED_IN_COOKIE, today, 2 * settings.SESSION_COOKIE_AGE)


def _is_replayable(request: HttpRequest) -> bool:
    return (
        request.method == "POST"
        and request.path_info.startswith(_REPLAYED_PATHS)
        and request.content_type == "application/x-www-form-urlencoded"
        and len(request.META.get("CONTENT_LENGTH", "")) <= _MAX_LENGTH_DIGITS
        and "csrfmiddlewaretoken" in request.POST
    )


def _claim_or_wait(digest: str) -> StoredRedirect | None:
    """Return the stored response for `digest`, or None if the caller must handle the request."""
    StoredRedirect.objects.filter(created_at__lt=timezone.now() - REPLAY_WINDOW).delete()
    deadline = time.monotonic() + _REPLAY_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        stored, is_first = StoredRedirect.objects.get_or_create(pk=digest)
        if is_first:
            break
        if stored.location:
            return stored
        time.sleep(_POLL_INTERVAL_SECONDS)
    return None
