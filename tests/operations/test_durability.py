import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import psutil
import pytest

from benchmarks.servers import wait_for
from tests.operations.sites import (
    ON_POSTGRESQL,
    HttpClient,
    execute_admin_sql,
    get_last_model_version,
    get_live_model_version,
)


def test_acknowledged_clicks_survive_kill_exactly_once(create_site, sample):
    site = create_site(sample, ENTREE_WEB_WORKERS="2")
    acknowledged, unacknowledged = [], []

    def click_until_disconnected(diner, visit):
        for number in range(150):
            try:
                diner.take_step(visit, step=f"{visit}-{number}").raise_for_status()
            except httpx.TransportError:
                return unacknowledged.append((visit, f"{visit}-{number}"))
            acknowledged.append((visit, f"{visit}-{number}"))

    def get_stored_keys():
        return sorted(
            key for (key,) in site.execute_sql("SELECT key FROM visits_event WHERE key <> ''")
        )

    with site.serve("--no-worker") as server, ThreadPoolExecutor(8) as pool:
        visits = [HttpClient(server).start_visit(site.city) for _ in range(8)]
        clicking = [
            pool.submit(click_until_disconnected, HttpClient(server), visit) for visit in visits
        ]
        wait_for(lambda: len(acknowledged) > 100)
        server.kill()
        for diner in clicking:
            diner.result()
    assert unacknowledged
    assert {key for _, key in acknowledged} <= set(get_stored_keys())

    with site.serve("--no-worker") as server, HttpClient(server) as diner:
        for visit, key in [*unacknowledged, *unacknowledged, *acknowledged[-20:]]:
            diner.take_step(visit, step=key).raise_for_status()
    assert get_stored_keys() == sorted(key for _, key in acknowledged + unacknowledged)


