"""The inputs of the dish ranking: menus, the order log and one customer's order history."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum, auto
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from recommender.dishes.indexing import mask_first_occurrences
from recommender.dishes.tfidf import TfidfIndex

ANONYMOUS = -1  # the customer id of an order without a customer
MAX_HISTORY_LINES = 200
MIN_MAIN_PRICE_RATIO = 0.45  # of the upper quartile of the menu's prices


class Course(StrEnum):
    MAIN = auto()
    STARTER = auto()
    SIDE = auto()
    DESSERT = auto()
    DRINK = auto()
    CONDIMENT = auto()


PRINCIPAL_COURSES = (Course.MAIN, Course.STARTER)


@dataclass(frozen=True, slots=True)
class MenuItem:
    id: int
    name: str
    text: str = ""  # the normalized words that similarity uses; defaults to `name`
    keywords: str = ""  # more words for searches and tastes only, such as its diets
    tag_ids: frozenset[int] = frozenset()
    is_available: bool = True
    course: Course | None = None  # if unknown, `Menu` infers it from the price
    dish_type: str = ""  # such as "rice": a meal needs only one of each
    key: str = ""  # the normalized name
    former_key: str = ""  # the key before a curator renamed it, which a platform may still send
    category: str = ""
    tag_names: tuple[str, ...] = ()
    description: str = ""
    price: Decimal | None = None
    currency: str = ""
    is_minimum_price: bool = False  # other sizes cost more


class Menu:
    """One restaurant's dishes. Every array over a menu has one row per dish, ordered by id."""

    def __init__(self, dishes: Iterable[MenuItem]) -> None:
        self.dishes = sorted(dishes, key=lambda dish: dish.id)
        self.ids = np.array([dish.id for dish in self.dishes], int)
        self.row_by_id = {dish.id: row for row, dish in enumerate(self.dishes)}
        self.tfidf = TfidfIndex([dish.text or dish.name for dish in self.dishes])
        self.courses = _infer_courses(self.dishes)
        self._courses = np.array(self.courses, str)
        self._dish_by_key = {dish.former_key: dish for dish in self.dishes if dish.former_key}
        self._dish_by_key |= {dish.key: dish for dish in self.dishes if dish.key}
        self._is_available = np.array([dish.is_available for dish in self.dishes], bool)

    def __len__(self) -> int:
        return len(self.dishes)

    @cached_property
    def search_index(self) -> TfidfIndex:
        return TfidfIndex([f"{dish.text or dish.name} {dish.keywords}" for dish in self.dishes])

    def compute_similarities(self, row: int) -> np.ndarray:
        """Return each dish's cosine to `row`, or 0 if it cannot take its place in a meal."""
        course = self.courses[row]
        courses = PRINCIPAL_COURSES if course in PRINCIPAL_COURSES else (course,)
        return self.tfidf.compare_to_row(row) * self.mask_courses(*courses)

    def mask_courses(self, *courses: Course) -> np.ndarray:
        return np.any([self._courses == course for course in courses], axis=0)

    def find_dish(self, dish_id: int) -> MenuItem | None:
        row = self.row_by_id.get(dish_id)
        return None if row is None else self.dishes[row]

    def find_dish_by_key(self, key: str) -> MenuItem | None:
        return self._dish_by_key.get(key)

    def find_rows(self, dish_ids: Iterable[int]) -> np.ndarray:
        """Return the sorted, distinct rows of those `dish_ids` that are on the menu."""
        rows = {self.row_by_id[dish_id] for dish_id in dish_ids if dish_id in self.row_by_id}
        return np.array(sorted(rows), int)

    def mask_available(self, required_tag_ids: Collection[int] = ()) -> np.ndarray:
        """Return a mask of the available dishes that have all of `required_tag_ids`."""
        if not required_tag_ids:
            return self._is_available.copy()
        has_tags = [dish.tag_ids.issuperset(required_tag_ids) for dish in self.dishes]
        return self._is_available & np.array(has_tags, bool)


def _infer_courses(dishes: Sequence[MenuItem]) -> list[Course]:
    """Take a dish without a course as a main course, or as a side if it is too cheap for one."""
    prices = [float(dish.price) for dish in dishes if dish.price]
    threshold = MIN_MAIN_PRICE_RATIO * float(np.quantile(prices, 0.75)) if prices else 0
    return [
        dish.course or (Course.SIDE if dish.price and dish.price < threshold else Course.MAIN)
        for dish in dishes
    ]


type Menus = Mapping[int, Menu]  # by restaurant id


class OrderLogLine(NamedTuple):
    order: int
    time: float  # Unix time in seconds
    customer: int  # or ANONYMOUS
    restaurant: int
    dish: int


@dataclass(frozen=True)
class OrderLog:
    """The columns of `OrderLogLine`, one row per dish of each order, oldest order first."""

    order: np.ndarray  # non-decreasing
    time: np.ndarray
    customer: np.ndarray
    restaurant: np.ndarray
    dish: np.ndarray

    @classmethod
    def from_lines(cls, lines: Iterable[tuple[int, float, int, int, int]]) -> Self:
        """Sort `lines` by time, renumber the orders from 0 and drop repeats within an order."""
        table = np.fromiter(map(tuple, lines), dtype=list(OrderLogLine.__annotations__.items()))
        table = table[mask_first_occurrences(table["order"], table["dish"])]
        table = table[np.lexsort((table["order"], table["time"]))]
        table["order"] = np.cumsum(np.diff(table["order"], prepend=table["order"][:1]) != 0)
        return cls(*(table[name].copy() for name in OrderLogLine._fields))

    def __len__(self) -> int:
        """Return the number of orders, not of lines."""
        return len(self.find_order_starts())

    def __getitem__(self, lines: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, name)[lines] for name in OrderLogLine._fields))

    def find_order_starts(self) -> np.ndarray:
        """Return the index of each order's first line."""
        return np.flatnonzero(np.diff(self.order, prepend=-1))

    def take_oldest(self, order_count: int) -> Self:
        return self[: np.append(self.find_order_starts(), len(self.order))[order_count]]

    def count_orders_until(self, time: float) -> int:
        """Return the number of orders placed at or before `time`."""
        return int(self.time[self.find_order_starts()].searchsorted(time, "right"))


@dataclass(frozen=True, slots=True)
class OrderHistory:
    """One customer's latest order lines at any restaurant, newest order first."""

    order: np.ndarray  # equal for the lines of one order
    dish: np.ndarray
    dish_names: Sequence[str]  # normalized; they match dishes from other menus with this one's

    @classmethod
    def from_lines(cls, lines: Iterable[tuple[int, int, str]]) -> Self:
        """Build a history from `(order_id, dish_id, dish_name)` tuples, dropping duplicates."""
        orders, dishes, names = list(zip(*dict.fromkeys(lines), strict=True)) or [(), (), ()]
        return cls(np.array(orders, int), np.array(dishes, int), names)

    @property
    def is_truncated(self) -> bool:
        return len(self.dish) >= MAX_HISTORY_LINES


EMPTY_HISTORY = OrderHistory.from_lines([])
