"""Load and remove the sample."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from random import Random
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from entree.accounts.models import SavedPlace, Visitor
from entree.catalogue.invalidation import publish_batch
from entree.catalogue.models import (
    Batch,
    Category,
    City,
    Dish,
    DishTag,
    Restaurant,
    RestaurantTag,
    Tag,
)
from entree.catalogue.vocabulary import Vocabulary, find_by_name
from entree.common.db import delete_in_batches, insert_rows, yield_to_writers
from entree.common.locks import acquire_lock
from entree.common.text import normalize_name
from entree.imports.datasets.sample.generation import (
    SampleRestaurant,
    generate_restaurants,
    read_specification,
)
from entree.imports.datasets.sample.history import stage_history
from entree.imports.slugs import find_free_city_slug
from entree.imports.staging import IMPORT_LOCK, open_batch
from entree.learning.models import ModelKind
from entree.learning.tasks import request_retrain
from entree.visits.models import Event, Order, Visit

# A batch with this label remains after a removal, and stops `load_sample_once`.
BATCH_LABEL = "The invented sample"
_SEED = 1996


def load_sample_once() -> None:
    """Load the sample if there is no city and it has never been loaded or removed."""
    former_batches = Batch.objects.filter(label=BATCH_LABEL).exclude(published_at=None)
    if not City.objects.exists() and not former_batches.exists():
        load_sample()


def load_sample() -> list[City]:
    """Return the cities added, the larger first, or [] if the sample is already loaded."""
    with open_batch(BATCH_LABEL) as batch:
        if City.objects.filter(source=City.Source.SAMPLE).exists():
            return []
        random, vocabulary = Random(_SEED), Vocabulary.load()
        samples = generate_restaurants(random)
        cities = _stage_restaurants(batch, samples, vocabulary)
        dishes = _stage_menus(batch, samples, vocabulary)
        main_city_samples = [sample for sample in samples if sample.restaurant.city == cities[0]]
        stage_history(
            batch,
            main_city_samples,
            _compute_z_scores(main_city_samples, vocabulary),
            dishes,
            random,
        )
        publish_batch(batch)
    for kind in ModelKind:
        request_retrain(cities[0], kind)
    return [City.objects.get(pk=city.pk) for city in cities]


def _stage_restaurants(
    batch: Batch, samples: list[SampleRestaurant], vocabulary: Vocabulary
) -> list[City]:
    specification = read_specification("towns")
    cities = {
        town["slug"]: City.with_staged.create(
            batch=batch,
            name=town["name"],
            slug=find_free_city_slug(town["slug"], f"{town['slug']}-sample"),
            source=City.Source.SAMPLE,
            time_zone=specification["time_zone"],
        )
        for town in specification["towns"]
    }
    for sample in samples:
        sample.restaurant.batch, sample.restaurant.city = batch, cities[sample.town]
    Restaurant.with_staged.bulk_create(sample.restaurant for sample in samples)
    tag_rows = (
        (sample.restaurant.pk, tag.pk)
        for sample in samples
        for tag in _find_tags(sample.tags, vocabulary)
    )
    insert_rows(RestaurantTag, ("restaurant_id", "tag_id"), tag_rows)
    return list(cities.values())


def _stage_menus(
    batch: Batch, samples: list[SampleRestaurant], vocabulary: Vocabulary
) -> dict[tuple[int, str], int]:
    """Return the dish ids by `(restaurant_id, dish_name)`."""
    menu_items = [(sample, sample_dish) for sample in samples for sample_dish in sample.menu]
    headings = dict.fromkeys(sample_dish.category for _, sample_dish in menu_items)
    categories = {name: _get_or_stage_category(batch, name) for name in headings}
    dishes = Dish.with_staged.bulk_create(
        Dish(
            batch=batch,
            restaurant=sample.restaurant,
            name=sample_dish.name,
            key=normalize_name(sample_dish.name),
            category=categories[sample_dish.category],
            description=sample_dish.description,
            price=Decimal(sample_dish.price),
            currency="£",
        )
        for sample, sample_dish in menu_items
    )
    yield_to_writers()
    tag_rows = (
        (dish.pk, tag.pk)
        for dish, (_, sample_dish) in zip(dishes, menu_items, strict=True)
        for tag in _find_tags(sample_dish.tags, vocabulary)
    )
    insert_rows(DishTag, ("dish_id", "tag_id"), tag_rows)
    return {(dish.restaurant_id, dish.name): dish.pk for dish in dishes}


def _get_or_stage_category(batch: Batch, name: str) -> Category:
    stored = find_by_name(Category.objects.all(), name)
    return stored or Category.with_staged.create(batch=batch, name=name)


def _find_tags(names: Iterable[str], vocabulary: Vocabulary) -> list[Tag]:
    """Return the tags called `names` and those they imply, omitting any that were deleted."""
    found = [tag for name in names if (tag := vocabulary.find_tag(name))]
    return list(dict.fromkeys([*found, *filter(None, map(vocabulary.get_implied_tag, found))]))


def _compute_z_scores(samples: Sequence[SampleRestaurant], vocabulary: Vocabulary) -> np.ndarray:
    """Return standardized axis values of shape `(len(samples), 4)`, with 0 where unknown."""
    rows = []
    for sample in samples:
        tags = _find_tags(sample.tags, vocabulary)
        tag_scores = sum(tag.liveliness for tag in tags), sum(tag.creativity for tag in tags)
        rows.append((sample.restaurant.price, sample.restaurant.rating, *tag_scores))
    values = np.array(rows, dtype=float)
    deviations = np.nanstd(values, axis=0).clip(min=0.1)
    return np.nan_to_num((values - np.nanmean(values, axis=0)) / deviations)


def describe_sample_removal() -> str:
    """Return a sentence that says what `remove_sample` would delete of real diners' data."""
    in_sample = {"restaurant__city__source": City.Source.SAMPLE}
    counts = {
        "saved place": SavedPlace.objects.filter(**in_sample).count(),
        "visit": Visit.objects.filter(city__source=City.Source.SAMPLE, batch=None).count(),
        "order": Order.objects.filter(**in_sample).exclude(batch__label=BATCH_LABEL).count(),
    }
    saves, visits, orders = (f"{n:,} {noun}{pluralize(n)}" for noun, n in counts.items())
    return f"Real diners lose {saves}, {visits} and {orders} in the sample towns."


