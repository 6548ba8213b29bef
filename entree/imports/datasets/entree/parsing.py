"""Parse and validate the files of the UCI Entree Chicago Recommendation Data."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial
from statistics import fmean
from typing import NamedTuple

from entree.common.exceptions import ApplicationError
from entree.common.progress import show_progress
from recommender.visit import Action


class GuideCity(NamedTuple):
    name: str
    slug: str
    time_zone: str

    @property
    def filename(self) -> str:
        return f"{self.slug.replace('-', '_')}.txt"


CITIES = {
    "A": GuideCity("Atlanta", "atlanta", "America/New_York"),
    "B": GuideCity("Boston", "boston", "America/New_York"),
    "C": GuideCity("Chicago", "chicago", "America/Chicago"),
    "D": GuideCity("Los Angeles", "los-angeles", "America/Los_Angeles"),
    "E": GuideCity("New Orleans", "new-orleans", "America/Chicago"),
    "F": GuideCity("New York", "new-york", "America/New_York"),
    "G": GuideCity("San Francisco", "san-francisco", "America/Los_Angeles"),
    "H": GuideCity("Washington DC", "washington-dc", "America/New_York"),
}
CHICAGO = "C"
ACTIONS = {
    "L": Action.BROWSE,
    "M": Action.CHEAPER,
    "N": Action.NICER,
    "O": Action.CLOSER,
    "P": Action.TRADITIONAL,
    "Q": Action.CREATIVE,
    "R": Action.LIVELIER,
    "S": Action.QUIETER,
    "T": Action.CUISINE,
}
# Nine steps under four labels. Codes 170, 78, 56 and 208 mean "not rated", whatever their labels.
_PRICES = {
    161: (0.7, "below $15"),
    162: (1.0, "below $15"),
    163: (1.3, "below $15"),
    164: (1.7, "$15-$30"),
    165: (2.0, "$15-$30"),
    166: (2.3, "$15-$30"),
    167: (2.85, "$30-$50"),
    168: (3.15, "$30-$50"),
    169: (4.0, "over $50"),
}
_POOR, *_FAIR_TO_NEAR_PERFECT = 2.0, 2.6, 3.2, 3.8, 4.4, 5.0
_FOOD = dict(enumerate(_FAIR_TO_NEAR_PERFECT, start=73))
_DECOR = dict(enumerate([_POOR, *_FAIR_TO_NEAR_PERFECT], start=50))
_SERVICE = dict(enumerate(_FAIR_TO_NEAR_PERFECT, start=203))


def decode_price(codes: Collection[int]) -> tuple[float | None, str]:
    """Return `(price_level, price_label)` for the feature `codes`, or `(None, "")`."""
    return next((_PRICES[code] for code in codes if code in _PRICES), (None, ""))


def decode_rating(codes: Collection[int]) -> float | None:
    """Return the mean of the food, decor and service grades, or None if one is missing."""
    grades = [[part[code] for code in codes if code in part] for part in (_FOOD, _DECOR, _SERVICE)]
    return round(fmean(map(fmean, grades)), 1) if all(grades) else None


type GuideId = tuple[str, int]  # (city letter, restaurant number)

_FEATURES_FILE = "features.txt"
_REQUIRED_FILES = (_FEATURES_FILE, *(city.filename for city in CITIES.values()))
_MAX_FIELDS = 1000
_MAX_NAME_LENGTH = 120
_NUMBER = re.compile(r"[0-9]{1,9}")


class GuideRestaurant(NamedTuple):
    name: str
    codes: list[int]


class GuideSession(NamedTuple):
    time: datetime  # as logged, with no time zone
    host: str
    clicks: list[tuple[Action, GuideId]]  # from the entry point to the choice, where they are known


@dataclass(frozen=True)
class EntreeDataset:
    labels: dict[int, str]
    restaurants: dict[GuideId, GuideRestaurant]
    sessions: dict[str, list[GuideSession]]  # by file


def is_data_file(name: str) -> bool:
    return name in _REQUIRED_FILES or name.startswith("session.")


def parse_dataset(files: dict[str, bytes]) -> EntreeDataset:
    """Parse `files`, keyed by file name. Raise ApplicationError at the first invalid line."""
    session_files = sorted(files.keys() - _REQUIRED_FILES)
    missing = [name for name in _REQUIRED_FILES if name not in files]
    if missing or not session_files:
        names = ", ".join(missing or ["session files"])
        raise ApplicationError(f"The Entrée data set is incomplete: it has no {names}.")
    if empty_files := [name for name in sorted(files) if not files[name].strip()]:
        raise ApplicationError(f"{empty_files[0]} is empty. Copy the data set again.")
    labels = dict(_parse_lines(files, _FEATURES_FILE, _parse_feature))
    restaurants: dict[GuideId, GuideRestaurant] = {}
    for letter, city in CITIES.items():
        restaurants.update(
            _parse_lines(
                files, city.filename, partial(_parse_restaurant, letter, labels, restaurants)
            )
        )
    parse_session = partial(_parse_session, restaurants)
    sessions = {
        name: list(_parse_lines(files, name, parse_session))
        for name in show_progress(session_files, desc="Reading visits", unit="file")
    }
    return EntreeDataset(labels, restaurants, sessions)


def _parse_lines[Record](
    files: dict[str, bytes], name: str, parse_fields: Callable[[list[str]], Record]
) -> Iterator[Record]:
    """Yield `parse_fields(fields)` for each tab-separated line of `files[name]`."""
    text = files[name].decode("utf-8-sig", errors="replace")
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        if not line.strip():
            continue
        try:
            if "\0" in line or "\N{REPLACEMENT CHARACTER}" in line:
                raise ValueError("it is not ASCII or UTF-8 text")
            yield parse_fields([field.strip() for field in line.rstrip().split("\t")])
        except ValueError as error:
            raise ApplicationError(
                f"{name}, line {number}: {error}. Nothing was imported."
            ) from None


def _parse_feature(fields: list[str]) -> tuple[int, str]:
    if len(fields) != 2:
        raise ValueError("expected a code and a name, with a tab between them")
    return _parse_number(fields[0]), _parse_name(fields[1])


def _parse_restaurant(
    letter: str,
    labels: dict[int, str],
    known_restaurants: dict[GuideId, GuideRestaurant],
    fields: list[str],
) -> tuple[GuideId, GuideRestaurant]:
    if len(fields) != 3:
        raise ValueError("expected a number, a name and feature codes, with tabs between them")
    guide_id = (letter, _parse_number(fields[0]))
    if guide_id in known_restaurants:
        raise ValueError(f"restaurant {guide_id[1]} is listed twice")
    codes = list(dict.fromkeys(map(_parse_number, fields[2].split())))
    if unknown := [code for code in codes if code not in labels]:
        raise ValueError(f"feature {unknown[0]} is not in {_FEATURES_FILE}")
    return guide_id, GuideRestaurant(_parse_name(fields[1]), codes)


def _parse_session(restaurants: dict[GuideId, GuideRestaurant], fields: list[str]) -> GuideSession:
    if not 4 <= len(fields) <= _MAX_FIELDS or not fields[1]:
        raise ValueError(
            "expected a time, a host, an entry point, clicks and an end point, with tabs between "
            f"them and at most {_MAX_FIELDS} fields"
        )
    time_text, host, entry, *steps, end = fields
    try:
        time = datetime.strptime(time_text, "%d/%b/%Y:%H:%M:%S")
    except ValueError:
        time = datetime.min
    if not 1970 < time.year < 2100:
        raise ValueError(f"{time_text[:40]!r} is not a time such as 07/Sep/1996:12:17:05")
    clicks = [_parse_click(step) for step in steps]
    if entry != "0":
        if entry[-1:] not in CITIES:
            raise ValueError(f"{entry[:40]!r} is not an entry point such as 17C, or 0")
        clicks.insert(0, (Action.ENTRY, (entry[-1], _parse_number(entry[:-1]))))
    if end != "-1":
        clicks.append((Action.CHOOSE, (CHICAGO, _parse_number(end))))
    for _, (letter, number) in clicks:
        if (letter, number) not in restaurants:
            raise ValueError(f"restaurant {number} is not in {CITIES[letter].filename}")
    return GuideSession(time, host, clicks)


@cache  # the log has only a few thousand distinct values
def _parse_click(text: str) -> tuple[Action, GuideId]:
    if text[-1:] not in ACTIONS:
        raise ValueError(f"{text[:40]!r} is not a click such as 17L")
    return ACTIONS[text[-1]], (CHICAGO, _parse_number(text[:-1]))


def _parse_number(text: str) -> int:
    if not _NUMBER.fullmatch(text):
        raise ValueError(f"{text[:40]!r} is not a number")
    return int(text)


def _parse_name(text: str) -> str:
    name = " ".join(text.split())
    if not (0 < len(name) <= _MAX_NAME_LENGTH and min(name) >= " "):
        raise ValueError(f"a name takes 1 to {_MAX_NAME_LENGTH} characters, and no control codes")
    return name
