"""Match the rows of one city to stored restaurants: by id, by name and location, or as renamed."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache

from rapidfuzz import fuzz

from entree.common.text import normalize_name
from entree.imports.importers.cities import get_position
from entree.imports.importers.merging import SourceRow
from entree.imports.parsers.text import convert_html
from entree.imports.plan import Values
from entree.imports.slugs import make_ref
from recommender.geography import compute_distance_km
from recommender.visit import Position

_SAME_LOCATION_KM = 0.1
_MAX_COMPARISONS = 250_000
_MIN_NAME_SIMILARITY = 80
_DETAIL_FIELDS = ("phone", "website", "price_label", "rating", "description")
_CACHE_SIZE = 2**14  # each pass over a city needs the same names and locations
_NO_LOCATION = ("", None)
_normalize_text = lru_cache(maxsize=_CACHE_SIZE)(normalize_name)

type _Location = tuple[str, Position | None]  # the address and the position, both normalized


class RestaurantMatcher:
    """Applies the strongest evidence first, and matches each restaurant at most once.

    `has_own_refs` says that the file's ids are refs, rather than the ids of another system.
    """

    def __init__(self, rows: list[SourceRow], stored: list[Values], *, has_own_refs: bool) -> None:
        self.rows, self.stored, self.has_own_refs = rows, stored, has_own_refs
        self.matches: dict[int, Values] = {}  # by row number
        self.possible_duplicates: dict[int, Values] = {}  # from another source, by row number
        self._matched_ids: set[int] = set()
        self._source_ids = {row.origin.get("ref") for row in rows}
        self._by_ref: dict[str, list[Values]] = defaultdict(list)
        self._by_name: dict[str, list[Values]] = defaultdict(list)
        for restaurant in stored:
            # A merge of cities may have turned a ref into "ref~former-slug".
            ref = restaurant["ref"]
            for key in {restaurant["imported"].get("ref"), ref, ref.partition("~")[0]}:
                self._by_ref[key].append(restaurant)
            for name in _get_names(restaurant):
                self._by_name[name].append(restaurant)
        if stored:
            self._match_ids(strict=True)
            self._match_equal(_get_location, ignore_ids=not has_own_refs)
            self._match_ids(strict=False)
            for get_key in (_get_rounded_position, _get_address, _get_details):
                self._match_equal(get_key)
            self._match_nearby(allow_move=False)
            # In a new edition of a whole list, a unique name at a new address has moved.
            if 2 * len(self.matches) >= len(stored):
                self._match_nearby(allow_move=True)
            for field in ("address", "latitude", "phone", "website", "description", "layout"):
                self._match_renamed(field)

    def _match_ids(self, *, strict: bool) -> None:
        for row in self._get_unmatched_rows():
            if not (ref := row.origin.get("ref")):
                continue
            name = _normalize_text(row.values["name"])
            candidates = self._by_ref.get(ref) or self._by_ref.get(make_ref(ref), [])
            candidates = [
                c for c in self._filter_unmatched(candidates) if self._confirm_id(row, c, strict)
            ]
            candidates.sort(key=lambda c: (name not in _get_names(c), c["ref"] != ref))
            if candidates:
                self._add_match(row, candidates[0])

    def _confirm_id(self, row: SourceRow, stored: Values, strict: bool) -> bool:
        """Return whether `row`, which has the id of `stored`, is that restaurant."""
        name, ref, imported = (
            _normalize_text(row.values["name"]),
            row.origin["ref"],
            stored["imported"],
        )
        has_name = name in _get_names(stored)
        if self.has_own_refs:
            # Two cities that a curator merged may both use this ref.
            is_other_listing = imported.get("city", row.origin["city"]) != row.origin["city"] and (
                imported.get("listed_in") != row.origin["listed_in"]
            )
            has_ref = ref in (stored["ref"], imported.get("ref", ref))
            return has_ref and (
                has_name or not (strict or (is_other_listing and not row.manual_fields))
            )
        # The ids of another system may be row numbers, or collide with those of a third.
        is_nearby = _is_location_compatible(row.values, _get_imported_values(stored))
        if strict:
            return has_name and is_nearby
        return _is_same_source(row, stored) and (
            has_name or (is_nearby and name not in self._by_name)
        )

    def _match_equal(
        self, get_key: Callable[[Values], Hashable], *, ignore_ids: bool = False
    ) -> None:
        for rows, candidates in self._group_by_name():
            index = defaultdict(list)
            for candidate in reversed(candidates):
                index[get_key(_get_imported_values(candidate))].append(candidate)
            for row in rows:
                found = index.get(key) if (key := get_key(row.values)) else None
                if found and (ignore_ids or not self._has_other_id(row, found[-1])):
                    self._add_match(row, found.pop())

    def _match_nearby(self, *, allow_move: bool) -> None:
        for rows, candidates in self._group_by_name():
            if len(rows) * len(candidates) > _MAX_COMPARISONS:
                continue
            is_unique = (
                len(rows) == len(self._by_name[_normalize_text(rows[0].values["name"])]) == 1
            )
            for row in rows:
                for stored in self._filter_unmatched(candidates):
                    imported = _get_imported_values(stored)
                    is_nearby = _is_location_compatible(row.values, imported)
                    are_located = _get_location(row.values) and _get_location(imported)
                    if are_located and not _is_same_source(row, stored):
                        if is_nearby:
                            self.possible_duplicates[row.number] = stored
                    elif (is_nearby or (is_unique and allow_move)) and not self._has_other_id(
                        row, stored
                    ):
                        self._add_match(row, stored)
                        break

    def _match_renamed(self, field: str) -> None:
        """Match a row that the source renamed, among those that agree in `field`."""
        if not (rows := self._get_unmatched_rows()):
            return
        listed_names = {_normalize_text(row.values["name"]) for row in self.rows}
        index = defaultdict(list)
        for stored in self._filter_unmatched(self.stored):
            if stored["imported"].get(field) and not _get_names(stored) & listed_names:
                index[stored["imported"][field]].append(stored)
        for row in rows:
            candidates = self._filter_unmatched(index.get((row.values | row.origin).get(field), []))
            if len(rows) * len(candidates) <= _MAX_COMPARISONS:
                candidates = [c for c in candidates if self._is_renamed(row, c)]
                if len(candidates) == 1:
                    self._add_match(row, candidates[0])

    def _is_renamed(self, row: SourceRow, stored: Values) -> bool:
        """A new tenant at an old address shares neither a similar name nor contact details."""
        imported = stored["imported"]
        if self._has_other_id(row, stored) or imported.get("layout") != row.origin["layout"]:
            return False
        if not _is_location_compatible(row.values, imported):
            return False
        shared = {
            name for name, value in row.values.items() if value and imported.get(name) == value
        }
        has_same_cuisines = row.tags["cuisines"] and {*row.tags["cuisines"]} == {
            *imported.get("cuisines", ())
        }
        evidence = len(shared & {*_DETAIL_FIELDS, "hours"}) + bool(has_same_cuisines)
        names = [_normalize_text(values.get("name", "")) for values in (row.values, imported)]
        is_similar = fuzz.token_set_ratio(*names) >= _MIN_NAME_SIMILARITY
        if shared & {"address", "latitude"}:
            return is_similar or bool(shared & {"phone", "website", "description"}) or evidence >= 3
        is_edition = 2 * len(self.matches) >= len(self.stored) - 1
        return is_similar and (
            bool(shared & {"phone", "website"}) or (is_edition and evidence >= 2)
        )

    def _group_by_name(self) -> Iterator[tuple[list[SourceRow], list[Values]]]:
        """Yield the unmatched rows and the unmatched restaurants of each name."""
        groups = defaultdict(list)
        for row in self._get_unmatched_rows():
            groups[_normalize_text(row.values["name"])].append(row)
        for name, rows in groups.items():
            if candidates := self._filter_unmatched(self._by_name.get(name, [])):
                yield rows, candidates

    def _has_other_id(self, row: SourceRow, stored: Values) -> bool:
        """If the file gives the former id to another row, its ids shift and are no evidence."""
        former_id = stored["imported"].get("ref")
        is_stable = self.has_own_refs or former_id not in self._source_ids
        return bool(former_id and "ref" in row.origin and is_stable)

    def _get_unmatched_rows(self) -> list[SourceRow]:
        return [row for row in self.rows if row.number not in self.matches]

    def _filter_unmatched(self, restaurants: list[Values]) -> list[Values]:
        return [stored for stored in restaurants if stored["id"] not in self._matched_ids]

    def _add_match(self, row: SourceRow, stored: Values) -> None:
        self.matches[row.number] = stored
        self._matched_ids.add(stored["id"])


def get_identity(row: SourceRow) -> Hashable:
    """Return a key that is equal for two rows of one city that list the same restaurant."""
    if "ref" in row.origin:  # merged cities may share ids
        return row.origin["listed_in"], row.origin.get("listed_as"), row.origin["ref"]
    name, location = _normalize_text(row.values["name"]), _get_location(row.values)
    return (name, location) if location else (name, repr(row.values), repr(row.tags))


def _is_same_source(row: SourceRow, stored: Values) -> bool:
    """Two sources that shared a restaurant would undo each other's changes on every run."""
    return stored["imported"].get("layout") in (None, row.origin["layout"])


