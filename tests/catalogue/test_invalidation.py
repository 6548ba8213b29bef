import pytest

from entree.catalogue.invalidation import (
    coalesce_invalidation,
    defer_invalidation,
    invalidate_city_models,
    publish_batch,
)
from entree.catalogue.models import Batch, City, Dish, Restaurant, RestaurantTag, Tag
from tests.factories import make_city, make_restaurant, make_tag

pytestmark = pytest.mark.django_db


def get_revisions():
    return {
        **dict(City.objects.values_list("slug", "revision")),
        **dict(Restaurant.objects.values_list("ref", "menu_revision")),
    }


def find_invalidated(write):
    """Return the slugs of the cities and the refs of the menus whose revision `write` replaces."""
    before = get_revisions()
    write()
    return {name for name, revision in get_revisions().items() if before.get(name, 0) != revision}


@pytest.fixture
def heron():
    make_restaurant(make_city("Linz"), "Otter")
    return make_restaurant(make_city("Graz"), "Heron", ["Thai"])


@pytest.mark.parametrize("manager", ["objects", "with_staged"])
def test_bulk_writes_invalidate_only_their_city(heron, manager):
    restaurants, links = getattr(Restaurant, manager), getattr(RestaurantTag, manager)
    link = RestaurantTag(restaurant=heron, tag=make_tag("Italian"))
    for write in (
        lambda: restaurants.filter(pk=heron.pk).update(rating=4),
        lambda: restaurants.bulk_update([heron], ["name"]),
        lambda: restaurants.bulk_create([Restaurant(city=heron.city, ref="wren", name="Wren")]),
        lambda: links.bulk_create([link], ignore_conflicts=True),
        lambda: links.filter(restaurant=heron).delete(),
        lambda: restaurants.filter(ref="wren").delete(),
    ):
        assert find_invalidated(write) == {"graz"}


def test_update_that_moves_a_restaurant_recounts_both_cities(heron):
    Restaurant.objects.filter(city=heron.city).update(city=City.objects.get(slug="linz"))
    assert dict(City.objects.values_list("slug", "size")) == {"graz": 0, "linz": 2}


def test_dish_write_invalidates_its_menu(heron):
    dish, thai = Dish(restaurant=heron, name="Leek Soup"), heron.tags.get()
    for write in (dish.save, lambda: dish.tags.add(thai), dish.delete):
        assert find_invalidated(write) - {"graz"} == {"heron"}


def test_tag_write_invalidates_every_city(heron):
    assert find_invalidated(lambda: Tag.objects.filter(key="thai").update(liveliness=0.5)) == {
        "graz",
        "linz",
    }


def test_staged_rows_invalidate_nothing_until_published(heron):
    batch = Batch.objects.create(label="invented")

    def stage_rows():
        wren = Restaurant.with_staged.create(city=heron.city, ref="wren", name="Wren", batch=batch)
        tag = Tag.with_staged.create(name="Riverside Deck", batch=batch)
        RestaurantTag.with_staged.create(restaurant=wren, tag=tag)
        Dish.with_staged.create(restaurant=heron, name="Leek Soup", batch=batch)

    assert find_invalidated(stage_rows) == set()
    assert find_invalidated(lambda: publish_batch(batch)) == {"graz", "heron"}
    assert City.objects.get(slug="graz").size == 2


def test_defer_invalidation_applies_once_at_the_end(heron):
    before = get_revisions()
    with defer_invalidation():
        heron.save()
        assert get_revisions() == before
    assert get_revisions()["graz"] != before["graz"]


def test_coalesce_invalidation_covers_the_writes_before_an_error(heron):
    with pytest.raises(RuntimeError), coalesce_invalidation():
        Restaurant.objects.filter(pk=heron.pk).update(status=Restaurant.Status.CLOSED)
        raise RuntimeError
    assert City.objects.get(slug="graz").size == 0


def test_invalidate_city_models_keeps_the_catalogue_revision(heron):
    assert find_invalidated(lambda: invalidate_city_models([heron.city_id])) == set()
    assert City.objects.get(slug="graz").model_revision != heron.city.model_revision
