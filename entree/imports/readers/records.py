"""Read JSON, JSON Lines, GeoJSON and Overpass JSON. Nested keys become dotted column names."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from statistics import fmean
from typing import Any

from entree.common.exceptions import ApplicationError
from entree.imports.readers.table import RawTable, check_row_count, iterate_lines

# Numbers stay text, so that an id keeps every digit.
_DECODER_OPTIONS: dict[str, Any] = {
    "parse_float": str,
    "parse_int": str,
    "parse_constant": str,
    "strict": False,
}
_TRAILING_COMMA = re.compile(r",(?=\s*+[}\]])")
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\\n])*+"?)|' + _TRAILING_COMMA.pattern)
_NON_SEPARATOR = re.compile(r"[^\s,\x1e]")


def read_records(text: str, encoding: str) -> RawTable:
    table = RawTable(f"JSON, in {encoding}")
    columns: dict[str, None] = {}
    if _TRAILING_COMMA.search(text):
        text = _STRING_OR_TRAILING_COMMA.sub(r"\1", text)
    try:
        for row_number, record in _enumerate_records(text, table):
            if isinstance(record, dict):
                cells = dict(_flatten_record(_unwrap_feature(record)))
                if cells.keys() - columns.keys():
                    columns.update(dict.fromkeys(cells))
                    table.columns = list(columns)
                table.add_row(row_number, cells.items())
            else:
                table.reject_row(row_number, "not a JSON object")
    except RecursionError as error:
        raise ApplicationError("The JSON is nested too deeply.") from error
    return table


def _enumerate_records(text: str, table: RawTable) -> Iterator[tuple[int, Any]]:
    """Yield `(row_number, record)`: the line number in JSON Lines, or else the 1-based index."""
    first_lines = islice(iterate_lines(text), 9)
    if sum(line.lstrip("\x1e")[:1] == "{" and line.rstrip()[-1] == "}" for line in first_lines) < 2:
        yield from enumerate(_decode_records(text), 1)
        return
    decoder = json.JSONDecoder(**_DECODER_OPTIONS)
    for row_number, line in enumerate(iterate_lines(text), 1):
        try:
            if line := line.strip().lstrip("[").rstrip(",]"):
                yield row_number, decoder.decode(line)
            else:
                table.add_row(row_number, ())
        except json.JSONDecodeError as error:
            table.reject_row(row_number, f"not valid JSON ({error.msg}, column {error.colno})")


def _decode_records(text: str) -> Iterator[Any]:
    """Decode a top-level array one element at a time, so that the row limit bounds memory."""
    object_counts: Counter[str] = Counter()

    def count_object(value: dict[str, Any]) -> dict[str, Any]:
        # A wrapper is decoded whole. A record may nest a few objects with the same first key.
        object_counts[first_key := next(iter(value), "")] += 1
        check_row_count(object_counts[first_key] // 2)
        return value

    decoder = json.JSONDecoder(object_hook=count_object, **_DECODER_OPTIONS)
    position = _skip_separators(text, 0)
    if is_array := text.startswith("[", position):
        position = _skip_separators(text, position + 1)
    while position < len(text) or is_array:
        if is_array and text.startswith("]", position):
            is_array, position = False, _skip_separators(text, position + 1)
            continue
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise ApplicationError(
                f"The file is not valid JSON: {error.msg} (line {error.lineno}, "
                f"column {error.colno})."
            ) from error
        object_counts.clear()
        yield from [value] if is_array else _find_records(value)
        position = _skip_separators(text, position)


def _skip_separators(text: str, position: int) -> int:
    content = _NON_SEPARATOR.search(text, position)
    return content.start() if content else len(text)


def _find_records(document: Any) -> list[Any]:
    """Return the records of a list, of a collection such as `{"features": [...]}`, or of one."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if "elements" in document and "error" in (remark := str(document.get("remark", ""))).lower():
        raise ApplicationError(
            f"The Overpass reply is incomplete (“{remark[:200]}”). Run the query again, "
            "with a longer timeout or a smaller area."
        )
    if isinstance(document.get("result"), dict):
        return [document["result"]]
    for key in ("features", "elements"):
        if isinstance(document.get(key), list):
            return document[key]
    lists = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    is_record = {"name", "items", "dishes", "basket", "lines"} & document.keys()
    return lists[0] if len(lists) == 1 and not is_record else [document]


def _unwrap_feature(record: dict[str, Any]) -> dict[str, Any]:
    if isinstance(record.get("properties"), dict):
        # A numeric feature id is usually a row index, whereas "node/42" is stable.
        feature_id = record.get("id")
        stable_id = {"id": feature_id} if feature_id and not str(feature_id).isdigit() else {}
        record = stable_id | record["properties"] | _compute_centroid(record.get("geometry"))
    if record.get("type") in ("node", "way", "relation") and isinstance(record.get("tags"), dict):
        osm_id = {"@id": f"{record['type']}/{record.get('id')}"}
        record = record["tags"] | _get_element_position(record) | osm_id
    return record


def _get_element_position(element: dict[str, Any]) -> dict[str, str]:
    """Return the position of an Overpass element, from `out center`, `out bb` or `out geom`."""
    points = [element, element.get("center")]
    if isinstance(bounds := element.get("bounds"), dict):
        points += [{k: bounds.get(end + k) for k in ("lat", "lon")} for end in ("min", "max")]
    elif isinstance(element.get("geometry"), list):
        points += element["geometry"]
    coordinates = [
        [p["lon"], p["lat"]] for p in points if isinstance(p, dict) and {"lat", "lon"} <= p.keys()
    ]
    own_position: dict[str, str] = {
        key: element[key] for key in ("latitude", "longitude") if key in element
    }
    return own_position or _compute_centroid({"coordinates": coordinates})


def _compute_centroid(geometry: Any) -> dict[str, str]:
    points = (
        list(_iterate_points(geometry.get("coordinates"))) if isinstance(geometry, dict) else []
    )
    if len(points) > 1:
        try:
            points = [tuple(f"{fmean(float(p[i]) for p in set(points)):.7f}" for i in (0, 1))]
        except ValueError, OverflowError:
            return {}
    return {"longitude": points[0][0], "latitude": points[0][1]} if points else {}


def _iterate_points(coordinates: Any) -> Iterator[tuple[str, ...]]:
    if isinstance(coordinates, list):
        if len(coordinates) > 1 and all(isinstance(value, str) for value in coordinates):
            yield tuple(coordinates[:2])
        else:
            for part in coordinates:
                yield from _iterate_points(part)


def _flatten_record(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        column = prefix + key.strip().encode(errors="replace").decode()[:200]
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{column}.")
        else:
            yield column, format_json_value(value)


def format_json_value(value: Any) -> str:
    """Return `value` as a cell: text as it is, null as empty, and anything else as JSON."""
    if isinstance(value, str) or value is None:
        return value or ""
    return json.dumps(value, ensure_ascii=False)
