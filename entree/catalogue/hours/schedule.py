"""Evaluates opening hours with the `opening_hours` library, one calendar day at a time.

The library applies the part of a range that lies after midnight by the next day's rules, so
"Mo-Sa 18:00-02:00; Su off" would close on Saturday at midnight. Here a late night belongs to the
day on which it began: the library is given the parts before and after midnight separately.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from zoneinfo import ZoneInfo

from opening_hours import (  # type: ignore[attr-defined]  # its stub omits the exceptions
    OpeningHours,
    State,
    UnknownCountryError,
)

from entree.catalogue.hours.normalization import normalize_hours

DAY = timedelta(days=1)
_UNCERTAIN_AFTER_OPEN_END = timedelta(hours=4)
# Where the country's calendar is unknown, hours that mention holidays are unknown on these dates.
_COMMON_HOLIDAYS = {(12, 25), (1, 1)}
# Solar times need a position, and a large offset from one crashes the library.
_SOLAR_TIME = re.compile("sunrise|sunset|dawn|dusk", re.IGNORECASE)
_TIME_RANGE = re.compile(r"(\d\d:\d\d)(?:-(\d\d:\d\d))?(\+)?")
_RULE = re.compile(r'((?:"[^"]*"|[^"])*?)(; |, | \|\| |$)')
_HOLIDAY_ON_WEEKDAY = re.compile(r"\bPH +((?:(?:Mo|Tu|We|Th|Fr|Sa|Su)[-,]?)+)")


@dataclass(frozen=True)
class Opening:
    """A period in local time during which a restaurant is open, or may be."""

    start: datetime
    end: datetime
    certain: bool
    comment: str = ""
    open_end: bool = False  # the hours state no closing time, and `end` is a guess


@dataclass(frozen=True)
class _Schedule:
    before_midnight: OpeningHours
    after_midnight: OpeningHours  # evaluated on the day on which the night begins
    boundaries: list[timedelta]  # every time of day at which either can change state
    open_ended_ranges: set[tuple[timedelta, timedelta]]


def is_open(hours: str, when: datetime, time_zone: str) -> bool | None:
    """Return whether `hours` are open at `when` in `time_zone`, or None if that is unknown."""
    if not time_zone:
        return None
    now = to_local_time(when, time_zone)
    days = [get_day_openings(hours, day, time_zone) for day in (now.date() - DAY, now.date())]
    current = [o for openings in days for o in openings or () if o.start <= now < o.end]
    if any(opening.certain for opening in current):
        return True
    return None if current or days[-1] is None else False


def get_closing_time(hours: str, when: datetime, time_zone: str) -> datetime | None:
    """Return the local, naive time at which a restaurant that is open at `when` closes.

    Returns None if it is not known to be open, states no closing time, or stays open for a day.
    """
    if not is_open(hours, when, time_zone):
        return None
    now = to_local_time(when, time_zone)
    closes, open_end = now, False
    for opening in iter_openings(hours, now, time_zone, day_count=2):
        if opening.certain and opening.start <= closes < opening.end:
            closes, open_end = opening.end, opening.open_end
    return None if open_end or closes - now >= DAY else closes


def iter_openings(hours: str, now: datetime, time_zone: str, day_count: int) -> Iterator[Opening]:
    """Yield the openings that end after the local time `now` and begin within `day_count` days."""
    for offset in range(-1, day_count):
        openings = get_day_openings(hours, now.date() + offset * DAY, time_zone)
        yield from (opening for opening in openings or () if opening.end > now)


def to_local_time(when: datetime, time_zone: str) -> datetime:
    return when.astimezone(ZoneInfo(time_zone)).replace(tzinfo=None, second=0, microsecond=0)


@lru_cache(maxsize=32_768)
def get_day_openings(hours: str, day: date, time_zone: str) -> tuple[Opening, ...] | None:
    """Return the openings that begin on `day`, or None if `hours` say nothing certain of it."""
    midnight = datetime.combine(day, time())
    country = _load_countries().get(time_zone, "") if "PH" in hours.upper() else ""
    holidays = _load_holidays(country)
    if "PH" in hours and holidays is None and (day.month, day.day) in _COMMON_HOLIDAYS:
        return None
    is_holiday = bool(holidays and holidays.is_open(midnight))
    schedule = _build_schedule(hours, country if holidays else None, is_holiday)
    if schedule is None:
        return None
    openings = _probe_day(schedule.before_midnight, midnight, schedule.boundaries)
    night = next(iter(_probe_day(schedule.after_midnight, midnight, schedule.boundaries)), None)
    runs_to_midnight = openings and openings[-1].end == midnight + DAY
    if runs_to_midnight and night and night.start == midnight and night.end < midnight + DAY:
        openings[-1] = replace(openings[-1], end=night.end + DAY)
    result = []
    for opening in openings:
        times = (opening.start - midnight, (opening.end - midnight) % DAY)
        result.append(replace(opening, open_end=times in schedule.open_ended_ranges))
        if result[-1].open_end:
            end = opening.end + _UNCERTAIN_AFTER_OPEN_END
            result.append(Opening(opening.end, end, certain=False, open_end=True))
    return tuple(result)


def _probe_day(hours: OpeningHours, midnight: datetime, times: list[timedelta]) -> list[Opening]:
    """Call `state` between consecutive `times`: `intervals` is wrong for fallback rules."""
    openings: list[Opening] = []
    for start, end in pairwise(midnight + offset for offset in times):
        state, comment = hours.state(start)
        if state == State.CLOSED:
            continue
        # A comment may be a condition, such as "by appointment".
        opening = Opening(start, end, state == State.OPEN and not comment, comment)
        if openings and openings[-1] == replace(opening, start=openings[-1].start, end=start):
            opening = replace(openings.pop(), end=end)
        openings.append(opening)
    return openings


@lru_cache(maxsize=8192)
def _build_schedule(hours: str, country: str | None, is_holiday: bool) -> _Schedule | None:
    try:
        expression = _rewrite_expression(normalize_hours(hours), is_holiday)
    except ValueError, SyntaxError:
        return None
    if expression is None:
        return None
    ranges = [(start, end or "24:00", plus) for start, end, plus in _TIME_RANGE.findall(expression)]
    times = {_parse_offset(text) % DAY for start, end, _ in ranges for text in (start, end)}
    try:
        return _Schedule(
            OpeningHours(_TIME_RANGE.sub(_clip_at_midnight, expression), country=country),
            OpeningHours(_TIME_RANGE.sub(_clip_to_next_day, expression), country=country),
            sorted({timedelta(), *times, DAY}),
            {
                (_parse_offset(start), _parse_offset(end) % DAY)
                for start, end, plus in ranges
                if plus
            },
        )
    except SyntaxError:
        return None


def _rewrite_expression(hours: str, is_holiday: bool) -> str | None:
    """Return `hours` in canonical form with gaps marked unknown, or None if it has no times."""
    if not hours or hours.lower() == "open" or _SOLAR_TIME.search(hours):
        return None
    # "PH Su" means a holiday that falls on a Sunday, but the library reads it as "PH,Su".
    hours = _HOLIDAY_ON_WEEKDAY.sub(r"\1" if is_holiday else "PH", hours)
    rules, has_times = [], False
    for rule, separator in _RULE.findall(str(OpeningHours(hours))):
        states_times = bool(_TIME_RANGE.search(rule)) or rule.startswith("24/7")
        has_times |= states_times
        if not rule or states_times or rule.endswith(("closed", "unknown", '"')):
            rules.append(rule + separator)
        else:  # only days: the start of a list, as in "Su, PH 10:00-14:00", or open at some time
            rules.append(f"{rule}," if separator == ", " else f"{rule} unknown{separator}")
    return "".join(rules) if has_times else None


def _parse_offset(text: str) -> timedelta:
    return timedelta(hours=int(text[:2]), minutes=int(text[3:]))


def _get_next_day_end(time_range: re.Match[str]) -> str | None:
    """Return the end of `time_range` as a time of the next day, or None if it ends by midnight."""
    start, end = time_range[1], time_range[2] or "24:00"
    if end > "24:00":
        return f"{int(end[:2]) - 24:02}{end[2:]}"
    return end if "00:00" < end <= start else None


def _clip_at_midnight(time_range: re.Match[str]) -> str:
    start, end = time_range[1], time_range[2] or "24:00"
    return f"{start}-{end if start < end < '24:00' else '24:00'}"


def _clip_to_next_day(time_range: re.Match[str]) -> str:
    # A rule must keep a range to override earlier rules, so give it one that is never read.
    end = _get_next_day_end(time_range)
    return f"00:00-{end}" if end else "23:58-23:59"


@cache
def _load_countries() -> dict[str, str]:
    """Return the ISO country code of each time zone."""
    table = files("tzdata.zoneinfo").joinpath("zone.tab").read_text(encoding="utf-8")
    rows = [line.split("\t") for line in table.splitlines() if not line.startswith("#")]
    return {row[2]: row[0] for row in rows}


@cache
def _load_holidays(country: str) -> OpeningHours | None:
    """Return a schedule that is open on the holidays of `country`, if the library has them."""
    with suppress(UnknownCountryError):
        return OpeningHours("PH", country=country)
    return None
