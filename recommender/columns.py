"""The numeric attributes of restaurants as arrays, which can be spliced without a Python loop."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

_TAG_ID_LIMIT = np.iinfo(np.int32).max


class Columns(NamedTuple):
    """Each field has one row per restaurant."""

    ids: np.ndarray
    stated: np.ndarray  # a column per `Axis`, like the next two; NaN where unknown
    estimates: np.ndarray
    answered: np.ndarray
    tagged: sp.csr_matrix  # the column is the tag's id
    stated_tagged: sp.csr_matrix

    def splice_rows(self, other: Columns, rows: np.ndarray) -> Columns:
        """Return `rows` of the concatenation of `self` and `other`."""
        return Columns._make(
            (sp.vstack(pair, format="csr") if sp.issparse(pair[0]) else np.concatenate(pair))[rows]
            for pair in zip(self, other, strict=True)
        )


def build_tag_matrix(tag_ids_by_row: Iterable[tuple[int, ...]]) -> sp.csr_matrix:
    """Return a matrix for `Columns.tagged`."""
    rows = [sorted(set(tag_ids)) for tag_ids in tag_ids_by_row]
    indices = np.array([tag_id for row in rows for tag_id in row], dtype=np.int32)
    pointers = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    ones = np.ones(len(indices), dtype=np.float32)
    return sp.csr_matrix((ones, indices, pointers), shape=(len(rows), _TAG_ID_LIMIT))


def select_tag_columns(matrix: sp.csr_matrix, tag_ids: np.ndarray) -> sp.csr_matrix:
    """Return `matrix` with a column for each of the sorted `tag_ids`, which cover all its cells."""
    columns = np.zeros(tag_ids.max(initial=0) + 1, dtype=np.int32)
    columns[tag_ids] = np.arange(len(tag_ids))
    shape = (matrix.shape[0], len(tag_ids))
    return sp.csr_matrix((matrix.data, columns[matrix.indices], matrix.indptr), shape=shape)
