"""Converts opening hours, in one text or by day, to the OpenStreetMap syntax."""

import ast
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any

from opening_hours import validate

from entree.catalogue.hours.tokenizer import (
    DAY,
    HOLIDAY,
    HOUR,
    WEEK,
    Marker,
    TimeRange,
    Token,
    tokenize_hours,
)

MAX_INPUT_LENGTH = 2000
_MAX_OUTPUT_LENGTH = 500  # of `Restaurant.hours`
_DAY_NAMES = ("Mo", "Tu", "We", "Th", "Fr", "Sa", "Su", "PH")
_LINE_LIST_KEYS = ("weekdayDescriptions", "weekday_text")  # Google Places
# Valid in the OpenStreetMap syntax, where it ends at 05:00, but usually typed for 17:00.
_TWELVE_HOUR_RANGE = re.compile(r"-\s*[5-9]:\d\d")
# Yelp writes this both for a day that is open around the clock and for one with no data.
_YELP_WHOLE_DAY = "0:0-0:0"


@dataclass
class _Rule:
    """Some days and their time ranges, either of which may be missing while parsing."""

    days: frozenset[int] = frozenset()
    ranges: list[TimeRange] = field(default_factory=list)
    closed: bool = False
    days_first: bool = True

    @property
    def has_value(self) -> bool:
        return bool(self.ranges or self.closed)


def normalize_hours(value: str | Sequence[Any] | Mapping[str, Any] | None) -> str:
    """Return `value` in the OpenStreetMap syntax, or "" if it is empty.

    `value` is a text, a list of lines, a mapping from days to times, or one of those as JSON.
    Valid OpenStreetMap text is returned unchanged. Raises ValueError, naming the cause, if a part
    of `value` cannot be read or is ambiguous.
    """
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = _parse_literal(value.strip())
    if isinstance(value, Mapping):
        value = next((value[key] for key in _LINE_LIST_KEYS if key in value), value)
    if isinstance(value, Mapping):
        return _normalize_by_day({str(day): _join_times(times) for day, times in value.items()})
    text = value if isinstance(value, str) else "\n".join(map(str, value or ()))
    return _normalize_text(text.strip())


def _parse_literal(text: str) -> Any:
    _check_length(text)
    for parse in (json.loads, ast.literal_eval):  # the Yelp dataset holds Python literals
        try:
            return parse(text)
        except ValueError, SyntaxError, TypeError, RecursionError:
            continue
    raise ValueError("The hours are not valid JSON.")


def _check_length(text: str) -> None:
    if len(text) > MAX_INPUT_LENGTH:
        raise ValueError(f"The hours are longer than {MAX_INPUT_LENGTH:,} characters.")


def _join_times(times: Any) -> str:
    """Return one day's `times` as text: a text, a pair, `{"open", "close"}`, or a list of those."""
    match times:
        case {"open": start, "close": end} | {"start": start, "end": end}:
            return f"{start}-{end}"
        case [str(start), str(end)] if re.fullmatch(r"[\d:. apmAPM]+", start):
            return f"{start}-{end}"
        case [*parts]:
            return ", ".join(map(_join_times, parts))
    return str(times or "").strip()


def _normalize_by_day(times_by_day: Mapping[str, str]) -> str:
    stated = {day: times for day, times in times_by_day.items() if times}
    doubtful = [day for day, times in stated.items() if times == _YELP_WHOLE_DAY]
    if len(doubtful) == len(WEEK):
        doubtful = []
    lines = [f"{day}: {times}" for day, times in stated.items() if day not in doubtful]
    hours = _normalize_text("\n".join(lines))
    if hours and doubtful:
        rule, *_ = _parse_rules(tokenize_hours(f"{','.join(doubtful)} closed"))
        return f"{hours}; {_format_days(rule.days)} unknown"
    return hours


@lru_cache(maxsize=4096)
def _normalize_text(text: str) -> str:
    _check_length(text)
    is_valid = text.isprintable() and validate(text) and not _TWELVE_HOUR_RANGE.search(text)
    hours = text if is_valid or not text else _format_rules(_parse_rules(tokenize_hours(text)))
    if len(hours) > _MAX_OUTPUT_LENGTH:
        raise ValueError(f"The hours are longer than {_MAX_OUTPUT_LENGTH} characters.")
    return hours


