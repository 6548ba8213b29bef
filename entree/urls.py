from django.contrib import admin
from django.urls import include, path

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/v1/", include("entree.api.urls")),
    path("", include("entree.operations.urls")),
    path("", include("entree.guide.urls")),
    # Last, because /{city}/ matches any first segment.
    path("", include("entree.dining.urls")),
]

handler400 = "entree.dining.views.errors.handle_bad_request"
handler403 = "entree.dining.views.errors.handle_permission_denied"
handler404 = "entree.dining.views.errors.handle_not_found"
handler500 = "entree.dining.views.errors.handle_server_error"
