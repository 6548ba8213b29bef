"""The pages of the review queue. Each restaurant has its own URL, so Back and reload work."""

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from entree.catalogue.models import City, Restaurant
from entree.catalogue.selectors import get_open_restaurants
from entree.curation.review.forms import ReviewForm
from entree.curation.review.queue import get_review_queue
from recommender.vocabulary import HIDDEN_FACETS

_MAX_LISTED_CITIES = 50
_MAX_LISTED_DISHES = 8
_MAX_SKIPPED_IDS = 500
_SKIPPED_KEY, _PREVIOUS_KEY = "review_skipped_ids", "review_previous_id"

require_curator = permission_required("catalogue.change_restaurant", raise_exception=True)


@require_curator
def list_cities(request: HttpRequest) -> HttpResponse:
    cities = City.objects.filter(size__gt=0).order_by("-size", "name")[:_MAX_LISTED_CITIES]
    if len(cities) == 1:
        return redirect("admin:review_city", cities[0].pk)
    return _render_page(request, cities=cities)


@require_curator
def show_next(request: HttpRequest, city_id: int) -> HttpResponse:
    city = get_object_or_404(City.objects, pk=city_id)
    skipped_ids = request.session.get(_SKIPPED_KEY, [])
    if pending_ids := get_review_queue(city).list_pending_ids(skipped_ids):
        return redirect("admin:review_restaurant", pending_ids[0])
    return _render_page(request, city=city)


@require_curator
def review_restaurant(request: HttpRequest, restaurant_id: int) -> HttpResponse:
    restaurant = Restaurant.objects.select_related("city").filter(pk=restaurant_id).first()
    if restaurant is None or not get_open_restaurants().filter(pk=restaurant_id).exists():
        messages.warning(request, "That restaurant has been closed, merged or deleted.")
        if restaurant is None:
            return redirect("admin:review")
        return redirect("admin:review_city", restaurant.city_id)
    queue = get_review_queue(restaurant.city)
    form = ReviewForm(restaurant, queue.snapshot, request.POST or None)
    if "skip" in request.POST:
        others = [id_ for id_ in request.session.get(_SKIPPED_KEY, []) if id_ != restaurant.pk]
        request.session[_SKIPPED_KEY] = [*others, restaurant.pk][-_MAX_SKIPPED_IDS:]
    elif form.is_valid():
        change = [{"changed": {"fields": [*form.save(), "review"]}}]
        LogEntry.objects.log_actions(request.user.pk, [restaurant], CHANGE, change)  # type: ignore[arg-type]
    else:
        previous_id = request.session.get(_PREVIOUS_KEY, restaurant.pk)
        return _render_page(
            request,
            city=restaurant.city,
            restaurant=restaurant,
            form=form,
            tags=restaurant.tags.exclude(facet__in=HIDDEN_FACETS),
            dishes=restaurant.dishes.order_by("pk")[:_MAX_LISTED_DISHES],
            pending_count=len(queue.list_pending_ids()),
            previous_url=previous_id != restaurant.pk
            and reverse("admin:review_restaurant", args=[previous_id]),
        )
    request.session[_PREVIOUS_KEY] = restaurant.pk
    return redirect("admin:review_city", restaurant.city_id)


def _render_page(request: HttpRequest, **context: object) -> HttpResponse:
    context = admin.site.each_context(request) | {"title": "Review guesses"} | context
    return TemplateResponse(request, "admin/curation/review.html", context)
