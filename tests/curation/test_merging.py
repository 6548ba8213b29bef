import pytest
from django.core.management import call_command

from entree.accounts.models import SavedPlace, Visitor
from entree.catalogue.models import City, Dish, Restaurant
from entree.catalogue.selectors import get_restaurant
from entree.common.exceptions import ApplicationError
from entree.common.locks import acquire_lock
from entree.curation.merging import journal, merge_cities, merge_restaurants, merge_tags
from entree.imports.staging import IMPORT_LOCK
from entree.visits.models import Event, FailedSearch, Order, OrderLine
from entree.visits.services import record_failed_search
from tests.curation.helpers import create_logged_visit, parse_form_fields, run_action
from tests.factories import make_city, make_restaurant, make_tag
from tests.loop.factories import ApiDiner


@pytest.fixture
def duplicates(city):
    kept = make_restaurant(city, "Luna", ["Thai"], price=2, price_label="$$")
    facts = {"price": 3, "price_label": "$$$", "phone": "555", "rating": 0}
    return kept, make_restaurant(city, "La Luna", ["Thai", "Vegan"], **facts)


def create_order(restaurant, ref, *dishes):
    order = Order.objects.create(restaurant=restaurant, ref=ref)
    for name in dishes:
        order.lines.create(dish=Dish.objects.get_or_create(restaurant=restaurant, name=name)[0])


def test_merge_restaurants_moves_history(curator_client, city, duplicates, monkeypatch):
    monkeypatch.setattr(journal, "BATCH_SIZE", 2)
    kept, duplicate = duplicates
    create_logged_visit(city, *[("browse", duplicate)] * 5)
    create_order(kept, "17", "Pad Thai")
    create_order(duplicate, "17", "PAD THAI", "Laksa")
    both, one = (Visitor.objects.create(kind="browser", key=key) for key in "ab")
    for visitor, restaurant in [(both, kept), (both, duplicate), (one, duplicate)]:
        SavedPlace.objects.create(visitor=visitor, restaurant=restaurant)

    page = run_action(curator_client, "merge_selected", duplicates, kept=kept.pk)

    assert "Merged “La Luna” into “Luna”." in page.text
    assert kept.events.count() == 5 and kept.orders.count() == 2
    lines = OrderLine.objects.filter(dish__restaurant=kept).values_list("dish__name", flat=True)
    assert sorted(lines) == ["Laksa", "Pad Thai", "Pad Thai"]
    assert list(SavedPlace.objects.values_list("restaurant", flat=True)) == [kept.pk] * 2
    kept.refresh_from_db()
    assert {tag.name for tag in kept.tags.all()} == {"Thai", "Vegan"}
    assert (kept.price, kept.price_label, kept.phone, kept.rating) == (2, "$$", "555", 0)


def test_merged_duplicate_redirects_and_cannot_reopen(client, curator_client, city, duplicates):
    kept, duplicate = duplicates
    last = make_restaurant(city, "Luna Thai")
    merge_restaurants(kept, [duplicate])
    merge_restaurants(last, [kept])
    run_action(curator_client, "reopen", [duplicate])
    duplicate.refresh_from_db()
    assert (duplicate.status, duplicate.merged_into) == ("hidden", last)
    assert client.get("/testville/la-luna/").url == "/testville/luna-thai/"
    with pytest.raises(ApplicationError, match="already been merged"):
        merge_restaurants(duplicate, [last])


def test_visit_continues_after_restaurant_merge(client, city):
    diner = ApiDiner(client)
    top_id = diner.ids[0]
    diner.take_step("browse", restaurant=top_id)
    duplicate = city.restaurants.get(ref=top_id.partition(":")[2])
    merge_restaurants(make_restaurant(city, "Kept"), [duplicate])
    diner.take_step("browse", restaurant=diner.ids[0])
    assert diner.response.status_code == 200
    assert top_id not in diner.ids


def test_merge_action_rejects_invalid_selection(curator_client, city, duplicates):
    abroad = make_restaurant(make_city("Invented", source="sample"), "Luna")
    page = run_action(curator_client, "merge_selected", [duplicates[0], abroad], kept=abroad.pk)
    assert "different cities" in page.text
    assert "Tick from 2" in run_action(curator_client, "merge_selected", [abroad]).text
    assert (
        "invented town"
        in run_action(curator_client, "merge_selected", [city, abroad.city], kept=city.pk).text
    )
    with acquire_lock(IMPORT_LOCK):
        assert (
            "already running"
            in run_action(curator_client, "merge_selected", duplicates, kept=duplicates[0].pk).text
        )
    assert not Restaurant.objects.exclude(merged_into=None).exists()


def test_merge_cities_keeps_redirects(client, curator_client, city):
    other = make_city("Testopolis", country="Testland")
    other.aliases.create(name="Tstopolis")
    clashing = make_restaurant(other, "Clashing", ref="1")
    make_restaurant(other, "Distinct")
    diner = ApiDiner(client, city="testopolis")

    run_action(curator_client, "merge_selected", [city, other], kept=city.pk)

    merged = City.objects.get()
    assert (merged.pk, merged.size, merged.country) == (city.pk, 22, "Testland")
    assert {alias.name for alias in merged.aliases.all()} == {"Testopolis", "Tstopolis"}
    assert Event.objects.get().visit.city == city
    diner.take_step("browse", restaurant="testville:distinct")
    assert len(diner.ids) == 5
    clashing.refresh_from_db()
    assert client.get("/testopolis/1/").url == clashing.get_absolute_url()
    assert client.get("/testopolis/distinct/").url == "/testville/distinct/"
    ApiDiner(client, like="testopolis:1")
    assert Event.objects.latest("pk").restaurant == clashing


