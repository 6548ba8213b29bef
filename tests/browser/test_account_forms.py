"""Back, a second tab and a double tap on the account and taste forms, on a touch screen."""

import re
import time

import pytest
from django.core.signals import request_started
from playwright.sync_api import expect

from entree.accounts.models import SavedPlace, User, Visitor
from entree.visits.models import Visit
from tests.accounts.helpers import EMAIL, NEW_PASSWORD, PASSWORD, find_link, list_names
from tests.browser.conftest import PHONE
from tests.factories import make_tag
from tests.site.helpers import create_sample_city


@pytest.fixture(autouse=True)
def town(transactional_db):
    city = create_sample_city()
    for restaurant in city.restaurants.all()[:3]:
        restaurant.tags.add(make_tag("Wheelchair Access", facet="access"))
    return city


@pytest.fixture(params=[True, False], ids=["script", "no-script"])
def slow_phone(request, open_page):
    """A phone whose POSTs are delayed, so that a second tap precedes the first response."""

    def delay_post(environ, **kwargs):
        time.sleep(0.4 if environ["REQUEST_METHOD"] == "POST" else 0)

    request_started.connect(delay_post)
    yield open_page(viewport=PHONE, has_touch=True, java_script_enabled=request.param)
    request_started.disconnect(delay_post)


def get_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tap_and_expect(page, name, text):
    get_button(page, name).tap()
    expect(page.locator("main")).to_contain_text(text)
    page.wait_for_load_state()


def double_tap_and_expect(page, name, text):
    button = get_button(page, name)
    button.tap(trial=True)
    box = button.bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("main")).to_contain_text(text)
    page.wait_for_load_state()


def fill_credentials(page, path, password=PASSWORD):
    page.goto(path)
    page.get_by_label("Email").fill(EMAIL)
    page.get_by_label("Password").fill(password)


def fill_new_password(page):
    page.get_by_label("New password", exact=True).fill(NEW_PASSWORD)
    page.get_by_label("New password again").fill(NEW_PASSWORD)


def sign_up(page):
    fill_credentials(page, "/account/sign-up/")
    tap_and_expect(page, "Create account", "Your account is ready")


def sign_out(page):
    page.goto("/account/")
    tap_and_expect(page, "Sign out", "Testville")


def store_vegetarian(page):
    page.goto("/me/survey/?city=testville")
    page.get_by_role("checkbox", name="Vegetarian").tap()
    tap_and_expect(page, "Save my taste", "Saved.")


def start_visit(page):
    get_button(page, "Show me places").tap()
    page.wait_for_url(re.compile("/visits/"))


def list_must_haves():
    return list_names(Visitor.objects.get().must_haves)


def test_double_tap_on_account_forms_acts_once(slow_phone, settings, mailoutbox):
    page = slow_phone
    settings.ENTREE_SENDS_MAIL = True
    fill_credentials(page, "/account/sign-up/")
    double_tap_and_expect(page, "Create account", "Check your mail")
    [message] = mailoutbox
    page.goto(find_link(message))
    double_tap_and_expect(page, "Confirm", "Your account is ready")

    page.goto("/account/password/")
    page.get_by_label("Current password").fill(PASSWORD)
    fill_new_password(page)
    double_tap_and_expect(page, "Change password", "Your password is changed")
    expect(page.locator("main")).to_contain_text(f"Signed in as {EMAIL}")
    double_tap_and_expect(page, "Sign out", "Testville")

    page.goto("/account/forgot/")
    page.get_by_label("Email").fill(EMAIL)
    double_tap_and_expect(page, "Send the link", "we will mail it a link")
    [_, message] = mailoutbox
    page.goto(find_link(message))
    fill_new_password(page)
    double_tap_and_expect(page, "Change password", "Sign in with the new one")

    store_vegetarian(page)
    fill_credentials(page, "/account/sign-in/", NEW_PASSWORD)
    double_tap_and_expect(page, "Sign in", "Is this yours?")
    double_tap_and_expect(page, "Yes, add it to my account", "is now in your account")
    assert list_must_haves() == ["Vegetarian"]

    page.goto("/account/")
    page.get_by_text("Delete this account").tap()
    double_tap_and_expect(page, "Yes, delete everything", "are deleted")
    assert not User.objects.exists()


