"""Double taps, the Back button, sharing and positions."""

import pytest
from playwright.sync_api import expect

from entree.visits.models import Event, Visit
from tests.browser.conftest import PHONE
from tests.browser.helpers import click_and_wait_for_screen, click_button, start_visit_like
from tests.site.helpers import CENTRE, create_sample_city


@pytest.fixture(autouse=True)
def city(transactional_db):
    return create_sample_city()


def get_centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_tap_is_ignored_just_after_page_load(phone):
    start_visit_like(phone, 12)
    # Rewind and hold the guard, so that the result does not depend on the machine's speed.
    phone.evaluate("""() => {
        const main = document.querySelector("main");
        main.style.animation = "none";
        main.getAnimations();
        main.style.animation = "";
        main.getAnimations().forEach((guard) => { guard.pause(); guard.currentTime = 400; });
    }""")
    phone.touchscreen.tap(*get_centre(phone.get_by_role("button", name="This is the one")))
    phone.evaluate("document.querySelector('main').getAnimations()[0].finish()")
    click_and_wait_for_screen(phone, "Next", 1)
    assert not Event.objects.filter(action="choose").exists()


def test_share_copies_restaurant_url(open_page, live_server):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    start_visit_like(page, 12)
    click_and_wait_for_screen(page, "This is the one", 1)
    page.get_by_role("link", name="Share").click()
    expect(page.get_by_role("alert")).to_have_text("The link is copied.")
    expected = live_server.url + Event.objects.get(action="choose").restaurant.get_absolute_url()
    assert page.evaluate("navigator.clipboard.readText()") == expected


def test_surprise_after_back_starts_new_visit(any_page):
    any_page.goto("/testville/")
    click_and_wait_for_screen(any_page, "Surprise me", 0)
    any_page.go_back()
    click_and_wait_for_screen(any_page, "Surprise me", 0)
    assert Visit.objects.count() == 2


def test_search_keeps_ticked_boxes(any_page):
    any_page.goto("/testville/")
    for label in ("Vegetarian", "Open now"):
        any_page.get_by_label(label).check()
    any_page.get_by_role("searchbox").fill("thai")
    any_page.keyboard.press("Enter")
    any_page.wait_for_url("**/visits/**")
    for label in ("Vegetarian", "Open now", "Thai"):
        expect(any_page.get_by_role("list", name="What you asked for")).to_contain_text(label)


def test_restaurant_page_returns_to_visit_and_chooses(any_page):
    start_visit_like(any_page, 12)
    name = any_page.get_by_role("heading", level=1).inner_text()
    any_page.get_by_role("link", name=name).click()
    any_page.get_by_role("link", name="Back to results").click()
    any_page.get_by_role("link", name="More about this place").click()
    any_page.wait_for_url("**/testville/**")
    click_and_wait_for_screen(any_page, "This is the one", 1)
    assert Event.objects.get(action="choose").restaurant.name == name


def test_position_is_not_reused_in_another_city(open_page):
    create_sample_city("Elsewhere", size=8)
    position = {"latitude": CENTRE[0], "longitude": CENTRE[1]}
    page = open_page(viewport=PHONE, geolocation=position, permissions=["geolocation"])
    page.goto("/testville/")
    click_button(page, "Near me")
    click_and_wait_for_screen(page, "Show me places", 0)
    expect(page.get_by_role("article")).to_contain_text("from you")
    page.goto("/elsewhere/")
    click_and_wait_for_screen(page, "Show me places", 0)
    click_and_wait_for_screen(page, "Next", 1)
    expect(page.get_by_role("article")).not_to_contain_text("from you")


def test_top_result_name_stays_above_action_bar_on_small_phone(open_page):
    page = open_page(viewport={"width": 320, "height": 568}, reduced_motion="reduce")
    page.goto("/testville/")
    for wish in ("Greek", "under $15", "Vegetarian", "Open now"):
        page.get_by_label(wish).check()
    click_and_wait_for_screen(page, "Show me places", 0)
    expect(page.get_by_role("group", name="Ways to find more")).to_be_visible()
    name = page.get_by_role("heading", level=1).bounding_box()
    assert name["y"] + name["height"] <= page.locator(".action-bar").bounding_box()["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == 320
