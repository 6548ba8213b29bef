"""Prefix matching of query words against many names, with typo tolerance."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from entree.common.text import normalize_name

# Costs of a match. Results are sorted by ascending total cost.
_PREFIX_COST = 2
_NOT_FIRST_WORD_COST = 3  # the name begins with another word
_INFIX_COST = 20  # the word is inside a longer one, as "keller" in "Stieglkeller"
TYPO_COST = 100
NO_MATCH_COST = 10_000

_MAX_QUERY_LENGTH, _MAX_QUERY_WORDS = 100, 8
_MIN_TYPO_WORD_LENGTH = 4
_MIN_INFIX_LENGTH, _MAX_INFIX_WORDS = 5, 500
_STOP_WORDS = frozenset({"the", "and", "restaurant"})
# Chinese and Japanese put no spaces between words, so each character counts as one.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^ \u3040-\u30ff\u4e00-\u9fff]+")
_LAST_CHARACTER = chr(0x10FFFF)


def tokenize_query(text: str) -> list[str]:
    return _tokenize_name(text[:_MAX_QUERY_LENGTH])[:_MAX_QUERY_WORDS]


class NameIndex:
    """An inverted index: the sorted distinct words, and for each the rows of the names with it."""

    def __init__(self, names: Iterable[str]) -> None:
        word_ids: dict[str, int] = {}
        occurrences: list[int] = []
        counter, lengths = count(), []
        for name in names:
            words = _tokenize_name(name) or [""]
            occurrences.extend(map(word_ids.setdefault, words, counter, strict=False))
            lengths.append(len(words))
        self._words = sorted(word_ids)
        self._joined_words = " ".join(self._words)
        self._word_offsets = np.cumsum([0, *(len(word) + 1 for word in self._words)])
        self._initials = {word[0] for word in self._words if len(word) >= _MIN_TYPO_WORD_LENGTH}
        rank = np.zeros(len(occurrences), dtype=np.int32)
        rank[[word_ids[word] for word in self._words]] = np.arange(len(word_ids))
        ranks = rank[occurrences]
        self._lengths = np.array(lengths, dtype=np.int32)
        self._first_words = ranks[self._lengths.cumsum() - self._lengths]
        by_word = np.argsort(ranks, kind="stable")
        self._rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)[by_word]
        self._starts = np.searchsorted(ranks[by_word], np.arange(len(word_ids) + 1))

    def match_words(self, words: list[str], *, allow_typos: bool) -> np.ndarray:
        """Return each name's cost for all of `words`: NO_MATCH_COST or more if one is missing."""
        total = np.minimum(self._lengths, 9)  # the shorter name is the closer match
        for index, word in enumerate(words):
            total += self.compute_word_costs(word, allow_typos=allow_typos, is_first=index == 0)
            if total.min(initial=NO_MATCH_COST) >= NO_MATCH_COST:
                break
        return total

    def compute_word_costs(
        self, word: str, *, allow_typos: bool, is_first: bool = False
    ) -> np.ndarray:
        """Return each name's cost for `word`. `is_first` says that it begins the query."""
        costs = np.full(len(self._lengths), NO_MATCH_COST, dtype=np.int32)
        for low, high, cost in set(self._iter_matching_ranges(word, allow_typos)):
            rows = self._rows[self._starts[low] : self._starts[high]]
            is_first_word = (low <= self._first_words[rows]) & (self._first_words[rows] < high)
            costs[rows] = np.minimum(
                costs[rows], cost + is_first * _NOT_FIRST_WORD_COST * ~is_first_word
            )
        return costs

    def iter_respacings(self, words: list[str]) -> Iterator[list[str]]:
        """Yield `words` with the first two joined ("mc donalds") or the first split in two."""
        if len(words) > 1:
            yield [words[0] + words[1], *words[2:]]
        for split_index in range(2, min(len(words[0]) - 1, 12)):
            head, tail = words[0][:split_index], words[0][split_index:]
            if head in self._words[slice(*self._find_prefix_range(head))][:1]:
                yield [head, tail, *words[1:]]

    def _iter_matching_ranges(self, word: str, allow_typos: bool) -> Iterator[tuple[int, int, int]]:
        """Yield `(start, end, cost)` for each range of the sorted words that matches `word`."""
        low, high = self._find_prefix_range(word)
        yield low, high, _PREFIX_COST
        if low < high and self._words[low] == word:
            yield low, low + 1, 0
        # Korean and Thai join words without spaces, so any part of such a word counts.
        if len(word) >= (_MIN_INFIX_LENGTH if word.isascii() else 2):
            occurrences = islice(re.finditer(re.escape(word), self._joined_words), _MAX_INFIX_WORDS)
            ends = self._word_offsets.searchsorted(
                [match.start() for match in occurrences], "right"
            )
            yield from ((end - 1, end, _INFIX_COST) for end in ends.tolist())
        if allow_typos and len(word) >= _MIN_TYPO_WORD_LENGTH and not word.isdigit():
            for spelling, edits in self._iter_corrections(word):
                low, high = self._find_prefix_range(spelling)
                if len(spelling) > _MIN_TYPO_WORD_LENGTH and low < high:
                    yield low, high, TYPO_COST * edits + _PREFIX_COST
                if low < high and self._words[low] == spelling:
                    yield low, low + 1, TYPO_COST * edits

    def _iter_corrections(self, word: str) -> Iterator[tuple[str, int]]:
        """Yield `(spelling, edit_count)` for `word`. A first-letter edit excludes other edits."""
        yield from ((spelling, 1) for spelling in (word[1:], word[1] + word[0] + word[2:]))
        yield from ((letter + rest, 1) for letter in self._initials for rest in (word, word[1:]))
        max_edits = 1 if len(word) < 8 else 2
        same_initial = self._words[slice(*self._find_prefix_range(word[0]))]
        sizes = range(len(word) - 1, len(word) + max_edits + 1)
        prefixes = list({other[:size] for size in sizes for other in same_initial})
        edits = cdist(
            [word], prefixes, scorer=OSA.distance, score_cutoff=max_edits, dtype=np.uint8
        )[0]
        yield from ((prefixes[row], int(edits[row])) for row in np.flatnonzero(edits <= max_edits))

    def _find_prefix_range(self, prefix: str) -> tuple[int, int]:
        return bisect_left(self._words, prefix), bisect_left(self._words, prefix + _LAST_CHARACTER)


def find_lowest_cost_rows(costs: np.ndarray, limit: int) -> np.ndarray:
    """Return up to `limit` rows that match, in ascending order of `costs` and then of row."""
    rows = np.flatnonzero(costs < NO_MATCH_COST)
    return rows[np.argsort(costs[rows].astype(np.int16), kind="stable")[:limit]]


def _tokenize_name(text: str) -> list[str]:
    words = _WORD.findall(normalize_name(text))
    return [word for word in words if word not in _STOP_WORDS] or words
