from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from entree.visits.orders.selectors import load_orders_and_menus
from recommender.dishes.data import ANONYMOUS
from recommender.evaluation.dishes.later_orders import compare_on_later_orders
from recommender.evaluation.dishes.protocol import (
    SEARCH_SPACE,
    evaluate_dishes,
    validate_dish_settings,
)
from recommender.evaluation.dishes.rating_prediction import predict_mean_of_means, to_pseudo_ratings
from recommender.evaluation.dishes.splits import MaskedSplit, OrderTimeSplit
from recommender.evaluation.report import SERVED
from recommender.evaluation.running import Run
from recommender.training.dishes.settings import DishSettings
from recommender.training.ratings import Ratings
from recommender.training.validation import InsufficientDataError
from tests.dishes.factories import MENUS, simulate_orders

RUN = Run(quick=True, workers=1)


def test_evaluate_dishes_reports_thesis_methods_and_recovers_simulated_structure():
    tables = evaluate_dishes((simulate_orders(), MENUS, {}), RUN).tables
    masked = tables["Masked dishes, one seller"].rows
    assert {SERVED, "ALS", "WARP", "weighted WARP", "TF-IDF profile", "chance"} <= masked.keys()
    assert masked["ALS"]["recall@5"].low > masked["popularity"]["recall@5"].high
    assert {"SVD", "SVD++", "NMF", "eq. 4.1"} <= tables[
        "Pseudo-explicit ratings, one seller"
    ].rows.keys()
    later = tables["Later orders, recall@5"].rows
    assert later[SERVED]["returning"].low > later["popularity"]["returning"].high


def test_compare_on_later_orders_finds_no_gain_on_shuffled_dishes():
    orders = simulate_orders(1200)
    rng = np.random.default_rng(0)
    dishes = np.concatenate([rng.choice(14, 2, replace=False) + 1 for _ in range(1200)])
    rows = compare_on_later_orders(
        OrderTimeSplit(replace(orders, dish=dishes), MENUS), DishSettings(), RUN
    )[0].rows
    for group in ("returning", "basket", "never had"):
        assert all(row[group].low < rows["popularity"][group].high for row in rows.values())


def test_masked_split_hides_30_percent_and_keeps_a_dish_per_customer():
    split = MaskedSplit.from_orders(simulate_orders(), MENUS, seed=0)
    sizes = np.array([len(split.train), len(split.validation), len(split.test)])
    assert sizes / sizes.sum() == pytest.approx([0.7, 0.15, 0.15], abs=0.005)
    assert (split.train.rated + split.validation.rated + split.test.rated).max() == 1
    assert split.train.matrix.getnnz(axis=1).min() >= 1
    assert len(split.training_orders.dish) == split.train.values.sum()


def test_predict_mean_of_means_follows_equation_4_1():
    train = to_pseudo_ratings(Ratings.from_matrix(sp.csr_matrix([[7, 1, 0], [0, 2, 0], [1, 0, 0]])))
    test = Ratings.from_matrix(sp.csr_matrix([[0, 0, 1], [0, 0, 0], [0, 1, 0]]))
    assert predict_mean_of_means(train, test) == pytest.approx(
        [(1.75 + 2 + 1.75) / 3, (1.75 + 1 + 1.5) / 3]
    )


def test_evaluate_dishes_explains_skipped_sections_for_anonymous_orders():
    report = evaluate_dishes(
        (replace(simulate_orders(200), customer=np.full(400, ANONYMOUS)), MENUS, {}), RUN
    )
    assert report.tables["Later orders, recall@5"].columns == ["new", "basket"]
    assert "known customers" in report.sections[1].parts[0]


@pytest.mark.slow
def test_evaluate_dishes_runs_in_workers_without_django(restaurant, place_order):
    place_order("Kulfi", "Tarka Dal", times=50)
    data = (*load_orders_and_menus(restaurant.city), {})
    assert evaluate_dishes(data, Run(quick=True, workers=2)).facts["orders"] == 50


def test_evaluate_dishes_rejects_too_few_orders():
    with pytest.raises(InsufficientDataError, match="needs 50 orders; there are 20"):
        evaluate_dishes((simulate_orders(20), MENUS, {}), RUN)


def test_validate_dish_settings_ignores_test_orders():
    orders, overrides = (
        simulate_orders(200),
        {name: values[0] for name, values in SEARCH_SPACE.items()},
    )
    changed = replace(orders, dish=np.append(orders.dish[:320], orders.dish[:80]))
    scores = validate_dish_settings((orders, MENUS, {}), overrides, 0)
    assert len(scores) == 64
    assert scores.tolist() == validate_dish_settings((changed, MENUS, {}), overrides, 0).tolist()
