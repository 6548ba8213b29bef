"""Translation of errors, compression and logging, for every response."""

import logging
import sys
import time
from typing import Any

from django.conf import settings
from django.core.signals import got_request_exception
from django.db import DataError, connection
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.gzip import GZipMiddleware
from django.utils.translation import gettext as _

from entree.common.db import is_outage
from entree.operations.middleware.errors import Handler, build_error_response
from entree.operations.sqlite_file import reconnect_if_replaced

logger = logging.getLogger("entree.requests")
SLOW_REQUEST_SECONDS = 1


class ResponseMiddleware:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response
        self.compressor = GZipMiddleware(get_response)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        start_time = time.monotonic()
        reconnect_if_replaced()
        response = self.get_response(request)
        if response.status_code == 500:
            response = _translate_exception(request) or response
        if response.status_code >= 400 and request.path_info.startswith("/api/"):
            response = _convert_to_json(response)
        if _is_full_page(request, response):
            self.compressor.process_response(request, response)
        _log_request(request, response, time.monotonic() - start_time)
        return response


@receiver(got_request_exception)
def _store_exception(request: HttpRequest | None, **kwargs: Any) -> None:
    """Unlike `process_exception`, this signal also covers exceptions in other middleware."""
    if request is not None:
        request.META["entree.exception"] = sys.exception()


def _translate_exception(request: HttpRequest) -> HttpResponse | None:
    """Return a 503 for an outage, a 400 for a value that the database rejected, or None."""
    error = request.META.pop("entree.exception", None)
    if is_outage(error):
        connection.close()  # the next request reconnects
        advice = _("The database is out of reach or full. Earlier clicks are safe; try again soon.")
        heading = _("The kitchen is closed for a moment")
        return build_error_response(request, 503, heading, advice, retry_after=5)
    if isinstance(error, DataError):
        advice = _("It holds a character or a number that cannot be stored.")
        return build_error_response(request, 400, _("That request cannot be read"), advice)
    return None


def _convert_to_json(response: HttpResponse) -> HttpResponse:
    """Replace Django's HTML error pages, such as for an unknown path or method."""
    if not _is_html(response) or settings.DEBUG:
        return response
    headers = {"Allow": response["Allow"]} if "Allow" in response else {}
    body = {"detail": f"{response.reason_phrase}."}
    return JsonResponse(body, status=response.status_code, headers=headers)


def _is_html(response: HttpResponse) -> bool:
    return response.get("Content-Type", "").startswith("text/html")


def _is_full_page(request: HttpRequest, response: HttpResponse) -> bool:
    """Responses to clicks are small, and their compression is left to the proxy."""
    return request.method == "GET" and "HTTP_HX_REQUEST" not in request.META and _is_html(response)


def _log_request(request: HttpRequest, response: HttpResponse, seconds: float) -> None:
    level = logging.INFO if seconds > SLOW_REQUEST_SECONDS else logging.DEBUG
    if logger.isEnabledFor(level):
        # The route, because the path may contain a visit token and the query a position.
        route = f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"
        milliseconds = seconds * 1000
        logger.log(
            level, "%s %s %d %.0f ms", request.method, route, response.status_code, milliseconds
        )
