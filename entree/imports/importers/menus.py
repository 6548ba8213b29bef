"""Plan the import of menus, which have a row for each dish or for each of its variants."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from entree.catalogue.charges import is_charge
from entree.catalogue.models import Category, CategoryAlias, Dish, Tombstone
from entree.common.db import read_rows
from entree.common.text import normalize_name
from entree.imports.importers.merging import MIN_EDITION_OVERLAP, SourceRow, ThreeWayMerger
from entree.imports.importers.restaurant_resolver import ResolvedRestaurant, resolve_restaurants
from entree.imports.importers.stored_rows import (
    DELETED_REASON,
    DishKey,
    make_dish_key,
    read_deleted_dishes,
    read_deleted_keys,
    read_dishes,
)
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.attributes import parse_available
from entree.imports.parsers.numbers import find_decimal_mark, parse_amount
from entree.imports.parsers.text import is_boolean
from entree.imports.plan import DISH_TAGS, ImportPlan, RowId, Values
from entree.imports.report import RowOutcome

CHARGE_REASON = "a fee, a tip or the like, and not a dish"
_STORED_FIELDS = (
    *("name", "description", "available", "category_id"),
    *("price", "is_minimum_price", "currency"),
)
# Sections that repeat the dishes of other sections.
_PROMOTIONAL = re.compile(
    r"popular|best ?sell|featured|recommend|favou?rite|offers|deals|\bnew\b|most ordered|"
    r"beliebt|oblibene|doporuc|nejprodavan"
)


def plan_menus(
    table: MappedTable, plan: ImportPlan, owner: ResolvedRestaurant | None = None
) -> None:
    """If `owner` is given, `table` is its whole menu, whatever else was imported for it before."""
    table.require_field("dish")
    names = table.read_text("dish", 200, required=True)
    skip_charges(table, names)
    restaurants = dict.fromkeys(table.rows, owner) if owner else resolve_restaurants(table, plan)
    merger = ThreeWayMerger(Dish, DISH_TAGS, table, plan)
    categories = _CategoryResolver(plan)
    groups: dict[tuple[ResolvedRestaurant, str], list[SourceRow]] = defaultdict(list)
    for row in _read_rows(table, names, merger, categories):
        groups[restaurants[row.number], make_dish_key(row.values["name"])].append(row)
    restaurant_ids = {pk for r in set(restaurants.values()) for pk in (r.id, r.listed_id)}
    stored = read_dishes(restaurant_ids, *_STORED_FIELDS)
    deleted = read_deleted_dishes(restaurant_ids) - stored.keys()
    first_rows: dict[DishKey | int, int] = {}
    # A restaurant's own rows take precedence over those of one that was merged into it.
    for (restaurant, _), group in sorted(
        groups.items(), key=lambda g: g[0][0].id != g[0][0].listed_id
    ):
        for row in _split_by_section(table, group, restaurant, stored):
            name_key = make_dish_key(row.values["name"])
            key = (restaurant.id, name_key)
            # After a merge, the duplicate keeps the dishes that both restaurants had.
            dish = stored.get((restaurant.listed_id, name_key)) or stored.get(key)
            if (
                first := first_rows.setdefault(dish["id"] if dish else key, row.number)
            ) != row.number:
                table.skip_row(row.number, f"already on this menu, in row {first}")
            elif dish:
                if dish["imported"].get("withdrawn"):
                    row.values.setdefault("available", True)
                if merger.merge_row(row, _to_comparable(dish, row, categories)):
                    categories.replace_name_with_id(plan.updates[Dish][-1].old)
                    categories.replace_name_with_id(plan.updates[Dish][-1].new)
            elif key in deleted:
                table.record_outcome(row.number, RowOutcome.SKIPPED, DELETED_REASON)
            else:
                draft = merger.create_row(row, {"restaurant_id": restaurant.id, "key": name_key})
                categories.replace_name_with_id(draft.values)
    _withdraw_missing_dishes(merger, restaurants, stored, set(first_rows), is_whole=bool(owner))
    table.report.list_names("New categories", plan.get_draft_names(Category))


def skip_charges(table: MappedTable, names: dict[int, str]) -> None:
    """Skip the rows whose name in `names`, or whose item type, denotes a charge."""
    item_types = table.read_values("item_type", str, missing="")
    for number in list(table.rows):
        if is_charge(names.get(number, "")) or is_charge(item_types.get(number, "")):
            table.skip_row(number, CHARGE_REASON)


def _read_rows(
    table: MappedTable, names: dict[int, str], merger: ThreeWayMerger, categories: _CategoryResolver
) -> list[SourceRow]:
    rows = {
        number: SourceRow(number, {"name": names[number]}, tags)
        for number, tags in merger.tags.read_tags().items()
    }
    for number, heading in table.read_text("category", 120).items():
        rows[number].values["category"] = categories.get_name(heading.rpartition(" > ")[2])
    for number, description in table.read_text("description", 2000, multiline=True).items():
        rows[number].values["description"] = description
    for field, parse in (("available", parse_available), ("unavailable", _parse_unavailable)):
        for column in table.get_columns(field):
            answers = table.read_values(field, parse, missing=True, column=column)
            for number, is_available in answers.items():
                values = rows[number].values
                values["available"] = is_available and values.get("available", True)
    _read_prices(table, rows)
    return list(rows.values())


def _read_prices(table: MappedTable, rows: dict[int, SourceRow]) -> None:
    column = table.get_column("price")
    decimal = table.options.decimal or find_decimal_mark(table.get_cells("price"), column)
    meaning = f"amounts, with the decimal mark “{decimal}”; of several, the lowest"
    table.describe_field("price", meaning)
    currencies = table.read_text("currency", 8)
    amounts = table.read_values("price", partial(parse_amount, decimal=decimal))
    for number, amount in amounts.items():
        values = rows[number].values
        values["price"] = f"{amount.low:.2f}" if amount else None
        values["is_minimum_price"] = bool(amount and amount.is_minimum)
        if currency := (amount and amount.currency) or currencies.get(number):
            values["currency"] = currency


def _parse_unavailable(cell: str) -> bool:
    """Return the availability from a column such as "Archived", in which yes means unavailable."""
    return parse_available(cell) != is_boolean(cell)


def _split_by_section(
    table: MappedTable,
    rows: list[SourceRow],
    restaurant: ResolvedRestaurant,
    stored: dict[DishKey, Values],
) -> Iterator[SourceRow]:
    """Yield a dish for each section in `rows`, which share a name, such as "Chicken (Burritos)".

    One section keeps the plain name: that of the stored dish, or else the first.
    """
    sections: dict[str, list[SourceRow]] = defaultdict(list)
    for row in rows:
        sections[row.values.get("category") or ""].append(row)
    own = [s for s in sections if s and not _PROMOTIONAL.search(normalize_name(s))] or [*sections][
        :1
    ]
    name = rows[0].values["name"]
    qualified = {section: f"{name[:130]} ({section[:60]})" for section in own}
    plain_dish = stored.get((restaurant.id, make_dish_key(name)))
    former_section = plain_dish and plain_dish["imported"].get("category")
    unnamed = [s for s in own if (restaurant.id, make_dish_key(qualified[s])) not in stored]
    plain_section = former_section if former_section in own else next(iter(unnamed), None)
    for section, variants in sections.items():
        if section not in own:
            for row in variants:
                table.skip_row(
                    row.number, f"already on this menu, in row {sections[own[0]][0].number}"
                )
            continue
        row = _combine_variants(table, variants)
        if section != plain_section:
            row.values["name"] = qualified[section]
        yield row


def _combine_variants(table: MappedTable, rows: list[SourceRow]) -> SourceRow:
    """Return one row with the lowest price on sale, and the tags that all variants on sale have."""
    first, *others = rows
    if others:
        on_sale = [row for row in rows if row.values.get("available", True)] or rows
        priced = [row for row in on_sale if float(row.values.get("price") or 0)] or on_sale
        cheapest = min(priced, key=lambda row: float(row.values.get("price") or 0))
        has_several_prices = len({row.values.get("price") for row in priced}) > 1
        first.values |= {k: v for k, v in cheapest.values.items() if k != "name" and v != ""}
        if has_several_prices and float(cheapest.values.get("price") or 0):
            first.values["is_minimum_price"] = True
        first.tags["tags"] = [
            key for key in cheapest.tags["tags"] if all(key in row.tags["tags"] for row in on_sale)
        ]
        for row in others:
            table.record_outcome(
                row.number, RowOutcome.COMBINED, f"a variant of row {first.number}"
            )
    return first


def _withdraw_missing_dishes(
    merger: ThreeWayMerger,
    restaurants: dict[int, ResolvedRestaurant],
    stored: dict[DishKey, Values],
    listed: set[DishKey | int],
    *,
    is_whole: bool,
) -> None:
    menus: dict[RowId, dict[int, Values]] = defaultdict(dict)
    for dish in stored.values():
        # A dish with only a name may have come from an order, which a file does not withdraw.
        if dish["imported"].keys() - (set() if is_whole else {"name"}) or dish["id"] in listed:
            menus[dish["restaurant_id"]][dish["id"]] = dish
    for restaurant in dict.fromkeys(r for r in restaurants.values() if r.id == r.listed_id):
        menu = menus[restaurant.id]
        if is_whole or len(menu.keys() & listed) >= MIN_EDITION_OVERLAP * len(menu):
            for pk, dish in menu.items():
                if (
                    pk not in listed
                    and dish["available"]
                    and not merger.is_edited(dish, "available")
                ):
                    merger.withdraw_row(dish, {"available": False}, restaurant.name)


def _to_comparable(dish: Values, row: SourceRow, categories: _CategoryResolver) -> Values:
    """Return `dish` in the terms of a file. Its name identifies it, and is never updated."""
    imported = dish["imported"]
    if "category" in imported:
        imported = imported | {"category": categories.get_name(imported["category"])}
    return dish | {
        "name": row.values["name"],
        "price": None if dish["price"] is None else f"{dish['price']:.2f}",
        "category": categories.names.get(dish["category_id"]),
        "imported": imported,
    }


class _CategoryResolver:
    """Identifies categories by name, and plans a new one when a dish first needs it."""

    def __init__(self, plan: ImportPlan) -> None:
        self.plan = plan
        self.names: dict[int, str] = dict(read_rows(Category.objects.all(), "name"))
        aliases = read_rows(CategoryAlias.objects.all(), "key", "category")
        self._by_key: dict[str, str | None] = dict.fromkeys(
            read_deleted_keys(Tombstone.Kind.CATEGORY)
        )
        self._by_key |= {key: self.names[pk] for _, key, pk in aliases if pk in self.names}
        self._by_key |= {normalize_name(name): name for name in self.names.values()}
        self._ids: dict[str, RowId] = {name: pk for pk, name in self.names.items()}

    def get_name(self, heading: str | None) -> str | None:
        return self._by_key.setdefault(normalize_name(heading)[:400], heading) if heading else None

    def replace_name_with_id(self, values: Values) -> None:
        if "category" in values:
            name = values.pop("category")
            if name and name not in self._ids:
                key = normalize_name(name)[:400]
                self._ids[name] = self.plan.add_draft(Category, {"name": name, "key": key})
            values["category_id"] = self._ids.get(name)
