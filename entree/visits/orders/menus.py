"""Loading of menus for the dish ranking, with the fields that pages and the API show."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from django.db.models import QuerySet

from entree.catalogue.charges import is_charge
from entree.catalogue.menu_lexicon import get_menu_lexicon
from entree.catalogue.models import Dish, DishTag, Tag
from entree.catalogue.vocabulary import load_implied_diets
from entree.common.db import MAX_QUERY_PARAMETERS, read_batches
from entree.common.text import normalize_name
from recommender.dishes.data import Course, Menu, MenuItem
from recommender.vocabulary import HIDDEN_FACETS, Facet


class _DishRow(NamedTuple):
    """The fields after `pk` are ORM lookups."""

    pk: int
    restaurant_id: int
    name: str
    key: str
    imported__name: str | None
    available: bool
    category__name: str | None
    description: str
    price: Decimal | None
    currency: str
    is_minimum_price: bool


class _DishAnalysis(NamedTuple):
    course: Course | None
    dish_type: str
    stated_diet_keys: tuple[str, ...]
    cuisine_keys: tuple[str, ...]


class _DietTags:
    def __init__(self) -> None:
        self.by_key = {tag.key: tag for tag in Tag.objects.filter(facet=Facet.DIET)}
        self.ids = {tag.pk for tag in self.by_key.values()}
        self.implied = load_implied_diets()


def load_menus(dishes: QuerySet[Dish]) -> dict[int, Menu]:
    """Return `dishes` as menus by restaurant id, without rows that are charges."""
    items, diets = defaultdict(list), _DietTags()
    for batch in read_batches(dishes, *_DishRow._fields[1:], batch_size=MAX_QUERY_PARAMETERS):
        rows = [row for row in map(_DishRow._make, batch) if not is_charge(row.name)]
        tags = _load_tag_names(row.pk for row in rows)
        for row in rows:
            items[row.restaurant_id].append(_build_item(row, tags[row.pk], diets))
    return {restaurant_id: Menu(menu_items) for restaurant_id, menu_items in items.items()}


def _build_item(row: _DishRow, tag_names: dict[int, str], diets: _DietTags) -> MenuItem:
    category = row.category__name or ""
    course, dish_type, stated_keys, cuisines = _analyze_dish(row.name, category, row.description)
    stated = [diets.by_key[key] for key in stated_keys if key in diets.by_key]
    tag_names = tag_names | {tag.pk: tag.name for tag in stated}
    implied = (diets.implied[tag_id] for tag_id in tag_names if tag_id in diets.implied)
    all_names = tag_names | {tag.pk: tag.name for tag in implied}
    # A shared diet does not make two dishes similar, so diets are only keywords.
    diet_names = [name for tag_id, name in all_names.items() if tag_id in diets.ids]
    other_names = [name for tag_id, name in all_names.items() if tag_id not in diets.ids]
    return MenuItem(
        id=row.pk,
        name=row.name,
        text=normalize_name(" ".join([row.name, category, *other_names, row.description])),
        keywords=normalize_name(" ".join([*diet_names, *cuisines])),
        tag_ids=frozenset(all_names),
        is_available=row.available,
        course=course,
        dish_type=dish_type,
        key=row.key,
        former_key=normalize_name(str(row.imported__name or "")),
        category=category,
        tag_names=tuple(tag_names.values()),
        description=row.description,
        price=row.price,
        currency=row.currency,
        is_minimum_price=row.is_minimum_price,
    )


@lru_cache(maxsize=4096)  # a menu is reloaded whenever one of its dishes changes
def _analyze_dish(name: str, category: str, description: str) -> _DishAnalysis:
    lexicon = get_menu_lexicon()
    return _DishAnalysis(
        *lexicon.classify_dish(name, category),
        stated_diet_keys=tuple(sorted(lexicon.find_stated_diets(name, category, description))),
        cuisine_keys=tuple(lexicon.find_cuisines(name)),
    )


def _load_tag_names(dish_ids: Iterable[int]) -> dict[int, dict[int, str]]:
    """Return `{dish_id: {tag_id: name}}`, which is empty for a dish without visible tags."""
    names: dict[int, dict[int, str]] = defaultdict(dict)
    links = DishTag.objects.filter(dish__in=list(dish_ids)).exclude(tag__facet__in=HIDDEN_FACETS)
    for dish_id, tag_id, name in links.order_by("pk").values_list("dish", "tag", "tag__name"):
        names[dish_id][tag_id] = name
    return names
