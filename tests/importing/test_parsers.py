import re
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.imports.parsers.baskets import BasketParser
from entree.imports.parsers.datetimes import DateTimeParser
from entree.imports.parsers.locations import parse_city, parse_degrees, parse_position
from entree.imports.parsers.numbers import find_decimal_mark, parse_amount
from entree.imports.parsers.prices import PriceParser, compute_price_level
from entree.imports.parsers.ratings import RatingParser, parse_award
from entree.imports.parsers.text import (
    CellError,
    clean_cell,
    escape_formula,
    format_list,
    is_missing,
    join_lines,
    parse_id,
    parse_list,
)

PIECES = [*"0123456789.,-/: $€%*★x()[]{}'\"e+°²٣", "00", "1e999", "2024", "of", "star", "PM", "to"]
cells = (st.text() | st.lists(st.sampled_from(PIECES)).map("".join)).map(clean_cell).filter(bool)
datetimes = st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1))


def parse_price(cell, *others):
    return PriceParser("price", [cell, *others], "", "")(cell)


def parse_rating(cell, *others):
    return RatingParser([cell, *others], None)(cell)


@pytest.mark.parametrize(
    ("cell", "level"),
    [
        *[
            ("$$", 2),
            ("€€€", 3),
            ("฿", 1),
            ("￥￥", 2),
            ("$$ - $$$", 2.5),
            ("$$$$$", 4.5),
            ("3", 3),
        ],
        *[("low", 1), ("Medium", 2), ("HIGH", 3), ("mid-range", 2), ("low to medium", 1.5)],
        *[("PRICE_LEVEL_VERY_EXPENSIVE", 4), ("Moderately priced", 2), ("1,7", 1.7), ("2-3", 2.5)],
    ],
)
def test_price_parser_reads_levels(cell, level):
    assert parse_price(cell).level == level


@pytest.mark.parametrize(
    ("cell", "amount", "currency"),
    [
        *[("25", 25, ""), ("$10-20", 15, "$"), ("20 – 40 €", 30, "€"), ("under $20", 15, "$")],
        *[("Rs. 1,200 for 2", 1200, "Rs"), ("1 250,50 Kč", 1250.5, "Kč"), ("$40+", 50, "$")],
        *[
            ("2 courses 25 €", 25, "€"),
            ("1.234,5 EUR", 1234.5, "EUR"),
            ("₹1,20,000", 120_000, "₹"),
            ("12.500 €", 12500, "€"),
        ],
    ],
)
def test_price_parser_reads_amounts_and_ranges(cell, amount, currency):
    parsed = parse_price(cell, "350")
    assert (parsed.level, parsed.amount, parsed.currency.rstrip(".")) == (None, amount, currency)


def test_price_parser_infers_five_level_scale():
    assert [parse_price(cell, "1", "5").level for cell in "135"] == [1, 2.5, 4]


@pytest.mark.parametrize("cell", ["-5", "1e999", "12.34.56", "call us", "1 2 3"])
def test_price_parser_rejects_invalid_cells(cell):
    with pytest.raises(CellError):
        parse_price(cell, "20", "30")


def test_zero_price_or_rating_is_unknown():
    assert [
        parse_price("0", "2"),
        parse_price("0", "25", "40"),
        parse_rating("0", "4"),
        parse_rating("0/5"),
    ] == [None] * 4


def test_find_decimal_mark_uses_whole_column():
    assert find_decimal_mark(["1.234", "2.5"], "price") == "."
    assert find_decimal_mark(["1.234", "2,5"], "price") == ","
    with pytest.raises(ApplicationError, match="--decimal"):
        find_decimal_mark(["1.234", "2.500"], "price")


@given(st.integers(1, 10**9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_parse_amount_round_trips_in_any_convention(cents, marks):
    cell = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_amount(cell, find_decimal_mark([cell], "price")).low == cents / 100


@given(st.floats(0.01, 1e9), st.floats(0.01, 1e9), st.floats(0.01, 1e9))
def test_compute_price_level_is_monotonic(one, other, median_amount):
    assert (
        0.5
        <= compute_price_level(min(one, other), median_amount)
        <= compute_price_level(max(one, other), median_amount)
        <= 4.5
    )


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *[
            (["4,5"], 4.5),
            (["4", "8.2"], 2),
            (["16", "13"], 4),
            (["90", "72"], 4.5),
            (["85%"], 4.25),
        ],
        *[
            (["4.1/5"], 4.1),
            (["8 out of 10"], 4),
            (["★★★½☆"], 3.5),
            (["4 stars"], 4),
            (["Good"], 3.7),
        ],
        *[(["4.2 (310 reviews)"], 4.2), (["2 Stars", "Bib Gourmand"], 4.75), (["0.8", "0.6"], 4)],
        (["4.5", "4.2", "3.9", "45"], 4.5),
    ],
)
def test_rating_parser_converts_to_five_points(column, value):
    assert parse_rating(*column).value == value


def test_parse_award_orders_awards_and_keeps_labels():
    names = ["Selected Restaurants", "Bib Gourmand", "1 MICHELIN Star", "Two Stars", "3 Stars"]
    awards = [parse_award(name) for name in names]
    assert [award.label for award in awards] == names
    assert [award.value for award in awards] == sorted({award.value for award in awards})


