"""Parse a rating on any scale, in words or as an award, into the range 0 to 5."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from statistics import median

from entree.common.text import normalize_name
from entree.imports.parsers.numbers import normalize_digits, parse_number
from entree.imports.parsers.text import CellError

_SCALES = (1, 5, 10, 20, 100)
_RATING_BY_WORD = {
    **{"terrible": 1.0, "bad": 1.5, "poor": 2.0, "fair": 2.5, "average": 3.0, "ok": 3.0},
    **{"good": 3.7, "very good": 4.2, "great": 4.2, "excellent": 4.7, "outstanding": 4.9},
}
# Every award implies a good restaurant, so all of them map to 4 or more.
_AWARDS = {"bib gourmand": 4.2, "green star": 4.1, "plate": 4.0, "selected": 4.0, "recommend": 4.0}
_STARS = {"1": 4.5, "one": 4.5, "2": 4.75, "two": 4.75, "3": 5.0, "three": 5.0}
_STARRED = re.compile(r"\b(1|2|3|one|two|three) (michelin )?(stars?|etoiles?|sterne?)\b")
_SCORE = re.compile(
    r"(?P<score>-?[\d.,]*\d(e[+-]?\d+)?) ?(?:(?P<stars>stars?|★|⭐)|points?|pts)? ?"
    r"(?:(?P<percent>%)|(?:/|out of|of|von|sur) ?(?P<top>[1-9]\d{0,2})(?:[.,]0)?(?: [a-z]+)?)?"
    r"(?: ?\(.*\))?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class ParsedRating:
    value: float | None
    label: str = ""


class RatingParser:
    """Parses ratings out of `scale`, which is inferred from `cells` if it is None."""

    def __init__(self, cells: Collection[str], scale: float | None) -> None:
        self.scale = scale or _infer_scale(cells)
        self.has_awards = any(re.search("(?i)michelin|bib gourmand", cell) for cell in set(cells))

    def __str__(self) -> str:
        return "awards" if self.has_awards else f"out of {self.scale:g}, where 0 is not rated"

    def __call__(self, cell: str) -> ParsedRating | None:
        if self.has_awards and re.search("[a-z]", cell.lower()):
            return parse_award(cell)
        if re.fullmatch("[★⭐*]{1,5}½?☆*", cell := cell.replace("\ufe0f", "")):
            return ParsedRating(min(5, len(cell.rstrip("☆½")) + ("½" in cell) / 2))
        if normalize_name(cell) in _RATING_BY_WORD:
            return ParsedRating(_RATING_BY_WORD[normalize_name(cell)], cell)
        if not (match := _SCORE.fullmatch(normalize_digits(cell))):
            if normalize_name(cell) == "new":
                return None
            raise CellError("is not a rating")
        stated_maximum = match["top"] or (match["percent"] and 100) or (match["stars"] and 5)
        maximum = float(stated_maximum or self.scale)
        score = parse_number(match["score"], 0, maximum)
        return (
            ParsedRating(score if maximum == 5 else round(5 * score / maximum, 3))
            if score
            else None
        )


def parse_award(cell: str) -> ParsedRating | None:
    """Parse an award. An unknown one keeps its label and has no value."""
    words = normalize_name(cell).removesuffix(" 0")
    if words in ("0", "no", "false"):
        return None
    if stars := str(len(cell)) if set(cell) <= set("★⭐*") else words if words.isdigit() else "":
        return ParsedRating(_STARS.get(stars), f"{stars[:9]} star{'s' * (stars != '1')}")
    if starred := _STARRED.search(words):
        return ParsedRating(_STARS[starred[1]], cell[:60])
    known = {**_AWARDS, "michelin star": _STARS["1"]}
    return ParsedRating(
        next((value for award, value in known.items() if award in words), None), cell[:60]
    )


def _infer_scale(cells: Collection[str]) -> float:
    scores = []
    for cell, count in Counter(cells).items():
        if re.fullmatch(r"\d{1,3}([.,]\d+)?", text := normalize_digits(cell), re.ASCII):
            scores += [float(text.replace(",", "."))] * count
    scores = sorted(score for score in scores if 0 < score <= 100)
    if not scores or scores[0] == scores[-1] == 1:
        return 5
    # An outlier such as 45 for 4.5 must not change the scale of the other rows.
    for score in (scores[int(0.98 * len(scores))], median(scores)):
        scale = next(scale for scale in _SCALES if score <= scale)
        if median(scores) > 0.3 * scale:
            break
    return scale
