"""The reasons for suggesting a dish, as data. A reason is given only if the counts support it."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from recommender.dishes.data import OrderHistory
from recommender.dishes.features import CooccurrenceMatrix, DishFeatureExtractor
from recommender.dishes.indexing import find_indices

MAX_REASONS = 2
MIN_SIMILARITY = 0.25  # cosine
MIN_ORDERS = 3  # a lower count may be chance, and could reveal what one other customer ordered
MIN_FREQUENT_ORDERS = 10
MIN_TREND = 1.3  # short-term sales share over long-term sales share
MAX_TOP_SELLERS = 5


class DishReasonKind(Enum):
    SIMILAR = auto()  # to the dish `subject`, which the query named
    REORDERED = auto()  # `order_count` times
    REORDERED_AT_LEAST = auto()  # `order_count` times in a truncated history
    COMPLEMENTS_BASKET = auto()  # often ordered with the dish `subject`
    MATCHES_TASTE = auto()  # the phrase `subject`
    SIMILAR_TO_ORDERED = auto()  # the dish `subject`
    SHARED_CUSTOMERS = auto()  # with the dish `subject`
    BEST_SELLER = auto()
    TOP_SELLER = auto()
    TRENDING = auto()
    POPULAR = auto()
    FREQUENTLY_ORDERED = auto()
    ON_MENU = auto()


class DishReason(NamedTuple):
    kind: DishReasonKind
    subject: str = ""
    order_count: int = 0


class DishExplainer:
    """Explains the rows of one ranking. `taste_masks` maps a taste to its matching dishes."""

    def __init__(
        self,
        extractor: DishFeatureExtractor,
        order_counts: np.ndarray,
        history: OrderHistory,
        basket_rows: np.ndarray,
        taste_masks: Mapping[str, np.ndarray],
    ) -> None:
        self._extractor = extractor
        self._menu = extractor.menu
        self._order_counts = order_counts
        self._history = history
        self._basket_rows = basket_rows
        self._taste_masks = taste_masks

    def explain_row(self, row: int, leading: Sequence[DishReason] = ()) -> list[DishReason]:
        """Return 1 to `MAX_REASONS` reasons for `row`: `leading`, then personal, then general."""
        reasons = chain(leading, self._iter_personal_reasons(row), self._iter_sales_reasons(row))
        return list(islice(reasons, MAX_REASONS)) or [self._get_fallback_reason(row)]

    @cached_property
    def _reorder_counts(self) -> np.ndarray:
        rows, _ = find_indices(self._menu.ids, self._history.dish)
        return np.bincount(rows, minlength=len(self._menu))

    def _iter_personal_reasons(self, row: int) -> Iterator[DishReason]:
        count = int(self._reorder_counts[row])
        if count and self._history.is_truncated:
            yield DishReason(DishReasonKind.REORDERED_AT_LEAST, order_count=count)
        elif count:
            yield DishReason(DishReasonKind.REORDERED, order_count=count)
        if name := self._find_paired_dish(self._extractor.order_pairs, self._basket_rows, row):
            yield DishReason(DishReasonKind.COMPLEMENTS_BASKET, name)
        if tastes := [taste for taste, mask in self._taste_masks.items() if mask[row]]:
            yield DishReason(DishReasonKind.MATCHES_TASTE, tastes[0])
        if not count and (reason := self._find_history_reason(row)):
            yield reason

    def _find_history_reason(self, row: int) -> DishReason | None:
        ordered_rows = self._reorder_counts.nonzero()[0]
        if not len(ordered_rows):
            return None
        similarities = self._menu.compute_similarities(row)[ordered_rows]
        if similarities.max() >= MIN_SIMILARITY:
            nearest = self._menu.dishes[ordered_rows[similarities.argmax()]]
            return DishReason(DishReasonKind.SIMILAR_TO_ORDERED, nearest.name)
        if name := self._find_paired_dish(self._extractor.customer_pairs, ordered_rows, row):
            return DishReason(DishReasonKind.SHARED_CUSTOMERS, name)
        return None

    def _find_paired_dish(
        self, pairs: CooccurrenceMatrix, other_rows: np.ndarray, row: int
    ) -> str | None:
        """Return the name of the dish in `other_rows` that most often occurs with `row`."""
        if not len(other_rows):
            return None
        counts = pairs.count_pairs_above_chance(other_rows, row)
        best = counts.argmax()
        return self._menu.dishes[other_rows[best]].name if counts[best] >= MIN_ORDERS else None

    def _iter_sales_reasons(self, row: int) -> Iterator[DishReason]:
        counts = self._order_counts
        if counts[row] < MIN_ORDERS:
            return
        sales_rank = np.count_nonzero(counts >= counts[row])  # ties get the worst rank
        if sales_rank == 1:
            yield DishReason(DishReasonKind.BEST_SELLER)
        elif sales_rank <= min(MAX_TOP_SELLERS, len(counts) // 2):
            yield DishReason(DishReasonKind.TOP_SELLER)
        elif self._extractor.trend[row] > MIN_TREND:
            yield DishReason(DishReasonKind.TRENDING)
        elif sales_rank <= len(counts) // 3:
            yield DishReason(DishReasonKind.POPULAR)

    def _get_fallback_reason(self, row: int) -> DishReason:
        if self._order_counts[row] >= MIN_FREQUENT_ORDERS:
            return DishReason(DishReasonKind.FREQUENTLY_ORDERED)
        return DishReason(DishReasonKind.ON_MENU)
