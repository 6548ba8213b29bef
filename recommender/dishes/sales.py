"""Sales totals and co-occurrence counts per dish. They identify no customer."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import scipy.sparse as sp

from recommender.dishes.data import ANONYMOUS, OrderLog
from recommender.dishes.indexing import find_indices, mask_first_occurrences, rank_within_groups
from recommender.storage import CorruptModelError

MAX_NEIGHBOURS = 60  # pairs kept per dish, so that memory is linear in the number of dishes
MAX_PAIR_DISTANCE = 30  # in lines; a very large order says little about any two of its dishes


class SalesColumn(IntEnum):
    """The columns of `SalesStatistics.totals`."""

    ORDER_COUNT = 0
    # In these three, each order has a total weight of 1, divided equally among its dishes.
    ALL_TIME = 1
    LONG_TERM = 2
    SHORT_TERM = 3
    ORDERS_SINCE_LAST_SALE = 4
    FIRST_ORDERS = 5  # like LONG_TERM, over each customer's first order at the restaurant


# In orders of the same restaurant, not in days: quiet and busy restaurants then get equally stable
# estimates, and an import of old orders works as well as one of recent orders.
_HALF_LIVES = {
    SalesColumn.ALL_TIME: np.inf,
    SalesColumn.LONG_TERM: 1000,
    SalesColumn.SHORT_TERM: 200,
}


@dataclass(frozen=True)
class PairCounts:
    """Co-occurrence counts of pairs of dishes from one menu, sorted by `first_ids`."""

    first_ids: np.ndarray
    second_ids: np.ndarray
    counts: np.ndarray

    def __post_init__(self) -> None:
        if not len(self.first_ids) == len(self.second_ids) == len(self.counts):
            raise CorruptModelError("The lengths of first_ids, second_ids and counts do not match.")

    @classmethod
    def from_groups(cls, group_ids: np.ndarray, dish_ids: np.ndarray) -> Self:
        """Count the pairs of `dish_ids` within each run of equal `group_ids`."""
        ids, codes = np.unique(dish_ids, return_inverse=True)
        pair_keys = []
        for distance in range(1, MAX_PAIR_DISTANCE + 1):
            lines = np.flatnonzero(group_ids[distance:] == group_ids[:-distance])
            pair_keys.append(codes[lines] * len(ids) + codes[lines + distance])
            pair_keys.append(codes[lines + distance] * len(ids) + codes[lines])
        keys, counts = np.unique(np.concatenate(pair_keys), return_counts=True)
        first, second = np.divmod(keys, len(ids))
        order = np.lexsort((-counts, first))
        kept = order[rank_within_groups(first[order]) < MAX_NEIGHBOURS]
        return cls(ids[first[kept]], ids[second[kept]], counts[kept].astype(np.float32))

    def to_matrix(self, sorted_ids: np.ndarray) -> sp.csr_array:
        """Return the counts among `sorted_ids`, with shape `(len(sorted_ids), len(sorted_ids))`."""
        starts = self.first_ids.searchsorted(sorted_ids)
        ends = self.first_ids.searchsorted(sorted_ids, "right")
        rows = np.repeat(np.arange(len(sorted_ids)), ends - starts)
        pairs = starts[rows] + rank_within_groups(rows)
        columns, found_mask = find_indices(sorted_ids, self.second_ids[pairs])
        counts = self.counts[pairs[found_mask]].astype(float)
        return sp.csr_array((counts, (rows[found_mask], columns)), (len(sorted_ids),) * 2)


@dataclass(frozen=True)
class SalesStatistics:
    dish_ids: np.ndarray  # sorted; every dish that was ever ordered
    totals: np.ndarray  # (dish_count, len(SalesColumn))
    order_pairs: PairCounts  # ordered together
    customer_pairs: PairCounts  # ordered by one customer, in any of their orders

    def __post_init__(self) -> None:
        expected_shape = (len(self.dish_ids), len(SalesColumn))
        if self.totals.shape != expected_shape:
            raise CorruptModelError(
                f"totals has shape {self.totals.shape}; expected {expected_shape}."
            )

    @classmethod
    def from_orders(cls, orders: OrderLog) -> Self:
        dish_ids, rows = np.unique(orders.dish, return_inverse=True)
        ages = _count_later_orders(orders)
        shares = 1 / np.bincount(orders.order)[orders.order]
        line_weights = {
            SalesColumn.ORDER_COUNT: np.ones(len(rows)),
            **{column: shares * 0.5 ** (ages / life) for column, life in _HALF_LIVES.items()},
        }
        is_first_order = _mask_first_orders(orders)
        line_weights[SalesColumn.FIRST_ORDERS] = (
            line_weights[SalesColumn.LONG_TERM] * is_first_order
        )
        totals = np.full((len(dish_ids), len(SalesColumn)), np.inf, np.float32)
        for column, weights in line_weights.items():
            totals[:, column] = np.bincount(rows, weights)
        np.minimum.at(totals[:, SalesColumn.ORDERS_SINCE_LAST_SALE], rows, ages)
        order_pairs = PairCounts.from_groups(orders.order, orders.dish)
        return cls(dish_ids, totals, order_pairs, _count_customer_pairs(orders))


def _count_later_orders(orders: OrderLog) -> np.ndarray:
    """Return, for each line, the number of later orders at its restaurant."""
    starts = orders.find_order_starts()
    restaurants = orders.restaurant[starts]
    newest_first = np.lexsort((-starts, restaurants))
    ages = np.empty(len(starts))
    ages[newest_first] = rank_within_groups(restaurants[newest_first])
    return np.repeat(ages, np.diff(starts, append=len(orders.order)))


def _mask_first_orders(orders: OrderLog) -> np.ndarray:
    """Return a mask of the lines whose customer has no earlier order at that restaurant."""
    first_orders = orders.order[mask_first_occurrences(orders.customer, orders.restaurant)]
    return (orders.customer == ANONYMOUS) | np.isin(orders.order, first_orders)


def _count_customer_pairs(orders: OrderLog) -> PairCounts:
    is_first_purchase = mask_first_occurrences(orders.customer, orders.dish)
    lines = orders[(orders.customer != ANONYMOUS) & is_first_purchase]
    lines = lines[np.lexsort((lines.restaurant, lines.customer))]
    group_ids = np.cumsum(mask_first_occurrences(lines.customer, lines.restaurant))
    return PairCounts.from_groups(group_ids, lines.dish)
