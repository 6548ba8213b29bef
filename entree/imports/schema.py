"""The fields of each kind of file, and how well a column's name and values fit one."""

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any

from django.conf import settings

from entree.common.text import normalize_name
from entree.imports.parsers import attributes
from entree.imports.parsers.baskets import parse_quantity
from entree.imports.parsers.locations import parse_degrees, parse_position
from entree.imports.parsers.numbers import parse_amount
from entree.imports.parsers.prices import PriceParser
from entree.imports.parsers.ratings import RatingParser
from entree.imports.parsers.text import CellError, is_boolean

DATA_DIRECTORY = settings.BASE_DIR / "fixtures" / "importing"
_REMARK = re.compile(r"\(.*\)|\[.*\]|\.(text|value)$")


class NameScore(IntEnum):
    NONE = 0
    AMBIGUOUS = 3
    KEYWORD = 5
    USUAL = 7
    EXACT = 14  # outweighs any values


class ValueScore(IntEnum):
    CONTRADICTORY = -4
    EMPTY = 0
    PLAUSIBLE = 2
    DISTINCTIVE = 5


@dataclass(frozen=True)
class FieldSpec:
    """One table of fixtures/importing/fields.toml."""

    name: str
    type: str = "text"  # a key of `_VALUE_TESTS`
    names: str = ""  # patterns for the usual names, separated by commas, the preferred first
    keywords: str = ""  # words that suggest the field
    ambiguous: str = ""  # words that need distinctive values as well
    exclude: str = ""  # words that rule the field out
    doubtful_beside: str = ""  # words in any column's name that make every match doubtful
    multiple: bool = False  # all matching columns are read
    harmful: bool = False  # a wrong value can harm a diner, so a match needs more confidence
    blocking: bool = False  # so can a missing value, so a doubtful match stops the import

    def score_name(self, column: str) -> tuple[NameScore, int]:
        """Return how well `column` names this field, and its rank among names of that score."""
        words = split_column_name(column)
        if normalize_column_name(column) == normalize_column_name(self.name):
            return NameScore.EXACT, 0
        # As written; without "(EUR)"; and the last part of JSON's "location.city".
        forms = (column, _REMARK.sub("", column), column.rpartition(".")[2])
        for form_index, form in enumerate(forms):
            match = _compile_names(self.name, self.names).fullmatch(normalize_column_name(form))
            other_words = words.replace(split_column_name(form), "")
            if match and match.lastindex and not contains_words(self.exclude, other_words):
                return NameScore.USUAL, 1000 * form_index + match.lastindex
        if contains_words(self.exclude, words):
            return NameScore.NONE, 0
        if contains_words(self.keywords, words):
            return NameScore.KEYWORD, 0
        return NameScore.AMBIGUOUS if contains_words(self.ambiguous, words) else NameScore.NONE, 0

    def score_values(self, cells: Sequence[str]) -> ValueScore:
        """Return how well `cells`, a sample of a column without nulls, fit this field."""
        if not cells:
            return ValueScore.EMPTY
        is_plausible, is_distinctive = _VALUE_TESTS[self.type]
        if is_distinctive and is_distinctive(cells):
            return ValueScore.DISTINCTIVE
        return ValueScore.PLAUSIBLE if is_plausible(cells) else ValueScore.CONTRADICTORY


@cache
def load_fields(kind: str) -> dict[str, FieldSpec]:
    """Return the fields of `kind`, which is "restaurants", "menus" or "orders", by name."""
    document = tomllib.loads((DATA_DIRECTORY / "fields.toml").read_text("utf-8"))
    tables = document[kind] | ({} if kind == "restaurants" else document["shared"])
    return {name: FieldSpec(name, **table) for name, table in tables.items()}


@lru_cache(maxsize=8192)
def split_column_name(column: str) -> str:
    """Return the normalized words of `column`: "priceLevel #" gives "price level number"."""
    return normalize_name(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).replace("#", " number"))


def normalize_column_name(column: str) -> str:
    return split_column_name(column).replace(" ", "")


def contains_words(pattern: str, words: str) -> bool:
    return bool(pattern and re.search(rf"\b(?:{pattern.replace('\n', '')})\b", words))


