"""Reads that a visit needs when it starts: the visitor's profile and the action scores."""

from dataclasses import replace

from django.conf import settings
from django.db.models import QuerySet

from entree.accounts.models import Visitor
from entree.common.statements import CompiledQuery, Parameter
from entree.visits.models import ActionScore, Event, Order
from recommender.config import MAX_PROFILE_EVENTS
from recommender.profiles import MAX_PROFILE_ORDERS, build_profile, rank_ordered_restaurants
from recommender.visit import Action, Profile


def get_placed_orders() -> QuerySet[Order]:
    """Return the orders that count as choices: neither cancelled nor an "I had this" mark."""
    return Order.objects.filter(cancelled_at=None).exclude(ref__startswith=Order.MARKED)


_VISITOR = Parameter("visitor_id")
_PROFILE_EVENTS = CompiledQuery(
    Event.objects.filter(visit__visitor=_VISITOR, visit__trains=True)
    .filter(undone=False, forgotten_at=None)
    .order_by("-pk")
    .values_list("action", "restaurant", "tag")[:MAX_PROFILE_EVENTS]
)
_PROFILE_TASTES = CompiledQuery(
    Visitor.tastes.through.objects.filter(visitor=_VISITOR).order_by("-pk").values_list("tag")
)
_PROFILE_ORDERS = CompiledQuery(
    get_placed_orders()
    .filter(visitor=_VISITOR)
    .order_by("-placed_at", "-pk")
    .values_list("restaurant")[:MAX_PROFILE_ORDERS]
)


def load_profile(visitor: Visitor | None) -> Profile:
    """Build the profile of `visitor` from their events and orders, unless learning is off."""
    if visitor is None or not visitor.learns:
        return Profile()
    events, tastes, orders = (
        query.fetch_rows(visitor_id=visitor.pk)
        for query in (_PROFILE_EVENTS, _PROFILE_TASTES, _PROFILE_ORDERS)
    )
    profile = build_profile(
        [(Action(action), restaurant, tag) for action, restaurant, tag in events],
        [tag_id for (tag_id,) in tastes],
    )
    return replace(profile, ordered=rank_ordered_restaurants([id_ for (id_,) in orders]))


def get_action_scores() -> dict[Action, float]:
    """Return each action's score: its `ActionScore`, else `ENTREE_SCORES`, else 0."""
    scores = settings.ENTREE_SCORES | dict(ActionScore.objects.values_list("action", "score"))
    return {action: scores.get(action.value, 0.0) for action in Action}
