"""Splits queries, and the texts that they are matched against, into normalized tokens."""

import re
from functools import lru_cache
from typing import NamedTuple

from entree.common.text import normalize_name
from recommender.spelling import stem_words

CURRENCY_SIGNS = "$€£¥₹"
_TOKEN = re.compile(
    r"(?P<symbol>[0-9]{1,6}(?:[.,:][0-9]{1,2}(?![0-9]))?"
    rf"|[{CURRENCY_SIGNS}]{{1,4}}|[,;+<>]|(?<=[0-9])[-–])"
    r"|[^\W\d_](?:[^\W\d_]|['’\u0300-\u036f])*|&"
)
_ABBREVIATIONS = {"st": "street", "ave": "avenue", "rd": "road", "blvd": "boulevard"}

type Phrase = tuple[str, ...]


class Token(NamedTuple):
    text: str  # a number or a symbol as typed; a word normalized and in the singular
    start: int
    end: int


def tokenize_text(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        words = [match[0]] if match["symbol"] else stem_words(normalize_name(match[0]))
        tokens += [Token(_ABBREVIATIONS.get(word, word), *match.span()) for word in words]
    return tokens


def tokenize_phrase(text: str) -> Phrase:
    """Return the words of `text`, such as a name, in the form in which queries are matched."""
    return tuple(word for part in text.split() for word in _tokenize_word(part))


@lru_cache(maxsize=16_384)
def _tokenize_word(text: str) -> Phrase:
    return tuple(token.text for token in tokenize_text(text) if token.text not in ",;")
