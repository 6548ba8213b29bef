"""Find or plan the city that a file names. A city is a name with a country or a position."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from entree.catalogue.models import City, CityAlias, Tombstone
from entree.catalogue.models.cities import RESERVED_SLUGS
from entree.common.db import read_rows
from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.imports.importers.stored_rows import DELETED_REASON
from entree.imports.options import ImportOptions
from entree.imports.parsers.locations import (
    find_country_time_zone,
    find_time_zone,
    load_countries_by_zone,
    normalize_region,
    parse_city,
    parse_country,
)
from entree.imports.parsers.text import CellError
from entree.imports.plan import Draft, ImportPlan, RowId, RowUpdate, Values
from entree.imports.report import ImportReport, quote_value
from entree.imports.slugs import SlugAllocator, make_slug
from recommender.geography import compute_distance_km
from recommender.visit import Position

SAME_CITY_KM = 100
_SAME_DISTRICT_KM = 15
_DISTRICT_SUFFIX = re.compile(r"\s*([-–—/(]|\s\d).*")
_IDENTITY_FIELDS = ("name", "slug", "region", "country", "latitude", "longitude")


@dataclass(frozen=True)
class CityQuery:
    """What a file says about a city. Only an export gives `slug` and `source`."""

    name: str
    region: str = ""
    country: str = ""
    slug: str = ""
    source: str = ""
    time_zone: str = ""
    position: Position | None = None

    @property
    def is_url_path(self) -> bool:
        """Whether `name` is like "/venice/", which means that city, whatever its source."""
        return self.name.startswith("/")


@dataclass(eq=False)
class ResolvedCity:
    """A stored city, or one that the plan creates."""

    id: RowId
    values: Values
    position: Position | None

    def __str__(self) -> str:
        parts = dict.fromkeys(self.values[part] for part in ("name", "region", "country"))
        return f"{', '.join(filter(None, parts))} (/{self.values['slug']}/)"


class _Identity(NamedTuple):
    """A present or former name and location of `city`."""

    city: ResolvedCity
    name: str
    region: str
    country: str
    position: Position | None


class CityResolver:
    def __init__(self, plan: ImportPlan, options: ImportOptions) -> None:
        self.plan, self.options = plan, options
        self.by_id: dict[RowId, ResolvedCity] = {}
        self.by_slug: dict[str, ResolvedCity] = {}  # including former slugs
        self._by_base_name: dict[str, list[_Identity]] = defaultdict(list)
        self._deleted: set[ResolvedCity] = set()
        self._not_joined: dict[ResolvedCity, None] = {}
        self._updates: dict[int, RowUpdate] = {}
        fields = (*_IDENTITY_FIELDS, "source", "usual_prices", "time_zone")
        for pk, *row in read_rows(City.objects.all(), *fields):
            self._add_city(pk, dict(zip(fields, row, strict=True)))
        for alias in map(
            dict[str, Any], CityAlias.objects.filter(city__in=City.objects.all()).values()
        ):
            city = self.by_id[alias["city_id"]]
            # An alias without a location is another name for the city as it is now.
            if not any(alias[name] for name in ("region", "country", "latitude")):
                alias |= {name: city.values[name] for name in _IDENTITY_FIELDS[2:]}
            self._index_city(city, alias)
        self._slugs = SlugAllocator([*RESERVED_SLUGS, *self.by_slug])
        for tombstone in Tombstone.objects.filter(kind=Tombstone.Kind.CITY):
            self._deleted.add(city := ResolvedCity(0, tombstone.values, None))
            self._index_city(city, tombstone.values | {"slug": ""})

    def find_candidates(self, query: CityQuery) -> list[ResolvedCity]:
        """Return every city that `query` may mean, of any source, the nearest first."""
        cities = [identity.city for identity in self._find_identities(query)]
        return [city for city in dict.fromkeys(cities) if city not in self._deleted]

    def resolve_city(self, query: CityQuery, known: ResolvedCity | None = None) -> ResolvedCity:
        """Return `known` or the city that `query` means, and fill in its missing details.

        A new city is added to the plan. Raise CellError if `query` is ambiguous.
        """
        if not query.time_zone and query.position:
            query = replace(query, time_zone=find_time_zone(query.position))
        if not query.country and not query.slug:
            query = replace(query, country=load_countries_by_zone().get(query.time_zone, ""))
        city = known or self._find_city(query) or self._create_city(query)
        details = {"region": query.region, "country": query.country}
        self.update_city(city, {k: v for k, v in details.items() if v and not city.values[k]})
        self.fill_time_zone(city, query.time_zone)
        city.position = city.position or query.position
        return city

    def fill_time_zone(self, city: ResolvedCity, time_zone: str = "") -> None:
        """If `city` has no time zone, give it `time_zone`, that of the options or its country's."""
        if not city.values["time_zone"]:
            country, name = parse_country(city.values["country"]), city.values["name"]
            if zone := time_zone or self.options.time_zone or find_country_time_zone(country, name):
                self.update_city(city, {"time_zone": zone})

    def update_city(self, city: ResolvedCity, new: Values) -> None:
        if new and not isinstance(city.id, Draft):
            if city.id not in self._updates:
                self._updates[city.id] = RowUpdate(city.id, {}, {})
                self.plan.updates[City].append(self._updates[city.id])
            for name in new:
                self._updates[city.id].old.setdefault(name, city.values[name])
            self._updates[city.id].new.update(new)
        city.values.update(new)

    def report_cities(self, report: ImportReport, cities: Collection[ResolvedCity]) -> None:
        report.list_names("Known cities", [str(c) for c in cities if not isinstance(c.id, Draft)])
        report.list_names("New cities", [str(c) for c in cities if isinstance(c.id, Draft)])
        report.list_names(
            "Kept apart from the Entrée or sample cities of the same name; --join adds to them",
            list(map(str, self._not_joined)),
        )
        report.list_names(
            "No time zone, so no Open now; set one with --time-zone",
            [str(city) for city in cities if not city.values["time_zone"]],
        )

    def _find_identities(self, query: CityQuery) -> list[_Identity]:
        slug = query.name.strip("/")
        by_slug = []
        if not (query.country or query.region) and (city := self.by_slug.get(slug)):
            by_slug = [_Identity(city, query.name, "", "", city.position)]
        if query.is_url_path:
            return by_slug
        identities = self._by_base_name.get(_get_base_name(query.name, query.region), [])
        compatible = [i for i in identities if _is_compatible(query, i)]
        key = normalize_name(query.name)
        exact = [identity for identity in compatible if normalize_name(identity.name) == key]
        matches = exact or [i for i in compatible if _is_name_variant(query, i)]
        matches = matches or [i for i in by_slug if _is_compatible(query, i)]
        return sorted(matches, key=lambda identity: _compute_distance(query, identity) or 0)

    def _find_city(self, query: CityQuery) -> ResolvedCity | None:
        identities = self._find_identities(query)
        if query.is_url_path:
            if not identities:
                raise CellError("is the address of no city")
            return identities[0].city
        if query.slug:
            with_slug = [i for i in identities if i.city is self.by_slug.get(query.slug)]
            identities = with_slug or [i for i in identities if not isinstance(i.city.id, Draft)]
        source = query.source or City.Source.OWN
        same_source = [i for i in identities if i.city.values["source"] == source]
        live = [i for i in same_source or identities if i.city not in self._deleted]
        if same_source and not live:
            raise CellError(DELETED_REASON)
        if not same_source and not self.options.join:
            self._not_joined |= dict.fromkeys(identity.city for identity in live)
            return None
        live = [i for i in live if _compute_distance(query, i) is not None][:1] or live
        for part in ("country", "region"):  # prefer a city that is as specific as the query
            live = [i for i in live if bool(getattr(i, part)) == bool(getattr(query, part))] or live
        cities = list(dict.fromkeys(identity.city for identity in live))
        if len(cities) > 1:
            choices = " or ".join(map(str, cities[:4]))
            raise CellError(f"may be {choices}; give its country, coordinates or /slug/")
        return cities[0] if cities else None

    def _create_city(self, query: CityQuery) -> ResolvedCity:
        plain_slug = make_slug(query.name, "city")
        suffix = make_slug(query.region or query.country)[:40]
        slugs = [make_slug(query.slug), plain_slug, suffix and f"{plain_slug}-{suffix}"]
        latitude, longitude = query.position or (None, None)
        values: Values = {
            "name": query.name,
            "slug": self._slugs.allocate_slug(*filter(None, slugs)),
            "region": query.region,
            "country": query.country,
            "latitude": latitude,
            "longitude": longitude,
            "source": query.source or City.Source.OWN.value,
            "usual_prices": {},
            "time_zone": "",
        }
        city = self._add_city(self.plan.add_draft(City, values), values)
        self.by_slug.setdefault(query.slug or values["slug"], city)
        return city

    def _add_city(self, city_id: RowId, values: Values) -> ResolvedCity:
        self.by_id[city_id] = city = ResolvedCity(city_id, values, get_position(values))
        self._index_city(city, values)
        return city

    def _index_city(self, city: ResolvedCity, values: Values) -> None:
        name, region = values["name"], values["region"]
        identity = _Identity(city, name, region, values["country"], get_position(values))
        for key in {_get_base_name(name, region), _get_base_name(name, ""), normalize_name(name)}:
            self._by_base_name[key].append(identity)
        if values["slug"]:
            self.by_slug.setdefault(values["slug"], city)


