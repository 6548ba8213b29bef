"""Parse dates and times."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil import parser

from entree.common.exceptions import ApplicationError
from entree.imports.parsers.numbers import normalize_digits
from entree.imports.parsers.text import CellError

_NUMERIC_DATE = re.compile(
    r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])", re.ASCII
)
_DOTTED_TIME = re.compile(r"(?<=[ T])\d\d?[.h]\d\d(\.\d\d)?(?![\d.])( Uhr)?")  # 19.30
# dateutil reads "GMT+1" as -01:00, and ignores or rejects an offset beside a zone name.
_REDUNDANT_ZONE_NAME = re.compile(
    r"(?:GMT|UTC) ?(?=[+-]\d)|"
    r"(?P<offset>(?:(?<= )|(?<=:\d\d))[+-]\d\d:?\d\d) \(?[A-Z][A-Za-z ]+\)?$"
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# A text that parses differently with these two defaults lacks its day, month or year.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


class DateTimeParser:
    """Parses the cells of `column`. Unless `order` is given, `cells` must show the date order."""

    def __init__(self, column: str, cells: Collection[str], order: str) -> None:
        self.order = order or _infer_date_order(column, cells)

    def __str__(self) -> str:
        return f"{self.order or 'dates'}; in the city’s time zone unless they name one"

    def __call__(self, cell: str) -> datetime:
        try:
            value = self._parse_text(normalize_digits(cell))
            if 1970 <= value.year <= 2200:
                value.utcoffset()  # raises ValueError for an offset of a day or more
                return value
        except (ValueError, ArithmeticError) as error:
            raise CellError("is not a date") from error
        raise CellError("is not between the years 1970 and 2200")

    def _parse_text(self, text: str) -> datetime:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            days = float(text.replace(",", "."))
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
        if re.fullmatch(r"(\d{9,10}|\d{13})(\.\d+)?", text):
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
        if date := _NUMERIC_DATE.search(text):
            day, month = (date[3], date[1]) if self.order == "month-first" else (date[1], date[3])
            year = (
                date[4] if len(date[4]) == 4 else str(parser.parserinfo().convertyear(int(date[4])))
            )
            time_text = (text[: date.start()] + text[date.end() :]).strip(" ,")
            datetime(int(year), int(month), int(day))  # dateutil would swap them rather than fail
            text = f"{year}-{month:0>2}-{day:0>2} {time_text}".strip()
        text = _DOTTED_TIME.sub(_replace_dots, text)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _REDUNDANT_ZONE_NAME.sub(lambda match: match["offset"] or "", text)
        first, second = (parser.parse(text, default=d, tzinfos=_get_utc_offset) for d in _DEFAULTS)
        if first != second:
            raise ValueError("part of the date is missing")
        return first


def _replace_dots(time: re.Match[str]) -> str:
    return re.sub("[.h]", ":", time[0].removesuffix(" Uhr"))


def _get_utc_offset(_name: str | None, seconds: int | None) -> int | None:
    """Return None for an abbreviation such as IST, which is ambiguous, so local time applies."""
    return seconds


def _infer_date_order(column: str, cells: Collection[str]) -> str:
    dates = [date for cell in cells if (date := _NUMERIC_DATE.search(normalize_digits(cell)))]
    day_first = next((date[0] for date in dates if int(date[1]) > 12 >= int(date[3])), None)
    month_first = next((date[0] for date in dates if int(date[3]) > 12 >= int(date[1])), None)
    advice = "Choose with --dates day-first or --dates month-first."
    if day_first and month_first:
        raise ApplicationError(
            f"The column “{column}” has both {day_first} and {month_first}. {advice}"
        )
    if day_first or month_first:
        return "day-first" if day_first else "month-first"
    if ambiguous_date := next((date[0] for date in dates if int(date[1]) != int(date[3])), None):
        raise ApplicationError(
            f"In the column “{column}”, {ambiguous_date} can be read two ways. {advice}"
        )
    return ""
