"""Serializers for the JSON columns of `Visit`, and for `Event.screen`.

These columns hold restaurant ids without a foreign key, so a merge or a deletion does not update
them. Read them through `ReferenceResolver`, which replaces each merged id with its successor. A
deleted id stays in place: it matches no catalogue row, and a screen reports it as withdrawn.

The keys of the JSON objects are a storage format. Renaming one needs a data migration.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import batched
from typing import Any

from entree.catalogue.models import Restaurant
from entree.common.db import MAX_QUERY_PARAMETERS
from recommender.axes import CRITIQUES
from recommender.ranking import Screen
from recommender.scope import Scope
from recommender.visit import Action, Entry, Profile

type JsonObject = dict[str, Any]

# The action of each stored count in `Visit.profile`. Only append to it.
_STORED_CRITIQUES = ("cheaper", "nicer", "quieter", "livelier", "traditional", "creative")


@dataclass(frozen=True, slots=True)
class ReferenceResolver:
    """Deserializes JSON columns. `successors` maps a merged restaurant's id to the kept id."""

    successors: Mapping[int, int]

    def resolve_id(self, restaurant_id: int) -> int:
        return self.successors.get(restaurant_id, restaurant_id)

    def resolve_ids(self, restaurant_ids: Iterable[int]) -> tuple[int, ...]:
        """Resolve `restaurant_ids` in order, dropping the duplicates that a merge creates."""
        return tuple(dict.fromkeys(map(self.resolve_id, restaurant_ids)))

    def load_entry(self, data: JsonObject) -> Entry:
        like = data.get("like")
        return Entry(
            like=None if like is None else self.resolve_id(like),
            like_tags=tuple(data.get("like_tags", ())),
            like_price=data.get("like_price"),
            like_quality=data.get("like_quality"),
            wishes=tuple(data.get("wishes", ())),
            price=data.get("price"),
            must=tuple(data.get("must", ())),
            surprise=data.get("surprise"),
            query=data.get("query", ""),
        )

    def load_profile(self, data: JsonObject) -> Profile:
        return Profile(
            liked=self.resolve_ids(data.get("liked", ())),
            tags=tuple(data.get("tags", ())),
            critiques=_load_critique_counts(data.get("critiques", ())),
            ordered=self.resolve_ids(data.get("ordered", ())),
        )

    def load_scope(self, data: JsonObject | None) -> Scope:
        if data is None:
            return Scope()
        candidates = data["candidates"]
        return Scope(
            candidate_ids=None if candidates is None else self.resolve_ids(candidates),
            excluded_ids=self.resolve_ids(data["exclude"]),
            radius_km=data["radius_km"],
            result_count=data["count"],
        )

    def load_screen(self, data: JsonObject | None) -> Screen:
        """Deserialize `Event.screen`. `data` is None for an event from an imported log."""
        if data is None:
            return Screen()
        return Screen(
            results=self.resolve_ids(data["results"]),
            suggestions=tuple(data.get("suggestions", ())),
            relaxed=data.get("relaxed", False),
        )


def load_successors(restaurant_ids: Iterable[int]) -> dict[int, int]:
    """Map each of `restaurant_ids` to its current id, in any city. Deleted ids are omitted."""
    successors: dict[int, int] = {}
    for batch in batched(restaurant_ids, MAX_QUERY_PARAMETERS, strict=False):
        rows = Restaurant.with_staged.filter(pk__in=batch).values_list("pk", "merged_into")
        successors |= {pk: kept_id or pk for pk, kept_id in rows}
    return successors


def serialize_entry(entry: Entry) -> JsonObject:
    return _omit_empty_values(
        like=entry.like,
        like_tags=entry.like_tags,
        like_price=entry.like_price,
        like_quality=entry.like_quality,
        wishes=entry.wishes,
        price=entry.price,
        must=entry.must,
        surprise=entry.surprise,
        query=entry.query or None,
    )


def serialize_profile(profile: Profile) -> JsonObject:
    counts = dict(zip(CRITIQUES, profile.critiques, strict=False))
    critiques = tuple(counts[Action(name)] for name in _STORED_CRITIQUES if counts)
    return _omit_empty_values(
        liked=profile.liked, tags=profile.tags, critiques=critiques, ordered=profile.ordered
    )


def serialize_scope(scope: Scope) -> JsonObject | None:
    if scope == Scope():
        return None
    return {
        "candidates": scope.candidate_ids,
        "exclude": scope.excluded_ids,
        "radius_km": scope.radius_km,
        "count": scope.result_count,
    }


def serialize_screen(screen: Screen) -> JsonObject:
    data: JsonObject = {"results": screen.results, "suggestions": screen.suggestions}
    return data | {"relaxed": True} if screen.relaxed else data


def _load_critique_counts(stored_counts: Iterable[int]) -> tuple[int, ...]:
    """Reorder `stored_counts` to match `CRITIQUES`, whose order is not a storage format."""
    counts = dict(zip(_STORED_CRITIQUES, stored_counts, strict=False))
    return tuple(counts.get(action, 0) for action in CRITIQUES if counts)


def _omit_empty_values(**values: Any) -> JsonObject:
    return {key: value for key, value in values.items() if value not in (None, ())}
