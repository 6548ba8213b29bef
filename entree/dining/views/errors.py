"""Error pages. Their templates need no database, which may be the cause of the error."""

from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from entree.dining.visitors import sanitize_redirect_url


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_error_page(
        400, _("That request made no sense to us"), _("Go back and try once more.")
    )


def handle_permission_denied(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_error_page(
        403,
        _("Your account cannot open that page"),
        _("If you need it, ask whoever runs this site."),
    )


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return HttpResponse(render_to_string("dining/errors/not_found.html"), status=404)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    advice = _("Your earlier clicks are safe. Go back and try again in a moment.")
    return render_error_page(500, _("Something went wrong in our kitchen"), advice)


def render_error_page(status: int, heading: str, advice: str, back_url: str = "") -> HttpResponse:
    context = {"heading": heading, "advice": advice, "back": back_url}
    return HttpResponse(render_to_string("dining/errors/page.html", context), status=status)


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Explain a failed CSRF check. An incorrect token means that the secret has been rotated."""
    if not reason.endswith(" incorrect."):
        return render_stale_form(request, "unverified")
    return render_stale_form(
        request, "signed_in" if request.user.is_authenticated else "signed_out"
    )


def render_stale_form(
    request: HttpRequest, cause: Literal["signed_in", "signed_out", "unverified"]
) -> HttpResponse:
    """Return the page for a form whose sign-in is no longer the browser's."""
    context = {
        "cause": cause,
        "back_url": sanitize_redirect_url(request, request.headers.get("Referer")),
    }
    return HttpResponse(render_to_string("dining/account/stale_form.html", context), status=403)