def suspend_when(site, process, condition):
    """Suspend `process` while `condition()` holds and SQLite is unlocked."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        if condition():
            process.suspend()
            wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
            if is_unlocked(site) and condition():
                return
            process.resume()
        time.sleep(0.01)
    pytest.fail("The condition did not hold within 120 seconds.")


def is_unlocked(site):
    if ON_POSTGRESQL:
        return True
    with closing(sqlite3.connect(site.sqlite_path, timeout=0)) as connection:
        try:
            return bool(connection.execute("BEGIN EXCLUSIVE"))
        except sqlite3.OperationalError:
            return False


def test_retrain_is_exclusive_and_reruns_after_kill(site):
    running = "learning_trainingstate WHERE kind = 'restaurants' AND state = 'running'"
    site.execute_sql("DELETE FROM learning_trainingstate")  # makes the whole history new
    with site.start("worker") as worker:
        suspend_when(site, worker.process, lambda: site.count_rows(running))
        city_id = site.query_value(f"SELECT city_id FROM {running}")
        city = site.query_value("SELECT slug FROM catalogue_city WHERE id = %s", city_id)
        with site.start("retrain", "--city", city) as second:
            wait_for(lambda: "already running. Waiting" in second.output)
    versions = "learning_modelversion WHERE kind = 'restaurants' AND city_id = %s"
    before = site.count_rows(versions, city_id)
    assert site.count_rows(running) == 1

    with site.start("worker"):
        assert wait_for(lambda: site.count_rows(versions, city_id) > before)


def test_corrupt_model_falls_back_to_previous_version(site):
    city = site.city
    good = get_live_model_version(site, city)
    site.execute_sql("UPDATE learning_modelversion SET status = 'retired' WHERE id = %s", good)
    same = "city_id, kind, held, created_at, reason, figures"
    site.execute_sql(
        f"INSERT INTO learning_modelversion (status, arrays, {same}) "
        f"SELECT 'live', substr(arrays, 1, 1000), {same} FROM learning_modelversion WHERE id = %s",
        good,
    )
    assert get_live_model_version(site, city) > good

    with site.serve("--no-worker") as server:
        assert get_last_model_version(site, HttpClient(server).start_visit(city)) == good
    assert "is corrupt" in server.output


def test_killed_import_leaves_no_rows(site, tmp_path):
    file = tmp_path / "invented.csv"
    file.write_text("name,city\n" + "".join(f"Diner {n},Newtown\n" for n in range(5000)))
    before = site.count_rows("catalogue_restaurant")
    staged_rows = "catalogue_restaurant r JOIN catalogue_batch b ON b.id = r.batch_id"
    staged_rows += " WHERE b.published_at IS NULL"
    with site.start("import_restaurants", file) as importing:
        suspend_when(site, importing.process, lambda: site.count_rows(staged_rows))

    assert "Newtown" not in site.run("export_restaurants").stdout
    with site.serve() as server:
        assert HttpClient(server).get("/newtown/").status_code == 404
        wait_for(lambda: site.count_rows("catalogue_restaurant") == before)
    site.run("import_restaurants", file)
    assert site.count_rows("catalogue_restaurant") == before + 5000


@contextmanager
def simulate_full_disk(site, server):
    if ON_POSTGRESQL:  # raise the error of a full disk, without filling it
        site.execute_sql(
            "CREATE FUNCTION raise_disk_full() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER disk_full BEFORE INSERT ON visits_event "
            "EXECUTE FUNCTION raise_disk_full()"
        )
        yield
        site.execute_sql("DROP FUNCTION raise_disk_full CASCADE")
    else:
        if not psutil.LINUX:
            pytest.skip("Only Linux can limit the file size of a running process.")
        for process in server.list_processes():  # the WAL and the database cannot grow past this
            process.rlimit(psutil.RLIMIT_FSIZE, (2**20, psutil.RLIM_INFINITY))
        yield
        for process in server.list_processes():
            process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))


@contextmanager
def simulate_lost_database(site, server):
    if ON_POSTGRESQL:
        execute_admin_sql(f"ALTER DATABASE {site.database_name} ALLOW_CONNECTIONS false")
        sessions = f"pg_stat_activity WHERE datname = '{site.database_name}'"
        execute_admin_sql(f"SELECT pg_terminate_backend(pid, 5000) FROM {sessions}")
        yield
        execute_admin_sql(f"ALTER DATABASE {site.database_name} ALLOW_CONNECTIONS true")
    else:
        away = site.sqlite_path.rename(site.home / "away")
        yield
        away.replace(site.sqlite_path)


@pytest.mark.parametrize("simulate_outage", [simulate_full_disk, simulate_lost_database])
def test_outage_returns_503_and_site_recovers(site, simulate_outage):
    city, visits = site.city, site.count_rows("visits_visit")
    with site.serve("--no-worker") as server, HttpClient(server) as diner:
        visit = diner.start_visit(city)
        with simulate_outage(site, server):
            responses = (diner.post("/api/v1/visits", json={"city": city}) for _ in range(3000))
            success_count, rejection = next(
                (n, r) for n, r in enumerate(responses) if r.status_code != 200
            )
            assert (rejection.status_code, rejection.headers["Retry-After"]) == (503, "5")
            assert "database" in rejection.json()["detail"]
            if simulate_outage is simulate_lost_database:
                assert diner.get("/healthz").status_code == 503
                page = diner.get(f"/{city}/")
                assert (page.status_code, "The kitchen is closed" in page.text) == (503, True)
                assert "default-src 'self'" in page.headers["Content-Security-Policy"]

        assert diner.get("/healthz").status_code == 200
        assert diner.take_step(visit).status_code == 200
    assert site.count_rows("visits_visit") == visits + 1 + success_count
    assert "The database cannot be used" in server.output
    assert "Traceback" not in server.output


def test_worker_survives_lost_database(site):
    with site.start("worker") as worker:
        wait_for(lambda: "ready" in worker.output)
        with simulate_lost_database(site, worker):
            wait_for(lambda: "The database cannot be used" in worker.output)
        before = site.query_value("SELECT MAX(id) FROM learning_modelversion")
        site.run_python(
            "from entree.learning.tasks import City, request_retrain;"
            "request_retrain(City.objects.latest('size'), 'restaurants')"
        )
        assert wait_for(lambda: site.count_rows("learning_modelversion WHERE id > %s", before))
