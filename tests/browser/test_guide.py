"""The guide's lists, maps and counted links."""

import pytest
from playwright.sync_api import expect

from entree.guide.models import DailyClicks, DataSource, SiteSettings
from tests.browser.conftest import DESKTOP, PHONE
from tests.browser.helpers import click_and_wait_for_screen, click_button, start_visit_like
from tests.guide.helpers import add_photo, make_image_file, make_list
from tests.site.helpers import create_sample_city

MAP_TOGGLE = ".map summary"


@pytest.fixture(autouse=True)
def city(transactional_db):
    return create_sample_city()


def test_diner_filters_list_and_starts_visit(any_page):
    any_page.goto("/testville/")
    any_page.get_by_role("link", name="Thai 8").click()
    any_page.get_by_text("Filter and sort").click()
    any_page.get_by_label("Vegetarian").check()
    click_button(any_page, "Apply")
    expect(any_page.locator(".card")).to_have_count(2)
    click_and_wait_for_screen(any_page, "Help me choose", 0)
    expect(any_page.locator(".constraints .label")).to_have_text(["Thai", "Vegetarian"])


def test_screen_map_loads_only_when_opened_and_follows_clicks(page, city):
    SiteSettings.objects.create(tile_url="/tiles/{z}/{x}/{y}", tile_attribution="<b>Tiles")
    tile, urls = make_image_file().read(), []
    page.route("**/tiles/**", lambda route: route.fulfill(body=tile, content_type="image/jpeg"))
    page.on("request", lambda request: urls.append(request.url))
    start_visit_like(page, 23)
    assert not [url for url in urls if any(part in url for part in ("tiles", "leaflet", "pins"))]
    page.click(MAP_TOGGLE)
    expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
    expect(page.locator(".leaflet-control-attribution")).to_contain_text("<b>Tiles")
    click_and_wait_for_screen(page, "Cheaper", 1)
    top_name = page.locator("#screen-heading").inner_text()
    expect(page.locator(".pin:not(.muted)")).to_have_attribute("title", top_name)


def test_map_without_tiles_shows_pins_with_names_as_text(page, city):
    city.restaurants.filter(ref="1").update(name="<i>Heron")
    page.goto(make_list(city, "19").get_absolute_url())
    page.click(MAP_TOGGLE)
    page.get_by_title("1. <i>Heron").click()
    page.locator(".leaflet-popup").get_by_role("link", name="<i>Heron").click()
    page.wait_for_url("/testville/1/")


@pytest.mark.parametrize("has_script", [True, False])
def test_click_on_website_is_counted_once(open_page, live_server, city, has_script):
    city.restaurants.update(website=f"{live_server.url}/about/")
    page = open_page(java_script_enabled=has_script)
    page.goto("/testville/1/")
    page.get_by_role("link", name="Website").click()
    page.wait_for_url("/about/")
    for _ in range(100):
        if DailyClicks.objects.exists():
            break
        page.wait_for_timeout(100)
    assert list(DailyClicks.objects.values_list("link", "count")) == [("website", 1)]


@pytest.mark.parametrize(("viewport", "scheme"), [(PHONE, "light"), (DESKTOP, "dark")])
def test_guide_pages_pass_axe_and_fit_viewport(open_page, axe_findings, city, viewport, scheme):
    SiteSettings.objects.create(name="The Testville Evening Fork", colour="#ffee00", imprint="Ltd")
    DataSource.objects.create(name="Survey", attribution="Invented", url="https://example.com/")
    restaurant = city.restaurants.get(ref="1")
    restaurant.review_links.create(title="A find", url="https://example.com/", author="A. Critic")
    for colour in ("tomato", "teal"):
        add_photo(restaurant, colour)
    list_url = make_list(city, "159").get_absolute_url()
    page = open_page(viewport=viewport, color_scheme=scheme, reduced_motion="reduce")
    findings = []
    for url in (
        "/testville/",
        "/cities/testville/?price=1",
        list_url,
        "/testville/1/",
        "/about/imprint/",
    ):
        page.goto(url)
        if page.locator(MAP_TOGGLE).count():
            page.click(MAP_TOGGLE)
            expect(page.locator(".pin").first).to_be_visible()
        findings += axe_findings(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], url
    assert findings == []


def test_partial_map_requests_the_pins_within_its_bounds(phone, monkeypatch):
    monkeypatch.setattr("entree.guide.views.browse.MAX_PINS", 5)
    phone.goto("/cities/testville/")
    phone.click(MAP_TOGGLE)
    hint = phone.get_by_text("Zoom in to see more")
    expect(hint).to_be_visible()
    monkeypatch.undo()
    with phone.expect_response("**/pins.json?*bounds=*") as response:
        phone.get_by_role("button", name="Zoom out").click()
    assert len(response.value.json()["pins"]) > 5
    expect(hint).to_be_hidden()
