"""Collect opening hours from one cell or from a column for each day."""

import calendar
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from entree.catalogue.hours import normalize_hours
from entree.imports.parsers.text import CellError, parse_literal

_MAX_LENGTH = 500
_BOUNDS = ("start", "end")
_DAY_NAMES = [day.name.title() for day in calendar.Day]
_WEEKDAY = re.compile(
    r"\b(?:(mo|mon|monday|montag)|(tu|tues?|tuesday|di|dienstag)|(we|wed|wednesday|mi|mittwoch)|"
    r"(th|thu|thurs?|thursday|do|donnerstag)|(fr|fri|friday|freitag)|(sa|sat|saturday|samstag)|"
    r"(su|sun|sunday|so|sonntag))\b"
)
_CLOSING = re.compile(r"\b(close[sd]?|closing|end|to|until|bis)\b")


def find_weekday(column_words: str) -> str:
    """Return the English name of the day in a normalized column name, or ""."""
    match = _WEEKDAY.search(column_words)
    return _DAY_NAMES[match.lastindex - 1] if match and match.lastindex else ""


def parse_hours(cell: str) -> str:
    """Return `cell`, which is text, a list of lines or a mapping by day, in OSM syntax."""
    value: Any = parse_literal(cell)
    if isinstance(value, list) and value and all(_is_period(item) for item in value):
        periods = defaultdict(list)
        for period in value:
            start, end = (re.sub(r"^(\d\d)(\d\d)$", r"\1:\2", str(period[k])) for k in _BOUNDS)
            periods[_DAY_NAMES[int(period["day"])]].append(f"{start}-{end}")
        value = {day: ", ".join(ranges) for day, ranges in periods.items()}
    return _normalize_value(cell if value is None else value)


def parse_daily_hours(cells: Mapping[str, str]) -> str:
    """Return OSM syntax for `cells`, keyed by column words such as "mon" or "monday close"."""
    by_day: dict[str, str] = {}
    for words, cell in sorted(cells.items(), key=lambda item: bool(_CLOSING.search(item[0]))):
        day = find_weekday(words)
        if isinstance(items := parse_literal(cell), list):
            cell = ", ".join(
                "-".join(map(str, i)) if isinstance(i, list) else str(i) for i in items
            )
        if day not in by_day:
            by_day[day] = cell
        elif any(map(str.isdigit, cell)):
            by_day[day] += ("-" if _CLOSING.search(words) else ", ") + cell
    return _normalize_value(by_day)


def _is_period(item: Any) -> bool:
    """Return whether `item` is like `{"day": 0, "start": "1100", "end": "2100"}`; 0 is Monday."""
    has_keys = isinstance(item, dict) and {"day", *_BOUNDS} <= item.keys()
    return has_keys and bool(re.fullmatch("[0-6]", str(item["day"])))


def _normalize_value(value: Any) -> str:
    try:
        hours = normalize_hours(value)
    except ValueError as error:
        raise CellError(f"could not be read as opening hours ({error})") from error
    if len(hours) > _MAX_LENGTH:
        raise CellError(f"is over {_MAX_LENGTH} characters long")
    return hours
