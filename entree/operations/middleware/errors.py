"""Error responses that need no database."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

from entree.dining.views.errors import render_error_page

type Handler = Callable[[HttpRequest], HttpResponse]


def build_error_response(
    request: HttpRequest, status: int, heading: str, advice: str, retry_after: int = 0
) -> HttpResponse:
    """Return JSON for the API and the health check, and a page otherwise."""
    if request.path_info.startswith(("/api/", "/healthz")):
        response: HttpResponse = JsonResponse({"detail": f"{heading}. {advice}"}, status=status)
    else:
        response = render_error_page(status, heading, advice)
    response["Cache-Control"] = "no-store"
    if retry_after:
        response["Retry-After"] = str(retry_after)
    return response
