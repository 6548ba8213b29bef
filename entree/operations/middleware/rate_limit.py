"""A request quota for each IP address, of which one browser can use only a fraction."""

import math
import time
from functools import lru_cache

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from entree.accounts.services import find_api_key
from entree.operations import rate_limiter
from entree.operations.middleware.client_ip import get_client_ip
from entree.operations.middleware.errors import Handler, build_error_response

BROWSER_QUOTA_FRACTION = 0.25
# Autocomplete sends a read-only request for every keystroke.
_AUTOCOMPLETE_PATHS = ("/search/", "/cities/", "/admin/autocomplete/")
_AUTOCOMPLETE_COST = 0.25
# A POST to these hashes a password or sends a mail.
_ACCOUNT_PATHS = ("/account/", "/admin/login/", "/setup/")
_ACCOUNT_COST = 20
_API_KEY_CACHE_SECONDS = 10


class RateLimitMiddleware:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response
        self.limiter = rate_limiter.shared_limiter or rate_limiter.RateLimiter()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        # django-axes reads the address from REMOTE_ADDR.
        address = request.META["REMOTE_ADDR"] = get_client_ip(request)
        if not settings.ENTREE_RATE_LIMIT or request.path_info == "/healthz":
            return self.get_response(request)
        fraction = _get_cost(request) / settings.ENTREE_REQUESTS_A_MINUTE
        fractions = {address: fraction}
        if browser := request.COOKIES.get(settings.CSRF_COOKIE_NAME):
            fractions[f"{address} {browser}"] = fraction / BROWSER_QUOTA_FRACTION
        retry_after = math.ceil(self.limiter.consume_quota(fractions, time.monotonic()))
        if retry_after and not _has_valid_api_key(request):
            advice = _("Nothing is lost. Wait a few seconds and try again.")
            return build_error_response(request, 429, _("Too many requests"), advice, retry_after)
        return self.get_response(request)


def _get_cost(request: HttpRequest) -> float:
    if request.method == "POST":
        return _ACCOUNT_COST if request.path_info.startswith(_ACCOUNT_PATHS) else 1
    return _AUTOCOMPLETE_COST if request.path_info.startswith(_AUTOCOMPLETE_PATHS) else 1


def _has_valid_api_key(request: HttpRequest) -> bool:
    """An ordering platform sends all its customers' requests from one address."""
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer" or not request.path_info.startswith("/api/"):
        return False
    return _is_valid_key(secret[:100], int(time.monotonic() / _API_KEY_CACHE_SECONDS))


@lru_cache(maxsize=256)
def _is_valid_key(secret: str, cache_period: int) -> bool:
    return find_api_key(secret) is not None
