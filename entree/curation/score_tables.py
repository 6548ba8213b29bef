"""A replayed visit as tables: a column for each restaurant, a row for each part of its score."""

import math
from collections import defaultdict
from dataclasses import dataclass

from entree.catalogue.models import Restaurant
from entree.dining.services.replay import ReplayedScreen, replay_visit
from entree.visits.models import Visit
from recommender.visit import Action

_NEGLIGIBLE_LOG_FACTOR = 0.005
_FULL_BAR_LOG_FACTOR = math.log(20)

# By the titles in `ScoreAttribution.contributions`.
PART_DESCRIPTIONS = {
    "resta_sim to the entry point": "Tags shared with the place that the diner started from.",
    "Shared cuisine": "It serves what the starting place serves.",
    "Like price and rating": "Its price and rating are near the starting place’s.",
    "LightFM": "Diners who liked the same places liked this one.",
    "Where visits from here ended": "Earlier visits with the same start ended here.",
    "Chosen when shown": "How often diners choose it once they see it.",
    "Rating": "Its own rating.",
    "The visitor's profile": "This diner’s earlier visits, saves and tastes.",
    "Floor and scale": "Leaves every place some chance, and makes the chances add up to 100%.",
    "Wishes, requests and places passed over": "It has what was asked for, or was seen already.",
    "Critiques so far": "A diner who wanted this place would have clicked as this one did.",
    "Where such clicks led": "How well it follows from the last click, here or in earlier visits.",
}


@dataclass(frozen=True)
class ScoreFactor:
    """What one part of the score multiplies a restaurant's probability by."""

    log_value: float

    def __str__(self) -> str:
        operator = "×" if self.log_value > -_NEGLIGIBLE_LOG_FACTOR else "÷"
        magnitude = math.exp(min(abs(self.log_value), 50))
        return f"{operator} {magnitude:.2f}" if magnitude < 10 else f"{operator} {magnitude:,.0f}"

    @property
    def strength(self) -> float:
        """From 0, for no effect, to 1, for a factor of 20 or more either way."""
        return min(abs(self.log_value) / _FULL_BAR_LOG_FACTOR, 1)


@dataclass(frozen=True)
class ScoreRow:
    title: str
    description: str
    factors: list[ScoreFactor]  # one for each result

    @property
    def has_effect(self) -> bool:
        return any(abs(factor.log_value) >= _NEGLIGIBLE_LOG_FACTOR for factor in self.factors)


@dataclass(frozen=True)
class ScoreTable:
    screen: ReplayedScreen
    rows: list[ScoreRow]
    neutral_titles: list[str]  # the parts that have no effect on this screen
    withdrawn: list[str]  # restaurants that were on the screen, but have no score today
    has_original_top_result: bool  # false if it was withdrawn, or the screen confirms a choice


def build_score_tables(visit: Visit) -> list[ScoreTable]:
    events = list(visit.events.order_by("number"))
    if not events:
        return []
    shown_ids = {event.number: event.screen["results"] for event in events if event.screen}
    choice_numbers = {event.number for event in events if event.action == Action.CHOOSE}
    restaurants = Restaurant.objects.in_bulk(set().union(*shown_ids.values()))
    tables = []
    for screen in replay_visit(visit):
        is_choice = screen.number in choice_numbers
        scored_ids = {listing.id for listing, _ in screen.results}
        shown = [] if is_choice else map(restaurants.get, shown_ids.get(screen.number, ()))
        withdrawn = {
            position: _describe_withdrawal(restaurant, position)
            for position, restaurant in enumerate(shown, start=1)
            if not restaurant or (restaurant.merged_into_id or restaurant.pk) not in scored_ids
        }
        rows = [] if screen.variant_scores else _build_score_rows(screen)
        tables.append(
            ScoreTable(
                screen,
                rows=[row for row in rows if row.has_effect],
                neutral_titles=[row.title for row in rows if not row.has_effect],
                withdrawn=list(withdrawn.values()),
                has_original_top_result=not is_choice and 1 not in withdrawn,
            )
        )
    return tables


def _describe_withdrawal(restaurant: Restaurant | None, position: int) -> str:
    if restaurant is None:
        return f"result {position}, deleted since"
    reason = "moved" if restaurant.status == Restaurant.Status.OPEN else restaurant.status
    return f"{restaurant.name} (result {position}), {reason} since"


def _build_score_rows(screen: ReplayedScreen) -> list[ScoreRow]:
    factors_by_title = defaultdict(list)
    for _, attribution in screen.results:
        for title, log_value in attribution.contributions.items():
            factors_by_title[title].append(ScoreFactor(log_value))
    return [
        ScoreRow(title, PART_DESCRIPTIONS.get(title, ""), factors)
        for title, factors in factors_by_title.items()
    ]
