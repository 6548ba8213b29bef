"""Export restaurants as CSV that imports again without loss."""

import csv
import io
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from entree.catalogue.models import City, Restaurant, Tag
from entree.common.db import read_batches
from entree.imports.importers.stored_rows import read_stored_rows
from entree.imports.parsers.text import clean_cell, escape_formula, format_list
from entree.imports.plan import RESTAURANT_TAGS, Values
from recommender.vocabulary import Facet

_ROWS_PER_CHUNK = 150  # a web process serves other requests between two chunks
_LEADING_COLUMNS = (
    *("ref", "name", "city", "cuisines", "price", "rating", "tags", "address"),
    *("latitude", "longitude", "region", "country", "price_label", "rating_label", "chain"),
    *("status", "description", "hours", "phone", "website", "booking_url", "photo_url"),
)
_CITY_LOOKUPS = {
    **{"city": "city__name", "region": "city__region", "country": "city__country"},
    **{"city_slug": "city__slug", "city_source": "city__source", "time_zone": "city__time_zone"},
}
COLUMNS = [
    *dict.fromkeys([*_LEADING_COLUMNS, *Restaurant.CONTENT_FIELDS, *_CITY_LOOKUPS, "checksum"])
]
# The checksum has four hex digits for each of these, so that an import can tell the edited cells.
_CHECKED_FIELDS = (*Restaurant.CONTENT_FIELDS, "tags")
_CHECKSUM_PREFIX = "c"  # stops a spreadsheet from reading it as a number


def export_csv(city: City | None = None) -> Iterator[str]:
    """Yield the CSV of `city`, or of all cities, in chunks that each take a short query."""
    restaurants = Restaurant.objects.filter(city=city) if city else Restaurant.objects.all()
    tags = Tag.objects.in_bulk()
    fields = ["ref", *Restaurant.CONTENT_FIELDS, *_CITY_LOOKUPS.values()]
    yield format_csv([COLUMNS])
    for batch in read_batches(restaurants, batch_size=_ROWS_PER_CHUNK):
        rows = read_stored_rows(restaurants, [pk for (pk,) in batch], fields, RESTAURANT_TAGS)
        yield format_csv(_build_row(row, tags) for row in rows)


def format_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(escape_formula, row) for row in rows)
    return text.getvalue()


def find_edited_fields(
    values: Values, tags: dict[str, list[str]], checksum: str | None
) -> set[str]:
    """Return the fields that differ from `checksum`, or all of them if it is missing."""
    values = values | {"tags": sorted({key for keys in tags.values() for key in keys})}
    digests = (checksum or "").removeprefix(_CHECKSUM_PREFIX)
    return {
        name
        for index, name in enumerate(_CHECKED_FIELDS)
        if name in values and _compute_digest(values[name]) != digests[4 * index : 4 * index + 4]
    }


def _build_row(stored: Values, tags_by_id: dict[int, Tag]) -> list[Any]:
    tags = sorted(
        (tags_by_id[pk] for pk in stored["tags"] if pk in tags_by_id), key=lambda t: t.key
    )
    cuisines = [tag.name for tag in tags if tag.facet == Facet.CUISINE or tag.names_a_cuisine]
    checked = stored | {"tags": [tag.key for tag in tags]}
    cells = stored | {
        "cuisines": format_list(cuisines),
        "tags": format_list([tag.name for tag in tags if tag.name not in cuisines]),
        "checksum": _CHECKSUM_PREFIX
        + "".join(_compute_digest(checked[f]) for f in _CHECKED_FIELDS),
    }
    return [cells[_CITY_LOOKUPS.get(column, column)] for column in COLUMNS]


def _compute_digest(value: object) -> str:
    # Nine digits survive a round trip through a spreadsheet.
    text = f"{value:.9g}" if isinstance(value, float) else clean_cell(str(value or ""))
    return f"{zlib.crc32(text.encode()) & 0xFFFF:04x}"
