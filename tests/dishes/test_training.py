from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from recommender.dishes.data import ANONYMOUS, Menu, MenuItem
from recommender.dishes.factors import EMPTY_FACTORS
from recommender.dishes.features import DishFeature
from recommender.dishes.model import DishModel
from recommender.dishes.ranking import DishQuery, DishRanker
from recommender.storage import is_finite, pack_arrays, unpack_arrays
from recommender.training.dishes.cases import OrderCaseBuilder
from recommender.training.dishes.factorization import (
    compute_inverse_propensity,
    count_purchases,
    fit_als,
)
from recommender.training.dishes.scoring import score_with_gradient
from recommender.training.dishes.settings import DishSettings
from recommender.training.dishes.trainer import train_dish_model
from recommender.training.validation import InsufficientDataError
from tests.dishes.factories import (
    DISH_IDS,
    MEAT_IDS,
    MENU,
    MENUS,
    VEGETARIAN_IDS,
    make_history,
    make_orders,
    simulate_orders,
)

SETTINGS = DishSettings()


@pytest.fixture(scope="module")
def arrays():
    return unpack_arrays(
        pack_arrays(train_dish_model(simulate_orders(), MENUS, None, SETTINGS).arrays)
    )


def test_inverse_propensity_follows_equation_3_2():
    had = sp.csr_matrix([[0, 0, 1], [1, 1, 0], [1, 0, 0], [1, 1, 0]])
    expected = [[0, 0, 1], [1 / 3, 1 / 2, 0], [1 / 3, 0, 0], [1 / 3, 1 / 2, 0]]
    np.testing.assert_allclose(compute_inverse_propensity(had).toarray(), expected, rtol=1e-6)


def test_fold_in_als_matches_implicit():
    _, ids, counts = count_purchases(simulate_orders())
    als = fit_als(counts, SETTINGS)
    factors = replace(
        EMPTY_FACTORS,
        dish_ids=ids,
        **dict.fromkeys(["als", "warp", "weighted_warp"], als.item_factors),
        als_confidence=SETTINGS.als_confidence,
        als_regularisation=SETTINGS.als_regularisation,
    )
    lines = np.repeat(counts[3].indices, counts[3].data.astype(int))
    np.testing.assert_allclose(
        factors.fold_in_als(lines), als.recalculate_user(3, counts[3]), atol=1e-4
    )


def test_score_gradient_matches_finite_differences():
    rng, feature_count = np.random.default_rng(0), len(DishFeature)
    parameters = rng.normal(0, 0.3, feature_count + 3 * (feature_count + 2))
    features, offsets, row_weights = rng.normal(size=(feature_count, 7)), *rng.normal(size=(2, 7))
    step = rng.normal(0, 1e-7, parameters.shape)
    scores, compute_gradient = score_with_gradient(features, offsets, parameters)
    expected = row_weights @ (score_with_gradient(features, offsets, parameters + step)[0] - scores)
    assert compute_gradient(row_weights) @ step == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("had", "unexpected_ids"), [("Tarka Dal", MEAT_IDS), ("Lamb Chops", VEGETARIAN_IDS)]
)
def test_trained_model_personalizes_after_one_order(arrays, had, unexpected_ids):
    ranker = DishRanker(MENU, DishModel.from_arrays(arrays))
    assert not set(ranker.rank_dishes(DishQuery(make_history([had]))).get_top_ids()) & set(
        unexpected_ids
    )


def test_trained_model_suggests_reorder_of_new_dish(arrays):
    menu = Menu([*MENU.dishes, MenuItem(99, "Dosa")])
    history = replace(make_history(*[["Kulfi"]] * 3), dish=np.full(3, 99))
    assert (
        99
        in DishRanker(menu, DishModel.from_arrays(arrays))
        .rank_dishes(DishQuery(history))
        .get_top_ids()
    )


def test_stored_arrays_have_no_customer_axis(arrays):
    customers = len(np.unique(simulate_orders().customer))
    assert not [name for name, array in arrays.items() if customers in array.shape]


def test_training_is_invariant_to_time_shift(arrays):
    orders = simulate_orders()
    again = train_dish_model(replace(orders, time=orders.time - 2e9), MENUS, None, SETTINGS).arrays
    assert [name for name in arrays if not np.array_equal(arrays[name], again[name])] == ["newest"]


@pytest.mark.parametrize(
    "orders",
    [
        replace(simulate_orders(200), customer=np.full(400, ANONYMOUS)),
        replace(simulate_orders(200), time=np.zeros(400)),
        make_orders(*[["Kulfi"]] * 120, customers=range(120)),
        make_orders(*[["Kulfi", "Tarka Dal"]] * 120, customers=range(120)),
        simulate_orders(10),
    ],
    ids=["no customers", "no times", "one dish", "one basket", "ten orders"],
)
def test_training_accepts_degenerate_orders(orders):
    first = train_dish_model(orders, MENUS, None, SETTINGS)
    assert first.validation.passed
    assert is_finite(first.arrays)
    assert train_dish_model(orders, MENUS, first.arrays, SETTINGS).validation.passed


def test_training_ignores_gap_before_last_order():
    orders = simulate_orders()
    times = np.append(orders.time[:-2], [1e9, 1e9])
    usual, late = (
        train_dish_model(o, MENUS, None, SETTINGS) for o in (orders, replace(orders, time=times))
    )
    assert late.validation == usual.validation
    assert np.array_equal(late.arrays["sales.totals"], usual.arrays["sales.totals"])


def test_training_rejects_too_few_orders():
    with pytest.raises(InsufficientDataError, match="needs 10 orders; there are 1"):
        train_dish_model(make_orders(["Kulfi"]), MENUS, None, SETTINGS)


def test_validation_rejects_model_worse_than_live():
    orders = simulate_orders()
    live = train_dish_model(orders.take_oldest(540), MENUS, None, SETTINGS).arrays
    assert train_dish_model(orders, MENUS, live, SETTINGS).validation.passed
    shuffled_dishes = np.append(
        (orders.dish[:1080] + orders.order[:1080]) % 14 + 1, orders.dish[1080:]
    )
    validation = train_dish_model(
        replace(orders, dish=shuffled_dishes), MENUS, live, SETTINGS
    ).validation
    assert not validation.passed
    assert "120 held-out cases" in validation.reason


def test_case_history_holds_only_earlier_orders():
    orders = make_orders(["Kulfi"], ["Tarka Dal"], ["Aloo Gobi"], ["Kulfi"], customers=[1] * 4)
    cases = OrderCaseBuilder(orders, MENUS)
    (live,), (frozen,) = cases.iter_cases([2]), cases.iter_cases([2], history_cutoff=1)
    assert live.query.history.dish.tolist() == [DISH_IDS["Tarka Dal"], DISH_IDS["Kulfi"]]
    assert frozen.query.history.dish.tolist() == [DISH_IDS["Kulfi"]]


@pytest.mark.parametrize("overrides", [{"colour": 1}, {"als_factors": 0}, {"warp_epochs": 1.5}])
def test_settings_error_names_the_setting(overrides):
    with pytest.raises(ValueError, match=next(iter(overrides))):
        DishSettings.from_mapping(overrides)
