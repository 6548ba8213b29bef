"""The phrases that queries are matched against: those in fixtures/queries, and the site's tags."""

import tomllib
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from django.conf import settings
from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from entree.catalogue.search.tokenizer import Phrase, tokenize_phrase
from entree.dining.queries.terms import AnyTag, AxisDegree, Degree, Keywords, Meaning, OpenAt
from recommender.axes import Axis

MAX_PHRASE_WORDS = 7
_MIN_TYPO_LENGTH, _MIN_CONSONANT_TYPO_LENGTH, _MIN_TWO_TYPOS_LENGTH = 5, 7, 10
_VOWELS = frozenset("aeiouy")
_SYMBOL_ROLES = {"<": "maximum", ">": "minimum", "+": "or_more", "-": "to", "–": "to"}


@dataclass(frozen=True)
class Entry:
    """What a phrase can stand for: a meaning, a number, or any of several roles in the grammar."""

    meaning: Meaning | None = None
    number: float | None = None
    roles: frozenset[str] = frozenset()


class Lexicon:
    def __init__(
        self,
        tag_ids: Mapping[str, int],
        synonyms: Mapping[str, str],
        translated_tag_ids: Mapping[str, int] | None = None,
    ) -> None:
        """`tag_ids` maps tag names and aliases to ids. `synonyms` maps phrases to known ones.

        A name in `translated_tag_ids` applies only if it has no other meaning.
        """
        ids = {tokenize_phrase(name): tag_id for name, tag_id in tag_ids.items()}
        self.entries = {phrase: Entry(AnyTag((tag_id,))) for phrase, tag_id in ids.items()}
        for name, phrase in _iter_phrases("tags"):
            if tag_id := ids.get(tokenize_phrase(name)):
                self.entries.setdefault(phrase, Entry(AnyTag((tag_id,))))
        for name, tag_id in (translated_tag_ids or {}).items():
            self.entries.setdefault(tokenize_phrase(name), Entry(AnyTag((tag_id,))))
        self.entries |= _load_default_entries()
        for synonym, known in synonyms.items():
            if entry := self.entries.get(tokenize_phrase(known)):
                self.entries[tokenize_phrase(synonym)] = entry
        self.words = {word for phrase in self.entries for word in phrase}
        self._words_by_initial = defaultdict(list)
        for word in sorted(self.words):
            self._words_by_initial[word[0]].append(word)

    def match_phrase(self, words: Sequence[str], start: int) -> tuple[int, Entry | None]:
        """Return the word count and the entry of the longest phrase at `start`, or `(1, None)`."""
        for end in range(min(start + MAX_PHRASE_WORDS, len(words)), start, -1):
            if entry := self.entries.get(tuple(words[start:end])):
                return end - start, entry
        return 1, None

    def correct_word(self, word: str, valid_words: Container[str]) -> str:
        """Return the known word of which `word` is an inflection or a misspelling, or `word`.

        `valid_words` are never taken for misspellings.
        """
        if word in self.words or not word.isalpha():
            return word
        for suffix, stems in _load_stems_by_suffix():
            stem = word.removesuffix(suffix)
            # A short word that the city uses, such as "gute" in a name, is left alone.
            is_listed = stem in stems and (len(stem) > 3 or word not in valid_words)
            if stem in self.words and (len(stem) >= _MIN_CONSONANT_TYPO_LENGTH or is_listed):
                return stem
        if len(word) < _MIN_TYPO_LENGTH or word in valid_words:
            return word
        max_edits = 1 + (len(word) >= _MIN_TWO_TYPOS_LENGTH)
        candidates = self._words_by_initial.get(word[0], [])
        matches = extract(word, candidates, scorer=OSA.distance, score_cutoff=max_edits)
        return next((known for known, _, _ in matches if _is_likely_typo(word, known)), word)


def _is_likely_typo(word: str, known: str) -> bool:
    """A short word with another consonant is usually another word: "green" is not "greek"."""
    if len(word) >= _MIN_CONSONANT_TYPO_LENGTH:
        return True
    if len(known) < _MIN_TYPO_LENGTH - 1:
        return False
    return set(word) - _VOWELS == set(known) - _VOWELS or len(known) > len(word) >= 6


@cache
def _load_stems_by_suffix() -> list[tuple[str, frozenset[str]]]:
    """Return each inflectional suffix with the words of its language's file."""
    return [
        (suffix, frozenset(_iter_words(file)))
        for file in load_phrase_files()
        for suffix in file["suffixes"]
    ]


def _iter_words(table: Mapping[str, Any]) -> Iterator[str]:
    for value in table.values():
        yield from _iter_words(value) if isinstance(value, dict) else tokenize_phrase(str(value))


@cache
def load_phrase_files() -> list[dict[str, Any]]:
    paths = sorted((settings.BASE_DIR / "fixtures" / "queries").glob("*.toml"))
    return [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]


def _iter_phrases(*table_path: str) -> Iterator[tuple[str, Phrase]]:
    """Yield `(key, phrase)` from the table at `table_path` in every language's file."""
    for table in load_phrase_files():
        for name in table_path:
            table = table.get(name, {})
        for key, listed in table.items():
            yield from ((key, phrase) for phrase in _expand_phrases(listed.split(",")))


def _expand_phrases(patterns: Iterable[str]) -> Iterator[Phrase]:
    for pattern in patterns:
        for words in product(*(word.split("|") for word in pattern.split())):
            yield tokenize_phrase(" ".join(words))


@cache
def _load_default_entries() -> dict[Phrase, Entry]:
    meanings: dict[Phrase, Meaning] = {}
    for axis in Axis:
        for degree, phrase in _iter_phrases("axes", axis.key):
            meanings[phrase] = AxisDegree(axis, Degree(degree))
    for label, phrase in _iter_phrases("features"):
        meanings[phrase] = Keywords(phrase, label)
    for time, phrase in _iter_phrases("meals"):
        meanings[phrase] = OpenAt(minutes=60 * int(time[:2]) + int(time[3:]), is_meal=True)
    for weekday, phrase in _iter_phrases("weekdays"):
        meanings[phrase] = OpenAt(weekday=int(weekday))
    numbers = {phrase: float(number) for number, phrase in _iter_phrases("numbers")}
    roles: dict[Phrase, set[str]] = defaultdict(set)
    for role, phrase in _iter_phrases("words"):
        roles[phrase].add(role)
    for symbol, role in _SYMBOL_ROLES.items():
        roles[symbol,].add(role)
    return {
        phrase: Entry(meanings.get(phrase), numbers.get(phrase), frozenset(roles[phrase]))
        for phrase in (*meanings, *numbers, *roles)
    }


def find_meal_tag(request: OpenAt) -> str:
    """Return the name of the tag that stands for the meal in `request`, or ""."""
    minutes = request.minutes or 0
    key = f"{minutes // 60:02}:{minutes % 60:02}" if request.is_meal else ""
    return next(filter(None, (f.get("meal_tags", {}).get(key) for f in load_phrase_files())), "")
