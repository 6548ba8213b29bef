import pytest

from tests.curation.helpers import parse_form_fields
from tests.factories import make_city, make_restaurant


@pytest.mark.django_db
def test_saved_places_are_paged_and_a_removal_returns_to_its_page(client, monkeypatch):
    monkeypatch.setattr("entree.dining.views.saved.PAGE_SIZE", 2)
    city = make_city()
    for name in "ABCD":
        client.post("/me/save/", {"save": make_restaurant(city, name).public_id})
    response = client.get("/me/saved/?page=2")
    assert [item.card.name for item in response.context["places"]] == ["B", "A"]
    assert "4 places" in response.text
    for ref, expected_names in (("b", ["A"]), ("a", ["D", "C"])):
        data = parse_form_fields(response) | {"forget": f"testville:{ref}"}
        response = client.post("/me/save/", data, follow=True)
        assert [item.card.name for item in response.context["places"]] == expected_names
