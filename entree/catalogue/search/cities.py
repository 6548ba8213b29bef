"""City search, by name or by position."""

import tomllib
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from django.conf import settings

from entree.catalogue.invalidation import get_catalogue_revision
from entree.catalogue.models import City, CityAlias
from entree.catalogue.search.name_index import (
    NO_MATCH_COST,
    NameIndex,
    find_lowest_cost_rows,
    tokenize_query,
)
from entree.catalogue.search.tokenizer import Phrase, tokenize_phrase
from entree.common.text import normalize_name
from recommender.geography import compute_distances_km, to_unit_vectors
from recommender.visit import Position

_MAX_NAME_WORDS = 4


@dataclass(frozen=True, eq=False)
class CityIndex:
    """The cities that have an open restaurant, in descending order of size."""

    ids_by_name: dict[Phrase, int]  # the largest city with each name, alias or translation
    ids: np.ndarray
    sizes: np.ndarray
    revisions: dict[int, int]
    positions: np.ndarray  # shape (cities, 2); NaN where unknown
    names: NameIndex  # each name or alias, with its country
    name_city_rows: np.ndarray  # for each name, the row of its city

    def reduce_by_city(self, costs: np.ndarray) -> np.ndarray:
        """Return each city's lowest cost, given `costs` with one value for each name."""
        best = np.full(len(self.ids), NO_MATCH_COST, dtype=np.int32)
        np.minimum.at(best, self.name_city_rows, costs)
        return best


def search_cities(query: str, limit: int = 10, *, allow_typos: bool = True) -> list[City]:
    """Return up to `limit` cities that match `query`, or the largest if it is empty."""
    city_index, words = load_city_index(get_catalogue_revision()), tokenize_query(query)
    rows = np.arange(len(city_index.ids))[:limit]
    for is_tolerant in sorted({False, allow_typos}) if words else ():
        costs = sum(
            city_index.names.compute_word_costs(word, allow_typos=is_tolerant, is_first=index == 0)
            for index, word in enumerate(words)
        )
        rows = find_lowest_cost_rows(city_index.reduce_by_city(np.asarray(costs)), limit)
        if len(rows) == limit:
            break
    return _load_cities(city_index.ids[rows])


def find_named_city(text: str) -> City | None:
    """Return the largest city whose whole name stands in `text`, such as "pizza chicago"."""
    city_index, words = load_city_index(get_catalogue_revision()), tokenize_phrase(text)
    phrases = (
        words[start : start + length]
        for start in range(len(words))
        for length in range(1, _MAX_NAME_WORDS + 1)
    )
    named_ids = list(filter(None, map(city_index.ids_by_name.get, phrases)))
    return next(iter(_load_cities(city_index.ids[np.isin(city_index.ids, named_ids)][:1])), None)


def find_nearest_cities(position: Position, limit: int = 5) -> list[City]:
    city_index = load_city_index(get_catalogue_revision())
    has_position = ~np.isnan(city_index.positions).any(axis=1)
    distances = compute_distances_km(to_unit_vectors(city_index.positions[has_position]), position)
    return _load_cities(city_index.ids[has_position][np.argsort(distances, kind="stable")[:limit]])


@lru_cache(maxsize=1)
def load_city_index(revision: int) -> CityIndex:
    """Build the index. `revision` is only the cache key."""
    listed = City.objects.filter(size__gt=0).order_by("-size", "name", "pk")
    fields = ("pk", "size", "revision", "name", "country", "latitude", "longitude")
    cities: list[Any] = list(listed.values_list(*fields, named=True))
    row_by_id = {city.pk: row for row, city in enumerate(cities)}
    aliases = CityAlias.objects.values_list("city", "name")
    names = [(row, city.name) for row, city in enumerate(cities)]
    names += [(row_by_id[city], name) for city, name in aliases if city in row_by_id]
    translations = _read_translations()
    names += [
        (row, other) for row, name in names for other in translations.get(normalize_name(name), ())
    ]
    return CityIndex(
        ids_by_name={
            tokenize_phrase(name): cities[row].pk for row, name in sorted(names, reverse=True)
        },
        ids=np.array(list(row_by_id), dtype=np.int64),
        sizes=np.array([city.size for city in cities], dtype=np.int64),
        revisions={city.pk: city.revision for city in cities},
        positions=np.array([city[-2:] for city in cities], dtype=float).reshape(-1, 2),
        names=NameIndex(f"{name} {cities[row].country}" for row, name in names),
        name_city_rows=np.array([row for row, _ in names], dtype=np.int64),
    )


@cache
def _read_translations() -> dict[str, list[str]]:
    """Return the other names of each well-known city, by its normalized name."""
    path = settings.BASE_DIR / "fixtures" / "vocabulary" / "city_names.toml"
    groups = [line.split(", ") for line in tomllib.loads(path.read_text("utf-8"))["names"]]
    return {normalize_name(n): [other for other in g if other != n] for g in groups for n in g}


def _load_cities(ids: np.ndarray) -> list[City]:
    cities = City.objects.in_bulk(ids.tolist())
    return [cities[pk] for pk in ids.tolist() if pk in cities]
