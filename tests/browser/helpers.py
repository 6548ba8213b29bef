from django.contrib.auth.models import Group
from playwright.sync_api import expect

from entree.accounts.models import User


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def click_and_wait_for_screen(page, name, number):
    """Click the button `name` and wait until the visit's screen `number` has loaded."""
    click_button(page, name)
    expect(page.locator("[name=after]")).to_have_value(str(number))
    page.wait_for_load_state()


def start_visit_like(page, ref):
    page.goto(f"/testville/{ref}/")
    click_and_wait_for_screen(page, "Find places like this", 0)


def sign_in_as_curator(page):
    curator = User.objects.create_user("cora", password="a long password", is_staff=True)
    curator.groups.add(Group.objects.get(name="Curators"))
    page.goto("/admin/")
    page.get_by_label("Username").fill("cora")
    page.get_by_label("Password").fill("a long password")
    page.get_by_role("button", name="Log in").click()
