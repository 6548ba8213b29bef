"""Builds a visitor's profile from their earlier events."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from recommender.axes import CRITIQUES
from recommender.config import MAX_PROFILE_RESTAURANTS, MAX_PROFILE_TAGS, RECENCY_DECAY
from recommender.visit import Action, Profile

type ProfileEvent = tuple[Action, int | None, int | None]  # action, restaurant id, tag id

# One visit started from a restaurant shows curiosity. Repeated visits show that it is liked.
_MIN_ENTRY_COUNT = 2
MAX_PROFILE_ORDERS = 30


def build_profile(events: Sequence[ProfileEvent], taste_tag_ids: Iterable[int] = ()) -> Profile:
    """Summarize `events`, newest first, and `taste_tag_ids`, which the visitor stated."""
    liked_ids: dict[int, None] = {}
    tag_ids = dict.fromkeys(taste_tag_ids)
    critique_counts = dict.fromkeys(CRITIQUES, 0)
    entry_counts = Counter(id_ for action, id_, _ in events if action is Action.ENTRY)
    for action, restaurant_id, tag_id in events:
        is_repeated_entry = (
            action is Action.ENTRY and entry_counts[restaurant_id] >= _MIN_ENTRY_COUNT
        )
        if (action is Action.CHOOSE or is_repeated_entry) and restaurant_id is not None:
            liked_ids[restaurant_id] = None
        elif action in critique_counts:
            critique_counts[action] += 1
        if tag_id is not None:
            tag_ids[tag_id] = None
    return Profile(
        liked=tuple(liked_ids)[:MAX_PROFILE_RESTAURANTS],
        tags=tuple(tag_ids)[:MAX_PROFILE_TAGS],
        critiques=tuple(critique_counts.values()) if any(critique_counts.values()) else (),
    )


def rank_ordered_restaurants(restaurant_ids: Iterable[int]) -> tuple[int, ...]:
    """Return `Profile.ordered` for a visitor's orders at `restaurant_ids`, newest first."""
    weights: dict[int, float] = defaultdict(float)
    for age, restaurant_id in enumerate(restaurant_ids):
        weights[restaurant_id] += RECENCY_DECAY**age
    return tuple(sorted(weights, key=lambda id_: -weights[id_])[:MAX_PROFILE_RESTAURANTS])
