"""An editorial list's page and map."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from entree.accounts.preferences import find_unmet_must_haves, get_must_haves
from entree.dining.presenters.cards import build_cards
from entree.dining.visitors import get_current_visitor
from entree.guide.editorial import list_open_entries
from entree.guide.models import EditorialList, Photo
from entree.guide.structured_data import describe_list
from entree.guide.views.maps import build_map_response, build_restaurant_pin, wrap_pins_view


@never_cache
@require_safe
def show_list(request: HttpRequest, slug: str, list_slug: str) -> HttpResponse:
    editorial_list = _get_list(request, list_slug)
    if editorial_list.city.slug != slug:
        return redirect(editorial_list)
    entries = list_open_entries(editorial_list)
    restaurants = [entry.restaurant for entry in entries]
    must_haves = get_must_haves(get_current_visitor(request))
    unmet = find_unmet_must_haves(must_haves, [restaurant.pk for restaurant in restaurants])
    items = build_cards(restaurants, unmet)
    photos = Photo.objects.filter(restaurant__in=restaurants)
    covers = {photo.key: photo for photo in photos}
    context = {
        "city": editorial_list.city,
        "list": editorial_list,
        "entries": [
            (item, entry.blurb, covers.get(entry.restaurant.photo_key))
            for item, entry in zip(items, entries, strict=True)
        ],
        "has_positions": any(restaurant.latitude is not None for restaurant in restaurants),
        "share_image_url": next(filter(None, (item.card.photo_url for item in items)), ""),
        "structured_data": describe_list(request, editorial_list.title, restaurants),
    }
    return render(request, "guide/list.html", context)


@wrap_pins_view
def serve_pins(request: HttpRequest, slug: str, list_slug: str) -> HttpResponse:
    restaurants = [entry.restaurant for entry in list_open_entries(_get_list(request, list_slug))]
    pins = (
        build_restaurant_pin(restaurant) | {"label": str(number)}
        for number, restaurant in enumerate(restaurants, start=1)
    )
    return build_map_response(request, pins)


def _get_list(request: HttpRequest, list_slug: str) -> EditorialList:
    lists = EditorialList.objects.select_related("city")
    if not request.user.has_perm("guide.change_editoriallist"):
        lists = lists.filter(is_published=True)
    return get_object_or_404(lists, slug=list_slug)
