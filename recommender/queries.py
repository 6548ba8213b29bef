"""The stored form of a typed query: its text, and the constraints that it was resolved to.

A query is resolved once, when it is typed, so that later changes to the phrases or the clock do
not alter a visit. The JSON keys are a storage format. Tags are stored by name, because a merged
tag's name lives on as an alias.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NotRequired, TypedDict

from recommender.axes import Axis
from recommender.conditions import (
    AnyOf,
    AnyTag,
    Area,
    AxisBound,
    Condition,
    Context,
    HasWords,
    Negation,
    OpenAt,
    OpenNow,
    PriceBand,
)

type ConditionData = dict[str, Any]  # has a "type"; see `load_condition`


class ConstraintData(TypedDict):
    key: str
    kind: str
    label: str
    condition: ConditionData
    must: NotRequired[bool]


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    constraints: tuple[ConstraintData, ...]


def serialize_query(query: Query) -> str:
    data = {"text": query.text, "constraints": query.constraints}
    return json.dumps(data, separators=(",", ":"))


@lru_cache(maxsize=1024)
def deserialize_query(value: str) -> Query:
    """Return the query stored as `value`, or an empty one for ""."""
    if not value:
        return Query("", ())
    data = json.loads(value)
    return Query(data["text"], tuple(data["constraints"]))


def load_condition(context: Context, data: ConditionData) -> Condition:
    lookup = context.tag_index.catalogue.lookup
    match data:
        case {"type": "tags", "names": names}:
            ids = [lookup.find_tag_id(name) for name in names if lookup]
            return AnyTag(tuple(id_ for id_ in ids if id_ is not None))
        case {"type": "words", "words": words}:
            return HasWords(tuple(words), in_name=data.get("in_name", False))
        case {"type": "bound", "axis": key, "sign": sign, "limit": limit}:
            is_inferred = data.get("is_inferred", False)
            return AxisBound(Axis[key.upper()], sign, limit, data.get("reference"), is_inferred)
        case {"type": "price", "levels": [min_level, max_level]}:
            return PriceBand(min_level, max_level)
        case {"type": "near", "centre": centre, "radius_km": radius_km}:
            position = context.near if centre is None else tuple(centre)
            return Area(position, radius_km, None, is_around_diner=centre is None)
        case {"type": "open_at", "times": times}:
            return OpenAt(tuple(map(datetime.fromisoformat, times)), data["allow_unknown"])
        case {"type": "open_now"}:
            return OpenNow()
        case {"type": "not", "condition": inner}:
            return Negation(load_condition(context, inner))
        case {"type": "any", "conditions": alternatives}:
            return AnyOf(tuple(load_condition(context, inner) for inner in alternatives))
    raise ValueError(f"{data} is not a stored condition.")
