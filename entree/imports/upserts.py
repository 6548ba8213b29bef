"""Creates or updates one restaurant or one menu, with the parsers and the merge of an import.

Unlike an import, an upsert names its restaurant, so it needs neither the import lock nor an index
of the catalogue. It also refuses an invalid value, which an import would only leave out.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.db import IntegrityError, transaction

from entree.catalogue.invalidation import defer_invalidation
from entree.catalogue.models import City, Dish, Restaurant, Tombstone
from entree.catalogue.selectors import get_city, get_restaurant
from entree.common.exceptions import ApplicationError, ConflictError, NotFoundError
from entree.imports.importers.cities import CityResolver, ResolvedCity
from entree.imports.importers.menus import plan_menus
from entree.imports.importers.merging import SourceRow, ThreeWayMerger
from entree.imports.importers.price_levels import PriceLeveller, read_prices
from entree.imports.importers.restaurant_resolver import ResolvedRestaurant
from entree.imports.importers.restaurant_rows import read_details, read_identities
from entree.imports.importers.stored_rows import (
    DELETED_REASON,
    make_dish_key,
    read_dishes,
    read_stored_rows,
)
from entree.imports.mapped_table import MappedTable
from entree.imports.options import ImportOptions
from entree.imports.parsers.text import format_list
from entree.imports.plan import RESTAURANT_TAGS, ImportPlan, Values, get_pk
from entree.imports.readers.table import RawTable
from entree.imports.report import ImportReport, RowOutcome
from entree.imports.slugs import make_ref
from entree.imports.writing import INSERTION_ORDER

_SOURCE = "api"
# In a larger city the stored median price stands, so that an upsert reads no other restaurant.
_MAX_RELEVELLED_CITY_SIZE = 200
_MAX_LISTED_ERRORS = 5


def upsert_restaurant(public_id: str, fields: Mapping[str, Any]) -> ImportReport:
    """Set `fields`, by their column names, on `public_id`. None clears a field."""

    def plan_upsert(plan: ImportPlan) -> ImportReport:
        slug, _, ref = public_id.partition(":")
        restaurant = _find_restaurant(public_id)
        city = restaurant.city if restaurant else get_city(slug)
        if restaurant is None:
            _check_new_ref(city, ref)
        names = {"name": restaurant.name} if restaurant else {}
        table = _build_table("restaurants", [names | dict(fields)])
        merger = ThreeWayMerger(Restaurant, RESTAURANT_TAGS, table, plan)
        row = _read_restaurant_row(merger, city, restaurant.pk if restaurant else 0)
        if restaurant is None:
            row.origin |= {"ref": ref, "city": city.slug, "source": _SOURCE}
            merger.create_row(row, {"city_id": city.pk, "ref": ref})
        else:
            if "name" not in fields:
                del row.values["name"]
            merger.merge_row(row, *_read_restaurants([restaurant.pk]))
        return table.report

    return _run_upsert(plan_upsert)


def replace_menu(public_id: str, dishes: Sequence[Mapping[str, Any]]) -> ImportReport:
    """Upsert `dishes` by name, and make the other imported dishes of `public_id` unavailable."""

    def plan_upsert(plan: ImportPlan) -> ImportReport:
        restaurant = _lock_restaurant(get_restaurant(public_id, include_hidden=True))
        city = ResolvedCity(restaurant.city_id, {"slug": restaurant.city.slug}, None)
        pk, table = restaurant.pk, _build_table("menus", dishes)
        plan_menus(table, plan, ResolvedRestaurant(pk, pk, city, restaurant.ref, restaurant.name))
        _refuse_entries(table, RowOutcome.WARNED)
        return table.report

    return _run_upsert(plan_upsert)


@transaction.atomic
def set_dish_availability(public_id: str, name: str, *, available: bool) -> None:
    """Set `Dish.available` as its source would, so that a later menu may change it again."""
    restaurant = _lock_restaurant(get_restaurant(public_id, include_hidden=True))
    dish = read_dishes([restaurant.pk]).get((restaurant.pk, make_dish_key(name)))
    if dish is None:
        raise NotFoundError(f"There is no “{name}” on this menu.")
    imported = dish["imported"] | {"available": available}
    Dish.objects.filter(pk=dish["id"]).update(available=available, imported=imported)


def _run_upsert(plan_upsert: Callable[[ImportPlan], ImportReport]) -> ImportReport:
    """Plan and write in one transaction. Retry once, for a row that was created concurrently."""
    for _ in range(2):
        try:
            with defer_invalidation():
                report = plan_upsert(plan := ImportPlan())
                _write_plan(plan)
        except IntegrityError:
            continue
        return report
    raise ConflictError("An import is adding the same records. Nothing was stored; send it again.")


def _find_restaurant(public_id: str) -> Restaurant | None:
    """Lock and return the restaurant. Raise `ConflictError` if it was merged into another."""
    try:
        restaurant = get_restaurant(public_id, include_hidden=True)
    except NotFoundError:
        return None
    slug, _, ref = public_id.partition(":")
    if Restaurant.objects.filter(merged_into=restaurant, city__slug=slug, ref=ref).exists():
        raise ConflictError(
            f"A curator merged “{public_id}” into “{restaurant.public_id}”. Update that one."
        )
    return _lock_restaurant(restaurant)


def _lock_restaurant(restaurant: Restaurant) -> Restaurant:
    list(Restaurant.objects.filter(pk=restaurant.pk).select_for_update(of=["self"], no_key=True))
    return restaurant


def _check_new_ref(city: City, ref: str) -> None:
    if make_ref(ref) != ref:
        raise ApplicationError(
            f"An id looks like {city.slug}:17. After the colon, use up to 120 letters, digits, "
            "dots, hyphens and underscores."
        )
    if Tombstone.objects.filter(kind=Tombstone.Kind.RESTAURANT, city=city, key=ref).exists():
        raise ConflictError(f"“{city.slug}:{ref}” {DELETED_REASON}.")


def _build_table(kind: str, records: Sequence[Mapping[str, Any]]) -> MappedTable:
    """Return a table with a row for each of `records`, whose keys are the names of fields."""
    raw = RawTable("JSON", list(dict.fromkeys(key for record in records for key in record)))
    for number, record in enumerate(records, 1):
        raw.add_row(number, ((key, _format_cell(value)) for key, value in record.items()))
        raw.rows.setdefault(number, {})  # an empty record is an error, not a blank line
    options = ImportOptions(
        mapping=[(column, column) for column in raw.columns],
        decimal=".",
        price_scale="4",
        rating_scale=5,
        close_missing=True,
    )
    return MappedTable(raw, kind, options, None)


def _format_cell(value: object) -> str:
    if isinstance(value, list):
        return format_list(value)
    return "" if value is None else str(value)


def _read_restaurant_row(merger: ThreeWayMerger, city: City, restaurant_id: int) -> SourceRow:
    table = merger.table
    if not table.get_column("name"):
        raise ApplicationError("A new restaurant needs a name.")
    rows = read_identities(table)
    read_prices(table, rows)
    read_details(table, rows)
    tags = merger.tags.read_tags()
    _refuse_entries(table, RowOutcome.SKIPPED, RowOutcome.WARNED)
    [row] = rows.values()
    row.tags = tags[row.number]
    if "amount" in row.origin:
        cities = CityResolver(merger.plan, table.options)
        others = city.restaurants.exclude(pk=restaurant_id).values_list("pk", flat=True)
        unlisted = _read_restaurants(list(others) if city.size < _MAX_RELEVELLED_CITY_SIZE else [])
        PriceLeveller(merger, cities, [row]).assign_levels(cities.by_id[city.pk], [row], unlisted)
    return row


def _read_restaurants(ids: list[int]) -> list[Values]:
    fields = Restaurant.CONTENT_FIELDS
    return list(read_stored_rows(Restaurant.objects.all(), ids, fields, RESTAURANT_TAGS))


def _refuse_entries(table: MappedTable, *outcomes: RowOutcome) -> None:
    """Raise `ApplicationError` if the report of `table` has an entry with one of `outcomes`."""
    entries = [entry for entry in table.report.entries if entry.outcome in outcomes]
    if errors := [": ".join(filter(None, (entry.name, entry.detail))) for entry in entries]:
        raise ApplicationError(f"Nothing was stored. {'; '.join(errors[:_MAX_LISTED_ERRORS])}.")


def _write_plan(plan: ImportPlan) -> None:
    """Write a small `plan` through the ORM, whose managers invalidate the caches."""

    def resolve_drafts(values: Values) -> Values:
        return {name: get_pk(value) for name, value in values.items()}

    model: Any
    for model in INSERTION_ORDER:
        drafts, manager = plan.drafts[model], model._default_manager
        if drafts:
            rows = manager.bulk_create(model(**resolve_drafts(draft.values)) for draft in drafts)
            for draft, row in zip(drafts, rows, strict=True):
                draft.pk = row.pk
        for update in plan.updates[model]:
            manager.filter(pk=update.pk).update(**resolve_drafts(update.new))
    for (link_model, owner, target, _), pairs in plan.unlinks.items():
        for owner_id, target_id in pairs:
            link_model._default_manager.filter(**{owner: owner_id, target: target_id}).delete()
    for (link_model, owner, target, _), pairs in plan.links.items():
        if links := [link_model(**resolve_drafts({owner: a, target: b})) for a, b in pairs]:
            link_model._default_manager.bulk_create(links, ignore_conflicts=True)
