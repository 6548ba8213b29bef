"""Each process caches a ranker per menu, until the menu, the vocabulary or the model changes."""

from typing import NamedTuple

import numpy as np
from django.db import connection

from entree.catalogue.models import Dish, Restaurant
from entree.catalogue.selectors import get_restaurant
from entree.dining.cache import get_or_load
from entree.learning.models import ModelKind, ModelVersion
from entree.learning.registry import load_live_model, load_model_version
from entree.visits.orders.menus import load_menus
from entree.visits.orders.selectors import (
    count_orders_by_dish,
    get_last_order_id,
    load_latest_orders,
)
from recommender.dishes.data import Menu, OrderLog
from recommender.dishes.model import DishModel
from recommender.dishes.ranking import DishRanker

MAX_ORDERS_WITHOUT_MODEL = 2000
_BYTES_PER_MENU, _BYTES_PER_MENU_DISH, _BYTES_PER_MODEL_DISH = 20_000, 4000, 2000

# This runs on every request for dishes. Compiling it with the ORM takes longer than the ranking.
_MENU_VERSION_SQL = """
    SELECT r.id, c.id, c.vocabulary_revision, r.menu_revision, c.model_revision
    FROM catalogue_city c
    JOIN catalogue_restaurant r ON r.city_id = c.id
    LEFT JOIN catalogue_batch b ON b.id = r.batch_id
    WHERE c.slug = %s AND r.ref = %s AND r.status = 'open' AND r.merged_into_id IS NULL
        AND (b.id IS NULL OR b.published_at IS NOT NULL)
"""


class MenuVersion(NamedTuple):
    restaurant_id: int
    city_id: int
    vocabulary_revision: int
    menu_revision: int
    model_revision: int
    is_closed: bool = False


def get_menu_version(restaurant: Restaurant) -> MenuVersion:
    city = restaurant.city
    revisions = (city.vocabulary_revision, restaurant.menu_revision, city.model_revision)
    is_closed = restaurant.status == Restaurant.Status.CLOSED
    return MenuVersion(restaurant.pk, city.pk, *revisions, is_closed=is_closed)


def load_menu_version(public_id: str) -> MenuVersion:
    """Return the version of the restaurant `{city}:{ref}`, or raise `NotFoundError`."""
    slug, _, ref = public_id.partition(":")
    if public_id.isprintable():
        with connection.cursor() as cursor:
            cursor.execute(_MENU_VERSION_SQL, [slug, ref])
            if row := cursor.fetchone():
                return MenuVersion(*row)
    return get_menu_version(get_restaurant(public_id))  # merged, renamed, closed or unknown


def get_dish_ranker(restaurant: Restaurant) -> DishRanker:
    return get_menu_ranker(get_menu_version(restaurant))


def get_version_ranker(version: MenuVersion, model_version: ModelVersion) -> DishRanker:
    """Return a ranker with `model_version`, or the live one if that cannot be read."""
    live_ranker = get_menu_ranker(version)
    model = get_or_load(
        ("dish model version", model_version.pk),
        version.model_revision,
        lambda: load_model_version(model_version, DishModel.from_arrays),
        estimate_bytes=lambda model: _estimate_model_bytes(model) if model else 0,
    )
    if model is None:
        return live_ranker
    return get_or_load(
        ("menu", version.restaurant_id, model_version.pk),
        version,
        lambda: DishRanker(live_ranker.menu, model, count_orders_by_dish(version.restaurant_id)),
        estimate_bytes=_estimate_ranker_bytes,
    )


def get_menu_ranker(version: MenuVersion) -> DishRanker:
    """Use the live model if it knows the menu; otherwise recount after every new order."""
    restaurant_id = version.restaurant_id
    ranker, is_trained = get_or_load(
        ("menu", restaurant_id),
        version,
        lambda: _load_ranker(version),
        estimate_bytes=lambda entry: _estimate_ranker_bytes(entry[0]),
    )
    if is_trained or not len(ranker.menu):
        return ranker
    return get_or_load(
        ("untrained menu", restaurant_id),
        (version, get_last_order_id(restaurant_id)),
        lambda: _count_latest_orders(restaurant_id, ranker),
        estimate_bytes=_estimate_ranker_bytes,
    )


def _load_ranker(version: MenuVersion) -> tuple[DishRanker, bool]:
    """Return a ranker with the city's live model, and whether that model knows the menu."""
    dishes = Dish.objects.filter(restaurant=version.restaurant_id)
    menus = {} if version.is_closed else load_menus(dishes)
    menu = menus.get(version.restaurant_id, Menu([]))
    model = get_or_load(
        ("dish model", version.city_id),
        version.model_revision,
        lambda: _load_model(version.city_id),
        estimate_bytes=_estimate_model_bytes,
    )
    ranker = DishRanker(menu, model, count_orders_by_dish(version.restaurant_id) if menu else None)
    return ranker, bool(np.isin(menu.ids, model.sales.dish_ids).any())


def _load_model(city_id: int) -> DishModel:
    live = load_live_model(city_id, ModelKind.DISHES, DishModel.from_arrays)
    return live[1] if live else DishModel.from_orders(OrderLog.from_lines([]))


def _count_latest_orders(restaurant_id: int, ranker: DishRanker) -> DishRanker:
    orders = load_latest_orders(restaurant_id, MAX_ORDERS_WITHOUT_MODEL)
    order_counts = dict(zip(ranker.menu.ids.tolist(), ranker.order_counts.tolist(), strict=True))
    return DishRanker(ranker.menu, DishModel.from_orders(orders), order_counts)


def _estimate_ranker_bytes(ranker: DishRanker) -> int:
    return _BYTES_PER_MENU + _BYTES_PER_MENU_DISH * len(ranker.menu)


def _estimate_model_bytes(model: DishModel) -> int:
    return _BYTES_PER_MODEL_DISH * len(model.sales.dish_ids)
