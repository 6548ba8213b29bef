"""Limits on the length of the URL and the body, checked from the headers alone."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from entree.catalogue.labels import format_number
from entree.operations.middleware.errors import Handler, build_error_response

MAX_URL_LENGTH = 8000


class SizeLimitMiddleware:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if len(request.path_info) + len(request.META.get("QUERY_STRING", "")) > MAX_URL_LENGTH:
            advice = _("The most is {count} characters.").format(
                count=format_number(MAX_URL_LENGTH)
            )
            return build_error_response(request, 414, _("That address is too long"), advice)
        length = request.META.get("CONTENT_LENGTH", "")
        size = int(length) if length.isdecimal() else 0
        # Django's own limit excludes file uploads, with which anyone could fill the disk.
        if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and size > get_max_body_size(request):
            advice = _("The most is {size} MB.").format(size=get_max_body_size(request) // 2**20)
            return build_error_response(request, 413, _("That request is too large"), advice)
        return self.get_response(request)


def get_max_body_size(request: HttpRequest) -> int:
    """Return the limit in bytes. Under /admin/, this reads `request.user`."""
    if request.path_info.startswith("/admin/") and request.user.is_staff:
        return (settings.ENTREE_IMPORT_MAX_MB + 1) * 2**20  # 1 MB for the rest of the form
    return settings.DATA_UPLOAD_MAX_MEMORY_SIZE
