import resource
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event
from zipfile import ZipFile

import pytest

from benchmarks.servers import wait_for
from tests.operations.sites import (
    ON_POSTGRESQL,
    HttpClient,
    SandboxSite,
    get_error_message,
    needs_postgresql,
)

# Every row of every table as Django reads it, and hashes that depend on the stored keys.
FINGERPRINT = """
import hashlib, json
from django.apps import apps
from entree.accounts.services import make_visitor_key
KEY_NAMES = ("secret key", "customer key")
def format_value(value):
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)
for table in apps.get_models(include_auto_created=True):
    rows = (row for row in table._base_manager.values_list() if row[0] not in KEY_NAMES)
    lines = sorted(json.dumps(row, default=format_value, sort_keys=True) for row in rows)
    print(table.__name__, len(lines), hashlib.sha256(str(lines).encode()).hexdigest())
print(make_visitor_key("host", "gateway.example.org"), make_visitor_key("customer", "7"))
"""
ADD_PHOTO = """
from entree.catalogue.models import Restaurant
Restaurant.objects.first().photos.create(key="k", large=bytes(range(256)), thumbnail=b"\\0")
"""


@contextmanager
def click_continuously(server, city):
    """Start visits during the block, and yield a list that collects the responses."""
    responses, done = [], Event()

    def run_clicks():
        with HttpClient(server) as diner:
            while not done.wait(0.03) and len(responses) < 5000:
                responses.append(diner.post("/api/v1/visits", json={"city": city}))

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_clicks)
        try:
            yield responses
        finally:
            done.set()
        running.result()


def test_restore_replaces_running_site(site, create_site, sample, tmp_path):
    city, key = site.city, site.run("create_api_key", "till").stdout.strip()
    with site.serve("--no-worker") as server, HttpClient(server) as ada:
        ada.create_first_staff(server)
        visit = ada.start_visit(city)
        screen = ada.take_step(visit).json()
        with click_continuously(server, city) as responses:
            backup = tmp_path / site.run("backup", tmp_path).stdout.strip()
        assert {response.status_code for response in responses} == {200}
    assert list(tmp_path.iterdir()) == [backup]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "exists already" in get_error_message(site.run("backup", backup, check=False))

    other = create_site(sample)
    other.run_python(
        "from entree.operations.secret_key import *; replace_key(SECRET_KEY_NAME, 'x' * 50)"
    )
    with other.serve("--no-worker") as server, HttpClient(server) as diner:
        replaced = diner.start_visit(city)
        with click_continuously(server, city) as responses:
            output = other.run("restore", backup).stdout
        assert {response.status_code for response in responses} == {200}

        assert diner.get(f"/api/v1/visits/{replaced}").status_code == 404
        assert diner.get(f"/api/v1/visits/{visit}").json() == screen
        assert diner.take_step(visit).status_code == 200
        assert HttpClient(server, headers={"Authorization": f"Bearer {key}"}).start_visit(
            city, customer="7"
        )
        # This session was signed with the first site's key.
        assert wait_for(lambda: HttpClient(server, cookies=ada.cookies).get("/admin/").is_success)

        (previous,) = other.home.glob("before-restore-*.zip")
        assert str(previous) in output
        restored_tokens = other.execute_sql("SELECT token FROM visits_visit")
        other.run("restore", previous, "--discard-current")
        assert diner.get(f"/api/v1/visits/{replaced}").status_code == 200
        stored_tokens = {*restored_tokens, *other.execute_sql("SELECT token FROM visits_visit")}
        assert {(response.json()["visit"],) for response in responses} <= stored_tokens


def test_restore_into_empty_site_keeps_every_row(sample, create_site, tmp_path):
    sample.run("backup", tmp_path / "backup.zip")
    empty = create_site()
    empty.run("restore", tmp_path / "backup.zip")
    assert empty.run_python(FINGERPRINT) == sample.run_python(FINGERPRINT)
    assert not list(empty.home.glob("before-restore-*"))


@needs_postgresql
def test_restore_moves_every_row_between_databases(site, create_site, tmp_path):
    site.execute_sql("DELETE FROM visits_event WHERE id = (SELECT MAX(id) FROM visits_event)")
    newest = site.query_value("SELECT MAX(id) FROM visits_event")
    site.run_python(ADD_PHOTO)
    expected = site.run_python(FINGERPRINT)
    for postgresql in (False, True):
        site.run("backup", backup := tmp_path / f"{postgresql}.zip")
        site = create_site(postgresql=postgresql)
        site.run("restore", backup)
        assert site.run_python(FINGERPRINT) == expected

    with site.serve("--no-worker") as server:
        HttpClient(server).start_visit(site.city)
    assert (
        site.query_value("SELECT MAX(id) FROM visits_event") == newest + 2
    )  # no key is used twice


def test_restore_migrates_earlier_backup(site, create_site, tmp_path):
    site.run("migrate", "axes", "0001")
    site.run("backup", tmp_path / "old.zip")
    upgraded = create_site()
    upgraded.run("restore", tmp_path / "old.zip")
    upgraded.run("migrate", "--check")
    assert upgraded.count_rows("visits_event") == site.count_rows("visits_event")