def test_double_tap_on_taste_forms_acts_once(slow_phone):
    page = slow_phone
    page.goto("/me/survey/?city=testville")
    for name in ("Vegetarian", "Wheelchair Access", "Thai"):
        page.get_by_role("checkbox", name=name).tap()
    double_tap_and_expect(page, "Save my taste", "Saved.")

    page.goto("/testville/3/")
    double_tap_and_expect(page, "Save", "Saved")
    page.goto("/me/saved/")
    assert SavedPlace.objects.count() == 1
    double_tap_and_expect(page, "Remove", "Nothing saved yet")

    page.goto("/me/")
    double_tap_and_expect(page, "Remove Vegetarian", re.compile(r"must-haves\s+Wheelchair"))
    assert list_must_haves() == ["Wheelchair Access"]
    double_tap_and_expect(page, "Turn learning off", "Learning is off.")
    assert not Visitor.objects.get().learns
    page.get_by_text("Erase my data").tap()
    double_tap_and_expect(page, "Yes, erase everything", "are erased")
    assert list_must_haves() == []


def test_back_and_older_tab_keep_stored_must_have(phone):
    older_tab = phone.context.new_page()
    older_tab.goto("/me/survey/?city=testville")
    phone.goto("/testville/")
    store_vegetarian(phone)
    phone.go_back()
    phone.go_back()
    start_visit(phone)
    assert Visit.objects.get().entry["must"]
    older_tab.get_by_role("checkbox", name="Thai").tap()
    tap_and_expect(older_tab, "Save my taste", "Saved.")
    assert list_must_haves() == ["Vegetarian"]


def test_back_moves_no_tick_to_another_must_have(phone):
    phone.goto("/testville/")
    phone.get_by_role("checkbox", name="Vegetarian").tap()
    start_visit(phone)
    phone.go_back()
    expect(phone.get_by_role("checkbox", name="Wheelchair Access")).not_to_be_checked()
    start_visit(phone)
    assert list_must_haves() == ["Vegetarian"]


def test_back_across_sign_out_and_sign_in_shows_current_person(phone):
    sign_up(phone)
    store_vegetarian(phone)
    sign_out(phone)
    phone.go_back()
    phone.go_back()
    expect(phone.get_by_role("checkbox", name="Vegetarian")).not_to_be_checked()
    expect(get_button(phone, "Remove Vegetarian")).to_have_count(0)
    fill_credentials(phone, "/account/sign-in/")
    tap_and_expect(phone, "Sign in", "My taste")
    phone.go_back()
    phone.go_back()
    start_visit(phone)
    assert list_must_haves() == ["Vegetarian"]
    assert Visit.objects.get().entry["must"]


def test_forms_do_nothing_after_sign_out_in_second_tab(phone):
    sign_up(phone)
    store_vegetarian(phone)
    tabs = {
        "Yes, erase everything": "/me/",
        "Download": "/me/",
        "Turn learning off": "/me/",
        "Remove Vegetarian": "/me/",
        "Save my taste": "/me/survey/",
        "Show me places": "/testville/",
        "Save": "/testville/3/",
        "Yes, delete everything": "/account/",
    }
    pages = {name: phone.context.new_page() for name in tabs}
    for name, page in pages.items():
        page.goto(tabs[name])
    sign_out(phone)
    for name, page in pages.items():
        page.bring_to_front()
        if name.startswith("Yes"):
            page.locator("summary").tap()
        tap_and_expect(page, name, re.compile(r"You are signed out\W+Nothing was changed"))
    assert list_must_haves() == ["Vegetarian"]
    assert not any(model.objects.exists() for model in (SavedPlace, Visit))