@cache
def _compile_names(field_name: str, names: str) -> re.Pattern[str]:
    """Return a pattern with a group for each name, so that `lastindex` is its rank."""
    patterns = re.sub(r" \?|[\s_]", "", f"{field_name},{names}").rstrip(",").split(",")
    return re.compile("|".join(f"({pattern})" for pattern in patterns))


type _ValueTest = Callable[[Sequence[str]], bool]


def _build_match_test(pattern: str, min_share: float = 0.5) -> _ValueTest:
    search = re.compile(pattern, re.IGNORECASE).search
    return lambda cells: sum(bool(search(cell[:500])) for cell in cells) >= min_share * len(cells)


def _build_parse_test(parse: Callable[[str], Any], min_share: float = 0.5) -> _ValueTest:
    def is_valid(cell: str) -> bool:
        try:
            parse(cell)
        except CellError:
            return False
        return True

    return lambda cells: sum(map(is_valid, cells)) >= min_share * len(cells)


def _has_text(cells: Sequence[str]) -> bool:
    return any(any(map(str.isalpha, cell)) and not is_boolean(cell) for cell in cells)


def _has_rating_format(cells: Sequence[str]) -> bool:
    """Return whether `cells` state their scale, or are at most 5, or at most 10 with decimals."""
    return (
        _build_match_test(r"[★⭐]|\d ?(/|out of) ?(5|10)\b|\d stars?\b", 0.8)(cells)
        or (_build_match_test(r"^[0-5]([.,]\d+)?$", 1)(cells) and not all(map(is_boolean, cells)))
        or _build_match_test(r"^([1-9][.,]\d|10)$", 0.7)(cells)
    ) and not _build_match_test(r"^0[.,]\d*[1-9]", 0.5)(cells)


def _has_status_words(cells: Sequence[str]) -> bool:
    return not any(map(is_boolean, cells)) and _build_parse_test(attributes.parse_status, 0.8)(
        cells
    )


# (is_plausible, is_distinctive) for each `FieldSpec.type`.
_VALUE_TESTS: dict[str, tuple[_ValueTest, _ValueTest | None]] = {
    "any": (bool, None),
    "text": (_has_text, None),
    "id": (lambda cells: len(set(cells)) > 0.5 * len(cells), None),
    "city": (_build_match_test(r"^\D+( \d\d?)?$"), None),
    "address": (_has_text, _build_match_test(r"^\d+\w?,? [^\W\d]{2}|[^\W\d]{3}\.?,? \d", 0.6)),
    "house_number": (_build_match_test(r"^\d"), None),
    "degrees": (_build_parse_test(lambda cell: parse_degrees(cell, 180)), None),
    "position": (_build_parse_test(parse_position), _build_match_test(r"\d\.\d+[,; ]+-?\d+\.\d")),
    "price": (
        _build_parse_test(PriceParser("", (), "amount", ".")),
        _build_match_test(r"[$€£¥₹₩฿]|\b(eur|usd|gbp|cheap|moderate|expensive)\b", 0.8),
    ),
    "amount": (_build_parse_test(lambda cell: parse_amount(cell, ".")), None),
    "rating": (_build_parse_test(RatingParser((), 100)), _has_rating_format),
    "status": (_build_parse_test(attributes.parse_status), _has_status_words),
    "closed": (_build_parse_test(attributes.parse_closed), None),
    "hours": (
        _build_match_test(r"\d ?(-|–|to|bis|[:.]\d|[ap]m|h|/7)|closed|geschlossen"),
        _build_match_test(r"\d(:\d\d?| ?[ap]m| ?uhr) ?(-|–|to|bis) ?\d"),
    ),
    "phone": (_build_match_test(r"(\d\W*){5}"), None),
    "link": (_build_match_test(r"^[^@\s]*\w\.[a-z]{2}"), None),
    "liveliness": (_build_parse_test(attributes.parse_liveliness), None),
    "availability": (_build_parse_test(attributes.parse_available), None),
    "datetime": (_build_match_test(r"\d[:./ -]\d|\d{4}"), None),
    "quantity": (_build_parse_test(parse_quantity), None),
    "order_status": (_has_text, _has_text),
    "cancelled": (_build_parse_test(attributes.parse_cancelled), None),
}
