"""Loads everything that inference reads about a restaurant."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from statistics import median, median_high

from django.db.models import FloatField
from django.db.models.functions import Cast

from entree.catalogue.models import Dish, Restaurant, RestaurantTag
from entree.catalogue.snapshot import normalize_price, normalize_rating
from entree.common.db import inline_ids, read_batches, read_rows
from entree.inference.opinions import Opinions, load_opinions
from recommender.vocabulary import Tag

_BATCH_SIZE = 2000
_MIN_PRICED_DISHES = 3
_MIN_PRICED_MENUS = 5  # in one city and currency
_MAX_DISHES = 200  # of one menu that are read
_TEXT_FIELDS = ("name", "chain", "description", "hours", "rating_label")
_NUMBER_FIELDS = ("price", "rating", "liveliness", "creativity")


@dataclass(slots=True)
class Record:
    id: int = 0
    city_id: int = 0
    name: str = ""
    chain: str = ""
    description: str = ""
    hours: str = ""
    rating_label: str = ""
    stated: dict[str, float] = field(default_factory=dict)  # from 0 to 1, by `Axis.key`
    tags: list[Tag] = field(default_factory=list)
    menu_revision: int = 0
    menu_price_ratio: float | None = None  # to the city's median menu
    opinions: Opinions | None = None

    def compute_digest(self, salt: str) -> str:
        """Return a digest of the fields and `salt`. `menu_revision` stands for the dishes."""
        texts = (self.name, self.chain, self.description, self.hours, self.rating_label)
        numbers = (self.stated, self.menu_revision, self.menu_price_ratio)
        content = "\0".join(
            (salt, *texts, *map(_describe_tag, self.tags), repr((numbers, self.opinions)))
        )
        return blake2b(content.encode(), digest_size=8).hexdigest()


@lru_cache(10_000)
def _describe_tag(tag: Tag) -> str:
    return repr((tag.name, tag.facet.value, tag.liveliness, tag.creativity))


def iter_record_batches(
    city_ids: Collection[int], vocabulary: dict[int, Tag]
) -> Iterator[list[Record]]:
    """Yield the restaurants of `city_ids`, except hidden ones, in batches."""
    restaurants = Restaurant.objects.filter(city__in=city_ids).exclude(
        status=Restaurant.Status.HIDDEN
    )
    price_ratios, opinions = _compute_menu_price_ratios(city_ids), load_opinions(city_ids)
    fields = ("city", "menu_revision", *_NUMBER_FIELDS, *_TEXT_FIELDS)
    for batch in read_batches(restaurants, *fields, batch_size=_BATCH_SIZE):
        records = {}
        for pk, city_id, menu_revision, price, rating, liveliness, creativity, *texts in batch:
            values = {
                "price": normalize_price(price),
                "quality": normalize_rating(rating),
                "liveliness": liveliness,
                "creativity": creativity,
            }
            records[pk] = Record(
                id=pk,
                city_id=city_id,
                stated={key: value for key, value in values.items() if value is not None},
                menu_revision=menu_revision,
                menu_price_ratio=price_ratios.get(pk),
                opinions=opinions.get(pk),
                **dict(zip(_TEXT_FIELDS, texts, strict=True)),
            )
        links = RestaurantTag.objects.filter(restaurant__in=inline_ids(records)).order_by("pk")
        for pk, tag_id in links.values_list("restaurant", "tag"):
            if tag_id in vocabulary:  # the tag may have been created since the vocabulary was read
                records[pk].tags.append(vocabulary[tag_id])
        yield list(records.values())


def load_dish_names(restaurant_ids: Collection[int]) -> dict[int, list[str]]:
    """Return the names on each menu, by restaurant id. A sold-out dish still describes it."""
    names: dict[int, list[str]] = defaultdict(list)
    dishes = Dish.objects.filter(restaurant__in=inline_ids(restaurant_ids)).order_by("pk")
    for restaurant_id, name in dishes.values_list("restaurant", "name"):
        if len(names[restaurant_id]) < _MAX_DISHES:
            names[restaurant_id].append(name)
    return names


def _compute_menu_price_ratios(city_ids: Collection[int]) -> dict[int, float]:
    """Return each menu's typical price as a multiple of its city's, by restaurant id."""
    dishes = Dish.objects.filter(restaurant__city__in=city_ids, price__gt=0).annotate(
        amount=Cast("price", FloatField())
    )
    markets: dict[tuple[int, str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    rows = read_rows(dishes, "restaurant__city", "currency", "restaurant", "amount")
    for _, city_id, currency, restaurant_id, amount in rows:
        markets[city_id, currency][restaurant_id].append(amount)
    ratios: dict[int, float] = {}
    for menus in markets.values():
        # The dearer half of a menu holds the main courses; the other, drinks and side dishes.
        typical_prices = {
            restaurant_id: median_high(sorted(amounts)[len(amounts) // 2 :])
            for restaurant_id, amounts in menus.items()
            if len(amounts) >= _MIN_PRICED_DISHES
        }
        if len(typical_prices) >= _MIN_PRICED_MENUS:
            usual_price = median(typical_prices.values())
            ratios |= {pk: round(price / usual_price, 2) for pk, price in typical_prices.items()}
    return ratios