@pytest.fixture(scope="module")
def valid_backup(sample, tmp_path_factory):
    backup = tmp_path_factory.mktemp("backup") / "valid_backup.zip"
    sample.run("backup", backup)
    return backup


def truncate_archive(valid_backup, invalid_backup):
    invalid_backup.write_bytes(valid_backup.read_bytes()[:-1000])


def flip_bit(valid_backup, invalid_backup):
    content = bytearray(valid_backup.read_bytes())
    content[len(content) // 2] ^= 1
    invalid_backup.write_bytes(content)


def write_unrelated_zip(valid_backup, invalid_backup):
    with ZipFile(invalid_backup, "w") as archive:
        archive.writestr("menu.txt", "Soup")


def rewrite_database(valid_backup, invalid_backup, change):
    with ZipFile(valid_backup) as source, ZipFile(invalid_backup, "w") as target:
        database = source.extract("entree.sqlite3", invalid_backup.parent)
        change(database)
        target.write(database, "entree.sqlite3")
        target.writestr("secret-key", source.read("secret-key"))


def corrupt_database(valid_backup, invalid_backup):
    def overwrite_pages(database):
        with open(database, "r+b") as file:  # noqa: PTH123
            file.seek(40_960)
            file.write(b"\xff" * 40_960)

    rewrite_database(valid_backup, invalid_backup, overwrite_pages)


def add_unknown_migration(valid_backup, invalid_backup):
    def record_migration(database):
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute(
                "INSERT INTO django_migrations VALUES (9999, 'visits', '9999_later', '2099-01-01')"
            )

    rewrite_database(valid_backup, invalid_backup, record_migration)


@pytest.mark.parametrize(
    "corrupt_backup",
    [truncate_archive, flip_bit, write_unrelated_zip, corrupt_database, add_unknown_migration],
)
def test_restore_rejects_invalid_backup(valid_backup, corrupt_backup, site, tmp_path):
    corrupt_backup(valid_backup, tmp_path / "bad.zip")
    site.execute_sql("UPDATE catalogue_city SET country = 'Changed since'")
    files = set(site.home.glob("*"))

    message = get_error_message(site.run("restore", tmp_path / "bad.zip", check=False))

    assert ("later version" if corrupt_backup is add_unknown_migration else "damaged") in message
    assert site.execute_sql("SELECT DISTINCT country FROM catalogue_city") == [("Changed since",)]
    assert set(site.home.glob("*")) - {site.home / "locks"} <= files


def test_restore_rejects_different_secret_key(valid_backup, create_site):
    site = create_site(ENTREE_SECRET_KEY="another key " * 5)
    assert "another secret key" in get_error_message(site.run("restore", valid_backup, check=False))


@pytest.mark.skipif(ON_POSTGRESQL, reason="Applies only to SQLite.")
def test_restore_keeps_orphaned_wal(valid_backup, site):
    with site.serve("--no-worker") as server:
        token = HttpClient(server).start_visit(site.city)
        moved_path = site.sqlite_path.rename(site.home / "moved.sqlite3")
        assert "-wal" in get_error_message(site.run("migrate", check=False))
        assert not site.sqlite_path.exists()

        assert "without its WAL" in site.run("restore", valid_backup).stderr
        assert HttpClient(server).start_visit(site.city)
    (directory,) = site.home.glob("before-restore-*")
    with closing(sqlite3.connect(moved_path.rename(directory / "entree.sqlite3"))) as moved:
        assert (token,) in moved.execute("SELECT token FROM visits_visit").fetchall()


@pytest.mark.skipif(ON_POSTGRESQL, reason="Applies only to SQLite.")
def test_restore_replaces_damaged_sqlite_file(valid_backup, site, sample):
    site.sqlite_path.write_bytes(b"Soup of the day" * 1000)
    assert "damaged database" in site.run("restore", valid_backup).stderr
    assert site.count_rows("visits_event") == sample.count_rows("visits_event")
    (damaged_path,) = site.home.glob("before-restore-*/entree.sqlite3")
    assert damaged_path.read_bytes().startswith(b"Soup")


@needs_postgresql
def test_backup_rejects_sqlite_file_after_move_to_postgresql(valid_backup, create_site, tmp_path):
    site = create_site()
    without_url = SandboxSite(site.home)
    without_url.run("restore", valid_backup)
    site.run("restore", valid_backup)
    assert "DATABASE_URL" in get_error_message(without_url.run("backup", tmp_path, check=False))

    without_url.run("restore", valid_backup)  # moves back
    without_url.run("backup", tmp_path)


def test_backup_reports_write_failure(sample, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    with sample.start("backup", tmp_path, preexec_fn=limit_file_size) as backup:
        assert backup.process.wait(300) == 1
    assert len(backup.output.splitlines()) == 1, backup.output
    assert list(tmp_path.iterdir()) == []
