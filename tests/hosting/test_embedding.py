"""Embedded pages and cross-origin calls of the API."""

import re

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from entree.accounts.models import User, Visitor
from entree.settings.site import read_origins
from entree.visits.models import Visit

ORIGIN = "https://magazine.example"


@pytest.fixture(autouse=True)
def _list_origin(settings):
    settings.ENTREE_EMBED_ORIGINS = settings.CORS_ALLOWED_ORIGINS = [ORIGIN]


@pytest.fixture
def browser():
    return Client(enforce_csrf_checks=True)


def open_frame(browser, path="/embed/testville/"):
    """Return the frame's prefix, and the CSRF token of its page."""
    url = browser.get(path).url
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(url).text)[1]
    return url.removesuffix("/testville/"), token


def post_start(browser, prefix, token, **options):
    form = {"city": "testville", "csrfmiddlewaretoken": token}
    return browser.post(f"{prefix}/visits/", form, **options)


def test_visit_works_without_cookies(browser, city):
    prefix, token = open_frame(browser)
    screen_url = post_start(browser, prefix, token).url
    assert screen_url.startswith(f"{prefix}/visits/")
    assert "This is the one" in browser.get(screen_url).text
    assert not browser.cookies


def test_only_embedded_pages_allow_only_listed_ancestors(browser, city):
    embedded, ordinary = browser.get("/embed/testville/", follow=True), browser.get("/testville/")
    assert f"frame-ancestors {ORIGIN}" in embedded["Content-Security-Policy"].split("; ")
    assert "X-Frame-Options" not in embedded and "noindex" in embedded["X-Robots-Tag"]
    assert "frame-ancestors 'none'" in ordinary["Content-Security-Policy"]


def test_embedding_is_off_by_default(browser, city, settings):
    settings.ENTREE_EMBED_ORIGINS = []
    assert browser.get("/embed/testville/").status_code == 404


def test_frame_needs_its_own_csrf_token_and_origin(browser, city):
    (prefix, token), (_, other_token) = open_frame(browser), open_frame(browser)
    assert post_start(browser, prefix, "").status_code == 403
    assert post_start(browser, prefix, other_token).status_code == 403
    assert post_start(browser, prefix, token, headers={"Origin": ORIGIN}).status_code == 403
    assert not Visit.objects.exists()


def test_visit_is_private_to_its_frame(browser, city):
    (prefix, token), (other_prefix, _) = open_frame(browser), open_frame(browser)
    path = post_start(browser, prefix, token).url.removeprefix(prefix)
    assert browser.get(other_prefix + path).status_code == browser.get(path).status_code == 404


def test_frame_ignores_the_signed_in_account(browser, city):
    browser.force_login(User.objects.create_superuser("ada@example.org"))
    prefix, token = open_frame(browser)
    post_start(browser, prefix, token)
    assert Visit.objects.get().visitor.kind == Visitor.Kind.BROWSER
    assert "ada@example.org" not in browser.get(f"{prefix}/me/").text
    for path in ("/account/", "/account/sign-in/", "/admin/", "/me/saved/", "/api/v1/docs"):
        assert browser.get(prefix + path).status_code == 404
    assert "ada@example.org" in browser.get("/me/").text


def test_key_is_neither_shared_nor_shown_in_a_tab(browser, city):
    prefix, _ = open_frame(browser)
    text = browser.get(f"{prefix}/testville/12/").text
    assert 'id="share" href="/testville/12/"' in text
    assert prefix not in text.partition("</head>")[0]
    assert prefix not in browser.get("/testville/12/").text
    response = browser.get(f"{prefix}/testville/12/?a=1", headers={"Sec-Fetch-Dest": "document"})
    assert response.url == "/testville/12/?a=1"


def test_switch_of_language_keeps_the_visit(browser, city):
    prefix, token = open_frame(browser, "/embed/testville/?lang=de")
    screen_url = post_start(browser, prefix, token).url
    assert "Das ist es" in browser.get(screen_url).text
    assert "This is the one" in browser.get(f"{screen_url}?lang=en", follow=True).text


def test_cors_allows_listed_origins_the_api_without_credentials(client, city):
    def send_preflight(path, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return client.options(path, headers=headers).headers

    allowed = send_preflight("/api/v1/visits", ORIGIN)
    assert allowed["Access-Control-Allow-Origin"] == ORIGIN
    assert "Access-Control-Allow-Credentials" not in allowed
    assert "Access-Control-Allow-Origin" not in send_preflight(
        "/api/v1/visits", "https://a.example"
    )
    assert "Access-Control-Allow-Origin" not in send_preflight("/me/", ORIGIN)
    missing = client.get("/api/v1/visits/unknown", headers={"Origin": ORIGIN})
    assert (missing.status_code, missing["Access-Control-Allow-Origin"]) == (404, ORIGIN)


@pytest.mark.parametrize("value", ["*", "example.org", "https://*.example.org", f"{ORIGIN}/food"])
def test_read_origins_refuses_anything_but_origins(monkeypatch, value):
    monkeypatch.setenv("ORIGINS", value)
    with pytest.raises(ImproperlyConfigured, match="ORIGINS must list origins"):
        read_origins("ORIGINS")
