"""The tags through which the diners' pages, a layer below, show the guide's content."""

import json
from typing import Any

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.urls import reverse
from django.utils.encoding import escape_uri_path
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from entree.catalogue.models import City, Restaurant
from entree.dining.frames import is_framed
from entree.dining.presenters.cards import RestaurantCard
from entree.dining.services import get_city_recommender
from entree.guide import site
from entree.guide.browsing import get_groups
from entree.guide.editorial import get_published_lists, list_published_entries
from entree.guide.models import EditorialList
from entree.guide.structured_data import describe_restaurant
from entree.guide.views.pages import PRIVATE_SEGMENTS

register = template.Library()

_SCRIPT_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


@register.simple_tag(takes_context=True)
def get_site(context: template.Context) -> site.Site:
    return site.get_site(context.get("request"))


@register.simple_tag(takes_context=True)
def get_head_urls(context: template.Context) -> dict[str, str]:
    """Return the URLs in a page's head. `canonical` is empty for a page that is not indexed."""
    request = context.get("request")
    site_settings = site.get_site(request).settings
    urls = {
        "theme": site_settings.colour and reverse("theme", args=[site_settings.colour[1:]]),
        "custom_css": static("guide/custom.css") if settings.ENTREE_HAS_STATIC_OVERRIDES else "",
    }
    if not request or is_framed() or context.get("is_filtered"):
        return urls
    if request.path_info.split("/")[1] in PRIVATE_SEGMENTS:
        return urls
    photo_url = context["card"].photo_url if context.get("card") else context.get("share_image_url")
    image_url = photo_url or site_settings.logo_url or static("guide/share.png")
    path = escape_uri_path(request.path) + str(context.get("canonical_query", ""))
    return urls | {
        "canonical": site.build_public_url(request, path),
        "image": site.build_public_url(request, image_url),
    }


@register.simple_tag
def get_newest_list(city: City) -> EditorialList | None:
    return get_published_lists().filter(city=city).first()


@register.simple_tag
def get_city_guide(city: City) -> dict[str, Any]:
    """Return the lists that the page of `city` links to."""
    groups = get_groups(get_city_recommender(city).snapshot)
    return {
        "lists": get_published_lists().filter(city=city),
        "groups": {kind: list(by_slug.values()) for kind, by_slug in groups.items()},
    }


@register.simple_tag(takes_context=True)
def get_restaurant_guide(
    context: template.Context, restaurant: Restaurant, card: RestaurantCard, links: dict[str, str]
) -> dict[str, Any]:
    reviews = list(restaurant.review_links.all())
    photos = list(restaurant.photos.all()) if restaurant.photo_key else []
    cover = next((photo for photo in photos if photo.key == restaurant.photo_key), None)
    groups = get_groups(get_city_recommender(restaurant.city).snapshot)
    return {
        "reviews": reviews,
        "cover": cover,
        "other_photos": [photo for photo in photos if photo is not cover],
        "entries": list_published_entries(restaurant),
        "groups": [
            group
            for by_slug in groups.values()
            for group in by_slug.values()
            if restaurant.pk in group.restaurant_ids
        ],
        "structured_data": describe_restaurant(
            context["request"], restaurant, card, links, reviews
        ),
    }


@register.simple_tag
def render_json_ld(data: dict[str, Any]) -> str:
    text = json.dumps(data, ensure_ascii=False).translate(_SCRIPT_ESCAPES)
    return format_html('<script type="application/ld+json">{}</script>', mark_safe(text))
