"""Generate `fixtures/VERSION/` by running an installed release on invented data.

    bash .ci/with_postgresql python -m tests.releases.generate 0.2.0 /path/to/release/bin/entree

With `--snapshots`, that release also writes the expected screens and dishes.
"""

import argparse
import json
import lzma
import os
import re
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.servers import Site
from tests.releases import invented_data
from tests.releases.client import (
    DINER_EMAIL,
    ORDER,
    PASSWORD,
    STAFF_USERNAME,
    SiteClient,
    run_seeded_visit,
)
from tests.releases.fixture import ReleaseFixture
from tests.releases.snapshots import record_dishes, record_screens, write_snapshot

COUNTED_TABLES = [
    "accounts_apikey",
    "accounts_savedplace",
    "accounts_user",
    "accounts_visitor",
    "catalogue_city",
    "catalogue_dish",
    "catalogue_restaurant",
    "imports_upload",
    "learning_modelversion",
    "visits_event",
    "visits_order",
    "visits_orderline",
    "visits_visit",
]
# Entry, and steps, of the visits that are left open.
OPEN_VISITS = {
    "like": ({"like": "mockford:r3"}, [{"action": "cheaper"}, {"action": "browse"}]),
    "wishes": (
        {"wishes": {"cuisine": "Thai", "price": 2}, "must": ["Vegetarian"], "customer": "c1"},
        [{"action": "tag", "value": "Romantic"}, {"action": "quieter"}],
    ),
    "surprise": ({"surprise": True}, [{"action": "cuisine", "value": "Pizza"}]),
    "edited": (
        {},
        [
            *({"action": action} for action in ("livelier", "creative", "closer", "undo")),
            {"action": "remove", "value": "1"},
        ],
    ),
}


def create_site(command, home, **variables):
    site = Site(home, ENTREE_WEB_WORKERS="1", **variables)
    site.command = command
    return site


def import_rows(site, kind, rows):
    path = site.home / f"{kind}.csv"
    path.write_text(invented_data.format_csv(rows), encoding="utf-8")
    site.run(f"import_{kind}", path)


def create_history(api):
    for seed in range(120):
        _, screen = run_seeded_visit(api, "testhaven", seed, step_count=2 + seed % 4)[-1]
        choice = max(screen["results"], key=lambda result: result["rating"] or 0)
        api.post_json(f"visits/{screen['visit']}/steps", action="choose", restaurant=choice["id"])
    api.post_json("orders", orders=[ORDER])


def create_open_visits(api):
    """Return the latest screen of each visit in `OPEN_VISITS`, by name."""
    screens = {}
    for name, (entry, steps) in OPEN_VISITS.items():
        token = api.post_json("visits", city="testhaven", **entry)["visit"]
        for step in steps:
            screens[name] = api.post_json(f"visits/{token}/steps", **step)
    return screens


def create_diner(server, email=None):
    """Use the pages as a diner, who signs up if `email` is given. Return what they stored."""
    browser = SiteClient(server)
    browser.submit_form("/me/survey/?city=testhaven", taste="Thai", must="Vegetarian")
    browser.submit_form("/testhaven/r5/", "/me/save/", save="testhaven:r5")
    dish_id = re.search(r'value="(\d+)" name="had"', browser.get("/testhaven/r0/menu/").text)[1]
    browser.submit_form("/testhaven/r0/menu/", "/testhaven/r0/menu/had/", had=dish_id)
    screen_path = browser.submit_form("/testhaven/", "/visits/", city="testhaven", wish="Thai")
    screen_path = browser.submit_form(screen_path, do="nicer", after=0)
    if email:
        browser.submit_form("/account/sign-up/", email=email, password=PASSWORD)
    return {
        "cookies": {c.name: c.value for c in browser.cookies.jar if c.name != "messages"},
        "screen_path": screen_path,
        "download": browser.get_json("/me/download/"),
    }


