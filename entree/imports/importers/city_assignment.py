"""Assign each row of a restaurant file to a city."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from entree.catalogue.models import City
from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.imports.importers.cities import (
    SAME_CITY_KM,
    CityQuery,
    CityResolver,
    ResolvedCity,
    get_position,
    parse_city_option,
)
from entree.imports.importers.history import ImportHistory, make_listing_keys
from entree.imports.importers.merging import SourceRow
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.locations import (
    find_time_zone,
    load_countries_by_zone,
    parse_city,
    parse_country,
    parse_time_zone,
)
from entree.imports.parsers.text import CellError, join_lines
from entree.imports.report import quote_value
from entree.imports.schema import normalize_column_name
from recommender.geography import compute_distance_km
from recommender.visit import Position

_MAX_OUTLIER_SHARE = 1 / 20  # up to two distant rows below this share are errors, not a city
_INVALID_POSITION_KM = 500
_NEAREST_CITY_KM = 15  # a row with only a position joins a city within this distance
_MAX_CLUSTERS = 50

type Cluster = list[SourceRow]


def assign_cities(
    table: MappedTable, rows: dict[int, SourceRow], resolver: CityResolver, history: ImportHistory
) -> dict[ResolvedCity, Cluster]:
    """Return the `rows` by city, and skip those that have none."""
    option = parse_city_option(table.options.city)
    queries = _read_city_queries(table, option)
    groups: dict[CityQuery, Cluster] = defaultdict(list)
    for number, query in queries.items():
        groups[query].append(rows[number])
    clusters = []
    for query, group in groups.items():
        if option and (query.name, query.region) == (option.name, option.region):
            parts = [_skip_distant_rows(table, query, group, resolver)]
        else:
            parts = [group] if query.slug else list(_split_by_position(table, group))
        clusters += [(replace(query, position=_compute_centroid(p)), p) for p in parts if p]
    clusters.sort(key=lambda pair: _get_resolution_order(*pair))
    by_city: dict[ResolvedCity, Cluster] = defaultdict(list)
    for query, cluster in clusters:
        try:
            city = resolver.resolve_city(query, history.find_former_city(query, cluster))
        except CellError as error:
            for row in cluster:
                table.skip_row(row.number, f"{quote_value(query.name)} {error}")
        else:
            by_city[city] += cluster
            origin = {"city": city.values["slug"]} | make_listing_keys(query)
            for row in cluster:
                row.origin |= origin
    for number in [number for number in table.rows if number not in queries]:
        if nearest := _find_nearest_city(rows[number], resolver):
            rows[number].origin |= {"city": nearest.values["slug"], "listed_in": ""}
            by_city[nearest].append(rows[number])
        else:
            table.skip_row(number, "no city")
    return {city: sorted(group, key=lambda row: row.number) for city, group in by_city.items()}


def _get_resolution_order(query: CityQuery, rows: Cluster) -> tuple[int, ...]:
    """Specific queries go first, so that vague ones can join them. Large cities get plain slugs."""
    word_count = len(normalize_name(query.name).split())
    return not query.position, not query.country, -len(rows), word_count, rows[0].number


def _read_city_queries(table: MappedTable, option: CityQuery | None) -> dict[int, CityQuery]:
    """Return a query for each row that names a city, or else falls back on `option`."""
    if not option:
        table.require_field("city", "--city NAME")
    elif _is_city_column_replaced(table):
        table.describe_field("city", f"replaced by {quote_value(table.options.city)}")
        countries = set(table.read_values("country", parse_country).values()) - {None, ""}
        if len(countries) == 1 and not option.country:
            option = replace(option, country=countries.pop())
        return dict.fromkeys(table.rows, option)
    else:
        table.describe_field("city", f"or {quote_value(table.options.city)} where it is empty")
    cities = table.read_values("city", parse_city, missing=(), required=True)
    countries_by_row = table.read_values("country", parse_country)
    regions, slugs = (table.read_values(field, join_lines) for field in ("region", "city_slug"))
    zones = table.read_values("time_zone", parse_time_zone)
    sources = table.read_values("city_source", lambda cell: cell * (cell in City.Source.values))
    spellings = _choose_spellings([city.name for city in cities.values() if city])
    queries = {}
    for number, city in cities.items():
        if not city:
            if option:
                queries[number] = option
            continue
        name, region, country = spellings[city.name], city.region, city.country
        if table.is_export:
            cells = (table.rows[number].get(table.get_column(f), "") for f in ("city", "country"))
            (name, country), region = map(join_lines, cells), ""
        queries[number] = CityQuery(
            name[:120],
            region or (regions.get(number) or "")[:80],
            country[:80] or countries_by_row.get(number) or "",
            slugs.get(number) or "",
            sources.get(number) or "",
            zones.get(number) or "",
        )
    return queries


def _choose_spellings(names: list[str]) -> dict[str, str]:
    """Map each of `names` to the most common spelling, preferring mixed case to "GRAZ"."""
    counts = Counter(names)
    best: dict[str, str] = {}
    for name in sorted(counts, key=lambda n: (n.isupper() or n.islower(), -counts[n], len(n))):
        best.setdefault(normalize_name(name), re.sub(r"(?<=\w{3})[.;:]$", "", name))
    return {name: best[normalize_name(name)] for name in counts}


def _is_city_column_replaced(table: MappedTable) -> bool:
    """--city replaces a column that may name districts, and one that names one city throughout."""
    cells, column = table.get_cells("city"), normalize_column_name(table.get_column("city"))
    has_districts = column in ("addrcity", "locality") or (
        column == "location" and not all("," in cell for cell in cells[:5])
    )
    return not cells or has_districts or (len(cells) == len(table.rows) and len(set(cells)) == 1)


def _cluster_rows(rows: Cluster) -> tuple[list[Cluster], Cluster]:
    """Return clusters of nearby rows, the largest first, and the rows without a position."""
    clusters: dict[Position, Cluster] = {}
    unlocated = []
    for row in rows:
        if not (position := get_position(row.values)):
            unlocated.append(row)
            continue
        seeds = (seed for seed in clusters if compute_distance_km(seed, position) <= SAME_CITY_KM)
        clusters.setdefault(next(seeds, position), []).append(row)
        if len(clusters) > _MAX_CLUSTERS:
            raise ApplicationError(
                f"Row {row.number} and others are in one city but lie all over the map. "
                "Check the coordinates, or leave them out with --ignore COLUMN."
            )
    return sorted(clusters.values(), key=len, reverse=True), unlocated


def _split_by_position(table: MappedTable, rows: Cluster) -> Iterator[Cluster]:
    """Split `rows`, which name one city, into the distant cities of that name."""
    clusters, unlocated = _cluster_rows(rows)
    main, *others = clusters or [[]]
    for cluster in others:
        if len(cluster) > min(2, _MAX_OUTLIER_SHARE * len(main)):
            yield cluster
            continue
        unlocated += cluster
        if (distance := _compute_separation(main, cluster)) > _INVALID_POSITION_KM:
            for row in cluster:
                row.values |= {"latitude": None, "longitude": None}
                table.add_warning(
                    row.number, f"its position, {distance:,.0f} km from its city, was left out"
                )
    yield main + unlocated


def _skip_distant_rows(
    table: MappedTable, query: CityQuery, rows: Cluster, resolver: CityResolver
) -> Cluster:
    """Return the `rows` that can be in the city of --city, and skip the others."""
    clusters, unlocated = _cluster_rows(rows)
    if len(clusters) < 2:
        return rows
    name = normalize_name(query.name)

    def score_cluster(cluster: Cluster) -> tuple[bool, bool, bool, bool, int]:
        position = _compute_centroid(cluster) or (0, 0)
        zone = find_time_zone(position)
        cells = (cell for row in cluster[:20] for cell in table.rows[row.number].values())
        return (
            any(
                city.position and compute_distance_km(city.position, position) <= SAME_CITY_KM
                for city in resolver.find_candidates(query)
            ),
            normalize_name(zone.rpartition("/")[2]) == name,
            load_countries_by_zone().get(zone) == query.country,
            any(f" {name} " in f" {normalize_name(cell)} " for cell in cells),
            len(cluster),
        )

    main, *others = sorted(clusters, key=score_cluster, reverse=True)
    if score_cluster(main) == score_cluster(others[0]):
        raise ApplicationError(
            f"Rows {main[0].number} and {others[0][0].number} lie "
            f"{_compute_separation(main, others[0]):,.0f} km apart, so only one can be in "
            f"{query.name}. Remove the rows that are elsewhere, or give each row its city."
        )
    for cluster in others:
        distance = _compute_separation(main, cluster)
        if distance <= SAME_CITY_KM:
            unlocated += cluster
            continue
        for row in cluster:
            table.skip_row(row.number, f"lies {distance:,.0f} km from {query.name}")
    return main + unlocated


def _find_nearest_city(row: SourceRow, resolver: CityResolver) -> ResolvedCity | None:
    if not (position := get_position(row.values)):
        return None
    distances = {
        city: compute_distance_km(city.position, position)
        for city in resolver.by_id.values()
        if city.position
        and abs(city.position[0] - position[0]) < 0.2
        and city.values["source"] == City.Source.OWN
    }
    nearby = [city for city, distance in distances.items() if distance <= _NEAREST_CITY_KM]
    return min(nearby, key=distances.__getitem__, default=None)


def _compute_separation(one: Cluster, other: Cluster) -> float:
    return compute_distance_km(_compute_centroid(one) or (0, 0), _compute_centroid(other) or (0, 0))


def _compute_centroid(rows: Cluster) -> Position | None:
    positions = [position for row in rows if (position := get_position(row.values))]
    if not positions:
        return None
    latitudes, longitudes = zip(*positions, strict=True)
    return fmean(latitudes), fmean(longitudes)
