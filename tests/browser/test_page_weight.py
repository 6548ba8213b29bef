from benchmarks.servers import Site
from tests.browser.conftest import PHONE
from tests.browser.helpers import click_and_wait_for_screen


def test_screen_weighs_under_100_kb_from_own_origin(browser, tmp_path):
    """On the real server, because Django's test server compresses no static file."""
    with (
        Site(tmp_path, ENTREE_WEB_WORKERS="1").serve("--no-worker") as server,
        browser.new_context(viewport=PHONE) as first,
    ):
        page, requests = first.new_page(), []
        page.goto(f"{server.url}/port-alder/")
        click_and_wait_for_screen(page, "Show me places", 0)
        with browser.new_context(storage_state=first.storage_state()) as uncached:
            uncached.on("request", lambda request: requests.append(request))
            uncached.new_page().goto(page.url, wait_until="networkidle")
            sizes = [request.sizes() for request in requests]
    assert all(request.url.startswith(server.url) for request in requests)
    assert {"document", "stylesheet", "script", "font"} <= {r.resource_type for r in requests}
    weight = sum(size["responseBodySize"] + size["responseHeadersSize"] for size in sizes)
    print(f"{weight} bytes in {len(requests)} requests")
    assert weight < 100_000
