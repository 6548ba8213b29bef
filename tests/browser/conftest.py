"""Real pages in a real browser: Chromium from PATH, against Django's live server."""

import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}

expect.set_options(timeout=20_000)  # milliseconds; generous, for loaded CI machines


@pytest.fixture(scope="package")
def browser():
    """Package-scoped, because Playwright's event loop would break other packages' tests."""
    paths = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    chromium = next(filter(None, paths), None) or pytest.skip("Needs Chromium on PATH.")
    # Playwright's running event loop would otherwise raise SynchronousOnlyOperation.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--disable-background-networking"],
        )


@pytest.fixture
def open_page(browser, live_server):
    """Open a page in a new browser context. A JavaScript or CSP error fails the test."""
    contexts, errors = [], []

    def open_page(**options):
        contexts.append(browser.new_context(base_url=live_server.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(open_page):
    return open_page(viewport=DESKTOP)


@pytest.fixture
def phone(open_page):
    return open_page(viewport=PHONE, has_touch=True)


@pytest.fixture(
    params=[(PHONE, True), (PHONE, False), (DESKTOP, True), (DESKTOP, False)],
    ids=["phone", "phone-no-script", "desktop", "desktop-no-script"],
)
def any_page(request, open_page):
    viewport, has_script = request.param
    return open_page(viewport=viewport, java_script_enabled=has_script, reduced_motion="reduce")


@pytest.fixture
def axe_findings():
    def list_violations(page):
        violations = Axe().run(page).response["violations"]
        return [(page.url, v["id"], node["html"]) for v in violations for node in v["nodes"]]

    return list_violations