def _get_names(stored: Values) -> set[str]:
    imported_name = convert_html(stored["imported"].get("name", stored["name"]))
    return {_normalize_text(stored["name"]), _normalize_text(imported_name)}


def _get_imported_values(stored: Values) -> Values:
    """A curator's corrections must not hide a restaurant from the file that it came from."""
    return stored["imported"] if "name" in stored["imported"] else stored


def _get_location(values: Values) -> _Location | None:
    return _normalize_location(values.get("address", ""), get_position(values))


@lru_cache(maxsize=_CACHE_SIZE)
def _normalize_location(address: str, position: Position | None) -> _Location | None:
    rounded = position and (round(position[0], 5), round(position[1], 5))
    return (normalize_name(address), rounded) if address or position else None


def _get_address(values: Values) -> str:
    return (_get_location(values) or _NO_LOCATION)[0]


def _get_rounded_position(values: Values) -> Position | None:
    return (_get_location(values) or _NO_LOCATION)[1]


def _get_details(values: Values) -> Hashable:
    return None if _get_location(values) else tuple(values.get(f) or None for f in _DETAIL_FIELDS)


def _is_location_compatible(one: Values, other: Values) -> bool:
    """Return False only if the positions or addresses evidently differ."""
    if (position := get_position(one)) and (other_position := get_position(other)):
        return compute_distance_km(position, other_position) <= _SAME_LOCATION_KM
    shorter, longer = sorted((_get_address(one), _get_address(other)), key=len)
    has_same_numbers = set(re.findall(r"\d+", shorter)) <= set(re.findall(r"\d+", longer))
    return not shorter or (has_same_numbers and fuzz.partial_ratio(shorter, longer) >= 90)
