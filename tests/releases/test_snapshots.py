"""Screens and dishes on the data and models that 0.2.0 stored.

After an intended change: `UPDATE_SNAPSHOTS=1 pytest tests/releases/test_snapshots.py`.
"""

import os

import pytest

from tests.releases.client import SiteClient
from tests.releases.fixture import ReleaseFixture
from tests.releases.snapshots import (
    normalize_exchanges,
    read_snapshot,
    record_dishes,
    record_screens,
    write_snapshot,
)


@pytest.fixture(scope="module")
def recordings(create_site):
    fixture, site = ReleaseFixture("0.2.0"), create_site()
    fixture.install_database(site)
    with site.serve("--no-worker") as server:
        api = SiteClient(server, fixture.manifest["api_key"])
        return {"dishes": record_dishes(api), "screens": record_screens(api, fixture.visit_tokens)}


@pytest.mark.parametrize("name", ["screens", "dishes"])
def test_responses_match_snapshot(recordings, name):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        write_snapshot(name, recordings[name])
    actual_records = normalize_exchanges(recordings[name])
    for actual, expected in zip(actual_records, read_snapshot(name), strict=True):
        assert actual == expected
