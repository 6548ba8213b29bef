"""The review queue, by keyboard alone."""

from playwright.sync_api import expect

from entree.accounts.models import User
from entree.inference.refresh import refresh_inferences
from tests.factories import make_city, make_restaurant


def test_curator_reviews_by_keyboard(page, client, live_server, axe_findings):
    city = make_city()
    heron, stall = make_restaurant(city, "Heron"), make_restaurant(city, "Stadtimbiss")
    refresh_inferences()
    client.force_login(User.objects.create_superuser("owner"))
    cookies = client.cookies.values()
    page.context.add_cookies(
        [{"name": c.key, "value": c.value, "url": live_server.url} for c in cookies]
    )

    def press_keys(name, *keys):
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect(page.locator("fieldset :focus")).to_have_count(1)
        for key in keys:
            page.keyboard.press(key)

    page.goto("/admin/review/")
    assert axe_findings(page) == []
    press_keys("Heron", "3", "2", "ArrowDown", "4", "Enter")
    press_keys("Stadtimbiss", "b")
    press_keys("Heron", "ArrowRight", "Enter")
    press_keys("Stadtimbiss", "Enter")
    expect(page.get_by_text("Nothing is left to review")).to_be_visible()
    heron.refresh_from_db()
    stall.refresh_from_db()
    assert (heron.price, heron.liveliness, heron.creativity) == (4, 0.35, None)
    assert (heron.review.verdict, stall.price) == (2, 1)
