"""What curators and diners have said of a restaurant."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import Count

from entree.inference.models import Review
from entree.visits.models import Event, Feedback
from recommender.axes import Axis
from recommender.visit import Action

# Fewer people than this have no effect, so that no single person can move a value.
MIN_INDEPENDENT_DINERS = 3


@dataclass(slots=True)
class Opinions:
    verdict: int | None = None  # a `Review.Verdict`
    chooser_count: int = 0
    # By `Axis.key`, one answer for each diner who went: true for good, and for lively.
    answers: dict[str, list[bool]] = field(default_factory=dict)


def load_opinions(city_ids: Collection[int]) -> dict[int, Opinions]:
    """Return the opinions on the restaurants of `city_ids` that have any, by restaurant id."""
    opinions: dict[int, Opinions] = {}
    reviews = Review.objects.filter(restaurant__city__in=city_ids).exclude(verdict=None)
    for restaurant_id, verdict in reviews.values_list("restaurant", "verdict"):
        opinions[restaurant_id] = Opinions(verdict=verdict)
    _add_answers(opinions, city_ids)
    choices = Event.objects.filter(
        restaurant__city__in=city_ids,
        restaurant__rating=None,
        action=Action.CHOOSE,
        undone=False,
        visit__trains=True,
    )
    choices = choices.exclude(
        feedback__outcome__in=[Feedback.Outcome.DISLIKED, Feedback.Outcome.ABSENT]
    ).exclude(visit__visitor__learns=False)
    counts = choices.values_list("restaurant").annotate(
        count=Count("visit__visitor", distinct=True)
    )
    for restaurant_id, count in counts.filter(count__gte=MIN_INDEPENDENT_DINERS):
        opinions.setdefault(restaurant_id, Opinions()).chooser_count = count
    return opinions


def _add_answers(opinions: dict[int, Opinions], city_ids: Collection[int]) -> None:
    """Add each diner's latest answer to `opinions`, on the axes that enough diners answered."""
    feedback = Feedback.objects.filter(
        choice__restaurant__city__in=city_ids,
        choice__visit__trains=True,
        outcome__in=Feedback.ATTENDED,
    ).exclude(choice__visit__visitor__learns=False)
    rows = feedback.order_by("pk").values_list(
        "pk", "choice__restaurant", "choice__visit__visitor", "outcome", "was_quiet"
    )
    answers: dict[tuple[int, str], dict[int, bool]] = defaultdict(dict)
    for pk, restaurant_id, visitor_id, outcome, was_quiet in rows:
        diner = visitor_id or -pk  # an old visit is unlinked from its visitor
        answers[restaurant_id, Axis.QUALITY.key][diner] = outcome == Feedback.Outcome.ENJOYED
        if was_quiet is not None:
            answers[restaurant_id, Axis.LIVELINESS.key][diner] = not was_quiet
    for (restaurant_id, key), by_diner in answers.items():
        if len(by_diner) >= MIN_INDEPENDENT_DINERS:
            opinions.setdefault(restaurant_id, Opinions()).answers[key] = list(by_diner.values())
