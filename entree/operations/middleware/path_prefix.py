"""Serves the site under the path of ENTREE_PUBLIC_URL, which is `FORCE_SCRIPT_NAME`."""

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from entree.operations.middleware.errors import Handler


class PathPrefixMiddleware:
    def __init__(self, get_response: Handler) -> None:
        if not settings.FORCE_SCRIPT_NAME:
            raise MiddlewareNotUsed
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        strip_path_prefix(request)
        if not request.path_info:
            return HttpResponseRedirect(request.get_full_path(force_append_slash=True))
        response = self.get_response(request)
        # The rest of the host is another site, which must not receive these cookies.
        for cookie in response.cookies.values():
            cookie["path"] = f"{settings.FORCE_SCRIPT_NAME}/"
        return response


def strip_path_prefix(request: HttpRequest) -> None:
    """Remove the prefix from `path_info`. A health check or a local API client may omit it."""
    prefix = settings.FORCE_SCRIPT_NAME
    if prefix and f"{request.path_info}/".startswith(f"{prefix}/"):
        request.path, request.path_info = request.path_info, request.path_info.removeprefix(prefix)
