import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from entree.accounts.services import create_api_key
from entree.catalogue.models import City, Dish, Restaurant
from entree.catalogue.tombstones import delete_with_tombstones
from entree.curation.merging.restaurants import merge_restaurants
from entree.dining.services import recommenders
from entree.guide.models import DataSource
from tests.factories import make_city
from tests.platform.conftest import DISH_NAMES, ApiClient, run_command

HERON = "restaurants/testville:r-17"


def test_cities_are_paged_without_key(city):
    make_city("Emptyton")
    anonymous = ApiClient()
    page = anonymous.fetch_json("get", "cities", limit=1)
    assert (page["count"], page["items"][0]["slug"]) == (2, "testville")
    assert anonymous.fetch_json("get", "cities", offset=1)["items"][0]["restaurants"] == 0
    assert anonymous.send_request("get", "cities", limit=101).status_code == 422


def test_tags_count_restaurants_of_city(city, api):
    tags = api.fetch_json("get", "cities/testville/tags")["items"]
    assert tags[0] == {"name": "Thai", "facet": "cuisine", "restaurants": 14}


def test_search_finds_names_and_requests(city, api):
    page = api.fetch_json("get", "cities/testville/search", query="greek", limit=5)
    assert page["count"] == 13
    assert [item["cuisines"] for item in page["items"]] == [["Greek"]] * 5
    api.fetch_json("put", HERON, name="Heron")
    [item] = api.fetch_json("get", "cities/testville/search", query="heron")["items"]
    assert item["id"] == "testville:r-17"


def test_upsert_creates_updates_and_clears_fields(city, api):
    fields = {
        "name": "Heron",
        "cuisines": ["Thai", "Seafood"],
        "tags": "Vegan",
        "price": "$$",
        "rating": 4.5,
        "address": "1 Quay",
        "latitude": 48.1,
        "longitude": 13.1,
        "hours": "Mo-Fr 11:00-22:00",
        "photo_url": "https://example.org/heron.jpg",
    }
    assert api.fetch_json("put", HERON, **fields)["outcome"] == "created"
    revision = City.objects.get().revision
    assert api.fetch_json("put", HERON, **fields)["outcome"] == "unchanged"
    assert City.objects.get().revision == revision
    stored = api.fetch_json("get", HERON)
    assert stored["position"] == {"latitude": 48.1, "longitude": 13.1}
    for name in ("name", "cuisines", "rating", "address", "hours", "photo_url"):
        assert stored[name] == fields[name]
    screen = api.fetch_json("post", "visits", city="testville", wishes={"cuisine": "Seafood"})
    assert screen["results"][0]["address"] == "1 Quay"

    assert api.fetch_json("put", HERON, cuisines=["Greek"], rating=None)["outcome"] == "changed"
    stored = api.fetch_json("get", HERON)
    assert (stored["name"], stored["cuisines"], stored["rating"]) == ("Heron", ["Greek"], None)
    assert "Vegan" in stored["tags"]
    api.fetch_json("put", HERON, status="closed")
    assert api.fetch_json("get", HERON)["status"] == "closed"
    assert api.fetch_json("get", "cities/testville/restaurants")["count"] == 40


def test_upsert_converts_amounts_to_levels(api):
    make_city()
    for index, amount in enumerate([10, 20, 20, 30, 80]):
        api.fetch_json("put", f"restaurants/testville:a{index}", name="A", price=f"€{amount}")
    levels = [r.price for r in Restaurant.objects.filter(name="A").order_by("ref")]
    assert levels == sorted(levels)
    assert levels[0] < 1.5 < 3 < levels[-1]


@pytest.mark.parametrize(
    ("path", "fields", "status"),
    [
        (HERON, {}, 422),
        (HERON, {"name": " "}, 422),
        (HERON, {"name": "Heron", "colour": "red"}, 422),
        (HERON, {"name": "Heron", "hours": "whenever we like"}, 422),
        (HERON, {"name": "Heron", "price": "lots"}, 422),
        (HERON, {"name": "Heron", "website": "javascript:alert(1)"}, 422),
        (HERON, {"name": "Heron", "latitude": 48}, 422),
        ("restaurants/testville:a b", {"name": "Heron"}, 422),
        ("restaurants/testville", {"name": "Heron"}, 422),
        ("restaurants/nowhere:1", {"name": "Heron"}, 404),
    ],
)
def test_invalid_upsert_stores_nothing(city, api, path, fields, status):
    assert api.send_request("put", path, **fields).status_code == status
    assert Restaurant.with_staged.count() == 40


