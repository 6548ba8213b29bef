"""Request and response schemas of the operations on one restaurant and its menu."""

from typing import Annotated, Literal, Self

from ninja import Schema
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from entree.api.schemas.catalogue import RestaurantSchema
from entree.api.schemas.common import Latitude, Longitude, Name
from entree.api.schemas.dishes import DishName, DishSchema
from entree.imports.importers.tags import MAX_TAGS_PER_ROW

MAX_DISHES_PER_MENU = 2000
Text = Annotated[str, Field(max_length=2000)]
TagNames = Annotated[list[Name], Field(max_length=MAX_TAGS_PER_ROW)] | Text
Share = Annotated[float, Field(ge=0, le=1)]


class RestaurantDetail(RestaurantSchema):
    status: Literal["open", "closed"]
    description: str
    phone: str
    website: str
    booking_url: str


class RestaurantRequest(BaseModel):
    """The columns of an import. A field that is left out stays as it is, and null clears it."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"name": "Heron", "cuisines": ["Seafood"], "price": "$$"}]},
    )

    name: Name | None = Field(None, description="Required for a new restaurant.")
    other_names: Text | None = None
    chain: Name | None = None
    status: Literal["open", "hidden", "closed"] = "open"
    description: Text | None = None
    cuisines: TagNames | None = Field(None, validation_alias=AliasChoices("cuisines", "cuisine"))
    tags: TagNames | None = None
    price: Annotated[float, Field(ge=0.5, le=4.5)] | Name | None = Field(
        None, description='1 to 4, "$" to "$$$$", or an amount with its currency, such as "€25".'
    )
    price_label: Name | None = None
    rating: Annotated[float, Field(ge=0, le=5)] | None = None
    rating_label: Name | None = None
    liveliness: Share | None = None
    creativity: Share | None = None
    address: Name | None = None
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    hours: Text | None = Field(None, description="Such as Mo-Fr 11:30-22:00; Su off")
    phone: Name | None = None
    website: Text | None = None
    booking_url: Text | None = None
    photo_url: Text | None = None

    @model_validator(mode="after")
    def check_position(self) -> Self:
        if len({"latitude", "longitude"} & self.model_fields_set) == 1:
            raise ValueError("Give latitude and longitude together.")
        return self


class UpsertResponse(Schema):
    id: str
    outcome: Literal["created", "changed", "unchanged"]
    warnings: list[str] = Field(description="What was not stored, as over a curator's edit.")


class DishRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: DishName
    category: Name = ""
    description: Text = ""
    tags: TagNames = []
    price: Annotated[float, Field(ge=0, lt=10**9)] | None = None
    currency: Annotated[Name, Field(max_length=8)] = ""
    available: bool = True


class MenuRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"dishes": [{"name": "Fish pie", "price": 14.5, "currency": "GBP"}]}]
        },
    )

    dishes: list[DishRequest] = Field(min_length=1, max_length=MAX_DISHES_PER_MENU)


class MenuUpsertResponse(Schema):
    created: int
    changed: int
    unchanged: int
    withdrawn: int = Field(description="Dishes that are no longer listed, and so unavailable.")
    warnings: list[str] = Field(description="What was not stored, as over a curator's edit.")


class AvailabilityRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"available": False}]}
    )

    available: bool


class MenuDish(DishSchema):
    available: bool


class MenuPage(Schema):
    items: list[MenuDish]
    count: int
