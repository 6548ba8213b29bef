"""The admin in a browser, on a phone with touch."""

import re

import pytest
from playwright.sync_api import expect

from entree.accounts.models import ApiKey
from entree.catalogue.models import Dish, Restaurant
from entree.visits.models import FailedSearch
from tests.browser.helpers import sign_in_as_curator
from tests.factories import make_city, make_restaurant, make_tag
from tests.loop.factories import ApiDiner, populate_city


def select_suggestion(page, widget, term, label):
    widget.and_(page.locator("span")).click()  # not the <select> that it replaces
    with page.expect_response(lambda response: f"term={term}&" in response.url):
        page.keyboard.type(term)
    expect(page.get_by_text("Searching…")).to_have_count(0)
    page.get_by_role("option", name=label).and_(page.locator("li")).click()


def run_action_on_all(page, action):
    page.wait_for_load_state()
    page.locator("#action-toggle").check()
    page.get_by_label("Action:").select_option(label=action)
    page.get_by_role("button", name=re.compile("^(Go|Run)$")).click()


def is_within_viewport(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_curator_tags_merges_and_reads_dashboard(phone, client, axe_findings):
    page, city = phone, populate_city(make_city(), size=8)
    luna = make_restaurant(city, "Luna")
    make_restaurant(city, "La Luna", phone="555")
    make_restaurant(make_city("Elsewhere"), "Luna")
    make_tag("Zinc roof", facet="amenity").aliases.create(name="Tin top")
    sign_in_as_curator(page)
    page.get_by_label("Find a restaurant").fill("luna")
    expect(page.get_by_role("link", name="Users")).to_have_count(0)
    page.get_by_role("button", name="Search").click()
    expect(page.locator(".paginator")).to_contain_text("3 restaurants")
    select_suggestion(
        page, page.get_by_role("combobox", name="Filter by city"), "test", "Testville"
    )
    expect(page.locator(".paginator")).to_contain_text("2 restaurants")
    page.wait_for_load_state("networkidle")
    assert is_within_viewport(page) and axe_findings(page) == []

    run_action_on_all(page, "Add tags…")
    select_suggestion(
        page, page.get_by_role("combobox", name="Tags"), "tin", "Zinc roof (also Tin top)"
    )
    page.get_by_role("button", name="Add tags").click()
    expect(page.get_by_text("Tagged Zinc roof: 2 restaurants.")).to_be_visible()

    run_action_on_all(page, "Merge…")
    page.get_by_label("testville:luna").check()
    page.get_by_role("button", name="Merge").click()
    page.get_by_role("link", name="Luna", exact=True).click()
    expect(page.get_by_label("Phone")).to_have_value("555")
    page.get_by_role("button", name="Add another Dish").click()
    page.locator("[name=dishes-0-name]").fill("Laksa")
    select_suggestion(
        page, page.locator("#dishes-0").get_by_role("combobox", name="Tags"), "vegan", "Vegan"
    )
    assert is_within_viewport(page)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert luna.dishes.get().tags.get().name == "Vegan"

    diner = ApiDiner(client, must=["Tin top"])
    assert diner.ids == ["testville:luna"]
    diner.take_step("choose", restaurant="testville:luna")
    page.get_by_role("link", name="Dashboard").click()
    expect(page.locator(".headlines")).to_contain_text("End in a choice100%")
    page.get_by_role("link", name="Testville").click()
    expect(page.get_by_role("heading", name="By model version")).to_be_visible()
    page.wait_for_load_state()
    page.get_by_label("Period").select_option(label="Last 7 days")
    expect(page.get_by_role("heading", name="Not shown since")).to_be_visible()
    page.wait_for_load_state("networkidle")
    page.emulate_media(color_scheme="dark")
    page.reload()  # or axe may catch the links' colours halfway through their transition
    assert is_within_viewport(page) and axe_findings(page) == []


@pytest.fixture
def admin_page(phone, admin_client, live_server):
    cookies = [
        {"name": name, "value": cookie.value, "url": live_server.url}
        for name, cookie in admin_client.cookies.items()
    ]
    phone.context.add_cookies(cookies)
    return phone


def test_double_click_and_reload_create_one_api_key(admin_page):
    admin_page.goto("/admin/accounts/apikey/add/")
    admin_page.get_by_role("textbox", name="Name").fill("Till")
    admin_page.get_by_role("button", name="Save", exact=True).dblclick()
    expect(admin_page.locator(".secret")).to_contain_text("entree_")
    admin_page.reload()
    expect(admin_page.get_by_text("had already been made")).to_be_visible()
    assert ApiKey.objects.count() == 1


def test_two_tabs_merge_edits_and_report_conflict(admin_page):
    restaurant = make_restaurant(make_city(), "Luna")
    for name in ("Laksa", "Soup"):
        Dish.objects.create(restaurant=restaurant, name=name, price=5)
    first_tab, second_tab = admin_page, admin_page.context.new_page()
    for tab, price in ((first_tab, "6"), (second_tab, "7")):
        tab.goto("/admin/catalogue/dish/")
        tab.locator("[name=form-1-price]").fill(price)
    first_tab.locator("[name=form-0-available]").uncheck()
    first_tab.get_by_role("button", name="Save").tap()
    expect(first_tab.get_by_text("2 dishes were changed")).to_be_visible()
    second_tab.get_by_role("button", name="Save").tap()
    expect(second_tab.get_by_text("Someone changed this to “6.00”")).to_be_visible()
    second_tab.get_by_role("button", name="Save").tap()
    expect(second_tab.get_by_text("1 dish was changed")).to_be_visible()
    rows = Dish.objects.order_by("name").values_list("price", "available")
    assert list(rows) == [(5, False), (7, True)]


def test_back_then_save_reverts_nothing(admin_page):
    restaurant = make_restaurant(make_city(), "Luna", ["Thai"], description="One\nTwo")
    admin_page.goto(f"/admin/catalogue/restaurant/{restaurant.pk}/change/")
    admin_page.get_by_label("Phone").fill("555")
    admin_page.get_by_role("button", name="Save", exact=True).tap()
    expect(admin_page.get_by_text("was changed successfully")).to_be_visible()
    Restaurant.objects.update(status="closed")
    admin_page.go_back()
    admin_page.get_by_label("Address").fill("New Street")
    admin_page.get_by_role("button", name="Save", exact=True).tap()
    expect(admin_page.get_by_text("was changed successfully")).to_be_visible()
    stored = Restaurant.objects.values_list("phone", "status", "address", "description").get()
    assert stored == ("555", "closed", "New Street", "One\nTwo")


def test_merge_is_undone_from_its_message(admin_page, axe_findings):
    city = make_city()
    for name in ("Luna", "La Luna"):
        make_restaurant(city, name)
    admin_page.goto("/admin/catalogue/restaurant/")
    run_action_on_all(admin_page, "Merge…")
    admin_page.get_by_role("button", name="Merge").tap()
    admin_page.get_by_role("link", name="Undo…").tap()
    admin_page.get_by_role("button", name="Undo this merge").tap()
    expect(admin_page.get_by_text("Undone: Merged “La Luna” into “Luna”.")).to_be_visible()
    assert is_within_viewport(admin_page) and axe_findings(admin_page) == []
    assert Restaurant.objects.filter(status="open").count() == 2


@pytest.mark.parametrize("url", ["/", "/testville/"])
def test_failed_live_search_counts_once(phone, url):
    populate_city(make_city(), size=8)
    make_restaurant(make_city("Elsewhere"), "Luna")
    phone.goto(url)
    searchbox = phone.get_by_role("searchbox")
    searchbox.fill("zzqx")
    expect(phone.locator("[name=counted]")).to_have_value("zzqx")
    assert FailedSearch.objects.values_list("words", "count").get() == ("zzqx", 1)
    searchbox.press("Enter")
    phone.wait_for_url("**/search/**")
    assert FailedSearch.objects.get().count == 1
