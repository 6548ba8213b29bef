"""Operations on the catalogue: its cities and their restaurants."""

from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Path, Query, Router

from entree.api.schemas.catalogue import (
    CityPage,
    PageQuery,
    RestaurantPage,
    SourcePage,
    SourceSchema,
    TagPage,
)
from entree.api.schemas.common import ERROR_RESPONSES
from entree.api.schemas.visits import QueryText
from entree.api.serializers import serialize_city, serialize_listing
from entree.catalogue.models import City
from entree.catalogue.selectors import get_city
from entree.dining.services import get_city_recommender
from entree.dining.services.search import run_search
from entree.guide.models import DataSource
from recommender.vocabulary import HIDDEN_FACETS

router = Router(tags=["catalogue"])

CitySlug = Annotated[str, Path(example="port-alder")]


@router.get("/cities", response={200: CityPage, **ERROR_RESPONSES})
def list_cities(request: HttpRequest, page: Query[PageQuery]) -> dict[str, Any]:
    """All cities, the largest first."""
    return page.build_page(list(City.objects.order_by("-size", "name", "pk")), serialize_city)


@router.get("/cities/{slug}/restaurants", response={200: RestaurantPage, **ERROR_RESPONSES})
def list_restaurants(
    request: HttpRequest, slug: CitySlug, page: Query[PageQuery]
) -> dict[str, Any]:
    """The city's open restaurants, oldest first."""
    snapshot = get_city_recommender(get_city(slug)).get_current_snapshot()
    places = snapshot.catalogue.places
    ids = [place.id for place in places if place.is_local and place.id in snapshot.listings]
    return page.build_page(ids, lambda id_: serialize_listing(snapshot, snapshot.listings[id_]))


@router.get("/cities/{slug}/tags", response={200: TagPage, **ERROR_RESPONSES})
def list_tags(request: HttpRequest, slug: CitySlug, page: Query[PageQuery]) -> dict[str, Any]:
    """The cuisines and tags in use in the city, the most frequent first."""
    recommender = get_city_recommender(get_city(slug))
    catalogue = recommender.snapshot.catalogue
    counts = catalogue.stated_tagged[recommender.ranker.tag_index.local_mask].getnnz(axis=0)
    rows = [
        {"name": tag.name, "facet": tag.facet.value, "restaurants": count}
        for tag, count in zip(catalogue.tags, counts.tolist(), strict=True)
        if count and tag.facet not in HIDDEN_FACETS
    ]
    return page.build_page(sorted(rows, key=lambda row: (-row["restaurants"], row["name"])), dict)


@router.get("/cities/{slug}/search", response={200: RestaurantPage, **ERROR_RESPONSES})
def search_restaurants(
    request: HttpRequest,
    slug: CitySlug,
    query: Annotated[QueryText, Query(example="quiet italian")],
    page: Query[PageQuery],
) -> dict[str, Any]:
    """The city's restaurants that match a name or a typed request, the best first."""
    city = get_city(slug)
    snapshot = get_city_recommender(city).get_current_snapshot()
    ids = [id_ for id_ in run_search(query, city).restaurant_ids if id_ in snapshot.listings]
    return page.build_page(ids, lambda id_: serialize_listing(snapshot, snapshot.listings[id_]))


@router.get("/sources", response={200: SourcePage, **ERROR_RESPONSES})
def list_sources(request: HttpRequest, page: Query[PageQuery]) -> dict[str, Any]:
    """The credits to show wherever you republish the catalogue."""
    rows = DataSource.objects.order_by("pk").values(*SourceSchema.model_fields)
    return page.build_page(list(rows), dict)
