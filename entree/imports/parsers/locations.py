"""Parse coordinates, cities, countries, regions and time zones."""

import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from zoneinfo import available_timezones

import pycountry

from entree.common.text import normalize_name
from entree.imports.parsers.numbers import check_range, normalize_digits, parse_number
from entree.imports.parsers.text import CellError
from recommender.visit import Position

_DECIMAL_DEGREES = re.compile(r"-?\d{1,3}\.\d+", re.ASCII)
_DEGREES = re.compile(
    r"(-?[\d.,]+) ?(?:°|deg)? ?(?:([\d.,]+) ?['′] ?(?:([\d.,]+) ?(?:\"|′′|''))?)? ?([NSEW])?"
)
_WKT = re.compile(r"(?i)point ?\((\S+) (\S+)\)")
_COUNTRY_ALIASES = {
    "CN": "China Mainland, Mainland China",
    "GB": "UK, Great Britain, England, Scotland, Wales, Northern Ireland",
    "HK": "Hong Kong SAR China, Hong Kong SAR",
    "MO": "Macau, Macau SAR China",
    "AE": "UAE",
    "AT": "Österreich",
    "CH": "Schweiz, Suisse",
    "CZ": "Česko",
    "DE": "Deutschland",
    "ES": "España",
    "IT": "Italia",
    "KR": "Korea",
    "NL": "The Netherlands, Holland, Nederland",
    "RU": "Russia",
    "TR": "Turkey",
    "US": "U.S., U.S.A.",
}
_ZONES_ACROSS_BORDERS = {"Asia/Bangkok", "Europe/Belgrade", "Europe/Simferopol"}

# These have the same rules as their country's main zone.
_MINOR_ZONES = {"Europe/Busingen", "Asia/Kuching", "Asia/Famagusta"}


class CityName(NamedTuple):
    name: str
    region: str = ""
    country: str = ""


def parse_degrees(cell: str, limit: float) -> float:
    if _DECIMAL_DEGREES.fullmatch(cell):
        return check_range(float(cell), -limit, limit)
    if not (match := _DEGREES.fullmatch(normalize_digits(cell))):
        return parse_number(cell, -limit, limit)
    degrees = parse_number(match[1], -limit, limit)
    if match[2]:
        rest = parse_number(match[2], 0, 60) / 60 + parse_number(match[3] or "0", 0, 60) / 3600
        degrees += -rest if match[1].startswith("-") else rest
    return check_range(-abs(degrees) if match[4] in ("S", "W") else degrees, -limit, limit)


def parse_position(cell: str) -> Position:
    """Parse "latitude, longitude", or WKT's "POINT (longitude latitude)"."""
    point = _WKT.fullmatch(cell)
    parts = [point[2], point[1]] if point else re.split(r"; ?|, |,(?=-?\d+\.)| ", cell.strip("()"))
    if len(parts) != 2:
        raise CellError("is not a latitude and a longitude")
    return parse_degrees(parts[0], 90), parse_degrees(parts[1], 180)


def parse_city(cell: str) -> CityName:
    """Parse "Tokyo, Japan", "Portland, OR" or "Portland, Maine, USA"."""
    name, *rest = [part.strip() for part in cell.split(",") if part.strip()] or [""]
    if not any(map(str.isalpha, name)):
        raise CellError("is not the name of a city")
    last = normalize_name(rest[-1]) if rest else ""
    # Directly after a city, CA is California rather than Canada.
    is_country = last in _load_country_names() and (rest[1:] or last not in _load_state_names())
    country = parse_country(rest.pop()) if is_country else ""
    return CityName(name[:120], ", ".join(rest)[:80], country)


def parse_country(cell: str) -> str:
    """Return the canonical name of the country in `cell`, or "" for a numeric code."""
    fallback = cell[:80] if any(map(str.isalpha, cell)) else ""
    return _load_country_names().get(normalize_name(cell), fallback)


def parse_time_zone(cell: str) -> str:
    """Return the IANA name for "Europe/Vienna" or "Vienna"."""
    if zone := _load_zone_names().get(normalize_name(cell)):
        return zone
    raise CellError("is not a time zone such as Europe/Vienna")


def find_country_time_zone(country: str, city_name: str) -> str:
    """Return the only time zone of `country`, or its zone named after `city_name`, or ""."""
    if country and (zone := find_named_time_zone(city_name, country)):
        return zone
    zones = {zone for zone, owner in load_countries_by_zone().items() if owner == country}
    return min(zones - _MINOR_ZONES) if len(zones - _MINOR_ZONES) == 1 else ""


def find_named_time_zone(city_name: str, country: str) -> str:
    """Return the zone named after `city_name`, or "". It must be in `country`, if that is given."""
    zone = _load_zone_names().get(normalize_name(city_name), "")
    is_in_country = not country or load_countries_by_zone().get(zone) == parse_country(country)
    return zone if is_in_country else ""


def normalize_region(region: str) -> str:
    return _load_state_names().get(normalize_name(region), normalize_name(region))


def find_time_zone(position: Position) -> str:
    import tzfpy  # noqa: PLC0415 - its 30 MB of polygons stay out of web processes

    return tzfpy.get_tz(position[1], position[0])


@cache
def load_countries_by_zone() -> dict[str, str]:
    lines = files("tzdata").joinpath("zoneinfo/zone.tab").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {row[2]: parse_country(row[0]) for row in rows if row[2] not in _ZONES_ACROSS_BORDERS}


@cache
def _load_zone_names() -> dict[str, str]:
    by_city = {normalize_name(zone.rpartition("/")[2]): zone for zone in load_countries_by_zone()}
    return by_city | {normalize_name(zone): zone for zone in available_timezones()}


@cache
def _load_country_names() -> dict[str, str]:
    spellings: dict[str, str] = {}
    for country in pycountry.countries:
        names = [getattr(country, key, "") for key in ("common_name", "name", "official_name")]
        names += [country.alpha_2, country.alpha_3]
        names = [*filter(None, names + _COUNTRY_ALIASES.get(country.alpha_2, "").split(", "))]
        spellings |= dict.fromkeys(map(normalize_name, names), names[0])
    return spellings


@cache
def _load_state_names() -> dict[str, str]:
    states = [
        s for code in ("US", "CA") for s in pycountry.subdivisions.get(country_code=code) or ()
    ]
    return {
        normalize_name(name): normalize_name(s.name)
        for s in states
        for name in (s.name, s.code[3:])
    }
