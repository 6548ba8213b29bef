"""Sparse rows of (restaurant, value), looked up by an integer key made of ids and actions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from recommender.visit import Action

# These widths hold in memory only: a stored model has one column for each field of a key.
_ACTION_BITS = (len(Action) - 1).bit_length()
_ID_BITS = (63 - _ACTION_BITS) // 2
_CLICK_BITS = _ID_BITS + _ACTION_BITS


def make_click_key[Key: (int, np.ndarray)](restaurant_id: Key, action_code: Key) -> Key:
    """Return the key of one action on one restaurant."""
    return restaurant_id << _ACTION_BITS | action_code


def make_path_key[Key: (int, np.ndarray)](earlier_restaurant_id: Key, click_key: Key) -> Key:
    """Return the key of a click that followed a click on `earlier_restaurant_id`."""
    return earlier_restaurant_id << _CLICK_BITS | click_key


def make_run_key[Key: (int, np.ndarray)](opening_click_key: Key, is_first: Key) -> Key:
    """Return the key of a run of Next clicks: the click before it, and whether that came first."""
    return opening_click_key << 1 | is_first


@dataclass(frozen=True)
class KeyLayout:
    """The bit fields of one kind of key, the most significant first."""

    shifts: tuple[int, ...]
    action_column: int | None = None

    def split_keys(self, keys: np.ndarray) -> np.ndarray:
        """Return the fields of `keys`, with shape `(len(keys), len(shifts))`."""
        columns = keys[:, None] >> self.shifts
        columns[:, 1:] -= columns[:, :-1] << -np.diff(self.shifts)
        return columns

    def join_columns(self, columns: np.ndarray) -> np.ndarray:
        """Invert `split_keys`."""
        return (columns << self.shifts).sum(axis=1)


RESTAURANT_KEY = KeyLayout((0,))
CLICK_KEY = KeyLayout((_ACTION_BITS, 0), action_column=1)
PATH_KEY = KeyLayout((_CLICK_BITS, _ACTION_BITS, 0), action_column=2)
RUN_KEY = KeyLayout((_ACTION_BITS + 1, 1, 0), action_column=1)


@dataclass(frozen=True)
class SparseLookup:
    """A compressed sparse row matrix whose rows are found by binary search in `keys`."""

    keys: np.ndarray  # ascending
    pointers: np.ndarray  # keys[k] has the entries pointers[k]:pointers[k + 1]
    targets: np.ndarray  # per entry, a restaurant's row
    values: np.ndarray  # per entry

    @classmethod
    def create_empty(cls) -> Self:
        no_entries = np.zeros(0, dtype=np.int64)
        return cls.from_entries(no_entries, no_entries, no_entries, keep=0)

    @classmethod
    def from_entries(
        cls, keys: np.ndarray, targets: np.ndarray, values: np.ndarray, keep: int
    ) -> Self:
        """Sum `values` by (key, target), and retain each key's `keep` largest sums by magnitude."""
        unique_keys, key_indices = np.unique(keys, return_inverse=True)
        width = targets.max(initial=0) + 1
        pairs, pair_indices = np.unique(key_indices * width + targets, return_inverse=True)
        sums = np.bincount(pair_indices, values, minlength=len(pairs))
        order = np.lexsort((-np.abs(sums), pairs // width))
        key_indices, targets = np.divmod(pairs[order], width)
        retained = np.arange(len(order)) - np.searchsorted(key_indices, key_indices) < keep
        pointers = np.searchsorted(key_indices[retained], np.arange(len(unique_keys) + 1))
        return cls(
            keys=unique_keys.astype(np.int64),
            pointers=pointers.astype(np.int32),
            targets=targets[retained].astype(np.int32),
            values=sums[order][retained].astype(np.float32),
        )

    @classmethod
    def from_unsorted_rows(
        cls, keys: np.ndarray, pointers: np.ndarray, targets: np.ndarray, values: np.ndarray
    ) -> Self:
        """Build a lookup from its four arrays, where `keys` may be in any order."""
        lengths, key_order = np.diff(pointers), np.argsort(keys, kind="stable")
        entry_order = np.argsort(np.repeat(keys, lengths), kind="stable")
        pointers = np.cumulative_sum(lengths[key_order], dtype=np.int32, include_initial=True)
        return cls(keys[key_order], pointers, targets[entry_order], values[entry_order])

    def get_row(self, key: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the `(targets, values)` of `key`, or None if it is absent."""
        index = int(self.keys.searchsorted(key))
        if index == len(self.keys) or self.keys[index] != key:
            return None
        entries = slice(self.pointers[index], self.pointers[index + 1])
        return self.targets[entries], self.values[entries]

    def remap_targets(self, rows: np.ndarray) -> Self:
        """Replace each target `t` with `rows[t]`, and drop the entries where that is -1."""
        targets = rows[self.targets]
        retained = targets >= 0
        pointers = np.cumulative_sum(retained, include_initial=True)[self.pointers]
        return replace(
            self, pointers=pointers, targets=targets[retained], values=self.values[retained]
        )
