import re
import signal
import stat

import psutil
import pytest

from benchmarks.servers import find_free_port, wait_for
from tests.operations.sites import (
    ON_POSTGRESQL,
    PASSWORD,
    HttpClient,
    find_setup_path,
    find_worker,
    get_error_message,
)


@pytest.fixture(scope="module")
def running(create_site, sample):
    site = create_site(sample, ENTREE_RETRAIN_AFTER_EVENTS="10")
    with site.serve() as server:
        yield site, server


def have_exited(processes):
    def has_exited(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_exited, processes))


def test_concurrent_servers_prepare_site_once(create_site, sample):
    site, port = create_site(), find_free_port()
    with site.start("serve", "--no-worker", "--port", port) as first:
        first.url = f"http://127.0.0.1:{port}"
        with site.serve("--no-worker") as second:
            wait_for(first.is_healthy)
            assert find_setup_path(first) == find_setup_path(second)
            assert "Traceback" not in first.output + second.output
            assert find_worker(second) is None
            assert HttpClient(first).start_visit(site.city)
    assert site.count_rows("catalogue_restaurant") == sample.count_rows("catalogue_restaurant") > 0
    if not ON_POSTGRESQL:
        for file in (site.home / "secret-key", site.sqlite_path):
            assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_setup_link_creates_one_staff_account(running):
    site, server = running
    ada, link = HttpClient(server), find_setup_path(server)
    assert ada.get(f"/setup/{'0' * 40}/").status_code == 404
    weak = ada.submit_form(link, username="ada", password1="password", password2="password")
    assert "too common" in weak.text
    assert ada.post(link, data={"username": "ada", "password1": PASSWORD}).status_code == 403

    assert ada.create_first_staff(server).headers["Location"] == "/admin/"
    assert ada.get("/admin/").status_code == 200
    assert HttpClient(server).get(link).status_code == 404
    site.execute_sql("UPDATE accounts_user SET is_staff = false")
    assert HttpClient(server).get(link).status_code == 404


def test_serve_rejects_port_in_use(running):
    site, server = running
    port = server.url.rpartition(":")[2]
    assert f"Port {port} is already in use" in get_error_message(
        site.run("serve", "--port", port, check=False)
    )


def test_serve_reads_chunked_body(running):
    site, server = running
    chunks = [b'{"city": ', f'"{site.city}"}}'.encode()]
    assert HttpClient(server).post("/api/v1/visits", content=iter(chunks)).json()["results"]


def test_api_errors_from_django_are_json(running):
    diner = HttpClient(running[1])
    assert diner.get("/api/v1/nowhere").json() == {"detail": "Not Found."}
    wrong = diner.get("/api/v1/visits")
    assert (wrong.json(), wrong.headers["Allow"]) == ({"detail": "Method Not Allowed."}, "POST")


def test_new_clicks_trigger_retrain(running):
    site, server = running
    diner = HttpClient(server)
    visit = diner.start_visit(site.city)
    for _ in range(12):
        diner.take_step(visit).raise_for_status()
    newest = site.query_value("SELECT MAX(id) FROM visits_event")
    trained = (
        "learning_trainingstate WHERE kind = 'restaurants' AND state = 'idle' AND seen_until > %s"
    )
    assert wait_for(lambda: site.count_rows(trained, newest - 10))


def test_serve_restarts_dead_worker(running):
    _, server = running
    worker = wait_for(lambda: find_worker(server))
    worker.kill()
    wait_for(lambda: "restarting it" in server.output)
    assert wait_for(lambda: find_worker(server)) != worker


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["stop", "kill"])
def test_child_processes_exit_with_server(site, stop):
    with site.serve() as server:
        wait_for(lambda: find_worker(server))
        family = server.list_processes()
        with HttpClient(server) as idle:
            idle.get("/healthz")  # an open connection must not hold the server up
            for _ in range(2):  # `uv run` forwards a signal that its process group also got
                server.process.send_signal(stop)
            assert server.process.wait(60) == (0 if stop == signal.SIGTERM else -signal.SIGKILL)
            assert wait_for(lambda: have_exited(family))
    assert "Traceback" not in server.output
    assert stop == signal.SIGKILL or "leaked" not in server.output


def test_static_files_are_compressed_and_immutable(running):
    client = HttpClient(running[1])
    for page in ("/about/", "/admin/login/", "/api/v1/docs"):
        urls = re.findall(r'"(/static/[^"#]+\.(?:css|js))"', client.get(page).text)
        responses = [client.get(url).raise_for_status() for url in urls]
        assert all("immutable" in response.headers["Cache-Control"] for response in responses)
        assert any(response.headers.get("Content-Encoding") for response in responses)
