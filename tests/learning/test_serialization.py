from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender.model import (
    STORED_FEATURE_NAMES,
    STORED_STAGE_NAMES,
    STORED_TABLES,
    RestaurantModel,
    complete_weights,
)
from recommender.ranking import Ranker, rank_restaurants, recommend
from recommender.sparse_lookup import PATH_KEY, RUN_KEY, make_click_key, make_path_key, make_run_key
from recommender.storage import (
    CorruptModelError,
    IncompatibleModelError,
    pack_arrays,
    unpack_arrays,
)
from recommender.training.restaurants import fit_model
from recommender.training.settings import TrainingSettings
from recommender.visit import ACTION_CODES, Action, Entry, Step, Visit
from recommender.weights import Stage
from tests.ranking.factories import make_history, make_random_catalogue, make_visit

format_2 = import_module("entree.learning.migrations.0004_restaurant_format_2")
format_3 = import_module("entree.learning.migrations.0009_restaurant_format_3")
CATALOGUE = make_random_catalogue()
VISIT = Visit(Entry(like=1), (Step(Action.NICER, 2), Step(Action.BROWSE, 3)))


@pytest.fixture(scope="module")
def model():
    browsing = replace(VISIT, steps=(*VISIT.steps, Step(Action.CHOOSE, 60)))
    history = make_history(CATALOGUE, make_visit(1, 50), browsing)
    return fit_model(CATALOGUE, history, TrainingSettings.from_mapping({"epochs": 2}))


def read_format_2(arrays):
    return RestaurantModel.from_arrays(format_3.upgrade_arrays(arrays))


def assert_models_equal(actual, expected):
    np.testing.assert_equal(actual.to_arrays(), expected.to_arrays())
    assert actual.weights == expected.weights
    assert recommend(Ranker(CATALOGUE, actual), VISIT) == recommend(
        Ranker(CATALOGUE, expected), VISIT
    )


def test_model_survives_a_round_trip(model):
    restored = RestaurantModel.from_arrays(unpack_arrays(pack_arrays(model.to_arrays())))
    assert_models_equal(restored, model)


def test_stored_names_are_those_of_the_latest_migration():
    assert set(STORED_FEATURE_NAMES.values()) == {*format_2._FEATURES, *format_3._ADDED_FEATURES}
    assert set(STORED_STAGE_NAMES.values()) == set(format_2._STAGES)
    assert {name for name, _ in STORED_TABLES.values()} == {*format_2._KEY_SHIFTS, "ahead"}
    assert set(format_2._ACTIONS) <= set(Action)


def test_from_arrays_reads_by_name_and_not_by_position(model):
    arrays = dict(model.to_arrays())
    for name in ("actions", "action_shares", "stages", "features", "visit_factors/actions"):
        arrays[name] = arrays[name][::-1]
    arrays["weights"] = arrays["weights"][::-1, ::-1]
    for name, layout in STORED_TABLES.values():
        if (column := layout.action_column) is not None:
            arrays[f"{name}/keys"][:, column] = len(Action) - 1 - arrays[f"{name}/keys"][:, column]
    assert_models_equal(RestaurantModel.from_arrays(arrays), model)


def test_from_arrays_sorts_keys_when_action_codes_change(model):
    arrays = dict(model.to_arrays())
    arrays["actions"] = arrays["actions"][::-1]
    table = RestaurantModel.from_arrays(arrays).tables["after_click"]
    assert (np.diff(table.keys) > 0).all()
    code = ACTION_CODES[Action.NICER]
    expected = model.tables["after_click"].get_row(make_click_key(2, code))
    np.testing.assert_equal(table.get_row(make_click_key(2, len(Action) - 1 - code)), expected)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("format", np.array(99), "format 99"),
        ("next/keys", None, "next/keys"),
        ("features", np.array(["renamed"]), "renamed"),
        ("stages", np.array(["like"]), "browsed"),
        ("actions", np.array(["spicier"]), "spicier"),
    ],
)
def test_from_arrays_reports_other_names_as_incompatible(model, name, value, message):
    arrays = {**model.to_arrays(), name: value}
    with pytest.raises(IncompatibleModelError, match=message):
        RestaurantModel.from_arrays({k: v for k, v in arrays.items() if v is not None})


@pytest.mark.parametrize("name", ["popularity", "through/values"])
def test_from_arrays_reports_a_length_mismatch_as_corrupt(model, name):
    arrays = model.to_arrays()
    with pytest.raises(CorruptModelError):
        RestaurantModel.from_arrays({**arrays, name: arrays[name][:-1]})


def test_to_arrays_rejects_a_weight_without_a_stored_name(model):
    weights = {**model.weights, Stage.LIKE: {"renamed": 1.0}}
    with pytest.raises(ValueError, match="renamed"):
        replace(model, weights=weights).to_arrays()


def test_unpack_arrays_detects_damaged_bytes(model):
    data = pack_arrays(model.to_arrays())
    for damaged in (b"", data[:200], data[:500] + b"\0" * 50 + data[550:]):
        with pytest.raises(CorruptModelError):
            unpack_arrays(damaged)


def test_format_2_migration_is_reversible(model):
    format_1 = format_2.downgrade_arrays(format_3.downgrade_arrays(dict(model.to_arrays())))
    assert 2 << 4 | 1 in format_1["after_click/keys"]  # Nicer, on restaurant 2
    expected = dict(format_1)
    np.testing.assert_equal(format_2.downgrade_arrays(format_2.upgrade_arrays(format_1)), expected)


def test_format_3_migration_keeps_a_model_that_lacks_the_new_features(model):
    upgraded = read_format_2(format_3.downgrade_arrays(dict(model.to_arrays())))
    weights = complete_weights(model.weights, format_3._ADDED_FEATURES)
    expected = replace(model, weights=weights, exposure=np.ones_like(model.exposure))
    assert rank_restaurants(Ranker(CATALOGUE, upgraded), VISIT) == pytest.approx(
        rank_restaurants(Ranker(CATALOGUE, expected), VISIT), abs=1e-3
    )


def test_format_2_migration_adds_the_tables_and_weights_that_0_1_0_lacks(model):
    arrays = format_2.downgrade_arrays(format_3.downgrade_arrays(dict(model.to_arrays())))
    arrays = {name: array for name, array in arrays.items() if not name.startswith("after_run/")}
    arrays["tables"] = np.setdiff1d(arrays["tables"], ["after_run"])
    arrays["browsed/parts"], arrays["browsed/weights"] = np.array(["clicks.all"]), np.array([0.7])
    upgraded = read_format_2(format_2.upgrade_arrays(arrays))
    assert sorted(upgraded.weights[Stage.BROWSED].values()) == [0] * 51 + [0.7, 1]
    assert len(upgraded.to_arrays()["after_run/keys"]) == 0
    assert len(recommend(Ranker(CATALOGUE, upgraded), VISIT).results) == 5


@given(st.integers(0, 2**29 - 1), st.integers(0, 2**29 - 1), st.sampled_from(Action), st.booleans())
def test_split_keys_inverts_key_construction(earlier_id, restaurant_id, action, is_first):
    code = ACTION_CODES[action]
    click_keys = np.array([make_click_key(restaurant_id, code)])
    path_columns = PATH_KEY.split_keys(make_path_key(earlier_id, click_keys))
    assert path_columns.tolist() == [[earlier_id, restaurant_id, code]]
    run_columns = RUN_KEY.split_keys(make_run_key(click_keys, int(is_first)))
    assert run_columns.tolist() == [[restaurant_id, code, is_first]]
