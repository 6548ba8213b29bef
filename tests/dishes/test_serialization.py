from importlib import import_module

import numpy as np
import pytest

from recommender.dishes.model import DishModel
from recommender.dishes.ranking import DishQuery, DishRanker
from recommender.storage import (
    CorruptModelError,
    IncompatibleModelError,
    pack_arrays,
    unpack_arrays,
)
from recommender.training.dishes.settings import DishSettings
from recommender.training.dishes.trainer import DishTrainer
from tests.dishes.factories import MENU, MENUS, make_history, simulate_orders

MIGRATION = import_module("entree.learning.migrations.0006_dish_model_format")


@pytest.fixture(scope="module")
def model():
    return DishTrainer(simulate_orders(200), MENUS, DishSettings()).fit_model()


@pytest.fixture
def arrays(model):
    return dict(unpack_arrays(pack_arrays(model.to_arrays())))


def compute_scores(model):
    query = DishQuery(make_history(["Kulfi", "Lamb Chops"]), basket_ids=[5])
    return DishRanker(MENU, model).rank_dishes(query).scores.tolist()


def reverse_labelled_axes(arrays):
    names = ["sales.columns", "sales.totals", "blend.features", "blend.direct", "blend.hidden"]
    return arrays | {name: arrays[name][..., ::-1] for name in names}


def test_from_arrays_restores_the_scores(model, arrays):
    assert compute_scores(DishModel.from_arrays(arrays)) == compute_scores(model)


def test_from_arrays_reads_columns_by_label_not_position(model, arrays):
    restored = DishModel.from_arrays(reverse_labelled_axes(arrays))
    assert compute_scores(restored) == compute_scores(model)


def test_from_arrays_reports_any_missing_array_as_incompatible(arrays):
    for missing_name in arrays:
        with pytest.raises(IncompatibleModelError):
            DishModel.from_arrays({k: v for k, v in arrays.items() if k != missing_name})


@pytest.mark.parametrize(
    "changes", [{"format": np.array(2)}, {"blend.features": np.array(["unknown"] * 23)}]
)
def test_from_arrays_reports_another_format_as_incompatible(arrays, changes):
    with pytest.raises(IncompatibleModelError):
        DishModel.from_arrays(arrays | changes)


@pytest.mark.parametrize(
    "name", ["sales.totals", "factors.als", "blend.direct", "blend.hidden", "sales.shared.count"]
)
def test_from_arrays_reports_contradictory_shapes_as_corrupt(arrays, name):
    with pytest.raises(CorruptModelError):
        DishModel.from_arrays(arrays | {name: arrays[name][1:]})


def test_format_migration_is_reversible(model, arrays):
    released = MIGRATION.remove_labels(reverse_labelled_axes(arrays))
    assert len(released) == 19
    migrated = DishModel.from_arrays(MIGRATION.add_labels(released))
    assert compute_scores(migrated) == compute_scores(model)
