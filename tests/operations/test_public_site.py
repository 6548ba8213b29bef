"""A site with a public address, behind a proxy."""

import re
import socket
from itertools import count
from types import SimpleNamespace

import httpx
import psutil
import pytest

from benchmarks.servers import find_free_port
from tests.operations.proxy import run_nginx
from tests.operations.sites import PASSWORD, HttpClient

REQUESTS_PER_MINUTE = 1200
POSITION = [41.87811, -87.62981]
addresses = (f"127.0.1.{number}" for number in count(1))


@pytest.fixture(scope="module")
def public(create_site, sample, tmp_path_factory):
    if not psutil.LINUX:
        pytest.skip("Only Linux has many loopback addresses.")
    port, directory = find_free_port(), tmp_path_factory.mktemp("proxy")
    site = create_site(
        sample,
        ENTREE_PUBLIC_URL=f"https://127.0.0.1:{port}",
        ENTREE_RATE_LIMIT="on",
        ENTREE_WEB_WORKERS="2",
        ENTREE_LOG_LEVEL="debug",
        ENTREE_MAX_STEPS="5",
    )
    url = site.environment["ENTREE_PUBLIC_URL"]
    with site.serve("--no-worker") as server, run_nginx(directory, port, server.url):
        public = SimpleNamespace(site=site, city=site.city, server=server, url=url, proxy=directory)
        public.ada = create_client(public)
        public.setup_response = public.ada.create_first_staff(server)
        yield public


def create_client(public, address=None, **headers):
    transport = httpx.HTTPTransport(verify=False, local_address=address or next(addresses))
    return HttpClient(public, transport=transport, headers={"Origin": public.url, **headers})


def send_until_rate_limited(send_request, max_count):
    """Return the count of accepted requests, and the first 429 response."""
    return next(
        (n, response) for n in range(max_count) if (response := send_request(n)).status_code == 429
    )


def test_deployment_check_passes(public):
    assert "no issues" in public.site.run("check", "--deploy", "--fail-level", "WARNING").stdout


def test_https_is_required_except_for_health_check(public):
    assert f"{public.url}/setup/" in public.server.output
    assert all(
        "Secure" in cookie for cookie in public.setup_response.headers.get_list("Set-Cookie")
    )
    assert public.ada.get("/admin/").headers["Strict-Transport-Security"] == "max-age=31536000"
    direct = HttpClient(public.server)
    assert direct.get("/about/").headers["Location"] == f"{public.url}/about/"
    assert direct.get("/healthz").json() == {"status": "ok"}
    assert create_client(public, Host="elsewhere.example").get("/").status_code == 400
    assert "add 'elsewhere.example' to ENTREE_ALLOWED_HOSTS" in public.server.output
    assert "Traceback" not in public.server.output


def test_csrf_rejects_foreign_origin(public):
    login = {"username": "ada", "password": PASSWORD}
    assert create_client(public).post("/admin/login/", data=login).status_code == 403
    forged = create_client(public, Origin="https://elsewhere.example")
    assert forged.submit_form("/admin/login/", **login).status_code == 403
    assert create_client(public).submit_form("/admin/login/", **login).status_code == 302


def test_pages_have_strict_csp(public):
    for path in ["/", f"/{public.city}/", "/nowhere/", "/admin/", "/api/v1/docs"]:
        policy = public.ada.get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'self';")
        assert "unsafe" not in policy


@pytest.mark.parametrize("form", ["/admin/login/", "/account/sign-in/"])
def test_lockout_applies_to_username_and_address(public, form):
    shared_address = next(addresses)

    def try_login(address, name, password, **headers):
        return create_client(public, address, **headers).submit_form(
            form, username=name, password=password
        )

    def guess_password(number):
        return try_login(
            shared_address, "ada", "guess", **{"X-Forwarded-For": f"203.0.113.{number}"}
        )

    guesses, rejection = send_until_rate_limited(guess_password, max_count=6)
    assert (guesses, "Too many attempts" in rejection.text) == (4, True)
    assert try_login(shared_address, "ada", PASSWORD).status_code == 429
    assert try_login(shared_address, "grace", "slip").status_code == 200
    assert try_login(None, "ada", PASSWORD).status_code == 302


