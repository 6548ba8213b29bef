"""Opening hours as diners read them."""

from datetime import datetime, time
from itertools import groupby

from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext as _

from entree.catalogue.hours.schedule import (
    DAY,
    Opening,
    get_closing_time,
    get_day_openings,
    is_open,
    iter_openings,
    to_local_time,
)


def format_opening_status(hours: str, when: datetime, time_zone: str) -> str:
    """Return a status such as "Open until 22:00" or "Closed, opens Tue 11:30", or "" if unknown."""
    open_now = is_open(hours, when, time_zone)
    if open_now is None:
        return ""
    if open_now:
        closes = get_closing_time(hours, when, time_zone)
        return (
            _("Open until {time}").format(time=_format_closing_time(closes))
            if closes
            else _("Open now")
        )
    now = to_local_time(when, time_zone)
    opening = next(iter_openings(hours, now, time_zone, day_count=7), None)
    if opening is None or not opening.certain:
        return _("Closed now")
    is_today = opening.start.date() == now.date()
    template = _("Closed, opens {time}") if is_today else _("Closed, opens {day} {time}")
    return template.format(
        day=WEEKDAYS_ABBR[opening.start.weekday()], time=f"{opening.start:%H:%M}"
    )


def format_weekly_hours(hours: str, when: datetime, time_zone: str) -> list[tuple[str, str]]:
    """Return the seven days from `when`, Monday first, as rows like ("Mon–Fri", "11:30–22:00").

    Returns no rows if nothing is known of any day.
    """
    today = to_local_time(when, time_zone or "UTC").date()
    days = sorted((today + offset * DAY for offset in range(7)), key=lambda day: day.weekday())
    texts = [_format_day(get_day_openings(hours, day, time_zone)) for day in days]
    if set(texts) == {_("Not known")}:
        return []
    rows = []
    for text, run in groupby(
        zip(WEEKDAYS_ABBR.values(), texts, strict=True), key=lambda day: day[1]
    ):
        first, *rest = (str(weekday) for weekday, _text in run)
        rows.append((f"{first}–{rest[-1]}" if rest else first, text))
    return rows


def _format_day(openings: tuple[Opening, ...] | None) -> str:
    if openings is None:
        return _("Not known")
    stated = [o for o in openings if o.certain or o.comment or not o.open_end]
    return ", ".join(map(_format_opening, stated)) or _("Closed")


def _format_opening(opening: Opening) -> str:
    if opening.start.time() == time() and opening.end - opening.start == DAY:
        return _("All day") if opening.certain else opening.comment or _("Not known")
    if opening.open_end:
        times = _("from {time}").format(time=f"{opening.start:%H:%M}")
    else:
        times = f"{opening.start:%H:%M}–{_format_closing_time(opening.end)}"
    return times if opening.certain else f"{times} ({opening.comment or _('ask')})"


def _format_closing_time(closes: datetime) -> str:
    return "24:00" if closes.time() == time() else f"{closes:%H:%M}"
