"""A real server whose ENTREE_PUBLIC_URL has a path."""

import re
from html import unescape
from urllib.parse import urljoin, urlsplit

import pytest
from django.urls import resolve

from tests.operations.conftest import create_site  # noqa: F401
from tests.operations.sites import PASSWORD, HttpClient, find_setup_path

PREFIX = "/city/guide"
URL_ATTRIBUTE = re.compile(r'\b(href|src|action|formaction|hx-get|hx-post)="([^"#]+)')


@pytest.fixture(scope="module")
def site(create_site):  # noqa: F811
    return create_site(
        ENTREE_PUBLIC_URL=f"http://127.0.0.1{PREFIX}",
        ENTREE_EMBED_ORIGINS="https://magazine.example",
        ENTREE_EMAIL_URL="dummymail://",
        ENTREE_RATE_LIMIT="off",
    )


@pytest.fixture(scope="module")
def server(site):
    with site.serve("--no-worker") as server:
        yield server


@pytest.fixture
def client(server):
    with HttpClient(server, follow_redirects=True) as client:
        yield client


def get_route(url):
    path = urlsplit(url).path.removeprefix(PREFIX) or "/"
    return path if path.startswith("/static/") else resolve(path).route


def crawl_site(client, *paths):
    """Fetch one URL of each route that `paths` lead to, asserting that all are under the prefix."""
    queue, routes = list(paths), set()
    while queue:
        path = queue.pop(0)
        route = get_route(path)
        if route in routes:
            continue
        routes.add(route)
        response = client.get(path)
        assert response.status_code == 200, path
        assert response.url.path.startswith(f"{PREFIX}/"), path
        is_html = response.headers["Content-Type"].startswith("text/html")
        for attribute, value in URL_ATTRIBUTE.findall(response.text) if is_html else ():
            url = urlsplit(urljoin(str(response.url), unescape(value)))
            if url.hostname == "127.0.0.1":
                assert f"{url.path}/".startswith(f"{PREFIX}/"), (path, value)
                is_wide = "/admin/" in url.path or "lang=" in url.query
                if attribute in ("href", "src") and not is_wide:
                    queue.append(f"{url.path}?{url.query}".removesuffix("?"))
    return routes


def test_every_link_keeps_the_prefix(client, site):
    city_path = f"{PREFIX}/{site.city}/"
    screen = client.submit_form(f"{city_path}?q=cheap", do="browse", after=0)
    assert screen.url.path.startswith(f"{PREFIX}/visits/")
    routes = crawl_site(client, PREFIX, screen.url.path, f"{PREFIX}/api/v1/docs")
    for suffix in (".css", "/menu/", "/sign-up/"):
        assert any(route.endswith(suffix) for route in routes), suffix
    assert {cookie.path for cookie in client.cookies.jar} == {f"{PREFIX}/"}


def test_api_documents_its_prefixed_paths(client):
    assert f"{PREFIX}/api/v1/visits" in client.get(f"{PREFIX}/api/v1/openapi.json").json()["paths"]


def test_health_check_needs_no_prefix(client):
    assert client.get("/healthz").json() == client.get(f"{PREFIX}/healthz").json()


def test_frame_lies_under_the_prefix(client, site):
    response = client.get(f"{PREFIX}/embed/{site.city}/")
    assert re.fullmatch(rf"{PREFIX}/embed/~en\.\w+/{site.city}/", response.url.path)


def test_mailed_link_keeps_the_prefix(client, site):
    client.submit_form(f"{PREFIX}/account/sign-up/", email="ada@example.org", password=PASSWORD)
    task = str(
        site.query_value(
            "SELECT args_kwargs FROM django_tasks_database_dbtaskresult WHERE queue_name = 'mail'"
        )
    )
    path = re.search(rf"{PREFIX}/account/confirm/[\w:-]+/", task)[0]
    assert client.submit_form(path).url.path == f"{PREFIX}/me/"


def test_staff_reach_the_admin_and_may_upload(client, server):
    path = PREFIX + find_setup_path(server)
    assert f"http://127.0.0.1{path}" in server.output
    response = client.submit_form(path, username="ada", password1=PASSWORD, password2=PASSWORD)
    assert response.url.path == f"{PREFIX}/admin/"
    crawl_site(client, response.url.path)
    upload = client.post(f"{PREFIX}/admin/", files={"file": bytes(2 * 2**20)})
    assert upload.status_code == 403  # it passed the size limit, and has no CSRF token
