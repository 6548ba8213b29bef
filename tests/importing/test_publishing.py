import pytest

from entree.catalogue.models import Batch, City, Restaurant, RestaurantTag, Tag
from entree.common.locks import LockUnavailableError
from entree.imports.options import ImportOptions
from entree.imports.pipeline import open_table, run_import
from entree.imports.staging import delete_abandoned_batches, open_batch
from tests.importing.helpers import (
    export_restaurants,
    get_restaurant,
    get_tag_names,
    list_restaurants,
)

FIRST = "name,city,rating,phone,tags\nKai,Graz,4,1,Thai\n"
SECOND = "name,city,rating,phone,tags\nKai,Graz,5,2,Zorbing\nArk,Linz,3,3,Zorbing\n"


def import_second(before_publishing):
    def on_progress(stage, done, total):
        if stage == "Publishing":
            before_publishing()

    run_import(open_table("restaurants", SECOND.encode(), ImportOptions()), "test", on_progress)


def test_import_is_invisible_until_published(import_restaurants):
    import_restaurants(FIRST)
    before, revision, seen = export_restaurants(), City.objects.get().revision, []
    import_second(lambda: seen.append((export_restaurants(), Restaurant.with_staged.count())))
    assert seen == [(before, 2)]
    assert list_restaurants("name", "rating") == [("Kai", 5), ("Ark", 3)]
    assert get_tag_names(get_restaurant("Kai")) == {"Zorbing"}
    assert City.objects.get(name="Graz").revision != revision


def test_failed_import_leaves_no_rows(import_restaurants):
    import_restaurants(FIRST)
    models = (Batch, City, Restaurant, RestaurantTag, Tag)
    before = (export_restaurants(), [model._base_manager.count() for model in models])
    with pytest.raises(ZeroDivisionError):
        import_second(lambda: 1 / 0)
    assert (export_restaurants(), [model._base_manager.count() for model in models]) == before


def test_import_keeps_concurrent_edit(import_restaurants):
    import_restaurants(FIRST)
    import_second(lambda: Restaurant.objects.update(rating=2))
    assert list_restaurants("rating", "phone")[0] == (2, "2")


def test_import_requires_lock(db):
    with open_batch("another"), pytest.raises(LockUnavailableError):
        import_second(lambda: None)


def test_delete_abandoned_batches_spares_running_import(db):
    with open_batch("running") as batch:
        City.with_staged.create(name="Graz", slug="graz", batch=batch)
        delete_abandoned_batches()
        assert City.with_staged.exists()
    City.with_staged.create(name="Linz", slug="linz", batch=Batch.objects.create(label="killed"))
    delete_abandoned_batches()
    assert not City.with_staged.exists()
