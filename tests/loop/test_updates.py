"""How a server's cached city follows edits: from the journal, and on the background thread."""

import gc
import random
import weakref

import numpy as np
import pytest
from cachetools import LRUCache

from entree.catalogue.journal import find_changed_ids
from entree.catalogue.models import City, Restaurant, Tag
from entree.catalogue.snapshot import load_snapshot
from entree.common.background import BackgroundThread
from entree.dining import cache
from entree.dining.services import get_city_recommender, recommenders, warming
from entree.dining.services.warming import CityWarmer
from entree.imports.upserts import upsert_restaurant
from entree.inference.refresh import refresh_inferences
from tests.factories import make_city, make_restaurant, make_tag
from tests.loop.factories import ATMOSPHERES, CUISINES, ApiDiner, populate_city


def get_recommender(city):
    return get_city_recommender(City.objects.get(pk=city.pk))


def describe_snapshot(snapshot):
    catalogue = snapshot.catalogue
    return {
        "places": catalogue.places,
        "rows": catalogue.row,
        "tags": catalogue.tags,
        "tagged": [m.toarray().tolist() for m in (catalogue.tagged, catalogue.stated_tagged)],
        "axes": np.nan_to_num(catalogue.axes.values, nan=-1).tolist(),
        "listings": list(map(repr, snapshot.listings.values())),
        "public_ids": {key: value.id for key, value in snapshot.listings_by_public_id.items()},
        "indexes": [
            {key: sorted(ids) for key, ids in index.ids_by_key.items()}
            for index in snapshot.lookup.indexes
        ],
        "names": snapshot.lookup.match_names(("thai",)).tolist(),
    }


def make_random_edit(rng, city, other_city, number):
    restaurant = rng.choice(list(Restaurant.objects.order_by("pk")))
    row = Restaurant.objects.filter(pk=restaurant.pk)
    tag = Tag.objects.get(name=rng.choice([*CUISINES, *ATMOSPHERES, "Vegan", "Unused"]))
    edits = [
        lambda: row.update(status=rng.choice(["open", "open", "closed", "hidden"])),
        lambda: row.update(price=rng.choice([None, 1, 4]), rating=rng.choice([None, 3])),
        lambda: row.update(name=f"Thai Garden {number}", ref=f"renamed-{number}"),
        lambda: row.update(city=rng.choice([city, other_city]), ref=f"moved-{number}"),
        lambda: restaurant.tags.add(tag),
        restaurant.tags.clear,
        restaurant.delete,
        lambda: make_restaurant(city, f"New {number}", [tag]),
        lambda: upsert_restaurant(f"testville:put-{number}", {"name": "Put", "price": "$$"}),
        refresh_inferences,
    ]
    rng.choice(edits)()


@pytest.mark.parametrize("seed", range(3))
def test_updated_snapshot_equals_reloaded_one(town, monkeypatch, seed):
    rng, other_city = random.Random(seed), make_city("Linz")
    make_tag("Unused", facet="amenity")
    get_recommender(town)
    monkeypatch.delattr(recommenders, "load_snapshot")
    for number in range(0, 45, 3):
        for offset in range(rng.randint(1, 3)):
            make_random_edit(rng, town, other_city, number + offset)
        expected = load_snapshot(City.objects.get(pk=town.pk))
        assert describe_snapshot(get_recommender(town).snapshot) == describe_snapshot(expected)


def test_journal_does_not_span_a_change_to_the_vocabulary(town):
    def get_revision():
        return City.objects.get().revision

    first, second = town.restaurants.all()[:2]
    first.save()
    assert find_changed_ids(town.pk, town.revision, get_revision()) == {first.pk}
    make_tag("Thai", liveliness=1)
    revision = get_revision()
    second.save()
    assert find_changed_ids(town.pk, revision, get_revision()) == {second.pk}
    assert find_changed_ids(town.pk, town.revision, get_revision()) is None


def test_edit_reloads_only_small_cities_nearby(town):
    near, far = make_city("Near"), make_city("Far")
    make_restaurant(near, "Heron", latitude=48.1, longitude=13)
    make_restaurant(far, "Stork", latitude=30, longitude=13)
    restaurant, far_recommender = town.restaurants.get(ref="39"), get_recommender(far)
    assert restaurant.pk in get_recommender(near).snapshot.listings
    Restaurant.objects.filter(pk=restaurant.pk).update(latitude=60)
    assert restaurant.pk not in get_recommender(near).snapshot.listings
    assert get_recommender(far) is far_recommender


def test_cities_share_one_vocabulary(town):
    other_city = populate_city(make_city("Linz"), size=3)
    vocabularies = [get_recommender(city).snapshot.vocabulary for city in (town, other_city)]
    assert vocabularies[0] is vocabularies[1]


