"""What was shown under each `recommendation_id`, so that an order can be attributed to it.

A screen is already stored in its `Event`, so its id is derived and costs no write.
"""

import json
import secrets
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.visits.models import DishRecommendation, Event
from entree.visits.references import load_successors

RECOMMENDATION_ID_PATTERN = r"^[0-9a-f]{32}(-[0-9]{1,5})?$"
# This runs on every request for dishes. Compiling it with the ORM takes as long as the ranking.
_LOG_SQL = """
    INSERT INTO visits_dishrecommendation
        (token, restaurant_id, dish_keys, visitor_id, enrollment_id, created_at)
    VALUES (%s, %s, %s, %s, %s, %s)
"""


class Recommendation(NamedTuple):
    """A screen, which has `visit_id` and `screen_number`, or else a list of dishes."""

    restaurant_ids: Collection[int] = ()  # current ids, after merges
    visit_id: int | None = None
    screen_number: int | None = None
    dish_recommendation_id: int | None = None
    dish_keys: frozenset[str] = frozenset()


def format_screen_id(token: str, number: int) -> str:
    return f"{token}-{number}"


def log_dish_recommendation(
    restaurant_id: int, dish_keys: list[str], visitor: Visitor | None, enrollment_id: int | None
) -> str:
    """Store a reply with `dish_keys`, and return its `recommendation_id`."""
    token, now = secrets.token_hex(16), connection.ops.adapt_datetimefield_value(timezone.now())
    visitor_id = visitor.pk if visitor and visitor.learns else None
    with connection.cursor() as cursor:
        values = (token, restaurant_id, json.dumps(dish_keys), visitor_id, enrollment_id, now)
        cursor.execute(_LOG_SQL, values)
    return token


def load_recommendations(ids: Iterable[str]) -> dict[str, Recommendation]:
    """Return the recommendations with `ids`. One that was erased or has expired is omitted."""
    requested_ids = set(ids)
    tokens = {id_.partition("-")[0] for id_ in requested_ids}
    found = {
        row.token: Recommendation(
            [row.restaurant_id], dish_recommendation_id=row.pk, dish_keys=frozenset(row.dish_keys)
        )
        for row in DishRecommendation.objects.filter(token__in=tokens)
    }
    events = Event.objects.filter(visit__token__in=tokens)
    for token, visit_id, number, screen in events.values_list(
        "visit__token", "visit", "number", "screen"
    ):
        if screen and (id_ := format_screen_id(token, number)) in requested_ids:
            found[id_] = Recommendation(screen["results"], visit_id, number)
    successors = load_successors({pk for row in found.values() for pk in row.restaurant_ids})
    return {
        id_: row._replace(restaurant_ids={successors.get(pk, pk) for pk in row.restaurant_ids})
        for id_, row in found.items()
    }
