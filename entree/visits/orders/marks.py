"""“I had this”. The dishes that a diner marks within `MEAL_DURATION` form one order."""

import secrets
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from entree.accounts.models import Visitor
from entree.catalogue.models import Restaurant
from entree.common.exceptions import ApplicationError
from entree.visits.models import DishRecommendation, Order, OrderLine
from entree.visits.recommendations import log_dish_recommendation
from recommender.dishes.data import MenuItem

MEAL_DURATION = timedelta(hours=12)
MAX_DISHES_PER_MEAL = 30


class DishMark(NamedTuple):
    order_id: int
    marked_at: datetime
    dish_id: int
    dish_name: str
    restaurant: Restaurant

    @property
    def is_in_current_meal(self) -> bool:
        return self.marked_at > timezone.now() - MEAL_DURATION


def list_marks(
    visitor: Visitor, restaurant: Restaurant | None = None, max_count: int | None = None
) -> list[DishMark]:
    """Return the marks of `visitor`, newest first, at `restaurant` or at every restaurant."""
    lines = OrderLine.objects.filter(order__in=_filter_meals(visitor)).order_by("-pk")
    if restaurant:
        lines = lines.filter(order__restaurant=restaurant)
    fields = ("order", "order__placed_at", "dish", "dish__name", "order__restaurant")
    rows = list(lines.values_list(*fields)[:max_count])
    restaurants = (
        {restaurant.pk: restaurant}
        if restaurant
        else Restaurant.with_staged.select_related("city").in_bulk({row[-1] for row in rows})
    )
    return [DishMark._make((*values, restaurants[pk])) for *values, pk in rows]


@transaction.atomic
def add_mark(
    visitor: Visitor,
    restaurant: Restaurant,
    dish: MenuItem,
    list_suggested_keys: Callable[[], list[str]],
    enrollment_id: int | None,
) -> None:
    """Add `dish` to the current meal at `restaurant`, unless it is already there.

    A new meal is attributed to the dishes of `list_suggested_keys()`. They are logged only now, so
    that viewing a page stores nothing.
    """
    _lock_visitor(visitor)
    meal_start = timezone.now() - MEAL_DURATION
    meal = _filter_meals(visitor).filter(restaurant=restaurant, placed_at__gt=meal_start).last()
    meal = meal or _create_meal(visitor, restaurant, list_suggested_keys(), enrollment_id)
    marked_ids = set(meal.lines.values_list("dish", flat=True))
    if len(marked_ids | {dish.id}) > MAX_DISHES_PER_MEAL:
        raise ApplicationError(
            _("A meal can hold {count} dishes.").format(count=MAX_DISHES_PER_MEAL)
        )
    if dish.id not in marked_ids:
        suggested_keys = meal.dish_recommendation.dish_keys if meal.dish_recommendation else ()
        meal.lines.create(dish_id=dish.id, suggested=dish.key in suggested_keys)
        _update_attribution(_filter_meals(visitor).filter(pk=meal.pk))


@transaction.atomic
def remove_mark(visitor: Visitor, order_id: int, dish_id: int) -> None:
    """Remove `dish_id` from the visitor's meal `order_id`, and delete the meal if it is empty."""
    _lock_visitor(visitor)
    meals = _filter_meals(visitor).filter(pk=order_id)
    OrderLine.objects.filter(order__in=meals, dish=dish_id).delete()
    empty_meals = meals.filter(lines=None)
    DishRecommendation.objects.filter(pk__in=empty_meals.values("dish_recommendation")).delete()
    empty_meals.delete()
    _update_attribution(meals)


def _create_meal(
    visitor: Visitor, restaurant: Restaurant, suggested_keys: list[str], enrollment_id: int | None
) -> Order:
    token = log_dish_recommendation(restaurant.pk, suggested_keys, visitor, enrollment_id)
    return Order.objects.create(
        restaurant=restaurant,
        visitor=visitor,
        ref=Order.MARKED + secrets.token_hex(12),
        suggestions=len(suggested_keys) or None,
        dish_recommendation=DishRecommendation.objects.get(token=token),
    )


def _update_attribution(meals: QuerySet[Order]) -> None:
    suggested_lines = OrderLine.objects.filter(order=OuterRef("pk"), suggested=True)
    meals.exclude(dish_recommendation=None).update(was_shown=Exists(suggested_lines))


def _filter_meals(visitor: Visitor) -> QuerySet[Order]:
    return Order.with_staged.filter(visitor=visitor, ref__startswith=Order.MARKED)


def _lock_visitor(visitor: Visitor) -> None:
    """Lock the visitor's row until commit, which serializes the two requests of a double tap."""
    Visitor.with_staged.select_for_update(no_key=True).filter(pk=visitor.pk).first()
