"""The index of all open restaurants' names. After an edit, only what has changed is read again."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Q, QuerySet

from entree.catalogue.invalidation import get_catalogue_revision
from entree.catalogue.journal import find_changed_ids
from entree.catalogue.models import City, Restaurant
from entree.catalogue.search.cities import CityIndex, load_city_index
from entree.catalogue.search.name_index import NO_MATCH_COST, NameIndex
from entree.common.background import background_thread
from entree.common.db import read_rows
from recommender.geography import compute_distances_km, to_unit_vectors

_MAX_DELTA_SIZE = 2000
_MAX_CITY_RELOAD_SIZE = 100  # reading a city this small is as quick as reading its journal
_CITY_MATCH_COST = 4  # added when a word matches the city's name instead of the restaurant's


@dataclass(frozen=True, eq=False)
class IndexSegment:
    revisions: dict[int, int]  # of each city, from before the rows were read
    ids: np.ndarray
    city_ids: np.ndarray
    rating_costs: np.ndarray  # 0 to 2: breaks ties in favour of higher ratings
    names: NameIndex

    @classmethod
    def load(cls, city_index: CityIndex, restaurants: QuerySet[Restaurant]) -> IndexSegment:
        open_restaurants = restaurants.filter(status=Restaurant.Status.OPEN)
        columns = array("q")

        def iter_names() -> Iterator[str]:
            fields = ("city", "name", "other_names", "rating")
            for pk, city, name, other_names, rating in read_rows(open_restaurants, *fields):
                columns.extend((pk, city, sum((rating or 0) < threshold for threshold in (4, 4.5))))
                yield f"{name} {other_names}"

        index = NameIndex(iter_names())
        ids, city_ids, rating_costs = np.array(columns).reshape(-1, 3).T
        return cls(city_index.revisions, ids, city_ids, rating_costs.astype(np.int8), index)

    def match_word(self, word: str, *, allow_typos: bool) -> np.ndarray:
        return self.names.match_words([word], allow_typos=allow_typos) + self.rating_costs


class _Changes(NamedTuple):
    """What differs from a base segment."""

    city_ids: Sequence[int] = ()  # any of their restaurants may have changed
    restaurant_ids: Sequence[int] = ()


class SearchIndex:
    """A base segment of all restaurants, and a delta segment of those changed since its loading."""

    def __init__(self, city_index: CityIndex, base: IndexSegment, changes: _Changes) -> None:
        self.city_index, self.base = city_index, base
        is_changed = Q(city__in=changes.city_ids) | Q(pk__in=changes.restaurant_ids)
        self._delta = IndexSegment.load(city_index, Restaurant.objects.filter(is_changed))
        self.ids = np.concatenate([base.ids, self._delta.ids])
        self.city_ids = np.concatenate([base.city_ids, self._delta.city_ids])
        self._stale_mask = ~np.isin(self.city_ids, city_index.ids)
        self._stale_mask[: len(base.ids)] |= np.isin(base.city_ids, changes.city_ids)
        self._stale_mask[: len(base.ids)] |= np.isin(base.ids, changes.restaurant_ids)
        id_order = np.argsort(city_index.ids)
        indices = np.where(
            self._stale_mask, 0, np.searchsorted(city_index.ids[id_order], self.city_ids)
        )
        self._city_rows = id_order[indices] if len(id_order) else indices

    def match_words(self, words: list[str], *, allow_typos: bool) -> np.ndarray:
        """Return the cost for each of `ids`. Words after the first may match the city's name."""
        segments = (self.base, self._delta)
        total = np.concatenate(
            [segment.match_word(words[0], allow_typos=allow_typos) for segment in segments]
        )
        total[self._stale_mask] = NO_MATCH_COST
        for word in words[1:]:
            if total.min(initial=NO_MATCH_COST) >= NO_MATCH_COST:
                break
            name_costs = np.concatenate(
                [
                    segment.names.compute_word_costs(word, allow_typos=allow_typos)
                    for segment in segments
                ]
            )
            city_costs = self.city_index.reduce_by_city(
                self.city_index.names.compute_word_costs(word, allow_typos=allow_typos)
            )
            total += np.minimum(name_costs, city_costs[self._city_rows] + _CITY_MATCH_COST)
        return total

    def measure_city_distances(self, city: City) -> np.ndarray:
        """Return, for each of `ids`, the kilometres from `city` to its city; NaN if unknown."""
        position = tuple(np.array([city.latitude, city.longitude], dtype=float))
        distances = compute_distances_km(to_unit_vectors(self.city_index.positions), position)
        return distances[self._city_rows]

    def list_respacings(self, words: list[str]) -> list[list[str]]:
        return [
            *self.base.names.iter_respacings(words),
            *self._delta.names.iter_respacings(words),
        ]


_latest_index: SearchIndex | None = None


def get_search_index() -> SearchIndex:
    """Return the current index, or the previous one while the background thread reloads it."""
    global _latest_index
    city_index, previous = load_city_index(get_catalogue_revision()), _latest_index
    if previous and previous.city_index is city_index:
        return previous
    changes = _find_changes(previous.base, city_index) if previous else None
    if previous and changes:
        index = SearchIndex(city_index, previous.base, changes)
    elif previous and background_thread.is_available:
        background_thread.wake()
        return previous
    else:
        base = IndexSegment.load(city_index, Restaurant.objects.all())
        index = SearchIndex(city_index, base, _Changes())
    _latest_index = index
    return index


def _find_changes(base: IndexSegment, city_index: CityIndex) -> _Changes | None:
    """Return None if the changes are too many for a delta segment."""
    sizes = dict(zip(city_index.ids.tolist(), city_index.sizes.tolist(), strict=True))
    city_ids, restaurant_ids, row_count = [], list[int](), 0
    for pk, revision in city_index.revisions.items():
        if (old_revision := base.revisions.get(pk)) == revision:
            continue
        ids = None
        if old_revision is not None and sizes[pk] > _MAX_CITY_RELOAD_SIZE:
            ids = find_changed_ids(pk, old_revision, revision)
        if ids is None:
            city_ids.append(pk)
        restaurant_ids += ids or ()
        row_count += sizes[pk] if ids is None else len(ids)
        if row_count > _MAX_DELTA_SIZE:
            return None
    return _Changes(city_ids, restaurant_ids)
