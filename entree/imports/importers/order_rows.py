"""Read orders from a file, which has a row for each dish or a whole basket in one cell."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone

from entree.accounts.services import sign_customer_digest
from entree.common.text import normalize_name
from entree.imports.importers.cities import ResolvedCity
from entree.imports.importers.menus import skip_charges
from entree.imports.importers.restaurant_resolver import ResolvedRestaurant, resolve_restaurants
from entree.imports.importers.stored_rows import (
    make_dish_key,
)
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.attributes import is_cancelled_status, parse_cancelled
from entree.imports.parsers.baskets import Basket, BasketParser, is_basket_column, parse_quantity
from entree.imports.parsers.datetimes import DateTimeParser
from entree.imports.parsers.locations import find_named_time_zone, parse_time_zone
from entree.imports.parsers.text import CellError, convert_html, is_missing, parse_id
from entree.imports.plan import ImportPlan, RowId
from entree.imports.readers.table import Row
from entree.imports.report import quote_value

# Tills restart their numbers each day or shift, so one number further apart than this is reused.
_MAX_ORDER_DURATION = timedelta(hours=5)
_ANONYMOUS = {"guest", "anonymous", "anon", "walk in", "none", "unknown", "na", "gast"}
_TIME_OF_DAY = re.compile(r"(?i)\d\d?[:.]\d\d([:.]\d\d(\.\d+)?)? ?([ap]\.?m\.?|uhr)?")


@dataclass(slots=True)
class ParsedOrder:
    number: int  # of its first row that is a sale, if it has one
    restaurant: ResolvedRestaurant
    ref: str
    customer: str
    written_at: datetime | None  # as in the file, so possibly naive
    placed_at: datetime | None
    basket: Basket = field(default_factory=list)
    cancelled_basket: Basket = field(default_factory=list)
    cancelled_rows: dict[int, str] = field(default_factory=dict)  # the reason, by row number

    def is_near(self, other: datetime | None) -> bool:
        """Return whether an order with this ref at time `other` is this order."""
        if not (self.placed_at and self.written_at and other):
            return True
        # The second test covers an import made before the city had a time zone.
        is_close = abs(self.placed_at - other) <= _MAX_ORDER_DURATION
        return is_close or self.written_at.replace(tzinfo=UTC) == other


def read_orders(table: MappedTable, plan: ImportPlan) -> list[ParsedOrder]:
    dish_field = "dish" if table.get_column("dish") or not table.get_column("basket") else "basket"
    table.require_field(dish_field, "--map basket=COLUMN")
    cells = table.get_cells(dish_field)
    # A column "Items" beside a quantity has one dish in each row.
    has_baskets = is_basket_column(cells) or (
        dish_field == "basket" and not table.get_column("quantity")
    )
    time_field = _join_date_and_time(table)
    if not has_baskets:
        _fill_continuation_rows(table, time_field)
    cancelled_rows = _find_cancelled_rows(table)
    parser = BasketParser(cells) if has_baskets else None
    # A cancelled row needs no dish and no valid quantity, which a refund often negates.
    cancelled = {number: table.rows.pop(number) for number in cancelled_rows}
    baskets = _read_baskets(table, dish_field, parser)
    table.rows |= cancelled
    times = _read_times(table, time_field)
    zones = table.read_values("time_zone", parse_time_zone)
    refs = table.read_values("order", parse_id, missing="", required=True)
    customers = table.read_values("customer", _parse_customer, missing="", required=True)
    restaurants = resolve_restaurants(table, plan, locate_cities=True)
    orders: list[ParsedOrder] = []
    orders_by_key: dict[Hashable, list[ParsedOrder]] = defaultdict(list)
    city_zones = {
        city: _choose_time_zone(table, city)
        for city in {r.city: None for r in restaurants.values()}
    }
    for number in table.rows:
        restaurant, written_at = restaurants[number], times.get(number)
        ref, customer = refs.get(number, ""), customers.get(number, "")
        zone = ZoneInfo(zones.get(number) or city_zones[restaurant.city])
        placed_at = written_at and written_at.replace(tzinfo=written_at.tzinfo or zone)
        line = ParsedOrder(number, restaurant, ref, customer, written_at, placed_at)
        key: Hashable = (restaurant.listed_id, ref) if ref else number
        # Without ids, lines are one order if they share a time of day, or a customer and a date.
        if not (ref or has_baskets) and written_at and (customer or written_at.time() != time()):
            key = (restaurant.listed_id, customer, written_at)
        order = next((o for o in reversed(orders_by_key[key]) if line.is_near(o.placed_at)), None)
        if not order:
            orders_by_key[key].append(order := line)
            orders.append(order)
        order.customer = order.customer or customer
        if number in cancelled_rows:
            order.cancelled_rows[number] = cancelled_rows[number]
            order.cancelled_basket += _parse_cancelled_dishes(
                table, cancelled[number], dish_field, parser
            )
        else:
            order.basket += baskets[number]
    _assign_refs(orders)
    return orders


def _join_date_and_time(table: MappedTable) -> str:
    """Return the field that holds the full timestamp, after joining separate columns."""
    date_column, time_column = table.get_column("date"), table.get_column("time")
    if not date_column or not time_column:
        return "time" if time_column else "date"
    if not all(_TIME_OF_DAY.fullmatch(cell) for cell in table.get_cells("time")[:20]):
        table.describe_field("date", "not needed, since the times hold their dates")
        return "time"
    for number, row in table.rows.items():
        if date_column in row and time_column in row:
            date = row[date_column].removesuffix(" 00:00:00")  # a spreadsheet's date cell
            table.rows[number] = row | {date_column: f"{date} {row[time_column]}"}
    return "date"


def _fill_continuation_rows(table: MappedTable, time_field: str) -> None:
    """Copy an order's id, time and status to those of its lines that leave them blank."""
    if not (order_column := table.get_column("order")):
        return
    identity_fields = (time_field, "restaurant", "restaurant_ref", "customer")
    identity = [column for field in identity_fields for column in table.get_columns(field)]
    inherited = [order_column, *identity, *table.get_columns("status")]
    time_column = table.get_column(time_field)
    by_ref: dict[str | None, Row] = {}
    by_time: dict[Hashable, Row] = {}
    previous = None
    for row in table.rows.values():
        if is_missing(row.get(order_column, ""), is_name=True):
            del row[order_column]
        elif order_column in row and time_column in row:
            by_time.setdefault(tuple(map(row.get, identity)), row)
    for number, row in table.rows.items():
        if order_column in row:
            source = by_ref.get(row[order_column])
        elif time_column in row and ":" in row[time_column].replace("00:00:00", ""):
            source = by_time.get(tuple(map(row.get, identity)), previous)
        else:
            source = None if time_column in row else previous
        if source and all(
            row[column] == source.get(column) for column in identity if column in row
        ):
            row = table.rows[number] = {c: source[c] for c in inherited if c in source} | row
        by_ref[row.get(order_column)] = previous = row


