from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opening_hours import validate

from entree.catalogue.hours import is_open, normalize_hours

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("", ""),
        (None, ""),
        ("Mo-Fr 11:30-22:00;PH off", "Mo-Fr 11:30-22:00;PH off"),
        ("Mo-Fr 11:00–22:00", "Mo-Fr 11:00-22:00"),
        ("Mon-Fri 11am-10pm", "Mo-Fr 11:00-22:00"),
        ("Monday to Friday, 11 a.m. until 10 p.m.", "Mo-Fr 11:00-22:00"),
        ("Daily 10am-2am", "Mo-Su 10:00-02:00"),
        ("Tue-Sun 12-2:30pm, 6-11pm", "Tu-Su 12:00-14:30,18:00-23:00"),
        ("Mon-Sat 11:30-14:30 & 17:30-22:00", "Mo-Sa 11:30-14:30,17:30-22:00"),
        ("Mon-Sat 8am-6pm; closed Sunday", "Mo-Sa 08:00-18:00; Su off"),
        ("Closed Mon, Tue; Wed-Sun noon-midnight", "Mo-Tu off; We-Su 12:00-24:00"),
        ("11am-10pm Mon-Fri, 9am-4pm Sat & Sun", "Mo-Fr 11:00-22:00; Sa-Su 09:00-16:00"),
        ("11am-10pm, Sunday closed", "Mo-Sa 11:00-22:00; Su off"),
        ("Daily except Mondays 5pm-late", "Mo off; Tu-Su 17:00+"),
        ("Daily 11am-10pm, Sun 12-8pm", "Mo-Sa 11:00-22:00; Su 12:00-20:00"),
        (
            "Lunch Mon-Fri 12-2pm; Dinner Fri 6-10pm",
            "Mo-Th 12:00-14:00; Fr 12:00-14:00,18:00-22:00",
        ),
        ("Fri-Mon from 5pm to 11pm", "Mo,Fr-Su 17:00-23:00"),
        ("Mo-Fr 9:00-5:00", "Mo-Fr 09:00-17:00"),
        ("Mon-Sat 11-10", "Mo-Sa 11:00-22:00"),
        ("Sa,PH11:00-23:00", "Sa,PH 11:00-23:00"),
        ("Open 24 hours", "24/7"),
        (
            "Di–So 11.30–14 Uhr und 17–22 Uhr, Montag Ruhetag",
            "Mo off; Tu-Su 11:30-14:00,17:00-22:00",
        ),
        ("täglich ab 17 Uhr", "Mo-Su 17:00+"),
        ("Mo. bis Fr. von 8 bis 12 Uhr", "Mo-Fr 08:00-12:00"),
        ("Mo-Sa 18-2 Uhr, Sonn- und Feiertage geschlossen", "Mo-Sa 18:00-02:00; Su,PH off"),
        (["Monday: Closed", "Tuesday: 5:00\u2009–\u200910:00\u202fPM"], "Mo off; Tu 17:00-22:00"),
        ({"weekdayDescriptions": ["Monday: Open 24 hours"]}, "Mo 00:00-24:00"),
        ({"Monday": "11:0-21:30", "Friday": "11:0-1:0"}, "Mo 11:00-21:30; Fr 11:00-01:00"),
        ("{'Monday': '0:0-0:0', 'Friday': '9:0-17:0'}", "Fr 09:00-17:00; Mo unknown"),
        (dict.fromkeys(DAYS, "0:0-0:0"), "24/7"),
        (
            '{"mon": [["9:00", "14:00"], ["18:00", "21:00"]], "tue": []}',
            "Mo 09:00-14:00,18:00-21:00",
        ),
        ({"Samstag": {"open": "1000", "close": "2230"}}, "Sa 10:00-22:30"),
    ],
)
def test_normalize_hours_reads_common_forms(value, expected):
    assert normalize_hours(value) == expected


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("Mon-Fri 11-2", "ambiguous"),
        ("Daily 7-11", "ambiguous"),
        ("Mon-Fri 11am-10pm in summer", "“in”"),
        ("Mon-Fri 25:00-26:00", "not a time"),
        ("Mon-Fri", "no times"),
        ('{"mon": ', "JSON"),
        ("Mon 1pm-2pm; " * 200, "longer"),
    ],
)
def test_normalize_hours_names_what_it_cannot_read(value, cause):
    with pytest.raises(ValueError, match=cause):
        normalize_hours(value)


WORDS = [
    "Mon",
    "So",
    "daily",
    "-",
    " ",
    ",",
    ";",
    "9",
    "11:30",
    "22",
    "pm",
    "closed",
    "except",
    "{",
]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=12).map("".join))
def test_normalize_hours_returns_valid_syntax_or_raises_value_error(text):
    try:
        hours = normalize_hours(text)
    except ValueError:
        return
    assert not hours or validate(hours)
    assert normalize_hours(hours) == hours


@given(st.integers(0, 6), st.integers(0, 23), st.integers(1, 23), st.integers(0, 7 * 24 - 1))
def test_normalize_hours_keeps_the_meaning_of_twelve_hour_times(day, opens, duration, probe):
    start, end = (f"{datetime(2024, 1, 1, hour % 24):%I%p}" for hour in (opens, opens + duration))
    when = datetime(2024, 1, 8 + probe // 24, probe % 24, tzinfo=UTC)
    expected = (probe - day * 24 - opens) % (7 * 24) < duration
    assert is_open(normalize_hours(f"{DAYS[day]} {start} to {end}"), when, "UTC") is expected
