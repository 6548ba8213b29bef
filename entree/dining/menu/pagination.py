"""Divides a full menu into sections, and a long one into pages that end where a category does."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from recommender.dishes.data import MenuItem

MAX_UNPAGED_DISHES = 100
MIN_DISHES_PER_PAGE = 40


@dataclass(frozen=True)
class MenuSection:
    """The dishes of one category on one page."""

    number: int  # from 1; a category that continues on the next page keeps its number
    page_number: int
    category: str
    is_remainder: bool  # its dishes are not confirmed for the diner's diets, while others are
    is_continuation: bool
    dishes: Sequence[MenuItem]


def paginate_menu(dishes: Sequence[MenuItem], confirmed_ids: Collection[int]) -> list[MenuSection]:
    """Return the sections of all pages in order, those with `confirmed_ids` first."""
    page_size = MIN_DISHES_PER_PAGE if len(dishes) > MAX_UNPAGED_DISHES else len(dishes)
    sections, page_number, dish_count = [], 1, 0
    for number, (is_remainder, group) in enumerate(_group_dishes(dishes, confirmed_ids), start=1):
        for index, batch in enumerate(batched(group, page_size, strict=False)):
            if dish_count >= page_size:
                page_number, dish_count = page_number + 1, 0
            sections.append(
                MenuSection(number, page_number, group[0].category, is_remainder, index > 0, batch)
            )
            dish_count += len(batch)
    return sections


def _group_dishes(
    dishes: Sequence[MenuItem], confirmed_ids: Collection[int]
) -> Iterator[tuple[bool, list[MenuItem]]]:
    """Keep the menu's order of categories, and put dishes without a category last."""
    groups = defaultdict(list)
    for dish in dishes:
        groups[bool(confirmed_ids) and dish.id not in confirmed_ids, dish.category].append(dish)
    for is_remainder, category in sorted(groups, key=lambda key: (key[0], not key[1])):
        yield is_remainder, groups[is_remainder, category]
