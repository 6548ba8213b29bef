"""Resolves a typed time, such as "Sunday at nine", to the moments at which to be open."""

from datetime import datetime, time, timedelta

from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from entree.dining.queries.terms import OpenAt, TimeRelation

_HOUR, _NOON = 60, 12 * 60  # in minutes
_DAY_START = 5 * _HOUR  # an earlier time belongs to the night before
_WHOLE_DAY_MINUTES = (9 * _HOUR, 12 * _HOUR + 30, 15 * _HOUR, 19 * _HOUR, 22 * _HOUR)
_MEAL_DURATION = timedelta(hours=3)
# To be open until a time, or before it, a restaurant must be open this much earlier.
_OFFSETS = {TimeRelation.UNTIL: -1, TimeRelation.BEFORE: -30}
_TEMPLATES = {
    TimeRelation.AT: gettext_noop("Open {day} at {time}"),
    TimeRelation.AFTER: gettext_noop("Open {day} after {time}"),
    TimeRelation.BEFORE: gettext_noop("Open {day} before {time}"),
    TimeRelation.UNTIL: gettext_noop("Open {day} until {time}"),
}


def resolve_time(request: OpenAt, now: datetime) -> tuple[list[datetime], str]:
    """Return the local times, any one of which satisfies `request`, and its label.

    `now` is local and naive. A time that has passed means its next occurrence.
    """
    current_day = datetime.combine(now - timedelta(minutes=_DAY_START), time())
    minutes = _resolve_minutes(request)
    offsets = [
        timedelta(minutes=value + _OFFSETS.get(request.relation, 0), days=value < _DAY_START)
        for value in (_WHOLE_DAY_MINUTES if minutes is None else [minutes])
    ]
    day_offset = request.day_offset or 0
    if request.weekday is not None:
        day_offset = (request.weekday - current_day.weekday()) % 7
    day = current_day + timedelta(days=day_offset)
    if request.day_offset is None and day + offsets[-1] + _MEAL_DURATION * request.is_meal < now:
        day += timedelta(days=1 if request.weekday is None else 7)
    times = sorted({max(day + offset, now) for offset in offsets})
    names = {0: _("today"), 1: _("tomorrow")} if request.weekday is None else {}
    day_name = names.get((day.date() - now.date()).days) or WEEKDAYS[day.weekday()]
    if minutes is None:
        return times, _("Open {day}").format(day=day_name)
    clock = (
        f"{times[0]:%H:%M}" if request.is_meal else f"{minutes // _HOUR:02}:{minutes % _HOUR:02}"
    )
    return times, _(_TEMPLATES[request.relation]).format(day=day_name, time=clock)


def _resolve_minutes(request: OpenAt) -> int | None:
    """Choose am or pm as a diner would: "at nine" is evening, and "until two" is night."""
    if request.minutes is None or not request.lacks_meridiem:
        return request.minutes
    match request.relation:
        case TimeRelation.UNTIL:
            is_pm = request.minutes >= _DAY_START
        case TimeRelation.BEFORE:
            is_pm = request.minutes < 7 * _HOUR
        case _:
            is_pm = request.minutes < 11 * _HOUR or request.relation is TimeRelation.AFTER
    return request.minutes + _NOON * is_pm
