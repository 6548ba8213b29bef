from playwright.sync_api import expect

from entree.catalogue.models import Category, Dish
from entree.visits.models import OrderLine
from tests.dishes.factories import NAMES
from tests.factories import make_city, make_restaurant


def open_restaurant(page):
    restaurant, mains = make_restaurant(make_city(), "Spice"), Category.objects.create(name="Mains")
    for number, name in enumerate(NAMES):
        Dish.objects.create(
            restaurant=restaurant, name=name, category=mains if number < 5 else None
        )
    page.goto("/testville/spice/")


def test_menu_supports_mark_search_and_undo(any_page):
    page = any_page
    open_restaurant(page)
    button = page.get_by_role("button", name="I had this: Chicken Korma")
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_text("Something new to try")).to_be_visible()
    assert OrderLine.objects.count() == 1
    page.get_by_role("searchbox", name="Search the menu").fill("korma")
    page.keyboard.press("Enter")
    expect(page.get_by_text("You had this once")).to_be_visible()
    button.click()
    expect(button).to_have_attribute("aria-pressed", "false")
    assert OrderLine.objects.count() == 0


def test_double_click_marks_dish_once(phone):
    open_restaurant(phone)
    button = phone.get_by_role("button", name="I had this: Chicken Korma")
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")
    phone.mouse.down(click_count=2)
    phone.mouse.up(click_count=2)
    phone.get_by_role("button", name="I had this: Keema Naan").click()
    expect(phone.get_by_role("button", name="I had this", pressed=True)).to_have_count(2)
    assert OrderLine.objects.count() == 2


def test_menu_pages_have_no_accessibility_findings(phone, axe_findings):
    open_restaurant(phone)
    phone.get_by_role("button", name="I had this: Chicken Korma").click()
    expect(phone.get_by_text("Something new to try")).to_be_visible()
    findings = axe_findings(phone)
    for link in ("Full menu", "Keema Naan"):
        phone.get_by_role("link", name=link).first.click()
        findings += axe_findings(phone)
    assert findings == []


def test_mark_survives_double_tap_back_and_a_second_tab(phone):
    open_restaurant(phone)
    button = phone.get_by_role("button", name="I had this: Chicken Korma")
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for _ in range(2):
        phone.touchscreen.tap(box["x"] + 20, box["y"] + 15)
    expect(button).to_have_attribute("aria-pressed", "true")
    phone.get_by_role("link", name="Full menu").tap()
    phone.wait_for_url("**/menu/")
    phone.go_back()
    expect(button).to_have_attribute("aria-pressed", "true")

    second_tab = phone.context.new_page()
    second_tab.goto(phone.url)
    for tab in (second_tab, phone):
        tab_button = tab.get_by_role("button", name="I had this: Chicken Korma")
        tab_button.tap()
        expect(tab_button).to_have_attribute("aria-pressed", "false")
    assert not OrderLine.objects.exists()
