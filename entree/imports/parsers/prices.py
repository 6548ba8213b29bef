"""Parse a restaurant's price: currency signs, words, a level or an amount."""

import math
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean

from entree.common.text import normalize_name
from entree.imports.parsers.numbers import (
    Amount,
    find_decimal_mark,
    normalize_digits,
    parse_amount,
    parse_number,
)
from entree.imports.parsers.text import CellError, join_lines

MIN_LEVEL, MAX_LEVEL = 0.5, 4.5
_LEVEL_BY_WORD = {
    word: level
    for level, words in {
        1.0: "low, cheap, budget, inexpensive, affordable, economy, cheap eats, low cost, gunstig",
        2.0: "medium, mid, mid range, midrange, moderate, average, middle, mittel",
        3.0: "high, expensive, pricey, upscale, premium, teuer",
        4.0: "very high, very expensive, luxury, high end, fine dining",
    }.items()
    for word in words.split(", ")
}
_RANGE = re.compile(r"\s*(?:[-–—/~]|\bto\b)\s*")


@dataclass(frozen=True, slots=True)
class ParsedPrice:
    level: float | None = None  # None for an amount, whose level depends on the city
    label: str = ""
    amount: float = 0
    currency: str = ""


class PriceParser:
    """Parses the cells of `column`. An empty `scale` or `decimal` is inferred from `cells`."""

    def __init__(self, column: str, cells: Collection[str], scale: str, decimal: str) -> None:
        self.scale = scale or _infer_scale(cells)
        amounts = cells if self.scale == "amount" else ()
        self.decimal = decimal or find_decimal_mark(amounts, column)

    def __str__(self) -> str:
        if self.scale == "amount":
            return "amounts, relative to the median of each city"
        return f"signs, words or levels from 1 to {self.scale}"

    def __call__(self, cell: str) -> ParsedPrice | None:
        text = (
            normalize_digits(cell)
            if self.scale == "amount"
            else _average_level_range(normalize_digits(cell))
        )
        if level := _parse_level_words(text):
            return ParsedPrice(level)
        if level := _parse_level_signs(text):
            return ParsedPrice(level, text[:40])
        if self.scale == "amount" or _parse_plain_number(text) is None:
            return _convert_amount(parse_amount(text, self.decimal), text)
        if not _parse_plain_number(text):
            return None
        if self.scale == "5":
            return ParsedPrice(round(1 + (parse_number(text, 1, 5) - 1) * 3 / 4, 3))
        return ParsedPrice(parse_number(text, MIN_LEVEL, MAX_LEVEL))


def compute_price_level(amount: float, median_amount: float) -> float:
    """Map `amount` monotonically to a level: half of `median_amount` is about 1, double is 3."""
    log_ratio = math.log2(amount / median_amount)
    return round(2.5 + 2 * math.tanh(0.5 * log_ratio - 0.25), 3)


def _convert_amount(amount: Amount, text: str) -> ParsedPrice | None:
    middle = (amount.low + amount.high) / 2
    if amount.low == amount.high:  # an open range such as "under 20"
        if re.match(r"(?i)under|below|less|up to|<", text):
            middle *= 0.75
        elif re.match(r"(?i)over|above|more|>", text) or text.endswith("+"):
            middle *= 1.25
    is_bare = re.fullmatch(r"[\d.,'’ ]+([eE][+-]?\d+)?", text)
    label = f"{middle:,.2f}".removesuffix(".00") if is_bare else join_lines(text)[:40]
    return ParsedPrice(None, label, middle, amount.currency) if middle >= 0.005 else None


def _parse_level_words(text: str) -> float | None:
    words = (
        normalize_name(text).removeprefix("price level ").removesuffix(" priced").removesuffix("ly")
    )
    ends = [_LEVEL_BY_WORD.get(normalize_name(end), 0) for end in _RANGE.split(text)]
    return _LEVEL_BY_WORD.get(words) or (fmean(ends) if all(ends) else None)


def _parse_level_signs(text: str) -> float | None:
    ends = [end.replace(" ", "") for end in _RANGE.split(text)]
    return min(fmean(map(len, ends)), MAX_LEVEL) if all(map(_is_signs, ends)) else None


def _is_signs(text: str) -> bool:
    repeated = len(set(text)) == 1 and len(text) <= 5
    return repeated and (unicodedata.category(text[0]) == "Sc" or text[0] in "円元")


def _average_level_range(text: str) -> str:
    ends = re.fullmatch(r"([1-5]) ?[-–] ?([1-5])", text)
    return str(fmean(map(int, ends.groups()))) if ends else text


def _parse_plain_number(cell: str) -> float | None:
    with suppress(CellError):
        return parse_number(cell, -math.inf, math.inf)
    return None


def _infer_scale(cells: Collection[str]) -> str:
    numeric_cells = [cell for cell in cells if any(map(str.isdigit, cell))]
    numbers = (_parse_plain_number(_average_level_range(cell)) for cell in numeric_cells)
    levels = [number for number in numbers if number is not None and number <= 5]
    has_thousands_marks = numeric_cells and all(
        re.fullmatch(r"\d[.,]\d\d0", cell) for cell in numeric_cells
    )
    if len(levels) < 0.7 * len(numeric_cells) or has_thousands_marks:
        return "amount"
    return "5" if max(levels, default=0) > MAX_LEVEL else "4"
