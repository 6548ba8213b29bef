from django.urls import path

from entree.operations import views

urlpatterns = [
    path("healthz", views.check_health, name="health"),
    path("setup/<slug:token>/", views.set_up_first_staff, name="first_staff"),
]
