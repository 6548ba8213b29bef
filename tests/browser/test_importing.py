"""An upload in a browser, from its doubtful columns to its revert."""

import pytest
from playwright.sync_api import expect

from tests.browser.helpers import sign_in_as_curator
from tests.importing.helpers import list_restaurants

FIRST = """Restaurant,Town,Kind of food,Score,Owner,Where
Reed Hut,"Ulm, Germany",Thai,80,Ann,Aweg 1
Moss Bar,"Ulm, Germany",Greek,60,Bo,Aweg 4
"""
SECOND = FIRST.rpartition("Moss")[0].replace("80", "90")


def upload_file(page, content):
    page.goto("/admin/imports/upload/add/")
    file = {"name": "guide.csv", "mimeType": "text/csv", "buffer": content.encode()}
    page.get_by_label("File").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("heading", name="Preview")).to_be_visible()


@pytest.mark.parametrize("device", ["phone", "page"])
def test_curator_maps_imports_closes_and_reverts(request, device, live_server, axe_findings):
    page = request.getfixturevalue(device)
    sign_in_as_curator(page)
    expect(page.get_by_label("Find a restaurant")).to_be_visible()

    upload_file(page, FIRST)
    expect(page.get_by_text("Is this the rating?")).to_be_visible()
    assert axe_findings(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_label("Score").select_option("rating")
    page.get_by_role("button", name="Preview again").click()
    expect(page.get_by_text("Is this the rating?")).to_have_count(0)
    page.get_by_role("button", name="Import restaurants").dblclick()
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()

    upload_file(page, SECOND)
    page.get_by_role("button", name="close the 1 gone").click()
    expect(page.get_by_text("What is gone has been closed.")).to_be_visible()
    assert list_restaurants("rating", "status") == [(4.5, "open"), (3, "closed")]

    page.get_by_role("link", name="Revert…").click()
    expect(page.get_by_role("button", name="Revert this import")).to_be_visible()
    page.get_by_role("button", name="Revert this import").click()
    expect(page.get_by_text("This import has been reverted.")).to_be_visible()
    assert list_restaurants("rating", "status") == [(4, "open"), (3, "open")]
