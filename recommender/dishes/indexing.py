"""Array lookups by sorted id. Serving uses these in place of pandas, which it never imports."""

import numpy as np


def find_indices(sorted_ids: np.ndarray, query_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `(indices, found_mask)` for `query_ids` in `sorted_ids`.

    `found_mask` has shape `(len(query_ids),)`; `indices` omits missing ids.
    """
    if not len(sorted_ids):
        return np.zeros(0, int), np.zeros(len(query_ids), bool)
    indices = sorted_ids.searchsorted(query_ids)
    found_mask = sorted_ids.take(indices, mode="clip") == query_ids
    return indices[found_mask], found_mask


def gather_rows(sorted_ids: np.ndarray, table: np.ndarray, query_ids: np.ndarray) -> np.ndarray:
    """Return the row of `table` for each of `query_ids`, or zeros if it is not in `sorted_ids`."""
    indices, found_mask = find_indices(sorted_ids, query_ids)
    rows = np.zeros((len(query_ids), *table.shape[1:]), table.dtype)
    rows[found_mask] = table[indices]
    return rows


def rank_within_groups(sorted_keys: np.ndarray) -> np.ndarray:
    """Return each element's index within its group: `[7, 7, 7, 9, 9]` gives `[0, 1, 2, 0, 1]`."""
    return np.arange(len(sorted_keys)) - sorted_keys.searchsorted(sorted_keys)


def mask_first_occurrences(*columns: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose tuple of values in `columns` occurs in no earlier row."""
    order = np.lexsort(columns)
    is_first = np.ones(len(order), bool)
    is_first[order[1:]] = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    return is_first
