"""Plan the import of orders: add the new ones, and remove the lines that were cancelled."""

from collections import defaultdict
from datetime import datetime

from django.db import connection
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.accounts.services import make_visitor_key
from entree.catalogue.charges import is_charge
from entree.catalogue.models import Dish
from entree.common.db import inline_ids, read_rows
from entree.imports.importers.menus import CHARGE_REASON
from entree.imports.importers.order_rows import ParsedOrder, read_orders
from entree.imports.importers.stored_rows import (
    DishKey,
    make_dish_key,
    read_by_restaurant,
    read_deleted_dishes,
    read_dishes,
)
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.baskets import Basket
from entree.imports.plan import ORDER_LINES, ImportPlan, RowId, RowUpdate
from entree.imports.report import RowOutcome
from entree.visits.models import Order, OrderLine
from entree.visits.privacy import get_erasure_times


def plan_orders(table: MappedTable, plan: ImportPlan) -> None:
    orders = read_orders(table, plan)
    restaurant_ids = {order.restaurant.id for order in orders}
    stored = read_by_restaurant(
        Order.objects.all(), restaurant_ids, "restaurant", "ref", "placed_at"
    )
    order_ids, times, moved_ids = {}, {}, {}
    for pk, restaurant_id, ref, placed_at in stored:
        order_ids[restaurant_id, ref], times[restaurant_id, ref] = pk, placed_at
        if "~" in ref:  # a merge of restaurants appends it, and a number, to a ref that both had
            moved_ids[restaurant_id, ref.partition("~")[0], placed_at] = pk
    planner = _OrderPlanner(plan, restaurant_ids, {order.customer for order in orders})
    seen_keys: set[tuple[RowId, str]] = set()
    cancellations: dict[int, ParsedOrder] = {}  # by the id of the stored order
    for order in orders:
        key = (order.restaurant.id, order.ref)
        if not (pk := moved_ids.get((*key, order.placed_at))):
            is_reused = key in seen_keys or not order.is_near(times.get(key))
            if order.placed_at != times.get(key) and order.written_at and is_reused:
                key = (order.restaurant.id, f"{order.ref[:85]}@{order.written_at:%Y-%m-%dT%H}")
            seen_keys.add(key)
            pk = order_ids.get(key)
        is_cancellation = pk and order.cancelled_rows and pk not in cancellations
        for number, reason in order.cancelled_rows.items():
            if not (is_cancellation and number == order.number):
                table.skip_row(number, reason)
        if pk and is_cancellation:
            cancellations[pk] = order
        elif not order.basket:
            continue
        elif pk or key in times:
            table.record_outcome(order.number, RowOutcome.UNCHANGED)
        elif basket := planner.filter_basket(order):
            times[key] = order.placed_at or timezone.now()
            planner.add_order(order, key[1], times[key], basket)
            lines = ", ".join(f"{quantity} × {name}" for name, quantity in basket[:5])
            table.record_outcome(order.number, RowOutcome.CREATED, lines)
        else:
            table.record_outcome(order.number, RowOutcome.SKIPPED, f"{CHARGE_REASON}, or deleted")
    planner.cancel_lines(table, cancellations)
    table.report.list_names("New dishes", plan.get_draft_names(Dish))


class _OrderPlanner:
    """Plans a dish or a customer when an order first needs it."""

    def __init__(self, plan: ImportPlan, restaurant_ids: set[RowId], customers: set[str]) -> None:
        self.plan = plan
        dishes = read_dishes(restaurant_ids)
        self._dish_ids: dict[DishKey, RowId] = {key: dish["id"] for key, dish in dishes.items()}
        self._deleted = read_deleted_dishes(restaurant_ids) - dishes.keys()
        self._visitor_keys = {c: make_visitor_key(Visitor.Kind.CUSTOMER, c) for c in customers if c}
        self._erasure_times = get_erasure_times(self._visitor_keys.values())
        self._visitor_ids: dict[str, RowId] = {}  # by key

    def filter_basket(self, order: ParsedOrder) -> Basket:
        """Return the basket of `order` without charges and dishes that a curator deleted."""
        return [
            (name, quantity)
            for name, quantity in order.basket
            if not is_charge(name)
            and (order.restaurant.id, make_dish_key(name)) not in self._deleted
        ]

    def add_order(self, order: ParsedOrder, ref: str, placed_at: datetime, basket: Basket) -> None:
        values = {"restaurant_id": order.restaurant.id, "ref": ref, "placed_at": placed_at}
        draft = self.plan.add_draft(Order, values | {"visitor_id": self._get_visitor_id(order)})
        for name, quantity in basket:
            dish_id = self._get_dish_id(order.restaurant.id, name)
            self.plan.links[ORDER_LINES].append((draft, dish_id, quantity, False))

    def cancel_lines(self, table: MappedTable, orders: dict[int, ParsedOrder]) -> None:
        """Remove the stored lines that `orders`, by stored id, list only as cancelled."""
        lines = defaultdict(list)
        stored_lines = OrderLine.objects.filter(order__in=inline_ids(orders))
        for _, *line in read_rows(stored_lines, *ORDER_LINES.columns):
            lines[line[0]].append(tuple(line))
        now = str(connection.ops.adapt_datetimefield_value(timezone.now()))
        for pk, suggestions in read_rows(
            Order.objects.filter(pk__in=inline_ids(orders)), "suggestions"
        ):
            order = orders[pk]
            cancelled_ids, sold_ids = (
                {
                    self._dish_ids.get((order.restaurant.id, make_dish_key(name)))
                    for name, _ in basket
                }
                for basket in (order.cancelled_basket, order.basket)
            )
            # A cancelled row that names no dish stands for the whole order.
            removed = [
                line
                for line in lines[pk]
                if line[1] not in sold_ids
                and (line[1] in cancelled_ids or not (cancelled_ids or sold_ids))
            ]
            if not removed:
                table.record_outcome(order.number, RowOutcome.UNCHANGED)
                continue
            is_whole = removed == lines[pk]
            old = {"cancelled_at": None, "suggestions": suggestions}
            new = {"cancelled_at": now, "suggestions": None} if is_whole else old
            self.plan.updates[Order].append(RowUpdate(pk, old, new))
            self.plan.unlinks[ORDER_LINES] += removed
            detail = "cancelled" if is_whole else f"{len(removed)} of its lines cancelled"
            table.record_outcome(order.number, RowOutcome.CHANGED, detail)

    def _get_dish_id(self, restaurant_id: RowId, name: str) -> RowId:
        if (restaurant_id, key := make_dish_key(name)) not in self._dish_ids:
            values = {"restaurant_id": restaurant_id, "name": name, "key": key}
            draft = self.plan.add_draft(Dish, values | {"imported": {"name": name}})
            self._dish_ids[restaurant_id, key] = draft
        return self._dish_ids[restaurant_id, key]

    def _get_visitor_id(self, order: ParsedOrder) -> RowId | None:
        """Return None if `order` has no customer, or may predate that customer's erasure."""
        if not (key := self._visitor_keys.get(order.customer)):
            return None
        erased_at = self._erasure_times.get(key)
        if erased_at and (order.placed_at or erased_at) <= erased_at:
            return None
        if key not in self._visitor_ids:
            values = {"kind": Visitor.Kind.CUSTOMER, "key": key}
            self._visitor_ids[key] = self.plan.add_draft(Visitor, values)
        return self._visitor_ids[key]
