from playwright.sync_api import expect

from entree.accounts.models import User
from entree.learning.models import ModelKind, TrainingState
from tests.factories import make_city
from tests.learning.helpers import add_version


def test_models_page_rolls_back_and_releases_on_a_phone(phone):
    city = make_city()
    first, second = add_version(city), add_version(city)
    TrainingState.objects.create(
        city=city, kind=ModelKind.RESTAURANTS, state="failed", message="Error: out of memory."
    )
    User.objects.create_superuser("owner", password="a long password")
    phone.goto("/admin/learning/trainingstate/")
    phone.fill("[name=username]", "owner")
    phone.fill("[name=password]", "a long password")
    phone.keyboard.press("Enter")

    row = phone.locator("#result_list tbody tr")
    expect(row.get_by_role("button", name="Roll back")).to_be_in_viewport(ratio=1)
    row.get_by_role("button", name="Roll back").dblclick()
    expect(row).to_contain_text(f"Version {first.pk} Live, held Version {second.pk} serves on")
    row.get_by_role("button", name="Release").tap()
    expect(row).to_contain_text(f"Version {second.pk} Live")
    expect(row).to_contain_text("Last retrain failed")
