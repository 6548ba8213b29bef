"""Read a restaurant's fields, other than its city, price and tags, from the rows of a file."""

import re
import string
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from entree.catalogue.models import Restaurant
from entree.common.text import normalize_name
from entree.imports.importers.merging import SourceRow
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.attributes import (
    parse_closed,
    parse_link,
    parse_liveliness,
    parse_status,
)
from entree.imports.parsers.hours import find_weekday, parse_daily_hours, parse_hours
from entree.imports.parsers.locations import parse_degrees, parse_position
from entree.imports.parsers.numbers import parse_number
from entree.imports.parsers.ratings import ParsedRating, RatingParser, parse_award
from entree.imports.parsers.text import (
    CellError,
    clean_cell,
    is_missing,
    join_lines,
    parse_id,
    parse_literal,
)
from entree.imports.schema import split_column_name

type Rows = dict[int, SourceRow]  # by row number

_TEXT_FIELDS = (
    "other_names",
    "chain",
    "description",
    "address",
    "phone",
    "price_label",
    "rating_label",
)
_STATUS_PRECEDENCE = ["open", "hidden", "closed"]
_STATED_SCALE = re.compile(r"(?:out of |/|[01] ?(?:-|–|to) ?)([1-9]\d{0,2})\b")
# In English and French addresses, the house number precedes the street.
_NUMBER_FIRST_STREET = re.compile(
    r"(?i)\b(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|broadway|place|square|"
    r"terrace|parade|court|crescent|highway|parkway|row|close|hill|quay|rue|quai|chemin)\b"
)


def read_identities(table: MappedTable) -> Rows:
    """Return a row with a name, an id and a position. Rows without a name are skipped."""
    names = table.read_text("name", 200, required=True)
    refs = table.read_values("ref", str if table.is_export else parse_id, missing="", required=True)
    rows = {number: SourceRow(number, {"name": names[number]}) for number in table.rows}
    for number, ref in refs.items():
        if ref:
            rows[number].origin["ref"] = ref[:300]
    _read_positions(table, rows)
    return rows


def read_details(table: MappedTable, rows: Rows) -> None:
    _read_ratings(table, rows)
    for field in _TEXT_FIELDS:
        max_length = Restaurant._meta.get_field(field).max_length  # type: ignore[union-attr]
        texts = table.read_text(field, max_length or 0, multiline=field == "description")
        _set_values(rows, field, texts)
    _compose_addresses(table, rows)
    for field in ("website", "booking_url", "photo_url"):
        _set_values(rows, field, table.read_values(field, parse_link, missing=""))
    _set_values(rows, "liveliness", table.read_values("liveliness", parse_liveliness))
    _set_values(
        rows, "creativity", table.read_values("creativity", partial(parse_number, low=0, high=1))
    )
    _read_hours(table, rows)
    _read_statuses(table, rows)


def _set_values(rows: Rows, field: str, values: Mapping[int, Any]) -> None:
    for number, value in values.items():
        rows[number].values[field] = value


def _read_positions(table: MappedTable, rows: Rows) -> None:
    positions: dict[int, Any] = table.read_values("position", parse_position, missing=(None, None))
    latitudes = table.read_values("latitude", partial(parse_degrees, limit=90))
    longitudes = table.read_values("longitude", partial(parse_degrees, limit=180))
    positions |= {n: (latitudes[n], longitudes[n]) for n in latitudes.keys() & longitudes}
    for number, position in positions.items():
        if position.count(None) == 1:
            table.add_warning(number, "only one of latitude and longitude")
        # Many files write 0 for unknown; a real coordinate is never exactly 0.
        is_known = None not in position and (table.is_export or 0 not in position)
        latitude, longitude = position if is_known else (None, None)
        rows[number].values |= {"latitude": latitude, "longitude": longitude}


def _read_ratings(table: MappedTable, rows: Rows) -> None:
    if table.is_export:
        _set_values(
            rows, "rating", table.read_values("rating", partial(parse_number, low=0, high=5))
        )
        return
    stated = _STATED_SCALE.search(table.get_column("rating"))
    scale = table.options.rating_scale or (float(stated[1]) if stated else None)
    parser = RatingParser(table.get_cells("rating"), scale)
    table.describe_field("rating", parser)
    table.describe_field("award", "shown as the rating, and ranked by its distinction")
    ratings, awards = table.read_values("rating", parser), table.read_values("award", parse_award)
    for number in ratings.keys() | awards.keys():
        rating, award = (values.get(number) or ParsedRating(None) for values in (ratings, awards))
        rows[number].values |= {
            "rating": rating.value or award.value,
            "rating_label": award.label or rating.label,
        }


def _compose_addresses(table: MappedTable, rows: Rows) -> None:
    fields = ("street", "house_number", "district", "postcode")
    parts = [table.read_text(field, 300) for field in fields]
    for number in table.rows:
        values = rows[number].values
        street, house_number, district, postcode = (part.get(number, "") for part in parts)
        if address := values.get("address", ""):
            if not table.is_export and isinstance(lines := parse_literal(address), list):
                address = join_lines(clean_cell(", ".join(map(str, lines))))
            postcode = ""
        elif street:
            street = string.capwords(street) if street.isupper() else street
            is_number_first = _NUMBER_FIRST_STREET.search(street)
            address = f"{house_number} {street}" if is_number_first else f"{street} {house_number}"
        if district:
            words = normalize_name(address)
            district = ", ".join(p for p in district.split(", ") if normalize_name(p) not in words)
        if address or parts[0] or parts[2]:
            pieces = [address.strip(), district, postcode if address else ""]
            values["address"] = ", ".join(filter(None, pieces))[:300]


def _read_hours(table: MappedTable, rows: Rows) -> None:
    words = {column: split_column_name(column) for column in table.get_columns("hours")}
    daily_columns = [column for column in words if find_weekday(words[column])]
    for column in reversed([column for column in words if column not in daily_columns]):
        parse = _parse_exported_hours if table.is_export else parse_hours
        for number, hours in table.read_values("hours", parse, missing="", column=column).items():
            rows[number].values["hours"] = hours or rows[number].values.get("hours", "")
    parse_week = cache(lambda cells: parse_daily_hours(dict(cells)) if cells else "")
    for number, row in table.rows.items() if daily_columns else ():
        cells = tuple((words[c], row[c]) for c in daily_columns if not is_missing(row.get(c, "-")))
        try:
            rows[number].values["hours"] = parse_week(cells) or rows[number].values.get("hours", "")
        except CellError as error:
            table.add_warning(number, f"its days {error}")


def _parse_exported_hours(cell: str) -> str:
    """An export must round-trip even hours that were stored unreadable."""
    try:
        return parse_hours(cell)
    except CellError:
        return join_lines(cell)[:500]


def _read_statuses(table: MappedTable, rows: Rows) -> None:
    """Set each row's status to the most restrictive one that any column gives."""
    for field, parse in (("status", parse_status), ("closed", parse_closed)):
        for column in table.get_columns(field):
            statuses = table.read_values(field, parse, missing="open", column=column)
            is_status_column = 2 * len(statuses) >= len(table.rows)
            is_temporary = "tempor" in column.lower()
            for number in table.rows if is_status_column else statuses:
                if not (status := statuses.get(number, "")):
                    table.add_warning(number, "hidden, since its status is unknown")
                if not status or (is_temporary and status == "closed"):
                    status = "hidden"
                values = rows[number].values
                values["status"] = max(
                    status, values.get("status", "open"), key=_STATUS_PRECEDENCE.index
                )
