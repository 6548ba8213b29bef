"""Past orders as test cases: a query, and the dishes that the customer then ordered."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from recommender.dishes.data import (
    ANONYMOUS,
    EMPTY_HISTORY,
    MAX_HISTORY_LINES,
    Menus,
    OrderHistory,
    OrderLog,
)
from recommender.dishes.model import DishModel
from recommender.dishes.ranking import DishQuery, DishRanker


@dataclass(frozen=True, slots=True)
class OrderCase:
    restaurant_id: int
    customer_id: int
    query: DishQuery
    target_ids: list[int]

    @property
    def group(self) -> str:
        if self.query.basket_ids:
            return "basket"
        return "returning" if len(self.query.history.dish) else "new"


class OrderCaseBuilder:
    def __init__(self, orders: OrderLog, menus: Menus) -> None:
        self._orders = orders
        self._order_bounds = np.append(orders.find_order_starts(), len(orders.order))
        self._dish_names = {dish.id: dish.name for menu in menus.values() for dish in menu.dishes}
        self._lines_by_customer = pd.Series(orders.dish).groupby(orders.customer).indices

    def iter_cases(
        self, order_indices: Iterable[int], history_cutoff: int | None = None
    ) -> Iterator[OrderCase]:
        """Yield a case with an empty basket for each order, and one with a partial basket.

        A history holds the orders before the index `history_cutoff`, or else before the case's own.
        """
        orders = self._orders
        for index in order_indices:
            start, end = self._order_bounds[index : index + 2]
            restaurant_id, customer_id = int(orders.restaurant[start]), int(orders.customer[start])
            dish_ids = orders.dish[start:end].tolist()
            end_line = start if history_cutoff is None else self._order_bounds[history_cutoff]
            history = self.build_history(customer_id, end_line)
            yield OrderCase(restaurant_id, customer_id, DishQuery(history), dish_ids)
            if len(dish_ids) > 1:
                # Every other basket holds one dish, as most real queries do.
                size = 1 if index % 2 else 1 + index // 2 % (len(dish_ids) - 1)
                query = DishQuery(history, dish_ids[:size])
                yield OrderCase(restaurant_id, customer_id, query, dish_ids[size:])

    def build_history(self, customer_id: int, end_line: float = np.inf) -> OrderHistory:
        """Return the history of `customer_id` from the lines before the index `end_line`."""
        if customer_id == ANONYMOUS:
            return EMPTY_HISTORY
        lines = np.asarray(self._lines_by_customer[customer_id])
        latest_lines = lines[lines < end_line][::-1][:MAX_HISTORY_LINES]
        dish_ids = self._orders.dish[latest_lines]
        names = [self._dish_names[dish_id] for dish_id in dish_ids.tolist()]
        return OrderHistory(self._orders.order[latest_lines], dish_ids, names)


def make_ranker_factory(menus: Menus, model: DishModel) -> Callable[[int], DishRanker]:
    """Return a memoized function from a restaurant id to its ranker."""
    return cache(lambda restaurant_id: DishRanker(menus[restaurant_id], model))


def compute_recalls(cases: Sequence[OrderCase], menus: Menus, model: DishModel) -> np.ndarray:
    """Return each case's recall@5 under the served ranking."""
    get_ranker = make_ranker_factory(menus, model)

    def compute_recall(case: OrderCase) -> float:
        top_ids = get_ranker(case.restaurant_id).rank_dishes(case.query).get_top_ids()
        return len(set(top_ids).intersection(case.target_ids)) / len(case.target_ids)

    return np.array([compute_recall(case) for case in cases])
