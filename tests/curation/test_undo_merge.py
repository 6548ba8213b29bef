import pytest
from django.apps import apps

from entree.accounts.models import SavedPlace, Visitor
from entree.catalogue.models import Category, City, Dish, Restaurant, Tag
from entree.catalogue.selectors import get_restaurant
from entree.catalogue.tombstones import delete_with_tombstones
from entree.catalogue.vocabulary import find_tag
from entree.common.exceptions import ApplicationError
from entree.curation.merging import (
    journal,
    merge_categories,
    merge_cities,
    merge_restaurants,
    merge_tags,
    undo_merge,
)
from entree.curation.models import Merge, MergeChange
from entree.learning.models import ModelVersion
from entree.visits.models import FailedSearch, Order
from tests.curation.helpers import create_logged_visit, get_admin_url, run_action
from tests.factories import make_city, make_restaurant, make_tag
from tests.loop.factories import ApiDiner

pytestmark = pytest.mark.django_db

CACHE_COLUMNS = {
    "revision",
    "content_revision",
    "model_revision",
    "menu_revision",
    "vocabulary_revision",
}


def dump_tables():
    """Return every row that a merge may touch, without the cache keys."""
    return {
        model._meta.label: [
            {name: value for name, value in row.items() if name not in CACHE_COLUMNS}
            for row in model._base_manager.order_by("pk").values()
        ]
        for app_label in ("catalogue", "accounts", "visits", "learning")
        for model in apps.get_app_config(app_label).get_models(include_auto_created=True)
        if model._meta.label != "catalogue.CityChange"
    }


@pytest.fixture
def merges(client, monkeypatch):
    """Functions that each merge a pair of one kind, every pair with overlapping history."""
    monkeypatch.setattr(journal, "BATCH_SIZE", 2)
    city, other_city = make_city(), make_city("Testopolis", country="Testland")
    other_city.aliases.create(name="Old", slug="old")
    tags = [make_tag("Zinc roof"), make_tag("Tin top", facet="amenity", liveliness=0.5)]
    tags[1].aliases.create(name="Metal top")
    tags[1].related.add(find_tag("Thai"))
    categories = [Category.objects.create(name=name) for name in ("Soups", "Zuppe")]
    restaurants = [
        make_restaurant(city, "Luna", [tags[0]], ref="1", status="hidden"),
        make_restaurant(city, "La Luna", tags, ref="2", price=2, price_label="$$", phone="5"),
    ]
    for ref in ("1", "3", "4"):
        make_restaurant(other_city, f"Sole {ref}", [tags[1]], ref=ref)
    delete_with_tombstones(other_city.restaurants.filter(ref="4"))
    visitor = Visitor.objects.create(kind="browser", key="key")
    visitor.tastes.add(tags[1])
    for restaurant, category in zip(restaurants, categories, strict=True):
        SavedPlace.objects.create(visitor=visitor, restaurant=restaurant)
        order = Order.objects.create(restaurant=restaurant, ref="17")
        for name in ("Soup", f"Special {restaurant.ref}"):
            dish = Dish.objects.create(
                restaurant=restaurant, name=name, category=category, price=restaurant.price
            )
            dish.tags.set(restaurant.tags.all())
            order.lines.create(dish=dish)
    create_logged_visit(city, *[("browse", restaurants[1])] * 5)
    diner = ApiDiner(client, city="testopolis", must=["Tin top"])
    diner.take_step("browse", restaurant=diner.ids[0])
    FailedSearch.objects.create(city=other_city, day="2020-01-01", words="pho")
    ModelVersion.objects.create(city=other_city, kind="dishes", status="live", arrays=b"\0\xff")
    return {
        "restaurant": lambda: merge_restaurants(restaurants[0], restaurants[1:]),
        "city": lambda: merge_cities(city, [other_city]),
        "tag": lambda: merge_tags(tags[0], tags[1:]),
        "category": lambda: merge_categories(categories[0], categories[1:]),
    }


