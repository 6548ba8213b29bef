"""Finds a city's restaurants by words and by opening time, for the constraints of typed queries."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property, wraps
from itertools import chain
from threading import Lock
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

import numpy as np
from cachetools import TTLCache

from entree.catalogue.hours import is_open
from entree.catalogue.models import Dish
from entree.catalogue.search.tokenizer import Phrase, tokenize_phrase
from entree.common.statements import CompiledQuery, Parameter
from entree.common.text import normalize_name

_MIN_INFIX_LENGTH = 5  # a shorter word matches only whole words: "ham" is not in "Birmingham"
_ARTICLES = ("the", "le", "la", "zum", "zur")
_CACHED_MASK_COUNT = 128
# Menus change without the city's revision, so matches in them expire.
_MASK_SECONDS = 60
_CITY_DISHES = Dish.objects.filter(available=True, restaurant__city__slug=Parameter("slug"))
_FIRST_DISH = CompiledQuery(_CITY_DISHES.order_by().values_list("pk")[:1])
_MATCHING_DISHES = CompiledQuery(
    _CITY_DISHES.filter(key__contains=Parameter("text")).order_by().values_list("restaurant", "key")
)


class ListedRestaurant(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def city_slug(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def other_names(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def address(self) -> str: ...
    @property
    def hours(self) -> str: ...


class InvertedIndex[Key]:
    """The ids of the restaurants under each key. `get_keys` returns a restaurant's keys."""

    def __init__(self, get_keys: Callable[[ListedRestaurant], Iterable[Key]]) -> None:
        self._get_keys = get_keys
        self.ids_by_key: dict[Key, list[int]] = {}

    @cached_property
    def joined_keys(self) -> str:
        """One search of this text tells whether any key contains a word."""
        return " ".join(map(str, self.ids_by_key))

    def replace_restaurants(
        self, removed: Iterable[ListedRestaurant], added: Iterable[ListedRestaurant]
    ) -> InvertedIndex[Key]:
        """Return a new index, which shares the lists of all keys that are not affected."""
        index = InvertedIndex(self._get_keys)
        removed_ids, added_ids = self._group_ids(removed), self._group_ids(added)
        index.ids_by_key = self.ids_by_key.copy()
        for key, ids in removed_ids.items():
            if kept_ids := set(index.ids_by_key.pop(key)).difference(ids):
                index.ids_by_key[key] = list(kept_ids)
        for key, ids in added_ids.items():
            index.ids_by_key[key] = index.ids_by_key.get(key, []) + ids
        return index

    def _group_ids(self, restaurants: Iterable[ListedRestaurant]) -> dict[Key, list[int]]:
        ids_by_key = defaultdict(list)
        for restaurant in restaurants:
            for key in set(self._get_keys(restaurant)):
                ids_by_key[key].append(restaurant.id)
        return ids_by_key


class TextIndexes(NamedTuple):
    names: InvertedIndex[str]  # by word, like the next two
    descriptions: InvertedIndex[str]
    addresses: InvertedIndex[str]
    whole_names: InvertedIndex[Phrase]  # with and without a leading article

    def replace_restaurants(
        self, removed: Sequence[ListedRestaurant], added: Sequence[ListedRestaurant]
    ) -> TextIndexes:
        return TextIndexes._make(index.replace_restaurants(removed, added) for index in self)


def _list_whole_names(restaurant: ListedRestaurant) -> list[Phrase]:
    name = tokenize_phrase(restaurant.name)
    return [name, name[1:]] if len(name) > 1 and name[0] in _ARTICLES else [name]


def _allows_infix(word: str) -> bool:
    return len(word) >= _MIN_INFIX_LENGTH or not word.isascii()


def _has_words(text: str, words: Phrase) -> bool:
    tokens = tokenize_phrase(text)
    return all(
        any(word in token for token in tokens) if _allows_infix(word) else word in tokens
        for word in words
    )


_EMPTY_INDEXES = TextIndexes(
    InvertedIndex(lambda row: tokenize_phrase(f"{row.name} {row.other_names}")),
    InvertedIndex(lambda row: tokenize_phrase(row.description)),
    InvertedIndex(lambda row: tokenize_phrase(row.address)),
    InvertedIndex(_list_whole_names),
)


