"""Parse numbers with either decimal mark, and amounts of money."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

import price_parser

from entree.common.exceptions import ApplicationError
from entree.imports.parsers.text import CellError

_NUMBER = re.compile(
    r"(?:\d{1,3}(?:[ '’]\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:[.,]\d+)*(?:[eE][+-]?\d+)?",
    re.ASCII,
)
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DIGIT_GROUPS = re.compile(r"[1-9]\d{0,2}(_\d{2,3})*_\d{3}")
_QUANTITY = re.compile(
    r"(?i)(?:for|per|/|für|pour) ?\d\b(?![.,]\d).*|(?<![\d.,])\d[\d.,]*[ -]?"
    r"(?:courses?|g[aä]nge?|plats?|people|persons?|personen|pax|pcs?|pieces?|stück|"
    r"slices?|oz|lbs?|[mcd]l|k?g|cm|inch)\b"
)
_OPEN_RANGE = re.compile(r"(?i)^(from|starting|starts|ab|od|dès|à partir|desde)\b|\+$")
_MAX_AMOUNT = 1e9


@dataclass(frozen=True, slots=True)
class Amount:
    low: float
    high: float
    currency: str
    is_minimum: bool = False  # `low` starts a range, which may be open: "from 9"


def normalize_digits(cell: str) -> str:
    """Convert full-width digits and signs to ASCII, and truncate to bound regex time."""
    cell = cell[:200]
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")


def parse_number(cell: str, low: float, high: float) -> float:
    """Parse a number from `low` to `high`. A comma is always the decimal mark."""
    text = normalize_digits(cell)
    if not _PLAIN_NUMBER.fullmatch(text):
        raise CellError("is not a number")
    return check_range(float(text.replace(",", ".")), low, high)


def check_range(number: float, low: float, high: float) -> float:
    if not low <= number <= high:
        raise CellError(f"is not between {low:,g} and {high:,g}")
    return number


def find_decimal_mark(cells: Collection[str], column: str) -> str:
    """Return the decimal mark of `cells`. Raise ApplicationError if it is ambiguous."""
    votes = {".": 0, ",": 0}
    ambiguous_cell = ""
    for cell in cells:
        for number in _NUMBER.findall(normalize_digits(cell)):
            if _AMBIGUOUS_NUMBER.fullmatch(number):
                ambiguous_cell = cell
            elif mark := _infer_decimal_mark(number):
                votes[mark] += 1
    if votes["."] != votes[","] or not ambiguous_cell:
        return max(votes, key=votes.__getitem__)
    text = normalize_digits(ambiguous_cell)
    if re.search(r"\d,\d{3}", text) and not _PLAIN_NUMBER.fullmatch(text):
        return "."  # "$1,200"
    numbers = (number for cell in cells for number in _NUMBER.findall(cell))
    if any(number.isdigit() and len(number) == 3 for number in numbers):
        return "," if "." in text else "."  # in a column with 800, 1.200 is 1200
    raise ApplicationError(
        f"In the column “{column}”, “{ambiguous_cell}” may have a decimal mark or a thousands "
        "mark. Name the decimal mark with --decimal . or --decimal ,"
    )


def parse_amount(cell: str, decimal: str) -> Amount:
    """Parse an amount or a range, such as "2 courses 12,50 €" or "$10-20".

    `decimal` is the decimal mark to assume where `cell` is ambiguous.
    """
    text = _QUANTITY.sub("", normalize_digits(cell)).strip(" :,")
    numbers = _NUMBER.findall(text)
    if not 1 <= len(numbers) <= 2 or re.match(r"[^\w<]*-\W*\d", text):
        raise CellError("is not a price")
    multiplier = 1000 if re.search(r"\d ?[kK]\b(?!č)", text) else 1
    values = [
        check_range(_to_float(number, decimal) * multiplier, 0, _MAX_AMOUNT) for number in numbers
    ]
    currency = "" if _PLAIN_NUMBER.fullmatch(text) else price_parser.Price.fromstring(text).currency
    is_minimum = min(values) < max(values) or bool(_OPEN_RANGE.search(text))
    return Amount(min(values), max(values), (currency or "").strip()[:8], is_minimum)


def _infer_decimal_mark(number: str) -> str:
    marks = [character for character in number if character in ".,"]
    if len(marks) > 1 and len(set(marks)) == 1:
        return "." if marks[0] == "," else ","
    return marks[-1] if marks else ""


def _to_float(number: str, decimal: str) -> float:
    mark = (
        decimal if _AMBIGUOUS_NUMBER.fullmatch(number) else _infer_decimal_mark(number) or decimal
    )
    whole, _, fraction = number.partition(mark)
    grouped = re.sub(r"[.,'’ ]", "_", whole)
    if ("_" in grouped and not _DIGIT_GROUPS.fullmatch(grouped)) or re.search("[.,]", fraction):
        raise CellError("is not a price")
    digits = grouped.replace("_", "")
    return float(f"{digits}.{fraction}" if fraction else digits)
