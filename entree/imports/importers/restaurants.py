"""Plan the import of a restaurant file."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain

from entree.catalogue.models import City, Restaurant, RestaurantAlias
from entree.common.text import normalize_name
from entree.imports.export import find_edited_fields
from entree.imports.importers.cities import CityResolver, ResolvedCity
from entree.imports.importers.city_assignment import assign_cities
from entree.imports.importers.history import ImportHistory, get_source
from entree.imports.importers.matching import RestaurantMatcher, get_identity
from entree.imports.importers.merging import MIN_EDITION_OVERLAP, SourceRow, ThreeWayMerger
from entree.imports.importers.price_levels import PriceLeveller, read_prices
from entree.imports.importers.restaurant_rows import read_details, read_identities
from entree.imports.importers.stored_rows import DELETED_REASON
from entree.imports.mapped_table import MappedTable
from entree.imports.plan import RESTAURANT_TAGS, ImportPlan, Values
from entree.imports.report import RowOutcome
from entree.imports.schema import normalize_column_name
from entree.imports.slugs import SlugAllocator, make_ref, make_slug

_EXPORT_SOURCE = "export"

type _RowsByCity = dict[ResolvedCity, list[SourceRow]]


def plan_restaurants(table: MappedTable, plan: ImportPlan) -> None:
    table.require_field("name")
    _RestaurantImporter(table, plan).plan_rows()


class _RestaurantImporter:
    def __init__(self, table: MappedTable, plan: ImportPlan) -> None:
        self.table = table
        self.resolver = CityResolver(plan, table.options)
        self.history = ImportHistory(self.resolver)
        self.merger = ThreeWayMerger(Restaurant, RESTAURANT_TAGS, table, plan)
        self.stored: dict[int, Values] = {}  # by id
        self.matches: dict[int, Values] = {}  # by row number
        self.matched_ids: set[int] = set()
        self.possible_duplicates: dict[int, Values] = {}  # by row number

    def plan_rows(self) -> None:
        rows_by_city = self._read_rows()
        self._match_rows(rows_by_city)
        source_counts = Counter(
            get_source(stored)
            for row in _iterate_rows(rows_by_city)
            if (stored := self.matches.get(row.number))
            and stored["id"] > 0
            and stored["imported"].get("layout") == row.origin["layout"]
        )
        source = max(source_counts, key=source_counts.__getitem__, default=secrets.token_hex(4))
        gone = {} if self.table.is_export else self._find_gone(source_counts, rows_by_city)
        leveller = PriceLeveller(self.merger, self.resolver, _iterate_rows(rows_by_city))
        former_refs = defaultdict(list)
        for slug, ref in RestaurantAlias.objects.values_list("city_slug", "ref"):
            former_refs[slug].append(ref)
        for city, rows in rows_by_city.items():
            in_city = [self.stored[pk] for pk in self.history.get_city_ids(city) if pk > 0]
            unlisted = [
                s for s in in_city if s["id"] not in self.matched_ids and s["id"] not in gone
            ]
            leveller.assign_levels(city, rows, [s for s in unlisted if s["city_id"] == city.id])
            refs = SlugAllocator([*(s["ref"] for s in in_city), *former_refs[city.values["slug"]]])
            # Rows with ids go first, so that no ref made from a name takes one of them.
            for row in sorted(rows, key=lambda row: "ref" not in row.origin):
                if stored := self.matches.get(row.number):
                    self._update_restaurant(row, stored)
                else:
                    row.origin["source"] = _EXPORT_SOURCE if self.table.is_export else source
                    self._create_restaurant(row, city, refs)
            rows.clear()  # the plan reuses their memory
        for stored in gone.values():
            self.merger.withdraw_row(stored, {"status": "closed"}, self._format_id(stored))
        # A new city is not needed if all of its rows matched restaurants elsewhere.
        drafts = self.merger.plan.drafts
        needed = {draft.values["city_id"] for draft in drafts[Restaurant]}
        drafts[City] = [draft for draft in drafts[City] if draft in needed]
        cities = [city for city in rows_by_city if isinstance(city.id, int) or city.id in needed]
        self.resolver.report_cities(self.table.report, cities)

    def _read_rows(self) -> _RowsByCity:
        table = self.table
        rows = read_identities(table)
        rows_by_city = assign_cities(table, rows, self.resolver, self.history)
        read_prices(table, rows)
        read_details(table, rows)
        layout = "/".join(normalize_column_name(table.get_column(f)) for f in ("name", "city"))
        checksums = table.read_values("checksum", str)
        for number, tags in self.merger.tags.read_tags().items():
            row = rows[number]
            row.tags, row.origin["layout"] = tags, layout
            if table.is_export and not table.options.overwrite:
                row.manual_fields = find_edited_fields(row.values, tags, checksums.get(number))
        return rows_by_city

    def _skip_duplicates(self, rows: list[SourceRow]) -> list[SourceRow]:
        first_rows: dict[Hashable, SourceRow] = {}
        for row in rows:
            if (first := first_rows.setdefault(get_identity(row), row)) is not row:
                shared = "id" if "ref" in row.origin else "restaurant"
                self.table.skip_row(row.number, f"the same {shared} as row {first.number}")
        return list(first_rows.values())

    def _match_rows(self, rows_by_city: _RowsByCity) -> None:
        history, matched_ids = self.history, self.matched_ids
        fields = set[str]().union(*(row.values for row in _iterate_rows(rows_by_city)))
        has_own_refs = normalize_column_name(self.table.get_column("ref")) == "ref"
        ids = {pk for city in rows_by_city for pk in history.get_city_ids(city)}
        self.stored = history.read_restaurants(ids, fields)
        for city, rows in rows_by_city.items():
            rows[:] = self._skip_duplicates(rows)
            stored = [self.stored[pk] for pk in sorted(history.get_city_ids(city) - matched_ids)]
            matcher = RestaurantMatcher(rows, stored, has_own_refs=has_own_refs)
            self.matches |= matcher.matches
            self.possible_duplicates |= matcher.possible_duplicates
            matched_ids.update(match["id"] for match in matcher.matches.values())
        relocated = {
            pk: row.number
            for row in _iterate_rows(rows_by_city)
            if row.number not in self.matches and not has_own_refs
            if (pk := history.find_by_global_id(row)) and pk not in matched_ids
        }
        matched_ids.update(relocated)
        for pk, stored_row in history.read_restaurants(relocated, fields).items():
            self.matches[relocated[pk]] = stored_row
            self.table.add_warning(
                relocated[pk], "the file now names another city; move it in the admin"
            )

    def _find_gone(
        self, source_counts: Counter[Hashable], rows_by_city: _RowsByCity
    ) -> dict[int, Values]:
        """Return the open restaurants that this file's sources once listed and no longer do."""
        table, ids_by_source = self.table, self.history.ids_by_source
        missing_ids = {
            pk
            for source, count in source_counts.items()
            if source and count >= MIN_EDITION_OVERLAP * len(ids_by_source[source])
            for pk in ids_by_source[source]
        }
        # A row that a curator merged away speaks for the restaurant that remains.
        listed_ids = set(self.matched_ids)
        for row in _iterate_rows(rows_by_city):
            if survivor_id := self.matches.get(row.number, {}).get("merged_into_id"):
                is_closed = row.values.get("status") == "closed"
                (missing_ids if is_closed else listed_ids).add(survivor_id)
        invalid_rows = table.raw.rows.keys() - table.rows.keys() - table.filtered_rows.keys()
        invalid_names = {normalize_name(table.get_title(number)) for number in invalid_rows}
        candidates = self.history.read_restaurants(missing_ids - listed_ids, ())
        return {
            pk: stored
            for pk, stored in candidates.items()
            if stored["status"] == "open"
            and not self.merger.is_edited(stored, "status")
            and normalize_name(stored["imported"].get("name", "?")) not in invalid_names
        }

    def _create_restaurant(self, row: SourceRow, city: ResolvedCity, refs: SlugAllocator) -> None:
        source_id = row.origin.get("ref")
        ref = make_ref(source_id) if source_id else make_slug(row.values["name"], "place")
        self.merger.create_row(row, {"city_id": city.id, "ref": refs.allocate_slug(ref)})
        if (other := self.possible_duplicates.get(row.number)) and other["id"] > 0:
            detail = f"may be {self._format_id(other)}, from another source; if so, merge them"
            self.table.add_warning(row.number, detail)

    def _update_restaurant(self, row: SourceRow, stored: Values) -> None:
        table = self.table
        if stored["id"] < 0:
            table.record_outcome(row.number, RowOutcome.SKIPPED, DELETED_REASON)
        elif stored["merged_into_id"]:
            table.record_outcome(
                row.number, RowOutcome.UNCHANGED, "merged into another by a curator"
            )
            if row.values.get("status") == "closed":
                table.add_warning(
                    row.number, "has closed; check the restaurant that it was merged into"
                )
        else:
            if stored["imported"].get("withdrawn"):
                row.values.setdefault("status", "open")
            if table.is_export and not table.options.overwrite:
                _keep_manual_edits(row, stored)
            self.merger.merge_row(row, stored)

    def _format_id(self, stored: Values) -> str:
        return f"{self.resolver.by_id[stored['city_id']].values['slug']}:{stored['ref']}"


def _iterate_rows(rows_by_city: _RowsByCity) -> Iterator[SourceRow]:
    return chain.from_iterable(rows_by_city.values())


def _keep_manual_edits(row: SourceRow, stored: Values) -> None:
    """Reduce a row of an export to its edited cells, so that an old export undoes nothing."""
    edited = set(row.manual_fields)
    if "price" in edited and row.values["price"] != stored["price"]:
        edited.add("price_label")
        if row.values.get("price_label") == stored["price_label"]:
            row.values["price_label"] = ""  # diners would otherwise still see the former price
    row.manual_fields, row.origin = edited, {}
    if get_source(stored) != _EXPORT_SOURCE:  # otherwise another site's exports are its source
        row.values = {name: value for name, value in row.values.items() if name in edited}
        row.tags = row.tags if "tags" in edited else {}
