"""What a diner does, at both sizes, with and without JavaScript."""

import pytest
from playwright.sync_api import expect

from entree.catalogue.models import Restaurant
from entree.visits.models import Event, Visit
from tests.browser.helpers import click_and_wait_for_screen, click_button, start_visit_like
from tests.site.helpers import CENTRE, create_sample_city


@pytest.fixture(autouse=True)
def city(transactional_db):
    return create_sample_city()


def get_top_result(page):
    return Restaurant.objects.get(name=page.get_by_role("heading", level=1).inner_text())


def list_active_actions():
    return list(Event.objects.filter(undone=False).order_by("pk").values_list("action", flat=True))


def test_visit_from_home_page_to_saved_place(any_page):
    page = any_page
    page.goto("/")
    page.get_by_role("link", name="Testville").click()
    page.get_by_role("searchbox").fill("caffe zoe")
    click_button(page, "Search")
    page.get_by_role("link", name="Café Zoë").click()
    click_and_wait_for_screen(page, "Find places like this", 0)

    alternative = page.get_by_role("heading", level=3).filter(has_not_text="Table 0").first
    name = alternative.inner_text()
    alternative.get_by_role("link").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    before = get_top_result(page)
    click_and_wait_for_screen(page, "Cheaper", 1)
    assert get_top_result(page).price < before.price
    assert Event.objects.get(action="cheaper").restaurant == before

    page.get_by_label("Cuisine", exact=True).select_option("Greek")
    click_and_wait_for_screen(page, "Change cuisine", 2)
    chosen = get_top_result(page)
    assert chosen.tags.filter(name="Greek").exists()
    click_and_wait_for_screen(page, "This is the one", 3)
    expect(page.get_by_role("link", name="Book a table")).to_be_visible()
    assert list_active_actions() == ["entry", "cheaper", "cuisine", "choose"]

    click_button(page, "Save")
    expect(page.get_by_role("button", name="Saved")).to_be_visible()
    page.get_by_role("link", name="Saved").click()
    expect(page.get_by_role("link", name=chosen.name)).to_be_visible()


def test_wishes_chips_and_back_button(any_page):
    page = any_page
    page.goto("/testville/")
    for wish in ("Thai", "$15-$30", "Vegetarian", "Open now"):
        page.get_by_label(wish).check()
    click_and_wait_for_screen(page, "Show me places", 0)
    first = get_top_result(page)
    click_and_wait_for_screen(page, "Next", 1)
    page.reload()
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text(first.name)
    click_and_wait_for_screen(page, "Near this one", 2)
    assert list_active_actions() == ["entry", "closer"]
    chip = page.get_by_role("button", name=f"Remove Near {first.name}")
    chip.click()
    expect(page.locator("[name=after]")).to_have_value("3")
    expect(chip).to_have_count(0)
    click_and_wait_for_screen(page, "Undo", 4)
    expect(chip).to_be_visible()


def test_survey_account_and_erasure(any_page):
    page = any_page
    page.goto("/testville/")
    page.get_by_role("link", name="taste survey").click()
    page.get_by_label("Greek").check()
    click_button(page, "Save my taste")
    expect(page.get_by_text("Saved. Your next visit")).to_be_visible()
    page.get_by_role("link", name="My taste").click()
    page.get_by_role("link", name="Create an account").click()
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_label("Password").fill("a long table by the window")
    click_button(page, "Create account")
    expect(page.get_by_text("Greek")).to_be_visible()
    with page.expect_download() as download:
        click_button(page, "Download")
    assert "Greek" in download.value.path().read_text()
    page.get_by_text("Erase my data").click()
    click_button(page, "Yes, erase everything")
    expect(page.get_by_text("Nothing learned yet")).to_be_visible()


def test_live_search_tag_starts_visit(phone):
    phone.goto("/testville/")
    phone.get_by_role("searchbox").press_sequentially("ita")
    click_and_wait_for_screen(phone, "Italian", 0)
    assert get_top_result(phone).tags.filter(name="Italian").exists()


def test_live_search_request_starts_visit(phone):
    phone.goto("/testville/")
    phone.get_by_role("searchbox").press_sequentially("cheap italain")
    expect(phone.get_by_role("link", name="Remove Italian")).to_be_visible()
    click_and_wait_for_screen(phone, "Show me the best", 0)
    assert get_top_result(phone).tags.filter(name="Italian").exists()


def test_enter_in_start_form_submits_wishes(page):
    page.goto("/testville/")
    page.get_by_label("Greek").check()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Remove Greek")).to_be_visible()
    assert "surprise" not in Visit.objects.get().entry


def test_step_swaps_in_place_keeps_focus_and_is_announced(page):
    start_visit_like(page, 12)
    page.evaluate("window.unchanged = true")
    first = get_top_result(page)
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator("[name=after]")).to_have_value("1")
    expect(page.get_by_role("button", name="Next")).to_be_focused()
    expect(page.get_by_role("status")).to_contain_text(get_top_result(page).name)
    assert page.evaluate("window.unchanged")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text(first.name)


def test_dead_end_critique_is_disabled_with_description(phone):
    start_visit_like(phone, 3)
    cheaper, number = phone.get_by_role("button", name="Cheaper", exact=True), 0
    while cheaper.is_enabled():
        click_and_wait_for_screen(phone, "Cheaper", number := number + 1)
    expect(cheaper).to_have_accessible_description("Nothing here is cheaper")
    expect(cheaper.get_by_text("none left")).to_be_in_viewport()


def test_double_clicks_count_once(page):
    page.goto("/testville/")
    page.get_by_role("button", name="Surprise me").dblclick()
    page.get_by_role("button", name="Next").dblclick(delay=50)
    expect(page.locator("[name=after]")).to_have_value("1")
    click_and_wait_for_screen(page, "This is the one", 2)
    assert Visit.objects.count() == 1
    assert list_active_actions() == ["entry", "browse", "choose"]


def test_near_me_sends_position_only_in_request_bodies(open_page):
    here = {"latitude": CENTRE[0] + 0.041, "longitude": CENTRE[1]}
    page, urls = open_page(geolocation=here, permissions=["geolocation"]), []
    page.on("request", lambda request: urls.append(request.url))
    page.goto("/testville/")
    click_button(page, "Near me")
    click_and_wait_for_screen(page, "Show me places", 0)
    expect(page.get_by_role("article")).to_contain_text("from you")
    assert get_top_result(page).latitude > CENTRE[0] + 0.025
    click_and_wait_for_screen(page, "Next", 1)
    expect(page.get_by_role("article")).to_contain_text("from you")
    assert not [url for url in urls if "48.24" in url]


def test_step_can_be_retried_after_connection_loss(phone):
    start_visit_like(phone, 12)
    phone.context.set_offline(True)
    click_button(phone, "Next")
    expect(phone.get_by_role("alert")).to_contain_text("No connection")
    phone.context.set_offline(False)
    click_and_wait_for_screen(phone, "Next", 1)
