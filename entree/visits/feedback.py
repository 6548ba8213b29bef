"""Asks a returning diner about the restaurant that they last chose, and stores the answer."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.invalidation import request_inference
from entree.catalogue.models import City, Restaurant
from entree.visits.models import Event, Feedback
from entree.visits.privacy import forget_restaurant
from recommender.visit import Action

MIN_CHOICE_AGE = timedelta(hours=3)  # time enough for a meal
MAX_CHOICE_AGE = timedelta(days=30)


def find_open_question(visitor: Visitor | None) -> Event | None:
    """Return the last choice of `visitor`, if it is due a question.

    A diner who has said how a restaurant was is not asked about it again.
    """
    if visitor is None or not visitor.learns:
        return None
    choices = Event.objects.filter(visit__visitor=visitor, action=Action.CHOOSE, undone=False)
    choice = choices.select_related("restaurant", "visit").order_by("-pk").first()
    if (
        choice is None
        or choice.restaurant is None
        or choice.forgotten_at
        or not choice.visit.trains
    ):
        return None
    if choice.restaurant.status != Restaurant.Status.OPEN:
        return None
    if not MIN_CHOICE_AGE <= timezone.now() - choice.created_at <= MAX_CHOICE_AGE:
        return None
    earlier = Feedback.objects.filter(
        choice__visit__visitor=visitor, choice__restaurant=choice.restaurant
    )
    answers = earlier.filter(choice=choice) | earlier.filter(outcome__in=Feedback.ATTENDED)
    return None if answers.exists() else choice


def record_feedback(visitor: Visitor, token: str, outcome: str, was_quiet: bool | None) -> None:
    """Store an answer about the choice in the visit `token`, unless that question is closed."""
    choice = find_open_question(visitor)
    if choice is None or choice.restaurant is None or choice.visit.token != token:
        return
    has_attended = outcome in Feedback.ATTENDED
    answer = {"outcome": outcome, "was_quiet": was_quiet if has_attended else None}
    with transaction.atomic():
        _, is_created = Feedback.objects.get_or_create(choice=choice, defaults=answer)
        if is_created and has_attended:
            request_inference(City.objects.filter(pk=choice.restaurant.city_id))
        if is_created and outcome == Feedback.Outcome.DISLIKED:
            forget_restaurant(visitor, choice.restaurant.pk)