def _find_cancelled_rows(table: MappedTable) -> dict[int, str]:
    """Return the reason why each cancelled row is no sale, by row number."""
    reasons: dict[int, str] = {}
    for name, parse in (("status", is_cancelled_status), ("cancelled", parse_cancelled)):
        table.describe_field(name, "cancelled, voided and refunded lines are no sales")
        for column in table.get_columns(name):
            for number, is_cancelled in table.read_values(name, parse, column=column).items():
                if is_cancelled:
                    cell = quote_value(table.rows[number][column])
                    reasons.setdefault(number, f"not a sale: {column} is {cell}")
    return reasons


def _parse_cancelled_dishes(
    table: MappedTable, row: Row, field: str, parser: BasketParser | None
) -> Basket:
    """Return the dishes of a cancelled `row`. An invalid quantity counts as 1."""
    cell, quantity = (row.get(table.get_column(name), "") for name in (field, "quantity"))
    if not cell or is_missing(cell, is_name=True):
        return []
    with suppress(CellError):
        return parser(cell) if parser else [(convert_html(cell), parse_quantity(quantity))]
    return [(convert_html(cell), 1)]


def _choose_time_zone(table: MappedTable, city: ResolvedCity) -> str:
    """Return the zone of the times that have no offset, and report it if it is a guess."""
    if zone := city.values["time_zone"]:
        return str(zone)
    zone = find_named_time_zone(city.values["name"], city.values["country"]) or "UTC"
    if table.get_column("time") or table.get_column("date"):
        table.report.notes.append(f"Times without an offset in {city} are read as {zone}.")
    return zone


def _read_baskets(table: MappedTable, field: str, parser: BasketParser | None) -> dict[int, Basket]:
    if parser:
        table.describe_field(field, parser)
        table.describe_field("quantity", "not needed, since the baskets hold the quantities")
        return table.read_values(field, parser, required=True)
    names = table.read_text(field, 200, required=True)
    skip_charges(table, names)
    quantities = table.read_values("quantity", parse_quantity, missing=1, required=True)
    return {number: [(names[number], quantities.get(number, 1))] for number in table.rows}


def _read_times(table: MappedTable, field: str) -> dict[int, datetime]:
    """Return each row's time. Skip the rows whose time is missing, invalid or in the future."""
    if not (column := table.get_column(field)):
        table.report.notes.append("The file has no times, so its orders count as placed now.")
        return {}
    parser = DateTimeParser(column, set(table.get_cells(field)), table.options.dates)
    table.describe_field(field, parser)
    latest = timezone.now() + timedelta(days=2)

    def parse_past_time(cell: str) -> datetime:
        value = parser(cell)
        if value.replace(tzinfo=UTC) > latest:  # it would make every real order look old
            raise CellError("is in the future")
        return value

    return table.read_values(field, parse_past_time, required=True)


def _parse_customer(cell: str) -> str:
    """Return "" for a placeholder such as "guest", which must not become one customer."""
    return "" if normalize_name(cell) in _ANONYMOUS else parse_id(cell)


def _assign_refs(orders: Iterable[ParsedOrder]) -> None:
    """Give each order without a usable id a digest of its content, which is stable across runs."""
    counts: Counter[tuple[RowId, str]] = Counter()
    for order in orders:
        if not 0 < len(order.ref) <= 100:
            basket = order.basket or order.cancelled_basket
            lines = sorted((make_dish_key(name), quantity) for name, quantity in basket)
            content = order.ref or f"{order.written_at} {order.customer} {lines}"
            digest = sign_customer_digest(hashlib.sha256(content.encode()).hexdigest()[:24])[:24]
            counts[order.restaurant.id, digest] += 1
            order.ref = f"{digest}-{counts[order.restaurant.id, digest]}"
