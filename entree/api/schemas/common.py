"""Field types and schemas that several operations share."""

from typing import Annotated, Any

from ninja import Field, Schema
from pydantic import ConfigDict

from entree.dining.services.start import MAX_TAGS

# PostgreSQL rejects NUL, and no name contains a control character.
_PRINTABLE_PATTERN = r"^[^\x00-\x1f]*$"
Name = Annotated[str, Field(max_length=300, pattern=_PRINTABLE_PATTERN)]
Key = Annotated[str, Field(max_length=100, pattern=_PRINTABLE_PATTERN, coerce_numbers_to_str=True)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Names = Annotated[list[Name], Field(max_length=MAX_TAGS)]


class StrictSchema(Schema):
    """Rejects unknown fields, so that a misspelt `must` is not ignored."""

    model_config = ConfigDict(extra="forbid")


class ErrorResponse(Schema):
    detail: str | list[dict[str, Any]]


ERROR_RESPONSES = {frozenset({400, 401, 403, 404, 409, 413, 422, 429}): ErrorResponse}


class Coordinates(Schema):
    latitude: Latitude
    longitude: Longitude


class ExperimentSchema(Schema):
    name: str
    variant: str


class RecommendationResponse(Schema):
    recommendation_id: str = Field(description="Names what was shown. Send it with an order.")
    experiment: ExperimentSchema | None = Field(description="Null outside an experiment.")