def test_reimport_keeps_merges(db, tmp_path):
    file = tmp_path / "places.csv"
    rows = ["1,Luna,Prague", "2,La Luna,Prague", "1,Sole,Praha", "3,Stella,Praha"]
    file.write_text("\n".join(["ref,name,city", *rows]))
    call_command("import_restaurants", file)
    merge_cities(City.objects.get(name="Prague"), [City.objects.get(name="Praha")])
    merge_restaurants(Restaurant.objects.get(name="Luna"), [Restaurant.objects.get(ref="2")])
    before = set(Restaurant.objects.values_list("pk", "city", "ref", "name", "status"))
    call_command("import_restaurants", file)
    assert set(Restaurant.objects.values_list("pk", "city", "ref", "name", "status")) == before


def test_reimport_skips_orders_renamed_by_merge(duplicates, tmp_path):
    file = tmp_path / "orders.csv"
    rows = ["17,2024-01-05 12:00,luna,Laksa", "17,2024-03-09 19:00,la-luna,Soup"]
    file.write_text("\n".join(["order,time,restaurant,dish", *rows]))
    call_command("import_orders", file)
    merge_restaurants(duplicates[0], duplicates[1:])
    call_command("import_orders", file)
    assert Order.objects.count() == 2


def test_finished_visit_shows_kept_restaurant(client, city, duplicates):
    diner = ApiDiner(client, like="testville:luna")
    diner.take_step("choose")
    merge_restaurants(duplicates[0], [get_restaurant(diner.ids[0])])
    screen = client.get(f"/api/v1/visits/{diner.screen['visit']}").json()
    assert [result["id"] for result in screen["results"]] == ["testville:luna"]


def test_visit_continues_after_city_merge(client, city):
    diner = ApiDiner(client)
    shown = diner.ids[1]
    merge_cities(make_city("Greater Testville"), [city])
    assert diner.take_step("choose", restaurant=shown)["ended"]


def test_merge_handles_every_foreign_key():
    """A new foreign key needs handling in entree.curation.merging, and then an entry here."""

    def get_referencing_models(model):
        relations = model._meta.get_fields(include_hidden=True)
        return {r.related_model.__name__ for r in relations if r.auto_created and not r.concrete}

    assert get_referencing_models(Restaurant) == {
        "Inference",  # recomputed
        "Review",
        *("Restaurant", "RestaurantAlias", "RestaurantTag", "Dish", "Tombstone"),
        *("SavedPlace", "Event", "Order", "DailyStatistics", "ListEntry", "Photo", "ReviewLink"),
        *("DailyClicks", "DishRecommendation"),  # their readers follow `merged_into`
    }
    assert get_referencing_models(Dish) == {"DishTag", "OrderLine"}
    assert get_referencing_models(City) == {
        *("CityAlias", "Restaurant", "Tombstone", "Visit", "FailedSearch"),
        *("DailyStatistics", "ModelVersion", "TrainingState"),
        *("SiteSettings", "EditorialList", "Experiment"),
    }


def test_merge_action_preselects_open_restaurant(client, curator_client, duplicates):
    hidden, visible = duplicates
    run_action(curator_client, "hide", [hidden])
    confirmation = run_action(curator_client, "merge_selected", duplicates)
    assert parse_form_fields(confirmation)["kept"] == [str(visible.pk)]
    run_action(curator_client, "merge_selected", duplicates, kept=hidden.pk)
    assert client.get("/testville/la-luna/", follow=True).status_code == 200


@pytest.mark.parametrize("slugs_with_ref", [("aa", "cc"), ("aa", "bb"), ("aa", "bb", "cc")])
def test_chained_city_merges_keep_every_link(db, slugs_with_ref):
    cities = {slug: make_city(slug) for slug in ("aa", "bb", "cc")}
    restaurants = {slug: make_restaurant(cities[slug], slug, ref="1") for slug in slugs_with_ref}
    merge_cities(cities["bb"], [cities["aa"]])
    merge_cities(cities["cc"], [cities["bb"]])
    assert {slug: get_restaurant(f"{slug}:1") for slug in slugs_with_ref} == restaurants


def test_failed_search_counts_once_after_city_merge(db):
    kept, duplicate = make_city(), make_city("Testopolis")
    for city in (kept, duplicate):
        record_failed_search("pho", city)
    merge_cities(kept, [duplicate])
    record_failed_search("pho", kept)
    assert sum(FailedSearch.objects.values_list("count", flat=True)) == 3


def test_removed_constraint_stays_removed_after_tag_merge(client, city):
    kept, duplicate = (make_tag(name, facet="amenity") for name in ("Zinc roof", "Tin top"))
    city.restaurants.first().tags.add(duplicate)
    diner = ApiDiner(client, must=["Tin top"])
    diner.take_step("remove", value=diner.screen["constraints"][0]["value"])
    merge_tags(kept, [duplicate])
    assert diner.take_step("browse", restaurant=diner.ids[0])["constraints"] == []
