"""Cities and restaurants by the names that they have in URLs, commands and the API."""

from collections.abc import Collection

from django.db.models import QuerySet

from entree.catalogue import models
from entree.catalogue.models import City, Restaurant
from entree.common.exceptions import NotFoundError
from entree.common.statements import CompiledQuery, Parameter

_CITY_QUERIES = [
    CompiledQuery(City.objects.filter(slug=Parameter("slug"))),
    CompiledQuery(City.objects.filter(aliases__slug=Parameter("slug"))),
]


def get_city(slug: str) -> City:
    """Also by a slug that a merge left behind."""
    if slug and slug.isprintable():
        for query in _CITY_QUERIES:
            if cities := query.fetch_instances(slug=slug):
                return cities[0]
    raise NotFoundError(f"There is no city with the slug “{slug[:140]}”.")


def get_restaurant(public_id: str, *, include_hidden: bool = False) -> Restaurant:
    """Find a current or former `city:ref`. A merged duplicate resolves to the kept row."""
    slug, _, ref = public_id.partition(":")
    found = None
    if ref and public_id.isprintable():
        restaurants = Restaurant.objects.select_related("city")
        found = (
            restaurants.filter(city__slug=slug, ref=ref).first()
            or restaurants.filter(aliases__city_slug=slug, aliases__ref=ref).first()
            or restaurants.filter(city__aliases__slug=slug, ref=ref).first()
        )
    found = found and (found.merged_into or found)
    if found is None or (found.status == Restaurant.Status.HIDDEN and not include_hidden):
        raise NotFoundError(
            f"There is no restaurant “{public_id[:260]}”. An id looks like chicago:17."
        )
    return found


def get_merged_restaurant_ids(city: models.City) -> dict[int, int]:
    """The id of the one kept, by its duplicate's, which stored screens still hold."""
    duplicates = models.Restaurant.objects.filter(merged_into__isnull=False, city=city)
    return {pk: kept for pk, kept in duplicates.values_list("pk", "merged_into") if kept}


def get_open_restaurants() -> QuerySet[models.Restaurant]:
    return models.Restaurant.objects.filter(status=models.Restaurant.Status.OPEN)


def list_largest_cities() -> QuerySet[City]:
    return City.objects.filter(size__gt=0).order_by("-size", "name", "pk")


def find_restaurant_ids(public_ids: Collection[str]) -> list[int]:
    """Like `get_restaurant` for many, in two queries. An unknown id is omitted."""
    refs = {public_id.partition(":")[2] for public_id in public_ids}
    slugs = {public_id.partition(":")[0] for public_id in public_ids}
    ids = {}
    for slug, ref in (("aliases__city_slug", "aliases__ref"), ("city__slug", "ref")):
        rows = Restaurant.objects.filter(**{f"{slug}__in": slugs, f"{ref}__in": refs})
        for *parts, pk, kept_id in rows.values_list(slug, ref, "pk", "merged_into"):
            ids[":".join(parts)] = kept_id or pk
    return [ids[public_id] for public_id in public_ids if public_id in ids]