def parse_city_option(text: str) -> CityQuery | None:
    try:
        return CityQuery(*parse_city(text)) if text else None
    except CellError as error:
        raise ApplicationError(f"{quote_value(text)} {error}.") from error


def get_position(values: Values) -> Position | None:
    latitude, longitude = values.get("latitude"), values.get("longitude")
    return None if latitude is None or longitude is None else (latitude, longitude)


def _get_base_name(name: str, region: str) -> str:
    """Return `name` normalized, without its `region` ("Washington D.C.") or a district."""
    words = normalize_name(_DISTRICT_SUFFIX.sub("", name) or name).split()
    for start in range(1, len(words)) if region else ():
        suffixes = (" ".join(words[start:]), "".join(words[start:]))
        if normalize_region(region) in map(normalize_region, suffixes):
            return " ".join(words[:start])
    return " ".join(words)


def _is_name_variant(query: CityQuery, identity: _Identity) -> bool:
    """Return whether two spellings with one base name mean the same city."""
    has_district = [bool(_DISTRICT_SUFFIX.search(name)) for name in (query.name, identity.name)]
    if not any(has_district):
        return True
    distance = _compute_distance(query, identity)
    # "Salzburg-Gnigl" is part of a nearby Salzburg, but "Saint-Denis" is not part of "Saint-Ouen".
    return not all(has_district) and distance is not None and distance <= _SAME_DISTRICT_KM


def _compute_distance(query: CityQuery, identity: _Identity) -> float | None:
    if query.position and identity.position:
        return compute_distance_km(query.position, identity.position)
    return None


def _is_compatible(query: CityQuery, identity: _Identity) -> bool:
    if (distance := _compute_distance(query, identity)) is not None:
        return distance <= SAME_CITY_KM
    countries = (parse_country(query.country), parse_country(identity.country))
    regions = (normalize_region(query.region), normalize_region(identity.region))
    return all(one == other or not one or not other for one, other in (countries, regions))