@pytest.mark.parametrize("kind", Merge.Kind.values)
def test_undo_merge_restores_every_row(merges, kind):
    original = dump_tables()
    merge = merges[kind]()
    assert dump_tables() != original
    undo_merge(merge)
    assert dump_tables() == original
    assert not MergeChange.objects.exists()


def test_undo_merge_restores_every_row_after_all_kinds(merges):
    original = dump_tables()
    for merge in reversed([run_merge() for run_merge in merges.values()]):
        undo_merge(merge)
    assert dump_tables() == original


@pytest.mark.parametrize("kind", ["restaurant", "city", "tag"])
def test_undo_merge_reverts_interrupted_merge(merges, kind, monkeypatch):
    def raise_interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    original = dump_tables()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal.MergeJournal, "fill_missing_fields", raise_interrupt)
        patch.setattr(Tag.aliases.field.model, "__init__", raise_interrupt)
        merges[kind]()
    undo_merge(Merge.objects.get(status=Merge.Status.INCOMPLETE))
    assert dump_tables() == original


def test_undo_merge_reaches_diners(client, merges):
    for kind in ("tag", "city"):
        merge = merges[kind]()
        ApiDiner(client, city="testopolis")  # caches the merged state
        undo_merge(merge)
        diner = ApiDiner(client, city="testopolis", must=["Tin top"])
        assert sorted(diner.ids) == ["testopolis:1", "testopolis:3"]
        assert "Tin top" in diner.screen["results"][0]["tags"]


def test_undo_merge_keeps_later_edits_and_orders(merges):
    merge = merges["restaurant"]()
    Restaurant.objects.filter(name="Luna").update(phone="edited")
    kept = Restaurant.objects.get(name="Luna")
    order = Order.objects.create(restaurant=kept, ref="later")
    order.lines.create(dish=kept.dishes.get(name="Special 2"))
    undo_merge(merge)
    kept.refresh_from_db()
    assert (kept.phone, kept.price) == ("edited", None)
    sold_dish = order.lines.get().dish
    assert (sold_dish.restaurant, sold_dish.name, sold_dish.available) == (kept, "Special 2", False)
    assert get_restaurant("testville:2").dishes.count() == 2


@pytest.mark.parametrize("kind", ["restaurant", "tag"])
def test_undo_merge_restores_nothing_of_erased_visitor(merges, kind):
    merge = merges[kind]()
    Visitor.objects.filter(key="key").delete()
    undo_merge(merge)
    assert not SavedPlace.objects.exists()
    assert not Visitor.tastes.through.objects.exists()


def test_undo_merge_requires_later_merge_undone_first(merges):
    city_merge = merges["city"]()
    restaurant_merge = merges["restaurant"]()
    with pytest.raises(ApplicationError, match="later merge first: Merged “La Luna”"):
        undo_merge(city_merge)
    last = make_restaurant(City.objects.get(), "Last")
    merge_restaurants(last, [get_restaurant("testville:1")])
    with pytest.raises(ApplicationError, match="later merge first: Merged “Luna”"):
        undo_merge(restaurant_merge)


def test_undo_merge_refuses_when_slug_is_taken(merges):
    merge = merges["city"]()
    make_city("Testopolis")
    merged = dump_tables()
    with pytest.raises(ApplicationError, match="name or slug of “Testopolis"):
        undo_merge(merge)
    assert dump_tables() == merged


def test_curator_undoes_merge_from_its_message(curator_client, city):
    kept, duplicate = city.restaurants.order_by("pk")[:2]
    message_page = run_action(curator_client, "merge_selected", [kept, duplicate], kept=kept.pk)
    merge = Merge.objects.get()
    assert f'href="{get_admin_url(merge, "change")}">Undo' in message_page.text
    undo_url = get_admin_url(merge, "undo")
    assert undo_url in curator_client.get(get_admin_url(merge, "change")).text
    assert "Undone: Merged" in curator_client.post(undo_url, follow=True).text
    assert "already been undone" in curator_client.post(undo_url, follow=True).text
    assert get_restaurant(duplicate.public_id) == duplicate
