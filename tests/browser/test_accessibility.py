"""Each diner page is accessible and fits its screen."""

import re

import pytest
from django.core import mail
from playwright.sync_api import expect

from tests.browser.conftest import DESKTOP, PHONE
from tests.browser.helpers import click_and_wait_for_screen, click_button, start_visit_like
from tests.factories import make_city, make_restaurant
from tests.site.helpers import create_sample_city


@pytest.fixture(autouse=True)
def city(transactional_db, settings):
    settings.ENTREE_SENDS_MAIL = True
    make_city("Void")
    city = create_sample_city()
    for n in range(7):
        address = f"Unit {n}, Second Floor, The Old Corn Exchange, 120 Upper Harbour Street"
        make_restaurant(city, "Café Zoë", ref=f"b{n}", address=address, latitude=48, longitude=n)
    return city


def visit_every_page(page):
    """Navigate `page` to each kind of page, yielding after each."""
    yield from map(page.goto, ["/", "/me/saved/", "/nowhere/", "/about/", "/account/forgot/"])
    yield from map(page.goto, ["/cities/?like=testville:1", "/search/?city=testville&q=thai"])
    yield from map(page.goto, ["/me/survey/", "/testville/", "/account/sign-in/"])
    page.goto("/testville/12/")
    yield page.get_by_text("More branches").click()
    yield from map(page.goto, ["/account/reset/expired/link/", "/visits/unknown/", "/void/"])
    yield click_and_wait_for_screen(page, "Show me places", 0)
    page.goto("/testville/")
    for wish in ("Greek", "under $15", "Vegetarian", "Open now"):
        page.get_by_label(wish).check()
    click_and_wait_for_screen(page, "Show me places", 0)
    yield expect(page.get_by_role("group", name="Ways to find more")).to_be_visible()
    page.get_by_role("link", name="More about this place").click()
    yield expect(page.get_by_role("link", name="Back to results")).to_be_visible()
    start_visit_like(page, 23)
    yield click_and_wait_for_screen(page, "Cheaper", 1)
    click_and_wait_for_screen(page, "This is the one", 2)
    click_button(page, "Save")
    yield expect(page.get_by_role("button", name="Saved")).to_be_visible()
    yield from map(page.goto, ["/me/saved/", "/me/", "/account/sign-up/"])
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_label("Password").fill("password")
    click_button(page, "Create account")
    yield expect(page.get_by_text("too common")).to_be_visible()
    page.get_by_label("Password").fill("a long table by the window")
    click_button(page, "Create account")
    yield expect(page.get_by_role("heading", name="Check your mail")).to_be_visible()
    yield page.goto(re.search(r"http\S+", mail.outbox[-1].body)[0])
    click_button(page, "Confirm")
    page.wait_for_url(lambda url: "/confirm" not in url)
    yield from map(page.goto, ["/account/", "/account/password/"])


@pytest.mark.parametrize(("viewport", "scheme"), [(PHONE, "light"), (DESKTOP, "dark")])
def test_pages_pass_axe_and_fit_viewport(open_page, axe_findings, viewport, scheme):
    page = open_page(viewport=viewport, color_scheme=scheme, reduced_motion="reduce")
    findings = []
    for _ in visit_every_page(page):
        findings += axe_findings(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], page.url
    assert findings == []
