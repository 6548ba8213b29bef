"""The request and response schemas of dishes and orders."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from django.utils import timezone
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.config import JsonDict

from entree.api.schemas.common import Key, Name, Names, RecommendationResponse
from entree.catalogue.models.dishes import MAX_DISH_KEY_LENGTH, MAX_DISH_NAME_LENGTH
from entree.common.text import normalize_name
from entree.visits.recommendations import RECOMMENDATION_ID_PATTERN
from recommender.dishes.ranking import SUGGESTION_COUNT

MAX_ORDERS_PER_BATCH = 1000
MAX_LINES_PER_BATCH = 5000
MAX_DISHES_PER_ORDER = 100
MAX_QUANTITY = 1000
MAX_DISH_CANDIDATES = 300
EXAMPLE_RESTAURANT = "port-alder:taj-alder"  # in the sample
_EXAMPLE_ORDER: JsonDict = {
    "order": "A-1042",
    "restaurant": EXAMPLE_RESTAURANT,
    "customer": "c17",
    "dishes": ["Butter chicken", {"name": "Garlic naan", "quantity": 2}],
}
_EARLIEST_ORDER_TIME = datetime(1900, 1, 1, tzinfo=UTC)


def _validate_time(time: datetime) -> datetime:
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    if not _EARLIEST_ORDER_TIME <= time <= timezone.now() + timedelta(days=1):
        raise ValueError("The time must be after 1900, and at most a day ahead.")
    return time.astimezone(UTC)


def _validate_dish_name(name: str) -> str:
    name = " ".join(name.split())
    # Normalization expands some ligatures into whole phrases, so the key has its own limit.
    if (
        not name
        or len(name) > MAX_DISH_NAME_LENGTH
        or len(normalize_name(name)) > MAX_DISH_KEY_LENGTH
    ):
        raise ValueError(f"A dish needs a name of 1 to {MAX_DISH_NAME_LENGTH} characters.")
    return name


def _validate_ref(ref: str) -> str:
    if not ref.strip():
        raise ValueError("An order needs an id.")
    return ref.strip()


def _validate_line_count(orders: list[OrderRequest]) -> list[OrderRequest]:
    if sum(len(order.dishes) for order in orders) > MAX_LINES_PER_BATCH:
        raise ValueError(f"A batch can hold {MAX_LINES_PER_BATCH:,} dishes in all.")
    return orders


def _expand_dish_name(dish: Any) -> Any:
    return {"name": dish} if isinstance(dish, str) else dish


DishName = Annotated[Name, AfterValidator(_validate_dish_name)]


class DishParameters(BaseModel):
    customer: Key = Field("", description="Your own id for the diner. Needs an API key.")
    basket: list[Name] = Field(
        [], max_length=MAX_DISHES_PER_ORDER, description="Dishes already chosen."
    )
    must: Names = Field(
        [], description="Tags, such as Vegan, that each dish must be known to have."
    )
    taste: Names = Field([], description="Words, such as chicken, whose dishes come first.")
    q: Key = Field("", description="Words that each dish must have.")
    like: Name = Field("", description="A dish's name, to get those most like it.")
    untried: bool = Field(False, description="Only dishes that the customer has never had.")
    candidates: list[Name] = Field(
        [], max_length=MAX_DISH_CANDIDATES, description="Rank only these dishes."
    )
    exclude: list[Name] = Field(
        [], max_length=MAX_DISH_CANDIDATES, description="Never suggest these dishes."
    )
    count: int = Field(SUGGESTION_COUNT, ge=1, le=50)


class DishSchema(BaseModel):
    name: str
    category: str
    tags: list[str]
    description: str
    price: float | None
    is_minimum_price: bool = Field(description="Whether other sizes of the dish cost more.")
    currency: str


class SuggestedDish(DishSchema):
    reasons: list[str]


class DishListResponse(RecommendationResponse):
    results: list[SuggestedDish]


class OrderLineRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: DishName
    quantity: int = Field(1, ge=1, le=MAX_QUANTITY)


class OrderRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order: Annotated[Key, AfterValidator(_validate_ref)] = Field(
        description="Your own id, unique within the restaurant."
    )
    restaurant: Name = Field(examples=[EXAMPLE_RESTAURANT])
    time: Annotated[datetime, AfterValidator(_validate_time)] | None = Field(
        None, description="UTC unless it has an offset. Default: now."
    )
    customer: Key | None = None
    dishes: list[
        Annotated[
            OrderLineRequest,
            BeforeValidator(_expand_dish_name, json_schema_input_type=OrderLineRequest | str),
        ]
    ] = Field(min_length=1, max_length=MAX_DISHES_PER_ORDER)
    suggested: list[Name] | None = Field(
        None,
        max_length=MAX_DISHES_PER_ORDER,
        description="The dishes that you showed. Not needed with a dish `recommendation_id`.",
    )
    recommendation_id: Annotated[str, Field(pattern=RECOMMENDATION_ID_PATTERN)] | None = Field(
        None, description="Of the screen or the dishes that led to this order."
    )
    total: Annotated[float, Field(ge=0, lt=10**9)] | None = Field(
        None, description="The order's value, in one currency for the whole city."
    )


class OrderBatchRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"orders": [_EXAMPLE_ORDER]}]}
    )

    orders: Annotated[
        list[OrderRequest],
        Field(max_length=MAX_ORDERS_PER_BATCH),
        AfterValidator(_validate_line_count),
    ]


class OrderBatchResponse(BaseModel):
    stored: int
    repeated: int = Field(description="Orders that were already stored.")
    ignored: int = Field(
        0, description="Orders of only fees, tips or gift cards. Present if there are any."
    )
    unattributed: int = Field(
        0,
        description="Orders stored without their `recommendation_id`, which is unknown, expired "
        "or for another menu. Present if there are any.",
    )
