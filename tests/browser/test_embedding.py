"""The guide inside another site's iframe, and in German."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import PHONE
from tests.browser.helpers import click_and_wait_for_screen
from tests.site.helpers import create_sample_city


@pytest.fixture
def host_url(live_server, tmp_path):
    """A page that embeds the guide. 127.0.0.1 and localhost are different sites to a browser."""
    create_sample_city()
    source = f"{live_server.url}/embed/testville/?q=italian"
    (tmp_path / "index.html").write_text(f'<iframe src="{source}" width="700" height="700">')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("has_script", [True, False])
def test_visit_in_a_cross_site_frame_needs_no_cookies(open_page, host_url, settings, has_script):
    settings.ENTREE_EMBED_ORIGINS = [host_url]
    page = open_page(java_script_enabled=has_script, reduced_motion="reduce")
    page.goto(host_url)
    frame = page.frames[1]
    click_and_wait_for_screen(frame, "Next", 1)
    click_and_wait_for_screen(frame, "Next", 2)
    click_and_wait_for_screen(frame, "This is the one", 3)
    expect(frame.get_by_role("link", name="Directions")).to_have_attribute("target", "_blank")
    assert page.context.cookies() == []


def test_german_pages_are_accessible_and_fit_a_phone(open_page, live_server, axe_findings):
    create_sample_city()
    page = open_page(viewport=PHONE, locale="de-AT", reduced_motion="reduce")
    for path in ("/", "/testville/", "/testville/12/", "/me/", "/testville/?q=ruhig+italienisch"):
        page.goto(path)
        assert axe_findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
    click_and_wait_for_screen(page, "Weiter", 1)
    page.get_by_role("link", name="English").click()
    expect(page.get_by_role("button", name="This is the one")).to_be_visible()
