"""One city's restaurants as arrays, and the mapping from their ids to rows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from itertools import count
from operator import attrgetter
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from recommender.attributes import AxisValues, compute_axis_values
from recommender.axes import Axis
from recommender.columns import Columns, build_tag_matrix, select_tag_columns
from recommender.visit import Position
from recommender.vocabulary import Tag, select_cuisines


@dataclass(frozen=True, slots=True)
class Inferred:
    """What is known of a restaurant without having been stated."""

    # Per `Axis`, from 0 to 1. For quality, 0.5 stands for the city's median.
    values: tuple[float | None, ...] = (None,) * len(Axis)
    answered_axes: tuple[Axis, ...] = ()  # where diners' answers outrank the restaurant's tags
    tags: tuple[int, ...] = ()  # those of `Place.tags` that never satisfy a must-have
    terms: str = ""  # a document of `recommender.term_index`


@dataclass(frozen=True, slots=True)
class Place:
    """The attributes of a restaurant. Stated axis values run from 0 to 1; None is unknown."""

    id: int
    name: str
    tags: tuple[int, ...] = ()
    price: float | None = None
    quality: float | None = None
    liveliness: float | None = None  # overrides the value computed from `tags`
    creativity: float | None = None  # overrides the value computed from `tags`
    position: Position | None = None
    chain: str = ""  # equal for all branches of one chain
    is_local: bool = True  # false for a restaurant that a small town borrows from a nearby one
    inferred: Inferred = Inferred()

    @property
    def stated_tags(self) -> tuple[int, ...]:
        if not self.inferred.tags:
            return self.tags
        return tuple(tag for tag in self.tags if tag not in self.inferred.tags)


class RestaurantLookup(Protocol):
    """What typed queries need beyond `Place`. Each array has one value for each catalogue row."""

    def match_text(self, words: tuple[str, ...], /) -> np.ndarray:
        """Mask the rows with all `words` in their name, description, address or a dish."""

    def match_names(self, words: tuple[str, ...], /) -> np.ndarray:
        """Mask the rows with all `words` in their name."""

    def compute_open_states(self, local_time: datetime, /) -> np.ndarray:
        """Return 1 where a row is open at `local_time`, 0 where it is closed, and else NaN."""

    def find_tag_id(self, name: str) -> int | None: ...


class Catalogue:
    """Rows index `places`, sorted by id. Columns index `tags`, the tags that are in use."""

    def __init__(
        self, places: Iterable[Place], vocabulary: Iterable[Tag], columns: Columns | None = None
    ) -> None:
        """`columns`, if given, are those of `places`, which must then be sorted."""
        self.places = list(places) if columns else sorted(places, key=lambda place: place.id)
        self._columns = columns or _build_columns(self.places)
        self.lookup: RestaurantLookup | None = None
        self.vocabulary = {tag.id: tag for tag in vocabulary}
        self.ids = self._columns.ids
        self.row = dict(zip(self.ids.tolist(), count()))
        self._tag_ids = np.flatnonzero(np.bincount(self._columns.tagged.indices))
        self.column = dict(zip(self._tag_ids.tolist(), count()))
        self.tags = [self.vocabulary[tag_id] for tag_id in self.column]

    def __len__(self) -> int:
        return len(self.places)

    def find_row(self, restaurant_id: int | None) -> int | None:
        """Return the row of `restaurant_id`, or None if it is None or not in the catalogue."""
        return None if restaurant_id is None else self.row.get(restaurant_id)

    def find_rows(self, ids: np.ndarray | Sequence[int]) -> np.ndarray:
        """Return the row of each of `ids`, or -1 for an id that is not in the catalogue."""
        if not len(self):
            return np.full(np.shape(ids), -1)
        rows = np.searchsorted(self.ids, ids).clip(max=len(self) - 1)
        return np.where(self.ids[rows] == ids, rows, -1)

    def replace_places(
        self, ids: Collection[int], places: Sequence[Place], vocabulary: Iterable[Tag]
    ) -> Catalogue:
        """Return a catalogue in which `places` stand for `ids`, which must include their own."""
        added = _build_columns(places)
        all_ids = np.concatenate([self.ids, added.ids])
        is_kept = np.isin(all_ids, list(ids), invert=True)
        is_kept[len(self) :] = True
        rows = np.flatnonzero(is_kept)
        rows = rows[np.argsort(all_ids[rows], kind="stable")]
        kept_places = map([*self.places, *places].__getitem__, rows.tolist())
        return Catalogue(kept_places, vocabulary, self._columns.splice_rows(added, rows))

    def compute_axis_value(self, place: Place, axis: Axis) -> float:
        """Return the value on `axis`, or NaN, that `place` would have in this catalogue."""
        extended = self.replace_places([place.id], [place], self.vocabulary.values())
        return float(extended.axes.values[axis, extended.row[place.id]])

    @cached_property
    def tagged(self) -> sp.csr_matrix:
        """Shape (restaurants, tags): 1 where the restaurant has the tag."""
        return select_tag_columns(self._columns.tagged, self._tag_ids)

    @cached_property
    def stated_tagged(self) -> sp.csr_matrix:
        """`tagged` without the inferred tags."""
        return select_tag_columns(self._columns.stated_tagged, self._tag_ids)

    @cached_property
    def cuisines(self) -> list[list[int]]:
        """Per row, the tag ids of the restaurant's cuisines. Rows share equal lists."""
        is_cuisine = {tag.id for tag in self.tags if tag.is_cuisine}.__contains__

        @cache
        def select_ids(tag_ids: tuple[int, ...]) -> list[int]:
            return [tag.id for tag in select_cuisines(map(self.vocabulary.__getitem__, tag_ids))]

        return [select_ids(tuple(filter(is_cuisine, place.tags))) for place in self.places]

    @cached_property
    def axes(self) -> AxisValues:
        return self.complete_axis_values(self._columns.stated)

    def complete_axis_values(self, stated: np.ndarray) -> AxisValues:
        """Fill the NaNs of `stated`, of shape (restaurants, axes), from tags and estimates."""
        estimates, answered = self._columns.estimates, self._columns.answered
        return compute_axis_values(stated, self.stated_tagged, self.tags, estimates, answered)


def _build_columns(places: Sequence[Place]) -> Columns:
    get_stated = attrgetter(*(axis.key for axis in Axis))
    answered = np.zeros((len(places), len(Axis)), dtype=bool)
    for row, place in enumerate(places):
        for axis in place.inferred.answered_axes:
            answered[row, axis] = True
    return Columns(
        ids=np.array([place.id for place in places], dtype=np.int64),
        stated=np.array(list(map(get_stated, places)), float).reshape(answered.shape),
        estimates=np.array([p.inferred.values for p in places], float).reshape(answered.shape),
        answered=answered,
        tagged=build_tag_matrix(place.tags for place in places),
        stated_tagged=build_tag_matrix(place.stated_tags for place in places),
    )