@pytest.mark.parametrize(
    "cell",
    [
        *[
            "Thai, Sushi",
            "Thai;Sushi",
            "Thai | Sushi",
            "Thai\nSushi",
            "Thai / Sushi",
            "{Thai,Sushi}",
        ],
        *["['Thai', 'Sushi']", '[{"title": "Thai"}, {"name": "Sushi"}]', "Thai,, n/a, Sushi, thai"],
        *['[["Thai", "thai"], ["Sushi", "x"]]', "{thai: True, loud: False, sushi: True}"],
        "{'thai': True, u'loud': None, 'sushi': True}",
    ],
)
def test_parse_list_reads_any_separator(cell):
    assert {normalize_name(name) for name in parse_list(cell)} == {"thai", "sushi"}


@given(
    st.lists(
        cells.map(join_lines).filter(lambda n: not is_missing(n)),
        min_size=1,
        unique_by=normalize_name,
    )
)
def test_format_list_round_trips(names):
    assert parse_list(clean_cell(escape_formula(format_list(names)))) == names


@given(st.text("'=+-@a ;\n").map(clean_cell).filter(bool) | cells)
def test_escape_formula_round_trips(cell):
    parts = re.split("[;\t\n]", escape_formula(cell))
    assert not any(part.startswith(tuple("=+-@")) for part in parts)
    assert clean_cell(escape_formula(cell)) == cell


@pytest.mark.parametrize("cell", ["1200", "1200.0", "1,200", "1 200", "1.2E+03", "１２００"])
def test_parse_id_undoes_spreadsheet_formatting(cell):
    assert parse_id(cell) == "1200"


def test_parse_id_rejects_rounded_id():
    with pytest.raises(CellError, match="rounded"):
        parse_id("6.17E+09")


def test_location_parsers_read_positions_and_cities():
    assert parse_degrees("33°30′ S", 90) == parse_degrees("−33,5", 90) == -33.5
    assert parse_position("48.2, 16.4") == parse_position("POINT (16.4 48.2)") == (48.2, 16.4)
    assert parse_city("Venice, USA") == ("Venice", "", "United States")
    assert parse_city("Venice, CA") == ("Venice", "CA", "")


@given(datetimes, st.sampled_from(["%d/%m/%Y %H:%M", "%d.%m.%Y %H:%M", "%m-%d-%Y %I:%M %p"]))
def test_datetime_parser_infers_order_from_column(value, layout):
    column = [value.strftime(layout), datetime(2024, 1, 31).strftime(layout)]
    assert DateTimeParser("time", column, "")(column[0]) == value.replace(second=0, microsecond=0)


@pytest.mark.parametrize(
    "cell", ["11:38 PM, September 10 2024", "2024/09/10 23:38", "45545.984722", "2024-09-10 23.38"]
)
def test_datetime_parser_reads_other_formats(cell):
    assert DateTimeParser("time", [cell], "")(cell) == datetime(2024, 9, 10, 23, 38)


@pytest.mark.parametrize(
    "cell",
    [
        "1726011480",
        "2024-09-11T01:38+02",
        "11 Sep 2024 1:38 GMT+2",
        "2024-09-11 00:38 UTC +01:00",
        "2024-09-10 23:38:00 +0000 UTC",
        "2024-09-10 19:38:00 -0400 EDT",
    ],
)
def test_datetime_parser_keeps_offset(cell):
    assert DateTimeParser("time", [cell], "")(cell) == datetime(2024, 9, 10, 23, 38, tzinfo=UTC)


@pytest.mark.parametrize("cell", ["20:15", "March 2024", "31/02/2024", "soon", "0001-01-01"])
def test_datetime_parser_rejects_partial_dates(cell):
    with pytest.raises(CellError):
        DateTimeParser("time", [cell], "")(cell)


@pytest.mark.parametrize(
    ("cell", "basket"),
    [
        ("2 x Salt, Pepper Squid, 1 x 7 Up", [("Salt, Pepper Squid", 2), ("7 Up", 1)]),
        ("Naan x2; Dal, black", [("Naan", 2), ("Dal, black", 1)]),
        ("Naan, Thali (rice, dal)", [("Naan", 1), ("Thali (rice, dal)", 1)]),
        ('[{"name": "Naan", "qty": 3}, "Dal"]', [("Naan", 3), ("Dal", 1)]),
    ],
)
def test_basket_parser_reads_items(cell, basket):
    assert BasketParser([cell])(cell) == basket


@given(cells)
def test_parsers_return_valid_value_or_raise_cell_error(cell):
    with suppress(CellError, ApplicationError):
        parsed = parse_price(cell)
        assert not parsed or (
            0.5 <= parsed.level <= 4.5 if parsed.level else 0 < parsed.amount < 1e10
        )
    with suppress(CellError):
        assert 0 <= getattr(parse_rating(cell), "value", 0) <= 5
    with suppress(CellError):
        assert abs(parse_degrees(cell, 90)) <= 90
    with suppress(CellError, ApplicationError):
        assert 1970 <= DateTimeParser("time", [cell], "")(cell).year <= 2200
    with suppress(CellError):
        assert all(name and 1 <= count <= 1000 for name, count in BasketParser([cell])(cell))
    assert all(parse_list(cell))
