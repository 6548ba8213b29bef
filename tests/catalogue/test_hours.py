from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.hours import format_opening_status, format_weekly_hours, is_open

HOURS = "Mo-Fr 11:30-14:00,17:00-22:00; Sa 17:00-02:00"


def make_time(hour, days=0):
    """Return `hour` o'clock, `days` after a Monday."""
    return datetime(2024, 1, 8 + days, hour, tzinfo=UTC)


def test_is_open_uses_the_city_time_zone():
    assert is_open(HOURS, make_time(3), "Asia/Tokyo") is True
    assert is_open(HOURS, make_time(3), "Europe/London") is False


@pytest.mark.parametrize(
    ("hours", "zone"),
    [
        ("", "UTC"),
        ("when we feel like it", "UTC"),
        ("unknown", "UTC"),
        ('"by appointment"', "UTC"),
        ("(sunset+23:00)-(sunset+23:00)", "UTC"),
        (HOURS, ""),
        ("Mo-Su", "UTC"),
        ("Tu off", "UTC"),
        ("Jun-Aug off", "UTC"),
        ("Tu-Su 10:00-22:00; Mo open", "UTC"),
        ('"Closed for building work"', "UTC"),
    ],
)
def test_is_open_returns_none_for_unknown_hours(hours, zone):
    assert is_open(hours, make_time(12), zone) is None
    assert format_opening_status(hours, make_time(12), zone) == ""


@pytest.mark.parametrize(
    ("hours", "when", "status"),
    [
        (HOURS, make_time(12), "Open until 14:00"),
        (HOURS, make_time(15), "Closed, opens 17:00"),
        (HOURS, make_time(23), "Closed, opens Tue 11:30"),
        (HOURS, make_time(1, days=6), "Open until 02:00"),
        ("Su-Th 12:00-23:00; Fr-Sa 12:00-02:00", make_time(1, days=6), "Open until 02:00"),
        ("Mo-Sa 18:00-02:00; Su off", make_time(1, days=6), "Open until 02:00"),
        ("Mo-Sa 18:00-02:00; Sa 18:00-24:00; Su off", make_time(23, days=5), "Open until 24:00"),
        (HOURS, make_time(14), "Closed, opens 17:00"),
        (HOURS, make_time(17), "Open until 22:00"),
        ("24/7", make_time(4), "Open now"),
        ('Mo-Fr 11:00-22:00 || "by appointment"', make_time(12, days=1), "Open until 22:00"),
        ("Mo-Su 18:00-02:00; Mo off", make_time(1, days=1), "Closed, opens 18:00"),
        ("Mo-Su 18:00-02:00; Mo off", make_time(1), "Open until 02:00"),
        ("Mo-Su 18:00-02:00; Sa 18:00-24:00", make_time(1, days=6), "Closed, opens 18:00"),
        ("Mo-Su 18:00-26:00", make_time(19), "Open until 02:00"),
        ("Mo-Su, PH 10:00-22:00", make_time(4), "Closed, opens 10:00"),
        ("07:00-19:00; PH Su closed", make_time(12, days=6), "Open until 19:00"),
        ("Mo-Su 17:00+", make_time(18), "Open now"),
        ("Mo-Su 17:00+", make_time(1), ""),
        ("Mo-Su 17:00+", make_time(12), "Closed, opens 17:00"),
        ("Mon-Fri 11am-10pm", make_time(12), "Open until 22:00"),
        ("Jul 10:00-18:00", make_time(12), "Closed now"),
    ],
)
def test_format_opening_status_names_the_next_change(hours, when, status):
    assert format_opening_status(hours, when, "UTC") == status


@pytest.mark.parametrize("days", range(7))
def test_format_weekly_hours_is_the_same_on_any_day(days):
    assert format_weekly_hours(HOURS, make_time(12, days), "UTC") == [
        ("Mon–Fri", "11:30–14:00, 17:00–22:00"),
        ("Sat", "17:00–02:00"),
        ("Sun", "Closed"),
    ]
    assert format_weekly_hours("24/7", make_time(12, days), "") == [("Mon–Sun", "All day")]


@pytest.mark.parametrize(
    ("hours", "rows"),
    [
        ("Mo-Su 17:00+", [("Mon–Sun", "from 17:00")]),
        ('"Closed for building work"', [("Mon–Sun", "Closed for building work")]),
        ("Tu-Su 10:00-22:00; Mo unknown", [("Mon", "Not known"), ("Tue–Sun", "10:00–22:00")]),
        ("Tu off", []),
    ],
)
def test_format_weekly_hours_claims_only_what_is_stated(hours, rows):
    assert format_weekly_hours(hours, make_time(12), "UTC") == rows


@pytest.mark.parametrize(
    ("hours", "year", "zone", "expected"),
    [
        ("10:00-22:00; PH off", 2026, "Europe/Vienna", False),
        ("10:00-22:00; PH off", 2026, "UTC", None),
        ("10:00-22:00; PH Su off", 2026, "Europe/Vienna", True),
        ("10:00-22:00; PH Su off", 2022, "Europe/Vienna", False),
    ],
)
def test_is_open_applies_public_holidays(hours, year, zone, expected):
    assert is_open(hours, datetime(year, 12, 25, 12, tzinfo=UTC), zone) is expected


FRAGMENTS = [
    "Mo",
    "-Fr",
    "Su",
    "PH",
    "Dec 25",
    " ",
    ";",
    ",",
    "||",
    "off",
    "10:00",
    "-",
    "26:00",
    "+",
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=8).map("".join))
def test_is_open_agrees_with_the_formatters_for_any_text(hours):
    open_now = is_open(hours, make_time(12), "UTC")
    assert format_opening_status(hours, make_time(12), "UTC").startswith("Open") == bool(open_now)
    assert open_now is None or format_weekly_hours(hours, make_time(12), "UTC")
