"""Storing the orders that a platform reports. A batch is atomic and idempotent."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from django.db import IntegrityError, transaction
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.charges import is_charge
from entree.catalogue.models import Dish, Restaurant
from entree.catalogue.models.revisions import Change, catalogue_changed
from entree.common.exceptions import ConflictError, NotFoundError
from entree.common.text import normalize_name
from entree.visits.models import Order, OrderLine
from entree.visits.privacy import get_erasure_times
from entree.visits.recommendations import Recommendation


@dataclass(frozen=True)
class ResolvedOrder:
    restaurant_id: int
    ref: str
    placed_at: datetime
    visitor_key: str | None
    lines: Sequence[tuple[str, int]]  # the dish's name as on the menu, and its quantity
    suggested_keys: frozenset[str] = frozenset()  # of the dishes that the customer was shown
    total: Decimal | None = None
    recommendation: Recommendation | None = None

    @property
    def was_shown(self) -> bool | None:
        """Whether `recommendation` held any of these dishes or, for a screen, this restaurant."""
        if self.recommendation is None:
            return None
        if self.recommendation.dish_recommendation_id:
            return not self.recommendation.dish_keys.isdisjoint(self.quantity_by_key)
        return self.restaurant_id in self.recommendation.restaurant_ids

    @property
    def quantity_by_key(self) -> Counter[str]:
        quantities: Counter[str] = Counter()
        for name, quantity in self.lines:
            quantities[normalize_name(name)] += quantity
        return quantities


def store_orders(orders: Sequence[ResolvedOrder]) -> int:
    """Store those `orders` that are new, and return their number.

    Raises `ConflictError`, and stores nothing, if a ref is already stored with other dishes.
    """
    restaurants = Restaurant.with_staged.filter(pk__in={order.restaurant_id for order in orders})
    try:
        with transaction.atomic():
            # A retry that overtakes the first attempt waits here, and then finds its orders stored.
            list(restaurants.order_by("pk").select_for_update(no_key=True).values("pk"))
            new_orders = _exclude_stored_orders(orders)
            _insert_orders(new_orders)
    except IntegrityError as error:
        raise ConflictError(
            "An import or an edit is changing the same records. Nothing was stored; send it again."
        ) from error
    return len(new_orders)


@transaction.atomic
def cancel_order(restaurant: Restaurant, ref: str) -> None:
    """Delete the lines of the order `ref`, so that it counts nowhere. Its row stops a retry."""
    orders = Order.objects.filter(restaurant=restaurant, ref=ref)
    if not orders.exists():
        raise NotFoundError(f"“{restaurant.public_id}” has no order “{ref}”.")
    if orders.filter(cancelled_at=None).update(cancelled_at=timezone.now(), suggestions=None):
        OrderLine.objects.filter(order__in=orders).delete()
        # A menu's cache holds its sales.
        catalogue_changed.send(Dish, changes={Change(restaurant.pk)})


def _exclude_stored_orders(orders: Sequence[ResolvedOrder]) -> list[ResolvedOrder]:
    stored_lines = Order.objects.filter(
        restaurant__in={order.restaurant_id for order in orders},
        ref__in=[order.ref for order in orders],
    ).values_list("restaurant", "ref", "cancelled_at", "lines__dish__key")
    stored_keys: dict[tuple[int, str], set[str]] = defaultdict(set)
    cancelled = set()
    for restaurant_id, ref, cancelled_at, key in stored_lines:
        if cancelled_at:
            cancelled.add((restaurant_id, ref))
        stored_keys[restaurant_id, ref] |= {key} if key and not is_charge(key) else set()
    new_orders = []
    for order in orders:
        identity, keys = (order.restaurant_id, order.ref), set(order.quantity_by_key)
        if identity not in stored_keys:
            stored_keys[identity] = keys
            new_orders.append(order)
        elif stored_keys[identity] != keys and identity not in cancelled:
            raise ConflictError(
                f"Order “{order.ref}” came before with other dishes. Nothing was stored."
            )
    return new_orders


def _insert_orders(orders: Sequence[ResolvedOrder]) -> None:
    orders = _anonymize_erased_orders(orders)
    visitor_ids, dish_ids = _ensure_visitors(orders), _ensure_dishes(orders)
    rows = Order.with_staged.bulk_create(
        Order(
            restaurant_id=order.restaurant_id,
            ref=order.ref,
            visitor_id=visitor_ids.get(order.visitor_key or ""),
            placed_at=order.placed_at,
            suggestions=len(order.suggested_keys) or None,
            total=order.total,
            was_shown=order.was_shown,
            **_get_recommendation_columns(order.recommendation or Recommendation()),
        )
        for order in orders
    )
    OrderLine.objects.bulk_create(
        OrderLine(
            order=row,
            dish_id=dish_ids[order.restaurant_id, key],
            quantity=quantity,
            suggested=key in order.suggested_keys,
        )
        for row, order in zip(rows, orders, strict=True)
        for key, quantity in order.quantity_by_key.items()
    )


def _get_recommendation_columns(recommendation: Recommendation) -> dict[str, int | None]:
    names = ("visit_id", "screen_number", "dish_recommendation_id")
    return {name: getattr(recommendation, name) for name in names}


def _anonymize_erased_orders(orders: Sequence[ResolvedOrder]) -> list[ResolvedOrder]:
    """Drop the customer from each order that was placed before that customer's erasure."""
    erasure_times = get_erasure_times({order.visitor_key for order in orders if order.visitor_key})
    return [
        replace(order, visitor_key=None)
        if (erased_at := erasure_times.get(order.visitor_key or ""))
        and order.placed_at <= erased_at
        else order
        for order in orders
    ]


def _ensure_visitors(orders: Sequence[ResolvedOrder]) -> dict[str, int]:
    """Return the id of each order's visitor by key, and create those that are missing."""
    keys = sorted({order.visitor_key for order in orders if order.visitor_key})
    new_visitors = (Visitor(key=key, kind=Visitor.Kind.CUSTOMER) for key in keys)
    Visitor.with_staged.bulk_create(new_visitors, ignore_conflicts=True)
    visitors = Visitor.with_staged.filter(key__in=keys)
    # A staged visitor now has orders of their own, which must survive if the import is dropped.
    visitors.exclude(batch=None).update(batch=None)
    return dict(visitors.values_list("key", "pk"))


def _ensure_dishes(orders: Sequence[ResolvedOrder]) -> dict[tuple[int, str], int]:
    """Return dish ids by `(restaurant_id, key)`, and add missing dishes to their menus."""
    names = {
        (order.restaurant_id, normalize_name(name)): name
        for order in orders
        for name, _ in order.lines
    }
    dishes = Dish.objects.filter(
        restaurant__in={restaurant_id for restaurant_id, _ in names},
        key__in={key for _, key in names},
    )

    def load_dish_ids() -> dict[tuple[int, str], int]:
        rows = dishes.values_list("restaurant", "key", "pk")
        return {(restaurant_id, key): pk for restaurant_id, key, pk in rows}

    dish_ids = load_dish_ids()
    missing_dishes = [
        Dish(restaurant_id=restaurant_id, key=key, name=name, imported={"name": name})
        for (restaurant_id, key), name in names.items()
        if (restaurant_id, key) not in dish_ids
    ]
    if not missing_dishes:
        return dish_ids
    # A conflict is a dish staged by an unfinished import. Clearing its batch publishes it.
    Dish.with_staged.bulk_create(
        missing_dishes,
        update_conflicts=True,
        unique_fields=["restaurant", "key"],
        update_fields=["batch"],
    )
    return load_dish_ids()
