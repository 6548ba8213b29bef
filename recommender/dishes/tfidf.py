"""TF-IDF vectors and cosine similarity of dishes: Falk and Lindeskog's equations 2.1 to 2.3."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import scipy.sparse as sp

from recommender.spelling import stem_words

_STOP_WORDS = frozenset(["a", "and", "in", "of", "on", "or", "the", "with"])


def extract_terms(text: str) -> list[str]:
    """Return the lower-case singular words of `text`, without stop words."""
    return [word for word in stem_words(text.casefold()) if word not in _STOP_WORDS]


_extract_terms_cached = lru_cache(maxsize=4096)(extract_terms)


class TfidfIndex:
    """`vectors` has shape `(len(texts), term_count)`; each non-empty row has unit length."""

    def __init__(self, texts: Sequence[str]) -> None:
        bags = [Counter(_extract_terms_cached(text)) for text in texts]
        self._column_by_term = {term: n for n, term in enumerate(sorted(set().union(*bags)))}
        rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
        columns = np.array([self._column_by_term[term] for bag in bags for term in bag], int)
        # Equation 2.2 with N + 1, so that a term that occurs in every text keeps some weight.
        self._idf = np.log((len(bags) + 1) / np.bincount(columns))
        weights = np.array([count for bag in bags for count in bag.values()]) * self._idf[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        self.vectors = sp.csr_array((weights, (rows, columns)), (len(bags), len(self._idf)))
        self._transposed = self.vectors.T

    def compare_to_profile(self, row_weights: np.ndarray) -> np.ndarray:
        """Return each row's cosine to the sum of all rows, weighted by `row_weights`."""
        return self._compute_cosines(self._transposed @ row_weights)

    def compare_to_row(self, row: int) -> np.ndarray:
        """Return each row's cosine to `row`."""
        cells = slice(*self.vectors.indptr[row : row + 2])
        vector = np.zeros(len(self._idf))
        vector[self.vectors.indices[cells]] = self.vectors.data[cells]
        return self.vectors @ vector

    def compare_to_names(self, names: Iterable[str]) -> np.ndarray:
        """Return each row's cosine to the pooled terms of `names`, ignoring unknown terms."""
        terms = (term for name in names for term in _extract_terms_cached(name))
        columns = [self._column_by_term[term] for term in terms if term in self._column_by_term]
        counts = np.bincount(np.array(columns, int), minlength=len(self._idf))
        return self._compute_cosines(counts * self._idf)

    def match_phrase(self, phrase: str, *, as_substrings: bool = False) -> np.ndarray:
        """Return a mask of the rows that contain every word of `phrase`.

        With `as_substrings`, a word also matches any term that contains it.
        """
        # A phrase of only stop words is kept, since "on" may be the start of "onion".
        words = set(extract_terms(phrase) or phrase.split())
        is_match = np.full(self.vectors.shape[0], bool(words))
        for word in words:
            terms = [
                word in term if as_substrings else word == term for term in self._column_by_term
            ]
            is_match &= self.vectors @ np.array(terms, float) > 0
        return is_match

    def _compute_cosines(self, vector: np.ndarray) -> np.ndarray:
        return self.vectors @ vector / (float(vector @ vector) ** 0.5 or 1)
