"""The URLs of every list, map, menu, sitemap, admin page and export of `large_site`."""

from collections.abc import Iterator

from django.contrib import admin
from django.urls import reverse

from entree.catalogue.models import Restaurant, Tag
from entree.visits.models import Visit

EXPORT_URLS = [
    "/admin/imports/upload/export/?city=town-0",
    "/admin/experiments/experiment/events.csv?experiment=invented",
    "/admin/referrals/?format=csv",
]


def get_main_restaurant() -> Restaurant:
    """Return the restaurant with the longest menu, which is in the largest city."""
    return Restaurant.objects.get(city__slug="town-0", ref="0")


def list_page_urls() -> list[str]:
    restaurant = get_main_restaurant()
    return [*_iter_site_urls(restaurant), *_iter_api_urls(), *_iter_admin_urls(restaurant)]


def _iter_site_urls(restaurant: Restaurant) -> Iterator[str]:
    cuisine = Tag.objects.filter(facet="cuisine", restaurants__city=restaurant.city).earliest("pk")
    yield from ("/", "/about/", "/cities/", "/cities/?q=town", "/town-0/")
    for suffix in ("", "?sort=name", "?price=2&open_now=", "?q=bababali", "pins.json"):
        yield f"/cities/town-0/{suffix}"
    yield f"/cities/town-0/cuisine/{cuisine.key.replace(' ', '-')}/"
    yield "/cities/town-0/neighbourhood/babababa/"
    yield from ("/cities/town-0/lists/list-0/", "/cities/town-0/lists/list-0/pins.json")
    like = f"menu/?like={restaurant.dishes.earliest('pk').pk}"
    for suffix in ("", "pins.json", "menu/", "menu/?q=baba", like):
        yield f"/town-0/0/{suffix}"
    yield from ("/me/", "/me/saved/", "/me/survey/", "/me/download/", "/account/")
    yield from ("/sitemap.xml", "/sitemap-pages.xml", "/sitemap-restaurants.xml")


def _iter_api_urls() -> Iterator[str]:
    city, restaurant = "cities/town-0", "restaurants/town-0:0"
    for path in (
        *("cities", "sources", f"{city}/restaurants", f"{city}/tags", f"{city}/search?query=bab"),
        *(restaurant, f"{restaurant}/menu", f"{restaurant}/dishes"),
    ):
        yield f"/api/v1/{path}"


def _iter_admin_urls(restaurant: Restaurant) -> Iterator[str]:
    city_id, tag_id = restaurant.city_id, restaurant.tags.earliest("pk").pk
    in_city, at_restaurant = f"city__id__exact={city_id}", f"restaurant__id__exact={restaurant.pk}"
    queries_by_path = {
        "": [""],
        "dashboard/": ["", "period=30d", f"city={city_id}", f"city={city_id + 1}"],
        "referrals/": ["", f"city={city_id}"],
        "tidy/tags/": [""],
        "tidy/categories/": [""],
        "review/": [""],
        f"review/cities/{city_id}/": [""],
        f"review/{restaurant.pk}/": [""],
        "catalogue/restaurant/": [
            *("q=baba+ko", in_city, "o=-4", f"tags__id__exact={tag_id}"),
            *(f"gap={gap}" for gap in ("twins", "cuisine", "unshown")),
        ],
        f"catalogue/restaurant/{restaurant.pk}/delete/": [""],
        f"catalogue/city/{city_id}/delete/": [""],
        f"catalogue/tag/{tag_id}/delete/": [""],
        "catalogue/dish/": [f"restaurant__{in_city}", at_restaurant, "q=baba"],
        "visits/visit/": [in_city, "channel__exact=site"],
        f"visits/visit/{Visit.objects.latest('pk').pk}/why/": [""],
        "visits/event/": [at_restaurant],
        "visits/order/": ["q=1"],
        "autocomplete/": ["app_label=visits&model_name=event&field_name=restaurant&term=baba"],
    }
    for path, queries in queries_by_path.items():
        yield from (f"/admin/{path}?{query}".removesuffix("?") for query in queries)
    for model in sorted(admin.site._registry, key=lambda model: model._meta.label_lower):
        prefix = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        yield reverse(f"{prefix}_changelist")
        if row := model._default_manager.order_by("pk").first():
            yield reverse(f"{prefix}_change", args=[row.pk])