def _parse_rules(tokens: Iterable[Token]) -> list[_Rule]:
    """Pair each set of days with its times, whichever of the two is written first."""
    rules: list[_Rule] = []
    for fragment in _split_fragments(tokens):
        previous = rules[-1] if rules else None
        if previous is None or not _merge_fragment(previous, fragment):
            rules.append(fragment)
    if any(not rule.has_value or (rule.closed and not rule.days) for rule in rules):
        raise ValueError("Some days have no times, or “closed” names no day.")
    if any(not rule.days for rule in rules[1:] if not rules[0].closed):
        raise ValueError("Some times have no days.")
    return rules


def _split_fragments(tokens: Iterable[Token]) -> list[_Rule]:
    """Group `tokens` at separators, and wherever a complete rule is followed by another."""
    fragments, exceptions = [_Rule()], []
    is_exception = False
    for token in tokens:
        current = fragments[-1]
        if token is Marker.EXCEPT:
            is_exception = True
        elif isinstance(token, frozenset) and is_exception:
            exceptions.append(_Rule(token, closed=True))
        elif token is Marker.SEPARATOR:
            fragments += [] if is_exception else [_Rule()]
        elif isinstance(token, frozenset):
            if current.days and current.has_value and current.days_first:
                fragments.append(current := _Rule())
            current.days_first = not current.has_value
            current.days |= token
        else:
            is_exception = False
            is_complete = bool(current.days and current.has_value and not current.days_first)
            if is_complete or current.closed or (token is Marker.CLOSED and current.ranges):
                fragments.append(current := _Rule())
            if isinstance(token, TimeRange):
                current.ranges.append(token)
            else:
                current.closed = True
    return [fragment for fragment in fragments if fragment.days or fragment.has_value] + exceptions


def _merge_fragment(rule: _Rule, fragment: _Rule) -> bool:
    """Add `fragment` to `rule` if it continues it, and return whether it did."""
    if not rule.has_value:  # "Sat, Sun 10-14"
        is_continuation = fragment.days_first or not fragment.days
    elif not fragment.has_value:  # "closed Sun, Mon"
        is_continuation = not (rule.days and rule.days_first)
        rule.days_first &= not is_continuation
    elif rule.days:  # "Mon 12-14, 18-22"
        is_continuation = bool(rule.ranges and fragment.ranges and not fragment.days)
        is_continuation &= rule.days_first
    else:  # "12-14, 18-22 Mon"
        is_continuation = bool(rule.ranges and fragment.ranges)
        is_continuation &= not (fragment.days and fragment.days_first)
        rule.days_first &= not (is_continuation and fragment.days)
    if is_continuation:
        rule.days |= fragment.days
        rule.ranges += fragment.ranges
        rule.closed |= fragment.closed
    return is_continuation


def _format_rules(rules: list[_Rule]) -> str:
    """Later times replace those that they overlap and add to others. Closed days stay closed."""
    ranges_by_day: dict[int, list[TimeRange]] = {}
    for rule in sorted(rules, key=lambda rule: rule.closed):
        for day in rule.days or WEEK:
            earlier = ranges_by_day.get(day, [])
            overlaps = any(_are_overlapping(a, b) for a in earlier for b in rule.ranges)
            ranges_by_day[day] = rule.ranges + ([] if overlaps or rule.closed else earlier)
    if not ranges_by_day:
        raise ValueError("The hours name no day and no time.")
    days_by_times: dict[str, set[int]] = {}
    for day, ranges in sorted(ranges_by_day.items()):
        times = ",".join(map(_format_range, sorted(set(ranges), key=lambda times: times.start)))
        days_by_times.setdefault(times or "off", set()).add(day)
    # The last matching rule applies, so the one for holidays comes last.
    ordered = sorted(days_by_times.items(), key=lambda item: HOLIDAY in item[1])
    hours = "; ".join(f"{_format_days(days)} {times}" for times, days in ordered)
    return "24/7" if hours == "Mo-Su 00:00-24:00" else hours


def _are_overlapping(first: TimeRange, second: TimeRange) -> bool:
    return first.start < (second.end or DAY) and second.start < (first.end or DAY)


def _format_range(times: TimeRange) -> str:
    start = f"{times.start // HOUR:02}:{times.start % HOUR:02}"
    if times.end is None:
        return f"{start}+"
    end = times.end if times.end <= DAY else times.end - DAY
    return f"{start}-{end // HOUR:02}:{end % HOUR:02}"


def _format_days(days: Iterable[int]) -> str:
    """Return a weekday selector such as "Mo-We,Fr,PH"."""
    selectors = []
    for _, run in groupby(enumerate(sorted(days)), lambda x: (x[1] - x[0], x[1] == HOLIDAY)):
        first, *rest = (_DAY_NAMES[day] for _, day in run)
        selectors.append(f"{first}-{rest[-1]}" if rest else first)
    return ",".join(selectors)
