"""Finds the lexicon's phrases in a text, and whether each is negated."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, count
from typing import NamedTuple

from entree.inference.lexicon import (
    Concept,
    Entry,
    Section,
    find_entries,
    load_lexicon,
    match_word,
    normalize_word,
)

# An apostrophe stays inside an English word ("isn't", "Joe's") and splits an elision ("l'air").
_WORD = re.compile(r"([^\W_]+(?:['’][st]\b)?|&)")
_CLAUSE_END = re.compile(r"[.,;:!?()\n–—|]| - ")
_NEGATION_SCOPE = 3  # in words after the negation
_QUOTE_CONTEXT = 2  # in words after the phrase
# Words that end the scope of a negation: "not fancy but lively".
_CONTRAST_WORDS = frozenset({"but", "yet", "just", "sondern", "aber", "mais", "ma", "sino", "pero"})
_GRAMMAR_SECTIONS = (Section.NEGATIONS, Section.FALSE_NEGATIONS)
# Words for venues and food are borrowed between languages; these are not.
_MONOLINGUAL_SECTIONS = frozenset({Section.DESCRIPTORS, Section.OCCASIONS, *_GRAMMAR_SECTIONS})


class Mention(NamedTuple):
    section: Section
    concept: Concept
    is_negated: bool
    quote: str  # as written, with its negation and the words that it qualifies


@lru_cache(100_000)
def _find_candidates(word: str, language: str | None) -> tuple[Entry, ...]:
    """Return the entries that can start at `word` in a text in `language`, or in any if None."""
    return tuple(
        entry
        for entry in find_entries(word)
        if entry.section not in _MONOLINGUAL_SECTIONS or language in (None, entry.language)
    )


class Text:
    """A tokenized text. If `is_prose`, its language is detected and its quotes have context."""

    def __init__(self, text: str, *, is_prose: bool = False) -> None:
        self._parts = _WORD.split(text)  # separators at even indices, words at odd ones
        self.words = list(map(normalize_word, self._parts[1::2]))
        self.language = load_lexicon().detect_language(self.words) if is_prose else None

    def iter_mentions(self) -> Iterator[Mention]:
        """Yield the longest match of each section at each position, from left to right."""
        consumed_until: dict[Section, int] = {}
        negation: tuple[int, int] | None = None
        words, language = self.words, self.language
        for start in compress(count(), map(find_entries, words)):  # most words have no entry
            next_word = words[start + 1] if start + 1 < len(words) else ""
            for entry in _find_candidates(words[start], language):
                if len(entry.patterns) > 1 and not match_word(entry.patterns[1], next_word):
                    continue
                section, end = entry.section, start + len(entry.patterns)
                is_grammar = section in _GRAMMAR_SECTIONS
                group = Section.NEGATIONS if is_grammar else section
                if consumed_until.get(group, 0) > start or not self._is_match(entry, start, end):
                    continue
                consumed_until[group] = end
                if is_grammar:
                    negation = (start, end) if section is Section.NEGATIONS else None
                    continue
                if negation and negation[0] == start:  # part of the phrase: "no frills"
                    negation = None
                elif end - start > 1:  # likewise, if the phrase is matched first
                    consumed_until[Section.NEGATIONS] = end
                is_negated = negation is not None and self._is_in_scope(negation[1], start)
                quote_start = negation[0] if negation and is_negated else start
                quote = self._build_quote(quote_start, end, entry)
                yield Mention(section, entry.concept, is_negated, quote)

    def list_content_words(self) -> list[str]:
        """Return the words other than numbers, very short words and the language's stop words."""
        stop_words = load_lexicon().stop_words[self.language] if self.language else frozenset()
        return [w for w in self.words if len(w) > 2 and w.isalpha() and w not in stop_words]

    def _is_match(self, entry: Entry, start: int, end: int) -> bool:
        if end - start == 1:
            return True
        return entry.match_words(self.words[start:end]) and self._is_one_clause(start, end)

    def _is_one_clause(self, start: int, end: int) -> bool:
        """Return whether no punctuation separates the words from `start` up to `end`."""
        return not any(map(_CLAUSE_END.search, self._parts[2 * start + 2 : 2 * end : 2]))

    def _is_in_scope(self, negation_end: int, start: int) -> bool:
        return (
            0 <= start - negation_end < _NEGATION_SCOPE
            and _CONTRAST_WORDS.isdisjoint(self.words[negation_end:start])
            and self._is_one_clause(negation_end - 1, start + 1)
        )

    def _build_quote(self, start: int, end: int, entry: Entry) -> str:
        """Quote the words from `start` to `end`, and after a lone adjective its noun."""
        if self.language and entry.section is Section.DESCRIPTORS and len(entry.patterns) == 1:
            stop_words = load_lexicon().stop_words[self.language]
            limit = min(end + _QUOTE_CONTEXT, len(self.words))
            while end < limit and self.words[end] not in stop_words:
                if not self._is_one_clause(end - 1, end + 1):
                    break
                end += 1
        return " ".join("".join(self._parts[2 * start + 1 : 2 * end]).split())
