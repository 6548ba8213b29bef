"""Request and response schemas of the visit operations."""

from typing import Annotated, Any, Literal, Self

from ninja import Field, Schema
from pydantic import BeforeValidator, ConfigDict, model_validator

from entree.api.schemas.catalogue import RestaurantSchema
from entree.api.schemas.common import (
    Coordinates,
    Key,
    Latitude,
    Longitude,
    Name,
    Names,
    RecommendationResponse,
    StrictSchema,
)
from entree.dining.queries.parser import MAX_QUERY_LENGTH
from recommender.config import RESULT_COUNT
from recommender.constraints import ConstraintKind

MAX_CANDIDATES = 2000
MAX_RESULTS = 50
RestaurantIds = Annotated[list[Name], Field(max_length=MAX_CANDIDATES)]
QueryText = Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]


def _convert_to_pair(position: Any) -> Any:
    return (
        (position.get("latitude"), position.get("longitude"))
        if isinstance(position, dict)
        else position
    )


Near = Annotated[
    tuple[Latitude, Longitude],
    BeforeValidator(
        _convert_to_pair, json_schema_input_type=Coordinates | tuple[Latitude, Longitude]
    ),
    Field(description="The diner's position. It shapes this one answer and is not stored."),
]


class Wishes(StrictSchema):
    cuisine: Name | Names | None = None
    price: Annotated[float, Field(ge=0.5, le=4.5)] | Name | None = Field(
        default=None, description='1 to 4, "$" to "$$$$", or one of the city\'s own labels.'
    )
    tags: Names | None = None


class VisitRequest(StrictSchema):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"city": "port-alder", "wishes": {"cuisine": "Italian"}}]}
    )

    city: Name = Field(description="The city's slug.")
    like: Name | None = Field(None, description="A restaurant's id, from any city.")
    wishes: Wishes | None = None
    must: Names | None = Field(None, description="Tags that are never relaxed.")
    query: QueryText | None = Field(None, description='Typed text, such as "quiet italian".')
    open_now: bool = False
    surprise: bool = False
    near: Near | None = None
    customer: Key | None = Field(None, description="Your own id for the diner. Needs an API key.")
    candidates: RestaurantIds | None = Field(None, description="Rank only these ids.")
    exclude: RestaurantIds | None = Field(None, description="Never show these ids.")
    count: int = Field(RESULT_COUNT, ge=1, le=MAX_RESULTS, description="Results on each screen.")
    radius_km: Annotated[float, Field(gt=0, le=20_000)] | None = Field(
        None, description="Show nothing farther from `near`, which each step must then send."
    )

    @model_validator(mode="after")
    def check_radius(self) -> Self:
        if self.radius_km and not self.near:
            raise ValueError("radius_km needs near.")
        return self


class StepRequest(StrictSchema):
    model_config = ConfigDict(json_schema_extra={"examples": [{"action": "cheaper"}]})

    action: Literal[
        "cheaper", "nicer", "quieter", "livelier", "traditional", "creative", "closer",
        "cuisine", "tag", "price", "open_now", "query", "browse", "choose", "undo", "remove",
    ]  # fmt: skip
    restaurant: Name | None = Field(None, description="Any on the screen. Default: the first.")
    value: Annotated[Name, Field(coerce_numbers_to_str=True)] | None = Field(
        None,
        description="A tag's name or alias, a price as in `wishes`, or a query. For `remove`, the "
        "`value` of a constraint or a trade-off, or a step's number or key.",
    )
    step: Key | None = Field(None, description="A key of your own, which makes a retry safe.")
    near: Near | None = None


class ResultSchema(RestaurantSchema):
    reasons: list[str]
    given_up: list[str]
    violations: list[str] = Field(description="The labels of constraints not known to be met.")
    unconfirmed: list[str] = Field(description="Those of `violations` that an inferred tag meets.")
    distance_km: float | None


class StepSchema(Schema):
    number: int
    action: str
    label: str


class ConstraintSchema(Schema):
    kind: ConstraintKind
    label: str
    satisfied: bool = Field(description="False if it is in the top result's `violations`.")
    must: bool = Field(description="True if it is never relaxed.")
    value: str = Field(description="Send this with `remove` to remove it.")
    removal_count: int = Field(description="How many matches its removal would add.")


class ParsedConstraintSchema(Schema):
    kind: ConstraintKind
    label: str
    span: tuple[int, int] = Field(description="The characters of the query that it came from.")


class ParseResponse(Schema):
    constraints: list[ParsedConstraintSchema]
    unparsed: list[str] = Field(description="Phrases that are only searched for, as keywords.")


class TradeOffSchema(Schema):
    label: str
    count: int = Field(description="How many restaurants would then match.")
    value: str = Field(description="Send this with `remove` to accept it.")


class WarningSchema(Schema):
    action: str
    value: str | None
    dead_end: bool = Field(description="True if no restaurant obeys this step.")
    message: str


class ScreenResponse(RecommendationResponse):
    visit: str
    results: list[ResultSchema]
    suggestions: list[str]
    notice: str | None
    constraints: list[ConstraintSchema]
    matches: int = Field(description="How many restaurants satisfy every constraint.")
    trade_offs: list[TradeOffSchema]
    warnings: list[WarningSchema] = Field(
        description="The steps on the top result that would relax a constraint, or find nothing."
    )
    hidden: int = Field(description="How many places the must-haves hide.")
    steps: list[StepSchema]
    ended: bool
