"""Reads the lexicon in fixtures/attributes into entries, indexed by their first word."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any

from django.conf import settings

from entree.common.text import normalize_name

LEXICON_DIRECTORY = settings.BASE_DIR / "fixtures" / "attributes"
DEFAULT_LANGUAGE = "en"
_WILDCARD = "*"
_AFFIX_LENGTH = 3  # the fewest letters beside a wildcard
_MAX_WORD_LENGTH = 40
_CACHED_WORD_COUNT = 100_000


class Section(StrEnum):
    """A table of a language file. The last two are lists in its table `grammar`."""

    VENUES = "venues"
    DESCRIPTORS = "descriptors"
    INGREDIENTS = "ingredients"
    CUISINES = "cuisines"
    OCCASIONS = "occasions"
    NEGATIONS = "negations"
    FALSE_NEGATIONS = "false_negations"


@dataclass(frozen=True, slots=True, eq=False)
class Concept:
    """What a phrase means. fixtures/attributes/concepts.toml gives the range of each weight."""

    price: float | None = None
    formality: float = 0.0
    liveliness: float = 0.0
    creativity: float = 0.0
    acclaim: float = 0.0
    tag: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    patterns: tuple[str, ...]  # normalized words, each with an optional wildcard at one end
    section: Section
    language: str
    concept: Concept

    def match_words(self, words: Sequence[str]) -> bool:
        return len(words) == len(self.patterns) and all(
            map(match_word, self.patterns, words, strict=True)
        )


@dataclass
class Lexicon:
    entries_by_key: dict[str, list[Entry]] = field(default_factory=lambda: defaultdict(list))
    stop_words: dict[str, frozenset[str]] = field(default_factory=dict)  # by language
    tag_prices: dict[str, float] = field(default_factory=dict)  # levels, by normalized tag name

    def detect_language(self, words: Iterable[str]) -> str:
        """Return the language with the most stop words among `words`; English wins a tie."""
        distinct = set(words)
        return max(
            self.stop_words,
            key=lambda code: (len(distinct & self.stop_words[code]), code == DEFAULT_LANGUAGE),
        )


@cache
def load_lexicon() -> Lexicon:
    files = {
        path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
        for path in sorted(LEXICON_DIRECTORY.glob("*.toml"))
    }
    definitions, lexicon = files.pop("concepts"), Lexicon()
    for level, names in definitions.pop("tag_prices").items():
        lexicon.tag_prices |= {normalize_name(name): float(level) for name in names.split(",")}
    concepts = {
        (section, name): Concept(**weights)
        for section, table in definitions.items()
        for name, weights in table.items()
    }
    for language, tables in files.items():
        stop_words = tables["grammar"]["stop_words"].split(",")
        lexicon.stop_words[language] = frozenset(map(normalize_name, stop_words))
        for section, concept, phrases in _iter_phrase_lists(tables, concepts):
            for patterns in map(_parse_phrase, phrases.split(",")):
                entry = Entry(patterns, section, language, concept)
                lexicon.entries_by_key[_make_index_key(patterns[0])].append(entry)
    return lexicon


@lru_cache(_CACHED_WORD_COUNT)
def find_entries(word: str) -> tuple[Entry, ...]:
    """Return the entries whose first pattern matches the normalized `word`, longest first."""
    index = load_lexicon().entries_by_key
    keys = (word, word[:_AFFIX_LENGTH] + _WILDCARD, _WILDCARD + word[-_AFFIX_LENGTH:])
    entries = [e for key in keys for e in index.get(key, ()) if match_word(e.patterns[0], word)]
    return tuple(sorted(entries, key=_measure_specificity, reverse=True)) if entries else ()


def match_word(pattern: str, word: str) -> bool:
    if pattern[-1] == _WILDCARD:
        return word.startswith(pattern[:-1])
    return word.endswith(pattern[1:]) if pattern[0] == _WILDCARD else word == pattern


@lru_cache(_CACHED_WORD_COUNT)
def normalize_word(word: str) -> str:
    word = word[:_MAX_WORD_LENGTH]
    return word.lower() if word.isascii() and word.isalnum() else normalize_name(word)


def _make_index_key(pattern: str) -> str:
    """Shorten a `pattern` with a wildcard to `_AFFIX_LENGTH` letters."""
    if pattern.endswith(_WILDCARD):
        return pattern[:_AFFIX_LENGTH] + _WILDCARD
    return _WILDCARD + pattern[-_AFFIX_LENGTH:] if pattern.startswith(_WILDCARD) else pattern


def _iter_phrase_lists(
    tables: Mapping[str, Any], concepts: dict[tuple[str, str], Concept]
) -> Iterator[tuple[Section, Concept, str]]:
    """Yield the lists of one language file. The concept of each tag is added to `concepts`."""
    for section in (Section.NEGATIONS, Section.FALSE_NEGATIONS):
        yield section, Concept(), tables["grammar"][section]
    for section in (Section.VENUES, Section.DESCRIPTORS, Section.INGREDIENTS):
        for name, phrases in tables[section].items():
            yield section, concepts[section, name], phrases
    for section in (Section.CUISINES, Section.OCCASIONS):
        for name, phrases in tables[section].items():
            yield section, concepts.setdefault((section, name), Concept(tag=name)), phrases


def _parse_phrase(phrase: str) -> tuple[str, ...]:
    patterns = []
    for word in phrase.replace("'", " ").split():
        prefix, suffix = word.startswith(_WILDCARD), word.endswith(_WILDCARD)
        patterns.append(
            _WILDCARD * prefix + normalize_word(word.strip(_WILDCARD)) + _WILDCARD * suffix
        )
    return tuple(patterns)


def _measure_specificity(entry: Entry) -> tuple[int, int]:
    return len(entry.patterns), sum(len(pattern.strip(_WILDCARD)) for pattern in entry.patterns)
