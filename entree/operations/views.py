from django.conf import settings
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from entree.catalogue.models import City
from entree.operations.first_staff import FirstStaffForm, create_first_staff, is_valid_token


@never_cache
@require_safe
def check_health(request: HttpRequest) -> HttpResponse:
    City.objects.exists()
    return JsonResponse({"status": "ok"})


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def set_up_first_staff(request: HttpRequest, token: str) -> HttpResponse:
    if not is_valid_token(token):
        raise Http404
    form = FirstStaffForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "operations/first_staff.html", {"form": form})
    if user := create_first_staff(form):
        login(request, user, backend=settings.AUTHENTICATION_BACKENDS[-1])
    return redirect("admin:index")
