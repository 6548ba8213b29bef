"""The database and the backup of each earlier release open whole."""

import csv
import io
from types import SimpleNamespace

import pytest

from benchmarks.servers import wait_for
from tests.releases.client import DINER_EMAIL, ORDER, PASSWORD, STAFF_USERNAME, SiteClient
from tests.releases.fixture import ReleaseFixture

TASK_TABLE = "django_tasks_database_dbtaskresult"


@pytest.fixture(
    scope="module",
    params=[
        (version, source) for version in ("0.1.0", "0.2.0") for source in ("database", "backup")
    ],
    ids="-".join,
)
def upgraded(request, create_site):
    """A running site. The tests share it, and those that write come last."""
    version, source = request.param
    fixture, site = ReleaseFixture(version), create_site(ENTREE_ANONYMISE_AFTER_DAYS="36500")
    if source == "database":
        fixture.install_database(site)
    else:
        site.run("restore", fixture.backup_path)
    with site.serve("--no-worker") as server:
        with SiteClient(server, fixture.manifest["api_key"]) as api:
            yield SimpleNamespace(site=site, server=server, api=api, manifest=fixture.manifest)
        assert "Traceback" not in server.output


def assert_contains(actual, expected):
    """Assert equality, except that dicts in `actual` may have more keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def summarize_download(download):
    """Drop the JSON columns, whose format a migration may change."""
    visits = [
        {
            "city": visit["city"],
            "started_at": visit["started_at"],
            "clicks": [
                {k: v for k, v in click.items() if k != "screen"} for click in visit["clicks"]
            ],
        }
        for visit in download["visits"]
    ]
    return download | {"visits": visits}


def test_upgrade_keeps_every_row(upgraded):
    expected = upgraded.manifest["row_counts"]
    assert {table: upgraded.site.count_rows(table) for table in expected} == expected


def test_upgrade_keeps_restaurants(upgraded):
    actual = parse_csv(upgraded.site.run("export_restaurants").stdout)
    assert_contains(actual, parse_csv(upgraded.manifest["restaurants_csv"]))


@pytest.mark.parametrize("name", ["anonymous_diner", "account_diner"])
def test_upgrade_keeps_cookies_and_personal_data(upgraded, name):
    diner = upgraded.manifest[name]
    browser = SiteClient(upgraded.server, cookies=diner["cookies"])
    assert_contains(browser.get_json("/me/download/"), summarize_download(diner["download"]))
    assert browser.get(diner["screen_path"]).status_code == 200


def test_upgrade_keeps_passwords(upgraded):
    browser = SiteClient(upgraded.server)
    browser.submit_form("/account/sign-in/", username=DINER_EMAIL, password=PASSWORD)
    assert browser.get_json("/me/download/")["account"]["email"] == DINER_EMAIL


def test_upgrade_keeps_orders_and_customers(upgraded):
    assert_contains(upgraded.api.post_json("orders", orders=[ORDER]), {"stored": 0, "repeated": 1})
    path = f"/api/v1/restaurants/{ORDER['restaurant']}/dishes"
    untried = upgraded.api.get_json(path, customer=ORDER["customer"], untried=True, count=50)
    names = {dish["name"] for dish in untried["results"]}
    assert names
    assert "Lentil Soup" not in names


def test_open_visits_continue_on_stored_model(upgraded):
    for expected in upgraded.manifest["open_visits"].values():
        actual = upgraded.api.get_json(f"/api/v1/visits/{expected['visit']}")
        assert_contains(actual["results"], [{"id": item["id"]} for item in expected["results"]])
        assert upgraded.api.post_json(f"visits/{expected['visit']}/steps", action="browse")[
            "results"
        ]
    live_version = "learning_modelversion WHERE kind = 'restaurants' AND status = 'live'"
    last_version = upgraded.site.query_value(
        "SELECT model_version FROM visits_event ORDER BY id DESC"
    )
    assert last_version == upgraded.site.query_value(f"SELECT id FROM {live_version}")


def test_stored_models_load_after_rollback(upgraded):
    for kind in ("restaurants", "dishes"):
        upgraded.site.run("rollback", "--city", "testhaven", "--kind", kind)
    assert upgraded.api.post_json("visits", city="testhaven")["results"]
    assert upgraded.api.get_json("/api/v1/restaurants/testhaven:r0/dishes")["results"]
    statuses = upgraded.site.execute_sql("SELECT status FROM learning_modelversion ORDER BY id")
    assert statuses == [("live",), ("live",), ("waiting",), ("waiting",)]
    assert "WARNING" not in upgraded.server.output
    assert "ERROR" not in upgraded.server.output


def test_worker_runs_queued_tasks(upgraded):
    site = upgraded.site
    task_ids = site.execute_sql(f"SELECT id FROM {TASK_TABLE} WHERE status = 'READY'")
    assert site.query_value(f"SELECT COUNT(DISTINCT task_path) FROM {TASK_TABLE}") >= 3
    with site.start("worker") as worker:
        wait_for(
            lambda: not site.count_rows(f"{TASK_TABLE} WHERE status IN ('READY', 'RUNNING')"), 600
        )
    successful_ids = site.execute_sql(f"SELECT id FROM {TASK_TABLE} WHERE status = 'SUCCESSFUL'")
    assert set(successful_ids) >= set(task_ids), worker.output

    staff = SiteClient(upgraded.server)
    staff.submit_form("/admin/login/", username=STAFF_USERNAME, password=PASSWORD)
    for state, path in upgraded.manifest["upload_paths"].items():
        assert f"{state.title()} Diner" in staff.get(path).text