def test_rate_limit_ignores_forged_header_and_exempts_api_key(public):
    key = public.site.run("create_api_key", "platform").stdout.strip()
    client = create_client(public)

    def send_login(number):  # has the highest cost, and fails the CSRF check before any hashing
        return client.post("/account/sign-in/", headers={"X-Forwarded-For": f"203.0.113.{number}"})

    def send_request(key):
        return client.get("/api/v1/visits/none", headers={"Authorization": f"Bearer {key}"})

    accepted_count, rejection = send_until_rate_limited(
        send_login, max_count=119
    )  # the processes share one quota
    assert accepted_count >= REQUESTS_PER_MINUTE / 20
    assert int(rejection.headers["Retry-After"]) > 0
    _, rejection = send_until_rate_limited(lambda _: send_request("entree_invented"), max_count=500)
    assert "Too many requests" in rejection.json()["detail"]
    assert {send_request(key).status_code for _ in range(50)} == {404}
    assert create_client(public).get("/").status_code in (200, 302)


def test_rate_limit_isolates_browsers_at_shared_address(public):
    shared_address = next(addresses)
    heavy_client = create_client(public, shared_address)
    heavy_client.get("/account/sign-in/")
    send_until_rate_limited(lambda _: heavy_client.post("/account/sign-in/"), max_count=60)
    for _ in range(40):
        with create_client(public, shared_address) as diner:
            visit = diner.start_visit(public.city)
            assert {diner.take_step(visit).status_code for _ in range(4)} == {200}


def test_api_key_is_hashed_and_revocable(public):
    key = public.site.run("create_api_key", "till").stdout.strip()
    assert key not in str(public.site.execute_sql("SELECT * FROM accounts_apikey"))
    platform = create_client(public, Authorization=f"Bearer {key}")
    assert platform.start_visit(public.city, customer="7")
    public.site.execute_sql(
        "UPDATE accounts_apikey SET revoked_at = created_at WHERE name = 'till'"
    )
    refused = platform.post("/api/v1/visits", json={"city": public.city, "customer": "7"})
    assert refused.status_code == 401
    assert key not in public.server.output


def test_size_limits_reject_large_requests(public):
    diner, file = create_client(public), {"file": b"x" * 2**21}
    assert "1 MB" in diner.post("/api/v1/visits", content=b" " * 2**21).json()["detail"]
    assert diner.post("/admin/login/", files=file).status_code == 413
    assert public.ada.post("/admin/", files=file).status_code == 403  # reaches the CSRF check
    assert diner.get("/search/", params={"q": "x" * 8000}).status_code == 414
    visit = diner.start_visit(public.city)
    assert [diner.take_step(visit).status_code for _ in range(6)] == [200] * 5 + [422]


def test_restaurant_page_omits_javascript_urls(public):
    links = "website = 'javascript:alert(1)', booking_url = 'javascript:alert(1)'"
    public.site.execute_sql(f"UPDATE catalogue_restaurant SET {links}")
    public.site.execute_sql("UPDATE catalogue_city SET revision = 1")
    lead = (
        create_client(public)
        .post("/api/v1/visits", json={"city": public.city})
        .json()["results"][0]
    )
    page = create_client(public).get(f"/{lead['id'].replace(':', '/')}/").raise_for_status()
    assert "javascript:" not in page.text


def test_logs_and_tables_omit_address_and_position(public):
    address = next(addresses)
    diner = create_client(public, address)
    visit = diner.start_visit(public.city, near=POSITION)
    diner.take_step(visit, near=POSITION).raise_for_status()
    diner.get(f"/visits/{visit}/", params={"near": POSITION[0]})

    logs = public.server.output + (public.proxy / "entree.log").read_text()
    assert "POST /api/v1/visits/<visit>/steps 200" in logs
    assert not any(secret in logs for secret in (visit, "41.878", address))
    tables = ("visits_visit", "visits_event", "accounts_visitor")
    stored = str([public.site.execute_sql(f"SELECT * FROM {table}") for table in tables])
    stored = re.sub(r"\d\d:\d\d:\d\d\.\d+", "", stored)  # a time can read 41.878 too
    assert not any(secret in stored for secret in ("41.878", address))


def test_nginx_logs_omit_path_and_address_when_server_is_down(tmp_path, capfd):
    port, address = find_free_port(), next(addresses)
    with socket.socket() as upstream:  # bound and not listening, so it refuses connections
        upstream.bind(("127.0.0.1", 0))
        with run_nginx(tmp_path, port, f"http://127.0.0.1:{upstream.getsockname()[1]}"):
            client = create_client(SimpleNamespace(url=f"https://127.0.0.1:{port}"), address)
            assert client.get("/visits/secret-token/").status_code == 502
    logs = capfd.readouterr().err + (tmp_path / "entree.log").read_text()
    assert "502" in logs
    assert "secret-token" not in logs
    assert address not in logs
