"""The grammar of amounts, ratings, distances and times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from entree.dining.queries.terms import (
    Meaning,
    MinimumRating,
    OpenAt,
    PriceRange,
    Proximity,
    Span,
    TimeRelation,
)

_HOUR, _NOON, _DAY = 60, 12 * 60, 24 * 60  # in minutes
# A minute is one of walking, and a block is a tenth of a mile.
_KILOMETRES = {"kilometres": 1, "metres": 0.001, "miles": 1.609, "minutes": 0.08, "blocks": 0.16}
_ABOUT_SHARE = 0.25
_MIN_BARE_AMOUNT = 5  # "under 5" without a currency is a price; "under 3" is not


@dataclass(frozen=True)
class Lexeme:
    """A phrase of the lexicon, a number, or one unknown word."""

    words: tuple[str, ...]
    span: Span
    meaning: Meaning | None = None
    number: float | None = None
    roles: frozenset[str] = frozenset()

    @property
    def is_unknown(self) -> bool:
        return self.meaning is None and self.number is None and self.roles <= {"dish"}


class Cursor:
    """Reads `lexemes` from `index`."""

    def __init__(self, lexemes: Sequence[Lexeme], index: int) -> None:
        self.lexemes, self.index = lexemes, index

    @property
    def current(self) -> Lexeme | None:
        return self.lexemes[self.index] if self.index < len(self.lexemes) else None

    def accept_role(self, *roles: str) -> str | None:
        """Advance and return the first of `roles` that the current lexeme has, if it has one."""
        role = next((role for role in roles if self.current and role in self.current.roles), None)
        self.index += role is not None
        return role

    def accept_number(self) -> float | None:
        number = self.current.number if self.current else None
        self.index += number is not None
        return number


def parse_quantity(lexemes: Sequence[Lexeme], start: int) -> tuple[Meaning, int] | None:
    """Return the meaning of the quantity that begins at `start` and the index after it, or None."""
    rules: list[Callable[[Cursor], Meaning | None]]
    rules = [_parse_distance, _parse_rating, _parse_clock_time, _parse_amount]
    for parse in rules:
        cursor = Cursor(lexemes, start)
        if meaning := parse(cursor):
            return meaning, cursor.index
    return None


def _parse_distance(cursor: Cursor) -> Proximity | None:
    """Parse "within 2 miles" or "within a mile"."""
    has_limit = cursor.accept_role("maximum")
    count = cursor.accept_number() or (1 if has_limit and cursor.accept_role("filler") else None)
    unit = cursor.accept_role(*_KILOMETRES)
    return (
        Proximity(round((count or 1) * _KILOMETRES[unit], 2))
        if unit and (count or has_limit)
        else None
    )


def _parse_rating(cursor: Cursor) -> MinimumRating | None:
    """Parse "at least 4 stars" or "rated 4.5+"."""
    is_rated = cursor.accept_role("rated")
    cursor.accept_role("minimum")
    stars = cursor.accept_number()
    cursor.accept_role("or_more")
    if stars is None or not 1 <= stars <= 5 or not (cursor.accept_role("star") or is_rated):
        return None
    cursor.accept_role("or_more", "rated")
    return MinimumRating(stars)


def _parse_clock_time(cursor: Cursor) -> OpenAt | None:
    """Parse "at nine", "after 10:30 pm" or "until midnight"."""
    relation = cursor.accept_role(*TimeRelation)
    if named := cursor.accept_role("noon", "midnight"):
        return OpenAt(minutes=_NOON * (named == "noon"), relation=TimeRelation(relation or "at"))
    text = cursor.current.words[0] if cursor.current else ""
    number = cursor.accept_number()
    if number is None:
        return None
    hour, minute = divmod(int(number), 100) if number >= 100 else (int(number), 0)
    if ":" in text or "." in text:
        minute = round(number % 1 * 100)
    elif cursor.current and cursor.current.words[0] in ("00", "15", "30", "45"):
        minute = int(cursor.accept_number() or 0)
    is_oclock = cursor.accept_role("oclock")
    meridiem = cursor.accept_role("am", "pm")
    is_quantity = cursor.current and cursor.current.roles & {"currency", "star", *_KILOMETRES}
    if hour > 24 or minute >= _HOUR or is_quantity:
        return None
    if not (relation or meridiem or is_oclock or ":" in text):
        return None
    minutes = (hour * _HOUR + minute) % _DAY
    if meridiem and hour <= 12:
        minutes = minutes % _NOON + _NOON * (meridiem == "pm")
    is_ambiguous = not meridiem and 1 <= hour < 12 and not text.startswith("0")
    return OpenAt(
        minutes=minutes, relation=TimeRelation(relation or "at"), lacks_meridiem=is_ambiguous
    )


def _parse_amount(cursor: Cursor) -> PriceRange | None:
    """Parse "under €20", "15 to 30 dollars" or "about £25"."""
    bound = cursor.accept_role("maximum", "until", "minimum", "after", "about", "between")
    amount, has_currency = _accept_money(cursor)
    if amount is None:
        return None
    range_cursor = Cursor(cursor.lexemes, cursor.index)
    if range_cursor.accept_role("to", "until", *(["and"] if bound == "between" else [])):
        upper, upper_has_currency = _accept_money(range_cursor)
        if upper and upper > amount and (has_currency or upper_has_currency):
            cursor.index = range_cursor.index
            return PriceRange(amount, upper)
    if not has_currency and not (bound in ("maximum", "minimum") and amount >= _MIN_BARE_AMOUNT):
        return None
    match cursor.accept_role("or_less", "or_more") or bound:
        case "minimum" | "after" | "between" | "or_more":
            return PriceRange(amount, None)
        case "about":
            return PriceRange(amount * (1 - _ABOUT_SHARE), amount * (1 + _ABOUT_SHARE))
    return PriceRange(None, amount)


def _accept_money(cursor: Cursor) -> tuple[float | None, bool]:
    """Return an amount, and whether a currency stands before or after it."""
    has_prefix = cursor.accept_role("currency")
    amount = cursor.accept_number()
    return amount, bool(has_prefix or cursor.accept_role("currency"))


def combine_times(first: OpenAt, second: OpenAt) -> OpenAt:
    """Return one time from two parts, such as a day and an hour. An hour outranks a meal."""
    meal = next((part for part in (first, second) if part.is_meal), None)
    clock = next((p for p in (first, second) if p.minutes is not None and not p.is_meal), None)
    time = clock or meal or first
    if clock and clock.lacks_meridiem and meal:
        # Of the two readings, take the one nearer to the meal's end on a 24-hour circle.
        gap = ((clock.minutes or 0) - (meal.minutes or 0) - 2 * _HOUR) % _DAY
        minutes = (clock.minutes or 0) + _NOON * (min(gap, _DAY - gap) > _NOON / 2)
        time = replace(clock, minutes=minutes, lacks_meridiem=False)
    return replace(
        time,
        weekday=second.weekday if first.weekday is None else first.weekday,
        day_offset=second.day_offset if first.day_offset is None else first.day_offset,
    )
