"""The list of saved restaurants, and the Save button."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from entree.accounts.models import Visitor
from entree.accounts.preferences import (
    find_unmet_must_haves,
    get_must_haves,
    remove_saved_place,
    save_place,
)
from entree.catalogue.models import Restaurant
from entree.catalogue.selectors import get_restaurant
from entree.dining.presenters.cards import build_cards, get_visible_restaurants
from entree.dining.views.shortcuts import handle_application_errors
from entree.dining.visitors import get_current_visitor, require_visitor

PAGE_SIZE = 48


@never_cache
@require_safe
def show_saved_places(request: HttpRequest) -> HttpResponse:
    visitor = get_current_visitor(request)
    ids = []
    if visitor:
        listed = visitor.saved_places.exclude(restaurant__status=Restaurant.Status.HIDDEN)
        ids = list(listed.order_by("-saved_at", "-pk").values_list("restaurant", flat=True))
    page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    restaurants = get_visible_restaurants(page)
    unmet = find_unmet_must_haves(get_must_haves(visitor), (place.pk for place in restaurants))
    context = {"page": page, "places": build_cards(restaurants, unmet)}
    return render(request, "dining/me/saved.html", context)


@require_visitor
@handle_application_errors
def update_saved_place(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    """Apply `save=<id>` or `forget=<id>`. The form names the target state, so it is idempotent."""
    is_saved = "save" in request.POST
    if is_saved:
        restaurant = get_restaurant(request.POST["save"])
        save_place(visitor, restaurant)
    else:
        restaurant = get_restaurant(request.POST.get("forget", ""), include_hidden=True)
        remove_saved_place(visitor, restaurant)
    if "HX-Request" in request.headers:
        context = {"restaurant": restaurant, "is_saved": is_saved}
        return render(request, "dining/restaurant.html#save_button", context)
    if page_number := request.POST.get("from_list", "")[:10]:
        return redirect(reverse("saved", query={"page": page_number}))
    returns_to_list = "from_list" in request.POST or restaurant.status == Restaurant.Status.HIDDEN
    return redirect("saved" if returns_to_list else restaurant)