def _cache_mask[Key: Hashable](
    compute: Callable[[CityLookup, Key], np.ndarray],
) -> Callable[[CityLookup, Key], np.ndarray]:
    """Cache without a reference cycle, which would keep a replaced city in memory."""

    @wraps(compute)
    def get_mask(lookup: CityLookup, key: Key) -> np.ndarray:
        with lookup._lock:
            mask = lookup._masks.get((compute, key))
        if mask is None:
            mask = compute(lookup, key)
            with lookup._lock:
                lookup._masks[compute, key] = mask
        return mask

    return get_mask


class CityLookup:
    """Implements `recommender.catalogue.RestaurantLookup`.

    `restaurants` are sorted by id, like the catalogue's rows. `tag_ids` maps normalized tag names
    and aliases to ids. Without `indexes`, they are built on first use.
    """

    def __init__(
        self,
        restaurants: Sequence[ListedRestaurant],
        time_zone: str,
        tag_ids: Mapping[str, int],
        indexes: TextIndexes | None = None,
    ) -> None:
        self._restaurants, self._time_zone, self._tag_ids = restaurants, time_zone, tag_ids
        self._ids = np.array([restaurant.id for restaurant in restaurants], dtype=np.int64)
        self._city_slugs = {restaurant.city_slug for restaurant in restaurants}
        self.built_indexes = indexes
        self._masks: TTLCache[Hashable, np.ndarray] = TTLCache(_CACHED_MASK_COUNT, _MASK_SECONDS)
        self._lock = Lock()

    @property
    def indexes(self) -> TextIndexes:
        if self.built_indexes is None:
            self.built_indexes = _EMPTY_INDEXES.replace_restaurants([], self._restaurants)
        return self.built_indexes

    def find_tag_id(self, name: str) -> int | None:
        return self._tag_ids.get(normalize_name(name))

    def match_words(
        self, index: InvertedIndex[str], words: Phrase, *, allow_infix: bool = True
    ) -> np.ndarray:
        """Return a mask of the rows with all of `words`. A long word may be inside a compound."""
        masks = np.zeros((max(len(words), 1), len(self._ids)), dtype=bool)
        for mask, word in zip(masks, words, strict=False):
            ids = index.ids_by_key.get(word, [])
            if allow_infix and _allows_infix(word) and word in index.joined_keys:
                lists = [others for key, others in index.ids_by_key.items() if word in key]
                ids = list(chain.from_iterable(lists))
            mask[self._ids.searchsorted(ids)] = True
        return np.logical_and.reduce(masks)

    @_cache_mask
    def match_names(self, words: Phrase) -> np.ndarray:
        return self.match_words(self.indexes.names, words)

    @_cache_mask
    def match_text(self, words: Phrase) -> np.ndarray:
        masks = [self.match_words(index, words) for index in self.indexes[:3]]
        return np.logical_or.reduce([*masks, self.match_menus(words)])

    @_cache_mask
    def match_menus(self, words: Phrase) -> np.ndarray:
        """Return a mask of the restaurants with an available dish whose name has all `words`."""
        # A singular that ends in "y" stands for "-ie" and "-ies" too.
        stems = [word.removesuffix("y") for word in words]
        ids = [
            id_
            for slug in self._city_slugs
            if stems and self._has_dishes(slug)
            for id_, key in _MATCHING_DISHES.fetch_rows(slug=slug, text=max(stems, key=len))
            if all(stem in key for stem in stems) and _has_words(key, words)
        ]
        return np.isin(self._ids, ids) if ids else np.zeros(len(self._ids), dtype=bool)

    @_cache_mask
    def _has_dishes(self, city_slug: str) -> np.ndarray:
        """Return a scalar mask. It saves a city without menus a query for each unknown word."""
        return np.array(bool(_FIRST_DISH.fetch_rows(slug=city_slug)))

    @_cache_mask
    def compute_open_states(self, local_time: datetime) -> np.ndarray:
        """Return 1 where a restaurant is open at `local_time`, 0 if closed, NaN if unknown."""
        when = local_time.replace(tzinfo=ZoneInfo(self._time_zone or "UTC"))
        hours = [restaurant.hours for restaurant in self._restaurants]
        states = {text: is_open(text, when, self._time_zone) for text in set(hours)}
        return np.array([states[text] for text in hours], dtype=np.float32)
