"""The admin's own views, served under /admin/ in its namespace."""

from django.contrib import admin
from django.urls import path

from entree.curation.admin.widgets import AutocompleteView
from entree.curation.dashboard.views import show_dashboard, show_referrals
from entree.curation.deduplication.subjects import SUBJECTS
from entree.curation.deduplication.views import review_proposals
from entree.curation.review import views as review

admin_view = admin.site.admin_view

urlpatterns = [
    path("dashboard/", admin_view(show_dashboard), name="dashboard"),
    path("referrals/", admin_view(show_referrals), name="referrals"),
    *(
        path(f"tidy/{key}/", admin_view(review_proposals), {"subject": subject}, f"tidy_{key}")
        for key, subject in SUBJECTS.items()
    ),
    path("review/", admin_view(review.list_cities), name="review"),
    path("review/cities/<int:city_id>/", admin_view(review.show_next), name="review_city"),
    path(
        "review/<int:restaurant_id>/",
        admin_view(review.review_restaurant),
        name="review_restaurant",
    ),
    # Shadows Django's view at the same path.
    path("autocomplete/", admin_view(AutocompleteView.as_view(admin_site=admin.site))),
]
