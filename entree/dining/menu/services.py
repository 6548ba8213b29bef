"""The operations on menus that the pages and the API share."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from entree.accounts.models import Visitor
from entree.accounts.services import make_visitor_key
from entree.catalogue.charges import is_charge
from entree.catalogue.models import Restaurant
from entree.catalogue.selectors import get_restaurant
from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.dining.menu.cache import get_dish_ranker, get_menu_version
from entree.dining.menu.variants import choose_dish_policy
from entree.visits.orders.marks import add_mark
from entree.visits.orders.selectors import load_diets_and_tastes, load_order_history
from entree.visits.orders.services import ResolvedOrder, store_orders
from entree.visits.recommendations import Recommendation, load_recommendations
from recommender.dishes.data import Menu, MenuItem
from recommender.dishes.ranking import DishQuery


@dataclass(frozen=True)
class OrderInput:
    ref: str
    restaurant_public_id: str
    placed_at: datetime
    customer: str | None  # the platform's own id
    lines: Sequence[tuple[str, int]]  # names and quantities
    suggested_names: Sequence[str] = ()  # the dishes that the platform showed
    total: Decimal | None = None
    recommendation_id: str | None = None


class OrderCounts(NamedTuple):
    stored: int
    repeated: int
    ignored: int  # orders of only charges, such as a gift card
    unattributed: int  # orders whose `recommendation_id` is unknown or for another menu


def build_dish_query(
    visitor_key: str | None,
    *,
    required_tag_ids: Iterable[int] = (),
    tastes: Iterable[str] = (),
) -> DishQuery:
    """Combine the arguments with the visitor's orders, diets and tastes, read from the database."""
    if visitor_key is None:
        return DishQuery(required_tag_ids=set(required_tag_ids), tastes=list(tastes))
    diet_ids, liked_tags = load_diets_and_tastes(visitor_key)
    return DishQuery(
        load_order_history(visitor_key),
        required_tag_ids={*required_tag_ids, *diet_ids},
        tastes=list(tastes),
        liked_tags=liked_tags,
    )


def find_dish_by_name(menu: Menu, name: str) -> MenuItem | None:
    """Match `name` to a current or former name, ignoring case, accents and punctuation."""
    return menu.find_dish_by_key(normalize_name(name))


def make_customer_key(customer: str | None) -> str | None:
    return make_visitor_key(Visitor.Kind.CUSTOMER, customer) if customer else None


def mark_dish(
    visitor: Visitor,
    restaurant: Restaurant,
    dish_id: int,
    diet_ids: Collection[int] = (),
    shown_ids: Sequence[int] = (),
) -> None:
    """Record “I had this”, and log the suggestions that preceded the meal.

    `diet_ids` are the visit's diets on the page, and `shown_ids` its suggestions. The full menu has
    none, so the restaurant's page is ranked again.
    """
    if not visitor.learns:
        raise ApplicationError(
            _("Learning is off, so dishes are not remembered. Turn it on in “My taste”.")
        )
    policy = choose_dish_policy(get_menu_version(restaurant), visitor)
    if (dish := policy.ranker.menu.find_dish(dish_id)) is None:
        raise ApplicationError(_("That dish is no longer on the menu."))

    def list_suggested_keys() -> list[str]:
        suggested_ids = shown_ids
        if not suggested_ids and policy.suggests_dishes:
            query = build_dish_query(visitor.key, required_tag_ids=diet_ids)
            suggested_ids = policy.rank_dishes(query).get_top_ids()
        dishes = map(policy.ranker.menu.find_dish, dict.fromkeys(suggested_ids))
        return [suggested.key for suggested in dishes if suggested]

    add_mark(visitor, restaurant, dish, list_suggested_keys, policy.enrollment_id)


def record_orders(inputs: Sequence[OrderInput]) -> OrderCounts:
    """Store all of `inputs` or none, without their charges. Repeating a call changes nothing."""
    public_ids = {order.restaurant_public_id for order in inputs}
    restaurants = {public_id: get_restaurant(public_id) for public_id in public_ids}
    menus = {public_id: get_dish_ranker(r).menu for public_id, r in restaurants.items()}
    recommendations = load_recommendations(filter(None, (o.recommendation_id for o in inputs)))
    resolved = [
        _resolve_order(
            order,
            restaurants[order.restaurant_public_id],
            menus[order.restaurant_public_id],
            recommendations.get(order.recommendation_id or ""),
        )
        for order in inputs
    ]
    unattributed_count = sum(
        bool(order.recommendation_id and not result.recommendation)
        for order, result in zip(inputs, resolved, strict=True)
    )
    orders = [order for order in resolved if order.lines]
    stored_count = store_orders(orders)
    return OrderCounts(
        stored_count, len(orders) - stored_count, len(inputs) - len(orders), unattributed_count
    )


def _resolve_order(
    order: OrderInput, restaurant: Restaurant, menu: Menu, recommendation: Recommendation | None
) -> ResolvedOrder:
    def resolve_name(name: str) -> str:
        return dish.name if (dish := find_dish_by_name(menu, name)) else name

    lines = [(resolve_name(name), quantity) for name, quantity in order.lines]
    suggested_keys = frozenset(normalize_name(resolve_name(n)) for n in order.suggested_names)
    if recommendation and recommendation.dish_recommendation_id:
        if restaurant.pk in recommendation.restaurant_ids:
            suggested_keys = recommendation.dish_keys
        else:
            recommendation = None
    return ResolvedOrder(
        restaurant_id=restaurant.pk,
        ref=order.ref,
        placed_at=order.placed_at,
        visitor_key=make_customer_key(order.customer),
        lines=[(name, quantity) for name, quantity in lines if not is_charge(name)],
        suggested_keys=suggested_keys,
        total=order.total,
        recommendation=recommendation,
    )
