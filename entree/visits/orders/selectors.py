"""Reading orders for the dish ranking: the order log, and one diner's history and preferences."""

from collections.abc import Iterator

from django.db import connection
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from entree.catalogue.models import City, Dish
from entree.common.db import MAX_QUERY_PARAMETERS, read_batches
from entree.common.text import normalize_name
from entree.visits.models import Order, OrderLine
from entree.visits.orders.menus import load_menus
from recommender.dishes.data import (
    ANONYMOUS,
    MAX_HISTORY_LINES,
    Menu,
    OrderHistory,
    OrderLog,
    OrderLogLine,
)
from recommender.vocabulary import Facet

MAX_TRAINING_ORDERS = 200_000  # per city
_ALLOWS_LEARNING = Q(visitor=None) | Q(visitor__learns=True)

# These run on every request for dishes. Compiling them with the ORM takes longer than the ranking.
_HISTORY_SQL = f"""
    SELECT o.id, d.id, d.key
    FROM accounts_visitor v
    JOIN visits_order o ON o.visitor_id = v.id
    JOIN visits_orderline l ON l.order_id = o.id
    JOIN catalogue_dish d ON d.id = l.dish_id
    LEFT JOIN catalogue_batch b ON b.id = o.batch_id
    WHERE v.key = %s AND v.learns AND (b.id IS NULL OR b.published_at IS NOT NULL)
    ORDER BY o.placed_at DESC, o.id DESC LIMIT {MAX_HISTORY_LINES}
"""
_PREFERENCES_SQL = f"""
    SELECT t.id, t.name, TRUE FROM accounts_visitor v
    JOIN accounts_visitor_must_haves m ON m.visitor_id = v.id
    JOIN catalogue_tag t ON t.id = m.tag_id WHERE v.key = %s AND t.facet = '{Facet.DIET}'
    UNION ALL
    SELECT t.id, t.name, FALSE FROM accounts_visitor v
    JOIN accounts_visitor_tastes m ON m.visitor_id = v.id
    JOIN catalogue_tag t ON t.id = m.tag_id WHERE v.key = %s AND v.learns
    ORDER BY 1
"""
_LAST_ORDER_SQL = "SELECT MAX(id) FROM visits_order WHERE restaurant_id = %s"


def load_order_history(visitor_key: str) -> OrderHistory:
    """Return the visitor's latest order lines; none if they have turned learning off."""
    with connection.cursor() as cursor:
        cursor.execute(_HISTORY_SQL, [visitor_key])
        return OrderHistory.from_lines(cursor.fetchall())


def load_diets_and_tastes(visitor_key: str) -> tuple[list[int], list[str]]:
    """Return the tag ids of the visitor's dietary must-haves, and their normalized tastes."""
    with connection.cursor() as cursor:
        cursor.execute(_PREFERENCES_SQL, [visitor_key, visitor_key])
        rows = cursor.fetchall()
    diet_ids = [tag_id for tag_id, _, is_diet in rows if is_diet]
    return diet_ids, [normalize_name(name) for _, name, is_diet in rows if not is_diet]


def get_last_order_id(restaurant_id: int) -> int | None:
    with connection.cursor() as cursor:
        cursor.execute(_LAST_ORDER_SQL, [restaurant_id])
        return cursor.fetchone()[0]


def load_orders_and_menus(city: City) -> tuple[OrderLog, dict[int, Menu]]:
    """Return the latest orders of `city`, and the menu of each restaurant that has any."""
    orders = _load_order_log(Order.objects.filter(restaurant__city=city), MAX_TRAINING_ORDERS)
    has_orders = Exists(Order.objects.filter(restaurant=OuterRef("restaurant")))
    menus = load_menus(Dish.objects.filter(has_orders, restaurant__city=city))
    # This drops charges, and dishes that a curator moved or merged between the two reads.
    restaurant_ids = {dish.id: pk for pk, menu in menus.items() for dish in menu.dishes}
    is_on_menu = orders.restaurant == [restaurant_ids.get(pk, 0) for pk in orders.dish.tolist()]
    return orders[is_on_menu], menus


def load_latest_orders(restaurant_id: int, max_count: int) -> OrderLog:
    return _load_order_log(Order.objects.filter(restaurant=restaurant_id), max_count)


def count_orders_by_dish(restaurant_id: int) -> dict[int, int]:
    """Return the number of all orders at the restaurant that hold each dish, by dish id."""
    orders = Order.objects.filter(_ALLOWS_LEARNING, restaurant=restaurant_id)
    return dict(orders.values_list("lines__dish").annotate(Count("pk")))


def _load_order_log(orders: QuerySet[Order], max_count: int) -> OrderLog:
    """Load the `max_count` most recently placed of `orders`. A file may list them in any order."""
    newest_first = orders.order_by("-placed_at", "-pk").values_list("placed_at", "pk")
    if cutoff := newest_first[max_count : max_count + 1].first():
        placed_at, pk = cutoff
        orders = orders.filter(Q(placed_at__gt=placed_at) | Q(placed_at=placed_at, pk__gt=pk))
    return OrderLog.from_lines(_iter_lines(orders.filter(_ALLOWS_LEARNING)))


def _iter_lines(orders: QuerySet[Order]) -> Iterator[OrderLogLine]:
    # An order dated in the future would stay the newest, and leave no later order to validate on.
    now = timezone.now()
    fields = ("placed_at", "visitor", "restaurant")
    for batch in read_batches(orders, *fields, batch_size=MAX_QUERY_PARAMETERS):
        order_fields = {
            pk: (min(placed_at, now).timestamp(), visitor_id or ANONYMOUS, restaurant_id)
            for pk, placed_at, visitor_id, restaurant_id in batch
        }
        lines = OrderLine.objects.filter(order__in=order_fields).order_by("pk")
        for order_id, dish_id in lines.values_list("order", "dish"):
            yield OrderLogLine(order_id, *order_fields[order_id], dish_id)
