"""Request and response schemas of the catalogue operations."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from ninja import Field, Schema

from entree.api.schemas.common import Coordinates
from recommender.vocabulary import Facet

MAX_PAGE_SIZE = 100


class PageQuery(Schema):
    limit: int = Field(MAX_PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)
    offset: int = Field(0, ge=0, le=2**31)

    def build_page[T](self, rows: Sequence[T], serialize: Callable[[T], Any]) -> dict[str, Any]:
        items = rows[self.offset : self.offset + self.limit]
        return {"items": list(map(serialize, items)), "count": len(rows)}


class AxesSchema(Schema):
    price: float | None
    quality: float | None
    liveliness: float | None
    creativity: float | None


class InferredSchema(Schema):
    attribute: Literal["price", "quality", "liveliness", "creativity", "cuisine", "tag"]
    label: str = Field(description='Such as "probably quiet".')
    evidence: list[str] = Field(description="The strongest first.")


class RestaurantSchema(Schema):
    id: str
    name: str
    cuisines: list[str]
    tags: list[str]
    price_label: str
    rating: float | None
    address: str
    position: Coordinates | None
    hours: str = Field(description="In OpenStreetMap's syntax; empty if unknown.")
    photo_url: str
    axes: AxesSchema = Field(description="From 0 to 1, inferred values included.")
    inferred: list[InferredSchema] = Field(description="What no source or curator has stated.")


class RestaurantPage(Schema):
    items: list[RestaurantSchema]
    count: int = Field(description="The number of items on all pages.")


class CitySchema(Schema):
    slug: str
    name: str
    region: str
    country: str
    time_zone: str
    position: Coordinates | None
    restaurants: int = Field(description="The number of open restaurants.")


class CityPage(Schema):
    items: list[CitySchema]
    count: int


class TagSchema(Schema):
    name: str
    facet: Facet
    restaurants: int = Field(description="The number of the city's open restaurants that have it.")


class TagPage(Schema):
    items: list[TagSchema]
    count: int


class SourceSchema(Schema):
    name: str
    attribution: str
    url: str
    licence: str
    licence_url: str


class SourcePage(Schema):
    items: list[SourceSchema]
    count: int
