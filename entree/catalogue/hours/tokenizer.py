"""Splits opening hours as people type them, in English or German, into days and time ranges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from anyascii import anyascii

HOUR, NOON, DAY = 60, 12 * 60, 24 * 60  # in minutes
WEEK = frozenset(range(7))
HOLIDAY = 7  # the index of public holidays, after Monday (0) to Sunday (6)

_WEEKDAYS = (
    "mondays?|mon|mo|montags?",
    "tuesdays?|tues?|tu|dienstags?|di",
    "wednesdays?|weds?|we|mittwochs?|mi",
    "thursdays?|thurs?|thu|th|donnerstags?|do",
    "fridays?|fri|fr|freitags?",
    "saturdays?|sat|sa|samstags?|sonnabends?",
    "sundays?|sun|su|sonntags?|sonn|so",
)
_DAY_SETS = {
    r"daily|every ?day|all week|(?:7|seven) days(?: a week)?|ta?e?glich|tgl|jeden tag": WEEK,
    "weekdays|wochentags": frozenset(range(5)),
    "werktags": frozenset(range(6)),
    "weekends?|wochenende": frozenset({5, 6}),
    "(?:public |bank )?holidays?|ph|feiertag(?:s|en?)?": frozenset({HOLIDAY}),
}
_WEEKDAY = rf"(?:{'|'.join(_WEEKDAYS)})(?![a-z])\.?"
_TO = r"\s*(?:-+|to|till?|'til|until|thru|through|bis)\s*"
_CLOCK = r"noon|midday|midnight|mitternacht|\d\d?(?:[:.h]\d\d?(?::00)?|\d\d)?"
_TIME = rf"(?:12 ?(?=noon|midnight))?(?:{_CLOCK})(?:\s*(?:[ap]\.?m\b\.?|[ap]\b|uhr\b|h\b))?"
_TOKEN = re.compile(
    "|".join(
        [
            r"(?P<always>24/7|rund um die uhr)",
            r"(?P<all_day>24 ?(?:hours|hrs|h|stunden)\b(?!\s*-)|all day|ganztags)",
            rf"(?P<days>{'|'.join(_DAY_SETS)})(?![a-z])",
            rf"(?P<start>{_TIME}){_TO}(?:(?P<end>{_TIME})|late|close|closing|open end)",
            rf"(?:from|ab)\s+(?P<start_only>{_TIME})(?![\d:.]*(?:\s*[a-z.]+)??{_TO}\w)",
            rf"(?P<first_day>{_WEEKDAY})(?:{_TO}(?P<last_day>{_WEEKDAY})|-(?=\s+und))?",
            r"(?P<closed>closed|off|geschlossen|ruhetage?)\b",
            r"(?P<excepted>except|ausser)\b",
            r"(?P<separator>[,;|\n&/]|(?:and|und)\b|u\.)",
            r"(?:open|hours|from|on|lunch|dinner|von|an|am|geoe?ffnet|mittags|abends|jeweils)\b",
            r"[\s:.()-]",
        ]
    )
)
_TIME_PARTS = re.compile(r"(\d\d??)(?:[:.h]?(\d\d)|[:.](\d))?(?::00)?\s*(?:([ap])\.?m?\.?|uhr|h)?")
_NAMED_TIMES = {"noon": "12pm", "midday": "12pm", "midnight": "12am", "mitternacht": "12am"}
# A time that only a 24-hour clock writes: 0, 09, 13 to 29, 9:0, or with "Uhr".
_24_HOUR_TIME = re.compile(r"(?<![\d:.])(?:0|1[3-9]|2\d(?!/7| ?h\w))|[:.]\d\b|uhr\b")


class TimeRange(NamedTuple):
    """Minutes after midnight. `end` may exceed `DAY`, and is None for an open end."""

    start: int
    end: int | None


class Marker(Enum):
    CLOSED = auto()
    EXCEPT = auto()
    SEPARATOR = auto()


@dataclass(frozen=True)
class _ClockTime:
    minutes: int  # as written: 12:30 is 750 even before "am"
    meridiem: str | None  # "a" or "p"

    def to_minutes(self, meridiem: str | None) -> int:
        return self.minutes % NOON + NOON * (meridiem == "p")


type Token = frozenset[int] | TimeRange | Marker


def tokenize_hours(text: str) -> Iterator[Token]:
    """Yield the tokens of `text`, or raise ValueError at the first word that is not understood."""
    text = anyascii(text).lower()
    is_24_hour_clock = bool(_24_HOUR_TIME.search(text))
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            raise ValueError(f"“{text[position:].split()[0][:40]}” is not a day or a time range.")
        position = match.end()
        if match["always"]:
            yield from (WEEK, TimeRange(0, DAY))
        elif match["all_day"]:
            yield TimeRange(0, DAY)
        elif name := match["days"]:
            yield next(days for pattern, days in _DAY_SETS.items() if re.fullmatch(pattern, name))
        elif start := match["start"] or match["start_only"]:
            yield _parse_time_range(start, match["end"], is_24_hour_clock)
        elif match["first_day"]:
            first = _parse_weekday(match["first_day"])
            last = _parse_weekday(match["last_day"] or match["first_day"])
            yield frozenset((first + offset) % 7 for offset in range((last - first) % 7 + 1))
        elif match["closed"] or match["excepted"]:
            yield Marker.CLOSED if match["closed"] else Marker.EXCEPT
        elif match["separator"]:
            yield Marker.SEPARATOR


def _parse_weekday(name: str) -> int:
    return next(day for day, names in enumerate(_WEEKDAYS) if re.fullmatch(names, name.strip(".")))


def _parse_clock_time(text: str) -> _ClockTime:
    text = next((time for name, time in _NAMED_TIMES.items() if name in text), text)
    match = _TIME_PARTS.fullmatch(text)
    if match:
        hour, minute = int(match[1]), int(match[2] or match[3] or 0)
        if hour <= (12 if match[4] else 24) and minute < HOUR and match[3] in (None, "0"):
            return _ClockTime(hour * HOUR + minute, match[4])
    raise ValueError(f"“{text}” is not a time.")


def _parse_time_range(start_text: str, end_text: str | None, is_24_hour_clock: bool) -> TimeRange:
    start = _parse_clock_time(start_text)
    end = _parse_clock_time(end_text) if end_text else None
    if start.meridiem:
        opens = start.to_minutes(start.meridiem)
    elif is_24_hour_clock and not (end and end.meridiem == "p" and start.minutes < 13 * HOUR):
        opens = start.minutes % DAY
    elif (inferred := _infer_opening_time(start, end)) is not None:
        opens = inferred
    else:
        written = "-".join(filter(None, (start_text, end_text)))
        raise ValueError(f"“{written}” is ambiguous. Add am and pm, or use the 24-hour clock.")
    if end is None:
        return TimeRange(opens, None)
    if end.meridiem or end.minutes >= 13 * HOUR or (is_24_hour_clock and not start.meridiem):
        closes, period = end.to_minutes(end.meridiem) if end.meridiem else end.minutes, DAY
    else:
        closes, period = end.minutes, NOON
    return TimeRange(opens, opens + ((closes - opens) % period or period))


def _infer_opening_time(start: _ClockTime, end: _ClockTime | None) -> int | None:
    """Return the minutes of a `start` that lacks am or pm, or None if both are plausible."""
    morning, evening = start.to_minutes("a"), start.to_minutes("p")
    daytime = evening if morning < 7 * HOUR else morning
    if end is None:
        return None
    if end.meridiem == "p":  # 6-11pm, 11-2pm, 10-11pm
        is_evening = end.to_minutes("p") - evening >= (2 * HOUR if morning >= 7 * HOUR else 1)
        return evening if is_evening else morning
    if end.meridiem == "a":  # 7-11am, 6-2am; 9-2am is ambiguous
        if HOUR <= morning < end.to_minutes("a"):
            return morning
        return None if 7 * HOUR <= morning < 11 * HOUR else daytime
    # 9-5 and 11-10 end in the evening. 11-2 and 7-11 are ambiguous.
    return daytime if 5 * HOUR <= end.minutes <= start.minutes < 13 * HOUR else None
