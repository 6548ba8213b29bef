"""The two ways of holding out orders: by time, and by masking some of each customer's dishes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recommender.dishes.data import Menu, Menus, OrderLog
from recommender.evaluation.dishes.baselines import MIN_COLLABORATIVE_DISHES
from recommender.training.dishes.cases import OrderCase, OrderCaseBuilder
from recommender.training.dishes.factorization import build_word_vectors, count_purchases
from recommender.training.ratings import Ratings
from recommender.training.validation import InsufficientDataError

TRAINING_FRACTION = 0.8
MIN_ORDERS = 50
MAX_TEST_ORDERS = 10_000
MASKED_FRACTION = 0.15  # for validation, and the same again for the test
MIN_CUSTOMERS = 20


class OrderTimeSplit:
    """Test cases from the latest orders, whose lines and new dishes are hidden from training."""

    def __init__(self, orders: OrderLog, menus: Menus) -> None:
        if (count := len(orders)) < MIN_ORDERS:
            raise InsufficientDataError(
                f"A split by time needs {MIN_ORDERS} orders; there are {count}."
            )
        cutoff = max(int(count * TRAINING_FRACTION), count - MAX_TEST_ORDERS)
        self.training_orders = orders.take_oldest(cutoff)
        sold_ids = set(self.training_orders.dish.tolist())
        self.menus = {
            restaurant_id: Menu(dish for dish in menus[restaurant_id].dishes if dish.id in sold_ids)
            for restaurant_id in np.unique(self.training_orders.restaurant).tolist()
        }
        cases = OrderCaseBuilder(orders, menus).iter_cases(range(cutoff, count), cutoff)
        self.cases = [case for case in cases if case.restaurant_id in self.menus]
        if not self.cases:
            raise InsufficientDataError(
                "A split by time needs later orders at an earlier restaurant."
            )
        # A dish first sold after the cutoff has a column too, and every method misses it.
        self.dish_ids = np.unique(orders.dish)

    def build_matrix(
        self, get_dish_ids: Callable[[OrderCase], Sequence[int] | np.ndarray]
    ) -> sp.csr_matrix:
        """Count each case's `get_dish_ids(case)`, in shape `(len(cases), len(dish_ids))`."""
        ids = pd.Series([list(get_dish_ids(case)) for case in self.cases]).explode().dropna()
        cells = ids.index.to_numpy(), self.dish_ids.searchsorted(ids.to_numpy(int))
        shape = len(self.cases), len(self.dish_ids)
        return sp.csr_matrix((np.ones(len(ids), np.float32), cells), shape)

    def count_training_sales(self) -> np.ndarray:
        """Return the number of training orders of each of `dish_ids`."""
        counts = pd.Series(self.training_orders.dish).value_counts()
        return counts.reindex(self.dish_ids, fill_value=0).to_numpy()


@dataclass(frozen=True)
class MaskedSplit:
    """The thesis's split (sections 3.2 and 3.3). Ratings are order counts, customers by dishes."""

    customer_ids: np.ndarray
    dish_ids: np.ndarray
    word_vectors: sp.csr_matrix
    train: Ratings
    validation: Ratings
    test: Ratings
    training_orders: OrderLog  # the lines that `train` counts

    @classmethod
    def from_orders(cls, orders: OrderLog, menus: Menus, seed: int) -> Self:
        customer_ids, _, counts = count_purchases(orders)
        eligible_ids = customer_ids[counts.getnnz(axis=1) >= MIN_COLLABORATIVE_DISHES]
        if len(eligible_ids) < MIN_CUSTOMERS:
            raise InsufficientDataError(
                f"Masking needs {MIN_CUSTOMERS} known customers who have each had "
                f"{MIN_COLLABORATIVE_DISHES} different dishes, and there are {len(eligible_ids)}."
            )
        orders = orders[np.isin(orders.customer, eligible_ids)]
        customer_ids, dish_ids, counts = count_purchases(orders)
        ratings = Ratings.from_matrix(counts)
        shuffled = np.random.default_rng(seed).permutation(len(ratings))
        # Each customer keeps one dish. Those come early in `shuffled`, so shuffle the rest again.
        maskable = shuffled[pd.Index(ratings.users[shuffled]).duplicated()]
        maskable = np.random.default_rng(seed + 1).permutation(maskable)
        folds, size = np.zeros(len(ratings), int), round(MASKED_FRACTION * len(ratings))
        folds[maskable[:size]], folds[maskable[size : 2 * size]] = 1, 2
        train, validation, test = (ratings.select_entries(folds == fold) for fold in range(3))
        cells = customer_ids.searchsorted(orders.customer), dish_ids.searchsorted(orders.dish)
        is_training = np.asarray(train.matrix[cells]).ravel() > 0
        vectors = build_word_vectors(menus, dish_ids)
        return cls(customer_ids, dish_ids, vectors, train, validation, test, orders[is_training])
