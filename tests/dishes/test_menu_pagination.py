from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from entree.dining.menu.pagination import MAX_UNPAGED_DISHES, paginate_menu
from recommender.dishes.data import MenuItem


@given(st.lists(st.integers(1, 130), max_size=6), st.sets(st.integers(0, 200)))
def test_paginate_menu_lists_each_dish_once_on_bounded_pages(category_sizes, confirmed_ids):
    categories = ["x" * index for index, size in enumerate(category_sizes) for _ in range(size)]
    dishes = [MenuItem(pk, "Dish", category=name) for pk, name in enumerate(categories)]
    sections = paginate_menu(dishes, confirmed_ids)
    ids = [dish.id for section in sections for dish in section.dishes]
    assert sorted(ids) == list(range(len(dishes)))
    assert ids == sorted(ids, key=lambda pk: pk not in confirmed_ids)
    page_sizes = Counter(section.page_number for section in sections for _ in section.dishes)
    assert all(size <= MAX_UNPAGED_DISHES for size in page_sizes.values())
    assert len(dishes) > MAX_UNPAGED_DISHES or len(page_sizes) <= 1
    assert len({(section.page_number, section.number) for section in sections}) == len(sections)