def test_upsert_respects_curators_work(city, api):
    api.fetch_json("put", HERON, name="Heron", phone="1")
    Restaurant.objects.filter(name="Heron").update(phone="2")
    [warning] = api.fetch_json("put", HERON, phone="3")["warnings"]
    assert "phone stays “2”" in warning
    delete_with_tombstones(Restaurant.objects.filter(name="Heron"))
    assert api.send_request("put", HERON, name="Heron").status_code == 409
    merge_restaurants(city.restaurants.get(ref="1"), [city.restaurants.get(ref="2")])
    assert api.send_request("put", "restaurants/testville:2", name="X").status_code == 409


def test_upsert_reads_no_other_restaurant(city, api, monkeypatch):
    monkeypatch.delattr(recommenders, "load_snapshot")
    with CaptureQueriesContext(connection) as queries:
        api.fetch_json("put", HERON, name="Heron", cuisines="Thai")
    assert not [
        q["sql"] for q in queries if '."imported"' in q["sql"] and '"ref" =' not in q["sql"]
    ]


def test_menu_is_replaced_and_dish_sells_out(menu, api):
    path = "restaurants/testville:0"

    def list_suggested_names():
        results = api.fetch_json("get", f"{path}/dishes", count=50)["results"]
        return {dish["name"] for dish in results}

    assert api.send_request("patch", f"{path}/menu/pad thai", available=False).status_code == 204
    assert list_suggested_names() == set(DISH_NAMES) - {"Pad Thai"}
    assert api.send_request("patch", f"{path}/menu/Pie", available=False).status_code == 404
    dishes = [
        {"name": "Pad Thai", "price": 9.5, "currency": "EUR", "category": "Noodles"},
        {"name": "Mango / Sticky Rice"},
    ]
    counts = api.fetch_json("put", f"{path}/menu", dishes=dishes)
    assert counts == {"created": 1, "changed": 1, "unchanged": 0, "withdrawn": 6, "warnings": []}
    assert list_suggested_names() == {"Pad Thai", "Mango / Sticky Rice"}
    page = api.fetch_json("get", f"{path}/menu", offset=1, limit=1)
    assert page["count"] == Dish.objects.count() == 8
    assert (page["items"][0]["price"], page["items"][0]["category"]) == (9.5, "Noodles")
    api.send_request("patch", f"{path}/menu/Mango / Sticky Rice", available=False)
    assert list_suggested_names() == {"Pad Thai"}


@pytest.mark.parametrize(
    ("scope", "method", "path", "body"),
    [
        ("catalogue", "put", HERON, {"name": "Heron"}),
        ("customers", "post", "visits", {"city": "testville", "customer": "c1"}),
        ("customers", "delete", "customers/c1", {}),
        ("orders", "post", "orders", {"orders": []}),
    ],
)
def test_operation_needs_its_scope(city, scope, method, path, body):
    key = run_command("create_api_key", "one", f"--scope={scope}").strip()
    other_key = create_api_key("others", {"catalogue", "customers", "orders"} - {scope})
    keys = (None, other_key, key)
    statuses = [ApiClient(key).send_request(method, path, **body).status_code for key in keys]
    assert statuses in ([401, 403, 200], [401, 403, 204])


def test_uploaded_photo_and_credits_are_published(city, api, settings):
    settings.ENTREE_PUBLIC_URL = "https://guide.example.org"
    DataSource.objects.create(name="Atlas", attribution="© Atlas")
    city.restaurants.filter(ref="0").update(photo_key="a" * 32, photo_url="https://example.org/a")
    photo_url = api.fetch_json("get", "restaurants/testville:0")["photo_url"]
    assert photo_url == f"https://guide.example.org{reverse('photo', args=['a' * 32])}"
    assert api.fetch_json("get", "sources")["items"][0]["attribution"] == "© Atlas"
