"""What an earlier release stored opens in this one."""

import pytest

from recommender.dishes.model import DishModel
from recommender.dishes.sales import SalesColumn
from recommender.storage import unpack_arrays

LIVE = "SELECT arrays FROM learning_modelversion WHERE kind = 'dishes' AND status = 'live'"


def read_live_dish_model(site):
    return unpack_arrays(bytes(site.query_value(LIVE)))


@pytest.mark.parametrize("through", ["migrate", "restore"])
def test_migration_adds_column_to_dish_model(site, create_site, tmp_path, through):
    site.run("migrate", "learning", "0001")
    released = read_live_dish_model(site)["sales.totals"]
    assert released.shape[1] == 5

    if through == "migrate":
        site.run("migrate")
    else:
        site.run("backup", tmp_path / "old.zip")
        site = create_site()
        site.run("restore", tmp_path / "old.zip")

    totals = DishModel.from_arrays(read_live_dish_model(site)).sales.totals
    assert (totals[:, :5] == released).all()
    assert (totals[:, SalesColumn.FIRST_ORDERS] == released[:, SalesColumn.LONG_TERM]).all()


def test_migration_skips_corrupt_model(site):
    site.run("migrate", "learning", "0001")
    site.execute_sql("UPDATE learning_modelversion SET arrays = %s", b"cut short")
    site.run("migrate")
    assert bytes(site.query_value(LIVE)) == b"cut short"
