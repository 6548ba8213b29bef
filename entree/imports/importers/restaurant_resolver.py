"""Find or plan the restaurant that a line of a menu or of an order belongs to."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import unquote

from entree.catalogue.models import City, Restaurant, RestaurantAlias, Tombstone
from entree.common.db import read_rows
from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.imports.importers.cities import CityQuery, CityResolver, ResolvedCity, parse_city_option
from entree.imports.importers.stored_rows import DELETED_REASON
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.locations import find_time_zone, parse_city
from entree.imports.parsers.text import (
    CellError,
    clean_cell,
    convert_html,
    join_lines,
    parse_id,
)
from entree.imports.plan import ImportPlan, RowId, Values
from entree.imports.report import quote_value
from entree.imports.schema import normalize_column_name
from entree.imports.slugs import SlugAllocator, make_ref, make_slug

# These columns may name a supplier or a till, so --restaurant replaces them.
_WEAK_COLUMNS = ("vendor", "location")


@dataclass(frozen=True)
class ResolvedRestaurant:
    id: RowId  # 0 if a curator deleted it
    listed_id: RowId  # the restaurant that the file names, which may have been merged into `id`
    city: ResolvedCity
    ref: str
    name: str

    @property
    def public_id(self) -> str:
        return f"{self.city.values['slug']}:{self.ref}"


class RestaurantQuery(NamedTuple):
    source_id: str
    name: str  # or a ref, or a public id such as chicago:17
    city: CityQuery | None


def resolve_restaurants(
    table: MappedTable, plan: ImportPlan, *, locate_cities: bool = False
) -> dict[int, ResolvedRestaurant]:
    """Return each row's restaurant. Skip the rows whose restaurant cannot be found or created.

    With `locate_cities`, a city without a time zone gets that of its position.
    """
    cities = CityResolver(plan, table.options)
    resolver = RestaurantResolver(cities, plan)
    queries = _read_queries(table)
    # One name in common with the 1990s guide is chance. If it has them all, the file is about it.
    any_source = table.options.join or all(
        resolver.find_matches(q, any_source=True) for q in queries
    )
    restaurants: dict[int, ResolvedRestaurant] = {}
    for query, numbers in queries.items():
        try:
            restaurants |= dict.fromkeys(
                numbers, resolver.find_or_create(query, any_source=any_source)
            )
        except CellError as error:
            if len(queries) == 1:
                raise ApplicationError(
                    f"The restaurant {quote_value(query.name)} {error}."
                ) from error
            for number in numbers:
                table.skip_row(number, f"{quote_value(query.name)} {error}")
    distinct = dict.fromkeys(restaurants.values())
    for heading, is_stored in (("Known restaurants", True), ("New restaurants", False)):
        names = [
            f"{r.name} ({r.public_id})" for r in distinct if isinstance(r.id, int) == is_stored
        ]
        table.report.list_names(heading, names)
    for city in (used_cities := dict.fromkeys(restaurant.city for restaurant in distinct)):
        is_located = locate_cities and not (city.values["time_zone"] or table.options.time_zone)
        cities.fill_time_zone(
            city, find_time_zone(city.position) if is_located and city.position else ""
        )
    cities.report_cities(table.report, used_cities)
    return restaurants


class RestaurantResolver:
    def __init__(self, cities: CityResolver, plan: ImportPlan) -> None:
        self.cities, self.plan = cities, plan
        self._by_ref: dict[str, list[ResolvedRestaurant]] = defaultdict(list)
        self._by_name: dict[str, list[ResolvedRestaurant]] = defaultdict(list)
        self._refs: dict[ResolvedCity, SlugAllocator] = defaultdict(SlugAllocator)
        self._imported_cities: dict[ResolvedRestaurant, ResolvedCity | None] = {}
        by_id, merges = {}, {}
        fields = ("city", "ref", "name", "merged_into", "imported")
        for pk, city_id, ref, name, survivor_id, imported in read_rows(
            Restaurant.objects.all(), *fields
        ):
            by_id[pk] = ResolvedRestaurant(pk, pk, cities.by_id[city_id], ref, name)
            self._index_restaurant(by_id[pk], imported)
            if survivor_id:
                merges[pk] = survivor_id
        self._survivors = {pk: by_id[survivor_id] for pk, survivor_id in merges.items()}
        for _, pk, slug, ref in read_rows(
            RestaurantAlias.objects.all(), "restaurant", "city_slug", "ref"
        ):
            self._by_ref[f"{slug}:{ref}"].append(by_id[pk])
        for row in Tombstone.objects.filter(kind=Tombstone.Kind.RESTAURANT, city__isnull=False):
            deleted = ResolvedRestaurant(0, 0, cities.by_id[row.city_id or 0], row.key, row.name)
            self._index_restaurant(deleted, row.values["imported"])

    def find_matches(self, query: RestaurantQuery, *, any_source: bool) -> list[ResolvedRestaurant]:
        """Return what `query` may mean. `any_source` admits the Entrée guide and the sample."""
        source_id, name, city = query
        by_ref = self._by_ref.get(source_id or name, [])
        by_name = self._by_name.get(normalize_name(name), [])
        if source_id:  # a restaurant of that name with an id of its own is another branch
            by_name = [r for r in by_name if r.ref.startswith(make_slug(name))]
        by_public_id = (
            by_ref if ":" in name and name.partition(":")[0] in self.cities.by_slug else []
        )
        if city:
            cities = set(self.cities.find_candidates(city))
            by_ref, by_name = (
                [r for r in found if cities & {r.city, self._imported_cities[r]}]
                for found in (by_ref, by_name)
            )
        searches = [by_public_id]
        for found in (by_ref, by_name):
            searches.append([r for r in found if r.city.values["source"] == City.Source.OWN])
        if any_source or (city and city.is_url_path):
            # The ids of another system are no evidence among the Entrée guide's numbers.
            searches += [by_name] if source_id else [by_ref, by_name]
        found = next(filter(None, searches), [])
        matches: dict[RowId, ResolvedRestaurant] = {}
        for restaurant in [r for r in found if r.id] or found[:1]:
            if survivor := self._survivors.get(restaurant.id):
                matches.setdefault(survivor.id, replace(survivor, listed_id=restaurant.id))
            else:
                matches[restaurant.id] = restaurant
        return list(matches.values())

    def find_or_create(self, query: RestaurantQuery, *, any_source: bool) -> ResolvedRestaurant:
        matches = self.find_matches(query, any_source=any_source)
        if len(matches) > 1:
            ids = ", ".join(restaurant.public_id for restaurant in matches[:3])
            raise CellError(f"may be any of {len(matches)} restaurants; give an id, such as {ids}")
        if matches and not matches[0].id:
            raise CellError(DELETED_REASON)
        if matches:
            return matches[0]
        if not query.city:
            raise CellError("is not a known restaurant; give --city NAME to create it")
        return self._create_restaurant(
            query.source_id, query.name, self.cities.resolve_city(query.city)
        )

    def _create_restaurant(
        self, source_id: str, name: str, city: ResolvedCity
    ) -> ResolvedRestaurant:
        ref = make_ref(source_id) if source_id else make_slug(name, "place")
        if name.startswith(("/", "http://", "https://")):  # scraped menus name a page
            last_segment = unquote(name.partition("?")[0]).rstrip("/").rpartition("/")[2]
            source_id = source_id or name
            name = join_lines(clean_cell(last_segment.replace("-", " "))).title() or name
            ref = make_slug(name, "place")
        name, ref = name[:200], self._refs[city].allocate_slug(ref)
        imported = {"name": name, "city": city.values["slug"]} | (
            {"ref": source_id} if source_id else {}
        )
        values = {"city_id": city.id, "ref": ref, "name": name, "imported": imported}
        draft = self.plan.add_draft(Restaurant, values)
        restaurant = ResolvedRestaurant(draft, draft, city, ref, name)
        self._index_restaurant(restaurant, imported)
        return restaurant

    def _index_restaurant(self, restaurant: ResolvedRestaurant, imported: Values) -> None:
        self._refs[restaurant.city].taken.add(restaurant.ref)
        self._imported_cities[restaurant] = self.cities.by_slug.get(imported.get("city", ""))
        for ref in {restaurant.ref, imported.get("ref", restaurant.ref), restaurant.public_id}:
            self._by_ref[ref].append(restaurant)
        for name in set(
            map(normalize_name, {restaurant.name, imported.get("name", restaurant.name)})
        ):
            self._by_name[name].append(restaurant)


def _read_queries(table: MappedTable) -> dict[RestaurantQuery, list[int]]:
    """Return the row numbers of each distinct query."""
    options, column = table.options, table.get_column("restaurant")
    if not table.get_column("restaurant_ref") and not options.restaurant:
        table.require_field("restaurant", "--restaurant NAME")
    if city := parse_city_option(options.city):
        table.describe_field("city", f"replaced by {quote_value(options.city)}")
    cities = {} if city else table.read_values("city", lambda cell: CityQuery(*parse_city(cell)))
    is_weak = normalize_column_name(column) in _WEAK_COLUMNS and column not in table.mapping.chosen
    if is_weak and options.restaurant:
        table.describe_field("restaurant", f"replaced by {quote_value(options.restaurant)}")
        names = {}
    else:
        names = table.read_values("restaurant", parse_id, missing="", required=True)
    source_ids = table.read_values("restaurant_ref", parse_id, missing="", required=True)
    default_name = join_lines(clean_cell(options.restaurant))
    queries = defaultdict(list)
    for number in list(table.rows):
        source_id = source_ids.get(number, "")
        if name := join_lines(convert_html(names.get(number, ""))) or source_id or default_name:
            queries[RestaurantQuery(source_id, name[:300], city or cities.get(number))].append(
                number
            )
        else:
            table.skip_row(number, "no restaurant")
    return queries
