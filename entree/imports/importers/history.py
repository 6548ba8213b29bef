"""Where earlier imports put each restaurant, whatever curators have done to it since.

Besides the imported values, `Restaurant.imported` has these keys:

    ref        the source's id
    city       the slug of the city that it was imported into, which aliases keep resolvable
    listed_in  the normalized name of the city in the file
    listed_as  the normalized region and country in the file
    layout     the names of the file's name and city columns; equal layouts may be one source
    source     shared by all editions of one list; if absent, the batch identifies the list
    amount     `[amount, currency]`, if the price level was computed from an amount
    withdrawn  true if an import closed or hid it, so that it reopens when it is listed again
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence

from pydantic_core import from_json

from entree.catalogue.models import Restaurant, Tombstone
from entree.common.db import read_rows, select_json_text
from entree.common.text import normalize_name
from entree.imports.importers.cities import CityQuery, CityResolver, ResolvedCity
from entree.imports.importers.merging import SourceRow
from entree.imports.importers.stored_rows import read_stored_rows
from entree.imports.plan import RESTAURANT_TAGS, Values

_IDENTITY_FIELDS = ("ref", "city_id", "batch_id", "merged_into_id", "name", "status")
_MATCHED_FIELDS = ("address", "latitude", "longitude", "price")
_MIN_GLOBAL_ID_LENGTH = 6  # shorter ids may be row numbers


class ImportHistory:
    """An index of all stored and deleted restaurants. A tombstone has a negative id."""

    def __init__(self, resolver: CityResolver) -> None:
        self.resolver = resolver
        self.ids_by_source: dict[Hashable, list[int]] = defaultdict(list)
        self._ids_by_city: dict[ResolvedCity | None, set[int]] = defaultdict(set)
        self._ids_by_global_id: dict[Hashable, int] = {}
        self._listings: dict[Hashable, list[tuple[str | None, str]]] = defaultdict(list)
        self._tombstones: dict[int, Values] = {}
        rows = read_rows(Restaurant.objects.all(), "city", "batch", select_json_text("imported"))
        for pk, city_id, batch_id, text in rows:
            self._index_restaurant(pk, city_id, imported := from_json(text))
            self.ids_by_source[get_source({"imported": imported, "batch_id": batch_id})].append(pk)
        deleted = Tombstone.objects.filter(kind=Tombstone.Kind.RESTAURANT)
        for pk, city_id, values in read_rows(deleted, "city", "values"):
            self._tombstones[-pk] = values | {"id": -pk, "city_id": city_id, "tags": []}
            self._index_restaurant(-pk, city_id, values["imported"])

    def find_former_city(self, query: CityQuery, rows: Sequence[SourceRow]) -> ResolvedCity | None:
        """Return the city that at least half of `rows` were imported into under this `query`."""
        if query.slug or query.is_url_path or not self._listings:
            return None
        keys = make_listing_keys(query)
        votes = Counter(
            self.resolver.by_slug.get(slug)
            for row in rows
            for listed_as, slug in set(self._listings.get(_make_row_key(row.values | keys), ()))
            if listed_as in (None, keys["listed_as"])
        )
        winners = [city for city, count in votes.items() if 2 * count >= len(rows)]
        return winners[0] if len(winners) == 1 else None

    def get_city_ids(self, city: ResolvedCity) -> set[int]:
        """Return the ids of the restaurants that are in `city` or were imported into it."""
        return self._ids_by_city.get(city, set())

    def find_by_global_id(self, row: SourceRow) -> int | None:
        """Return the restaurant, in any city, with the source id and the name of `row`."""
        return self._ids_by_global_id.get(_make_global_key(row.values | row.origin))

    def read_restaurants(self, ids: Collection[int], fields: Iterable[str]) -> dict[int, Values]:
        columns = [*{*_IDENTITY_FIELDS, *_MATCHED_FIELDS, *fields}]
        rows = read_stored_rows(Restaurant.objects.all(), ids, columns, RESTAURANT_TAGS)
        deleted = {pk: values for pk, values in self._tombstones.items() if pk in ids}
        return {row["id"]: row for row in rows} | deleted

    def _index_restaurant(self, pk: int, city_id: int, imported: Values) -> None:
        slug = imported.get("city", "")
        for city in (self.resolver.by_id.get(city_id), self.resolver.by_slug.get(slug)):
            self._ids_by_city[city].add(pk)
        if "listed_in" in imported:
            self._listings[_make_row_key(imported)].append((imported.get("listed_as"), slug))
        if len(imported.get("ref", "")) >= _MIN_GLOBAL_ID_LENGTH:
            self._ids_by_global_id[_make_global_key(imported)] = pk


def get_source(stored: Values) -> Hashable:
    return stored["imported"].get("source") or stored["batch_id"]


def make_listing_keys(query: CityQuery) -> Values:
    listed_as = normalize_name(f"{query.region} {query.country}")
    return {"listed_in": normalize_name(query.name), "listed_as": listed_as}


def _make_row_key(imported: Values) -> Hashable:
    return imported["listed_in"], imported.get("name"), imported.get("latitude")


def _make_global_key(imported: Values) -> Hashable:
    return imported.get("layout"), imported.get("ref"), imported.get("name")