def create_staff_work(server):
    """Leave one upload previewed, one queued and a tidying task queued. Return the uploads."""
    staff = SiteClient(server)
    setup_path = re.search(r"/setup/\w+/", server.output)[0]
    staff.submit_form(setup_path, username=STAFF_USERNAME, password1=PASSWORD, password2=PASSWORD)
    files = {
        "previewed": "name,city\nPreviewed Diner,Mockford\n",
        # A file with coordinates goes to the worker.
        "queued": "name,city,latitude,longitude\nQueued Diner,Mockford,52.31,-1.41\n",
    }
    upload_paths = {
        state: staff.submit_form(
            "/admin/imports/upload/add/", kind="restaurants", files={"file": ("new.csv", content)}
        )
        for state, content in files.items()
    }
    staff.submit_form("/admin/tidy/tags/", job="ngrams")
    return upload_paths


def populate_site(site):
    """Return the manifest: the credentials of `site`, and what its release answered."""
    site.run("migrate")
    import_rows(site, "restaurants", invented_data.build_restaurants())
    import_rows(site, "menus", invented_data.build_menus())
    import_rows(site, "orders", invented_data.build_orders("Testhaven", 300, seed=1))
    api_key = site.run("create_api_key", "invented platform").stdout.strip()
    with site.serve("--no-worker") as server:
        api = SiteClient(server, api_key)
        create_history(api)
        for _ in range(2):  # leaves a retired version of each kind
            site.run("retrain", "--city", "testhaven")
        manifest = {
            "api_key": api_key,
            "open_visits": create_open_visits(api),
            "anonymous_diner": create_diner(server),
            "account_diner": create_diner(server, DINER_EMAIL),
            "upload_paths": create_staff_work(server),
        }
    import_rows(site, "orders", invented_data.build_orders("Mockford", 30, seed=2))
    manifest["restaurants_csv"] = site.run("export_restaurants").stdout
    with closing(sqlite3.connect(site.home / "entree.sqlite3", autocommit=True)) as database:
        # Otherwise these rows would expire, and the tests with them.
        database.execute("UPDATE django_session SET expire_date = '2999-01-01 00:00:00'")
        database.execute("UPDATE imports_upload SET uploaded_at = '2999-01-01 00:00:00'")
        database.execute("VACUUM")
        manifest["row_counts"] = {
            table: database.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0]
            for table in COUNTED_TABLES
        }
    return manifest


def dump_postgresql(database_url):
    command = ["pg_dump", "--no-owner", "--rows-per-insert=500", database_url]
    dump = subprocess.run(command, check=True, capture_output=True).stdout
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)  # commands of psql, not SQL


def generate_fixture(fixture, command, scratch_directory):
    site = create_site(command, scratch_directory / "sqlite")
    manifest = populate_site(site)
    fixture.directory.mkdir(parents=True, exist_ok=True)
    fixture.manifest_path.write_bytes(lzma.compress(json.dumps(manifest).encode()))
    with tarfile.open(fixture.home_path, "w:xz") as archive:
        for name in ("entree.sqlite3", "secret-key"):
            archive.add(site.home / name, name)
    fixture.backup_path.unlink(missing_ok=True)
    site.run("backup", fixture.backup_path)

    database_url = os.environ["DATABASE_URL"]
    site = create_site(command, scratch_directory / "postgresql", DATABASE_URL=database_url)
    site.run("restore", fixture.backup_path)
    fixture.dump_path.write_bytes(lzma.compress(dump_postgresql(database_url)))


def generate_snapshots(fixture, command, scratch_directory):
    site = create_site(command, scratch_directory / "snapshots")
    fixture.extract_home(site.home)
    with site.serve("--no-worker") as server:
        api = SiteClient(server, fixture.manifest["api_key"])
        write_snapshot("dishes", record_dishes(api))
        write_snapshot("screens", record_screens(api, fixture.visit_tokens))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snapshots", action="store_true")
    parser.add_argument("version")
    parser.add_argument("command", nargs="+", help="the command that runs that release")
    arguments = parser.parse_args()
    fixture = ReleaseFixture(arguments.version)
    with tempfile.TemporaryDirectory() as scratch_directory:
        generate_fixture(fixture, arguments.command, Path(scratch_directory))
        if arguments.snapshots:
            generate_snapshots(fixture, arguments.command, Path(scratch_directory))


if __name__ == "__main__":
    main()
