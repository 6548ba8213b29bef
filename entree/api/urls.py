"""The API instance and its routes. Every error body is `{"detail": ...}`."""

from django.http import HttpRequest, HttpResponse
from django.urls import path
from ninja import NinjaAPI

from entree.api.routers import catalogue, dishes, restaurants, visits
from entree.common.exceptions import ApplicationError

api = NinjaAPI(
    title="Entrée",
    version="1",
    description="Find a restaurant by critique, then what to order there.",
)


@api.exception_handler(ApplicationError)
def _handle_application_error(request: HttpRequest, error: ApplicationError) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=error.status)


api.add_router("", visits.router)
api.add_router("", dishes.router)
api.add_router("", catalogue.router)
api.add_router("", restaurants.router)

urlpatterns = [path("", api.urls)]