def remove_sample() -> int:
    """Delete the sample's cities with all their history, and return their number.

    The cities are deleted last, so an interrupted removal can be run again.
    """
    with acquire_lock(IMPORT_LOCK):
        cities = City.objects.filter(source=City.Source.SAMPLE)
        restaurants = Restaurant.with_staged.filter(city__in=cities)
        batches = Batch.objects.filter(label=BATCH_LABEL).exclude(published_at=None)
        dependent_rows: list[QuerySet[Any]] = [
            Visit.with_staged.filter(city__in=cities),
            Order.with_staged.filter(restaurant__in=restaurants),
            Dish.with_staged.filter(restaurant__in=restaurants),
            Visitor.with_staged.filter(batch__in=batches),
            SavedPlace.objects.filter(restaurant__in=restaurants),
        ]
        for rows in dependent_rows:
            delete_in_batches(rows)
        with transaction.atomic():
            for rows in dependent_rows:
                rows.delete()  # those created meanwhile
            _detach_real_visits(restaurants)
            restaurants.delete()
            Category.objects.filter(batch__in=batches, dishes=None, aliases=None).delete()
            removed_count = cities.count()
            cities.delete()
            if not batches.exists():
                Batch.objects.create(label=BATCH_LABEL, published_at=timezone.now())
    return removed_count


def _detach_real_visits(restaurants: QuerySet[Restaurant]) -> None:
    """Keep the visits to real cities that started from one of `restaurants`, without that link."""
    events = Event.objects.filter(restaurant__in=restaurants)
    removed_ids = set(restaurants.values_list("pk", flat=True))
    for visit in Visit.with_staged.filter(pk__in=events.values("visit")):
        if visit.entry.get("like") in removed_ids:
            del visit.entry["like"]
            visit.save(update_fields=["entry"])
    events.update(restaurant=None)