def test_replaced_city_is_freed_without_the_garbage_collector(town, client):
    ApiDiner(client, query="quiet thai place").take_step("cheaper")
    gc.collect()
    gc.disable()
    try:
        snapshot = recommenders.refresh_recommender(town.pk).snapshot
        references = [weakref.ref(snapshot.catalogue), weakref.ref(snapshot.lookup)]
        del snapshot
        town.restaurants.filter(ref="1").update(rating=1)
        get_recommender(town)
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()


@pytest.fixture
def large_city(town, monkeypatch):
    """A cached city whose updates are left to a background thread, which the test stands in for."""
    get_recommender(town)
    monkeypatch.setattr(BackgroundThread, "is_available", True)
    monkeypatch.setattr(recommenders, "LARGE_CITY_SIZE", 30)
    return town


@pytest.mark.parametrize("is_journalled", [True, False])
def test_closed_restaurant_disappears_before_the_update(large_city, client, is_journalled):
    diner, catalogue = ApiDiner(client), get_recommender(large_city).snapshot.catalogue
    closed_id, closed_name = diner.ids[1], diner.screen["results"][1]["name"]
    large_city.restaurants.filter(name=closed_name).update(status="closed")
    if not is_journalled:
        make_tag("Unused")
    stored = client.get(f"/api/v1/visits/{diner.screen['visit']}").json()
    assert [result["id"] for result in stored["results"]] == [diner.ids[0], *diner.ids[2:]]
    seen_ids = {*ApiDiner(client, count=20).ids, *ApiDiner(client, query=closed_name).ids}
    for _ in range(10):
        diner.take_step("browse")
        seen_ids.update(diner.ids)
    assert len(seen_ids) == 39
    assert closed_id not in seen_ids
    for path in ("/api/v1/cities/testville/restaurants", "/testville/", "/cities/testville/"):
        assert f"{closed_name}<" not in (text := client.get(path).text)
        assert f'"{closed_name}"' not in text
    assert ApiDiner(client, query=f"like {closed_name}").response.status_code == 200
    assert get_recommender(large_city).snapshot.catalogue is catalogue


def test_edited_restaurant_is_withheld_until_the_update(large_city, client):
    large_city.restaurants.get(ref="0").tags.clear()
    assert len(ids := ApiDiner(client, must=["Vegan"]).ids) == 4
    assert "testville:0" not in ids
    assert ApiDiner(client, candidates=["testville:0"]).ids == []
    CityWarmer().refresh_cities()
    assert get_recommender(large_city).pending is None
    assert ApiDiner(client, candidates=["testville:0"]).ids == ["testville:0"]


def test_catalogue_api_reads_pending_changes(large_city, client):
    upsert_restaurant("testville:heron", {"name": "Heron", "price": "$$$$", "cuisines": "Thai"})
    heron = client.get("/api/v1/restaurants/testville:heron").json()
    assert (heron["cuisines"], heron["axes"]["price"]) == (["Thai"], 0.875)
    assert "Heron" in client.get("/api/v1/cities/testville/restaurants?limit=100").text
    assert "Heron" in client.get("/api/v1/cities/testville/search?query=heron").text
    assert get_recommender(large_city).pending


def test_small_city_defers_its_update_only_for_a_click(town, client, monkeypatch):
    diner = ApiDiner(client)
    monkeypatch.setattr(BackgroundThread, "is_available", True)
    revisions = recommenders.get_cached_revisions(town.pk)
    make_restaurant(town, "Heron")
    diner.take_step("browse")
    assert recommenders.get_cached_revisions(town.pk) == revisions
    assert ApiDiner(client, candidates=["testville:heron"]).ids == ["testville:heron"]


@pytest.mark.parametrize(("free_bytes", "is_loaded"), [(10**5, False), (10**8, True)])
def test_warmer_loads_a_large_city_only_into_free_space(town, monkeypatch, free_bytes, is_loaded):
    monkeypatch.setattr(cache, "_entries", LRUCache(free_bytes, lambda entry: entry.byte_count))
    monkeypatch.setattr(warming, "LARGE_CITY_SIZE", 30)
    monkeypatch.setattr(warming, "_preloaded_city_ids", set())
    recommenders.requested_city_ids.clear()
    CityWarmer().refresh_cities()
    assert bool(recommenders.get_cached_revisions(town.pk)) is is_loaded


def test_only_visited_small_cities_are_preloaded(town, client, monkeypatch):
    unvisited = populate_city(make_city("Linz"), size=3)
    ApiDiner(client)
    monkeypatch.setattr(cache, "_entries", LRUCache(10**8, lambda entry: entry.byte_count))
    warming.preload_cities()
    assert recommenders.get_cached_revisions(town.pk)
    assert not recommenders.get_cached_revisions(unvisited.pk)
