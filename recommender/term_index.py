"""Similarity between restaurants by the words of their descriptions and menus."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
import scipy.sparse as sp

from recommender.config import TERM_NORM_SMOOTHING, VENUE_TERM_WEIGHT

VENUE_TERM_PREFIX = "venue:"  # of a term that names a kind of venue, such as "venue:inn"


class TermIndex:
    """TF-IDF vectors of `documents`, each of which holds distinct terms separated by spaces."""

    def __init__(self, documents: Sequence[str]) -> None:
        columns: dict[str, int] = defaultdict(count().__next__)
        rows = [[columns[term] for term in document.split()] for document in documents]
        self._columns, self._size = dict(columns), len(documents)
        indices = np.array([column for row in rows for column in row], dtype=np.int32)
        frequencies = np.bincount(indices, minlength=len(columns))
        self._weights = np.log((self._size + 1) / (frequencies + 0.5)).astype(np.float32)
        self._weights[[term.startswith(VENUE_TERM_PREFIX) for term in columns]] *= VENUE_TERM_WEIGHT
        pointers = np.cumsum([0, *map(len, rows)])
        shape = (self._size, len(columns))
        self._vectors = sp.csr_matrix((self._weights[indices], indices, pointers), shape).tocsc()
        squares = np.bincount(self._vectors.indices, self._vectors.data**2, minlength=self._size)
        self._norms = np.sqrt(squares + TERM_NORM_SMOOTHING)

    def compute_similarity(self, document: str) -> np.ndarray:
        """Return, per row, the cosine similarity of its terms to those of `document`."""
        columns = [self._columns[term] for term in document.split() if term in self._columns]
        if not columns:
            return np.zeros(self._size)
        weights = self._weights[columns]
        norm = np.sqrt(weights @ weights + TERM_NORM_SMOOTHING)
        return self._vectors[:, columns] @ weights / (norm * self._norms)
