"""A snapshot of a city: the recommender's `Catalogue`, and the listing of each restaurant."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from django.urls import get_script_prefix

from entree.catalogue import models
from entree.catalogue.estimates import Estimate, Evidence, deserialize_estimates
from entree.catalogue.invalidation import NEARBY_DEGREES, NEARBY_KM, SMALL_CITY_SIZE
from entree.catalogue.lookup import CityLookup, TextIndexes
from entree.catalogue.selectors import get_merged_restaurant_ids, get_open_restaurants
from entree.catalogue.vocabulary import load_implied_diets
from entree.common.db import MAX_QUERY_PARAMETERS, read_batches
from entree.common.mappings import ExcludingMapping
from entree.common.text import normalize_name
from recommender.axes import Axis
from recommender.catalogue import Catalogue, Inferred, Place
from recommender.geography import compute_distances_km, to_unit_vectors
from recommender.visit import Position
from recommender.vocabulary import HIDDEN_FACETS, MUST_HAVE_FACETS, Facet, Tag, select_cuisines

_BORROWING_TARGET_SIZE = 40
_LISTING_FIELDS = (
    "name",
    "other_names",
    "price_label",
    "rating",
    "rating_label",
    "description",
    "address",
    "hours",
    "photo_url",
    "photo_key",
)
_OTHER_FIELDS = ("ref", "city__slug", "city__name", "chain", "price", "liveliness", "creativity")
_INFERENCE_FIELDS = ("inference__axes", "inference__tags", "inference__terms")

type InferredTags = tuple[tuple[Tag, tuple[Evidence, ...]], ...]


@dataclass(frozen=True, slots=True, eq=False)
class Listing:
    """The fields that a card shows. It is hashed by identity, so it can key a cache."""

    id: int
    ref: str
    city_slug: str  # differs from the snapshot's city if a small city borrows the restaurant
    city_name: str
    name: str
    price: float | None
    price_label: str
    rating: float | None
    rating_label: str
    description: str
    address: str
    hours: str
    photo_url: str
    position: Position | None
    cuisines: tuple[str, ...]
    tags: tuple[str, ...]
    # Neither `cuisines` nor `tags` holds an inferred tag.
    inferred_tags: InferredTags
    estimates: Mapping[str, Estimate]  # by `Axis.key`; a stated value outranks each
    other_names: str = ""
    photo_key: str = ""

    @property
    def public_id(self) -> str:
        return f"{self.city_slug}:{self.ref}"

    @property
    def url(self) -> str:
        return f"{get_script_prefix()}{self.city_slug}/{self.ref}/"


@dataclass(frozen=True, eq=False)
class TagVocabulary:
    """All of the site's tags. Snapshots with the same `City.vocabulary_revision` share it."""

    tags: dict[int, Tag]
    ids_by_name: dict[str, int]  # by normalized name or alias
    implied_ids: dict[int, int]  # from a diet to the broader one that it implies


@dataclass(frozen=True, eq=False)
class CitySnapshot:
    """`listings` has the rows of `catalogue`, less any that `exclude_listings` has removed."""

    city: models.City
    vocabulary: TagVocabulary
    catalogue: Catalogue
    listings: Mapping[int, Listing]
    listings_by_public_id: Mapping[str, Listing]
    merged_ids: dict[int, int]
    lookup: CityLookup

    def exclude_listings(self, ids: Collection[int]) -> CitySnapshot:
        """Return a view without the listings `ids`, which shares the catalogue."""
        public_ids = [self.listings[id_].public_id for id_ in ids]
        return replace(
            self,
            listings=ExcludingMapping(self.listings, ids),
            listings_by_public_id=ExcludingMapping(self.listings_by_public_id, public_ids),
        )


def load_snapshot(city: models.City) -> CitySnapshot:
    vocabulary = _load_vocabulary(city.vocabulary_revision)
    restaurants = get_open_restaurants().filter(Q(city=city) | Q(pk__in=_find_borrowed_ids(city)))
    places, listings = _read_restaurants(restaurants, city, vocabulary)
    return _assemble_snapshot(
        city,
        vocabulary,
        Catalogue(places, vocabulary.tags.values()),
        {listing.id: listing for listing in listings},
        {listing.public_id: listing for listing in listings},
    )


def update_snapshot(
    snapshot: CitySnapshot, city: models.City, ids: Collection[int]
) -> CitySnapshot:
    """Return `snapshot` with the restaurants `ids` read again, and all other listings reused.

    It equals `load_snapshot(city)` if nothing else has changed, and `city` borrows no restaurants.
    """
    vocabulary = _load_vocabulary(city.vocabulary_revision)
    changed = get_open_restaurants().filter(city=city, pk__in=ids)
    places, listings = _read_restaurants(changed, city, vocabulary)
    by_id, by_public_id = dict(snapshot.listings), dict(snapshot.listings_by_public_id)
    former_listings = [by_id.pop(id_) for id_ in ids if id_ in by_id]
    for listing in former_listings:
        del by_public_id[listing.public_id]
    by_id |= {listing.id: listing for listing in listings}
    by_public_id |= {listing.public_id: listing for listing in listings}
    tags = snapshot.catalogue.vocabulary | vocabulary.tags  # kept rows may have a deleted tag
    catalogue = snapshot.catalogue.replace_places(ids, places, tags.values())
    if indexes := snapshot.lookup.built_indexes:
        indexes = indexes.replace_restaurants(former_listings, listings)
    return _assemble_snapshot(city, vocabulary, catalogue, by_id, by_public_id, indexes)


def find_unlisted_ids(snapshot: CitySnapshot, ids: Collection[int] | None) -> set[int]:
    """Return those of `ids` (default all) that `snapshot` lists, but that are no longer open."""
    open_ids = get_open_restaurants().filter(city=snapshot.city).values_list("pk", flat=True)
    if ids is None:
        return snapshot.catalogue.row.keys() - set(open_ids)
    return {id_ for id_ in ids if id_ in snapshot.listings} - set(open_ids.filter(pk__in=ids))


def load_recommender_tags() -> dict[int, Tag]:
    related = defaultdict(list)
    for tag, other in models.Tag.related.through.objects.values_list("from_tag", "to_tag"):
        related[tag].append(other)
    stored = models.Tag.objects.values_list(
        "pk", "name", "facet", "liveliness", "creativity", "names_a_cuisine"
    )
    return {
        pk: Tag(pk, name, Facet(facet), liveliness, creativity, tuple(related[pk]), names_a_cuisine)
        for pk, name, facet, liveliness, creativity, names_a_cuisine in stored
    }


def get_cuisine_names(tags: Iterable[Tag]) -> tuple[str, ...]:
    """Omit diets: a kebab shop with vegetarian options is not a vegetarian restaurant."""
    return tuple(tag.name for tag in select_cuisines(tags) if tag.facet is not Facet.DIET)


def normalize_price(level: float | None) -> float | None:
    return None if level is None else (level - 0.5) / 4


def normalize_rating(rating: float | None) -> float | None:
    return None if rating is None else rating / 5


@lru_cache(maxsize=2)
def _load_vocabulary(revision: int) -> TagVocabulary:
    """`revision` is only the cache key."""
    tags = load_recommender_tags()
    aliases = models.TagAlias.objects.values_list("key", "tag")
    ids_by_name = dict(aliases) | {normalize_name(tag.name): tag.id for tag in tags.values()}
    implied_ids = {stricter: broader.pk for stricter, broader in load_implied_diets().items()}
    return TagVocabulary(tags, ids_by_name, implied_ids)


def _assemble_snapshot(
    city: models.City,
    vocabulary: TagVocabulary,
    catalogue: Catalogue,
    listings: dict[int, Listing],
    listings_by_public_id: dict[str, Listing],
    indexes: TextIndexes | None = None,
) -> CitySnapshot:
    rows = list(map(listings.__getitem__, catalogue.row))
    catalogue.lookup = lookup = CityLookup(rows, city.time_zone, vocabulary.ids_by_name, indexes)
    return CitySnapshot(
        city=city,
        vocabulary=vocabulary,
        catalogue=catalogue,
        listings=dict(zip(catalogue.row, rows, strict=True)),
        listings_by_public_id=listings_by_public_id,
        merged_ids=get_merged_restaurant_ids(city),
        lookup=lookup,
    )


def _read_restaurants(
    restaurants: QuerySet[models.Restaurant], city: models.City, vocabulary: TagVocabulary
) -> tuple[list[Place], list[Listing]]:
    places, listings = [], []
    fields = (*_OTHER_FIELDS, *_LISTING_FIELDS, *_INFERENCE_FIELDS, "latitude", "longitude")
    implied = vocabulary.implied_ids
    for batch in read_batches(restaurants, *fields, batch_size=MAX_QUERY_PARAMETERS):
        tags = _load_restaurant_tags([row[0] for row in batch], vocabulary.tags)
        for pk, *values in batch:
            row = dict(zip(fields, values, strict=True))
            broader = (vocabulary.tags[implied[tag.id]] for tag in tags[pk] if tag.id in implied)
            all_tags = tags[pk] + [tag for tag in broader if tag not in tags[pk]]
            row["estimates"] = deserialize_estimates(row["inference__axes"])
            row["inferred_tags"] = _resolve_inferred_tags(row, all_tags, vocabulary)
            places.append(_build_place(pk, row, all_tags, city.slug))
            listings.append(_build_listing(places[-1], row, all_tags, get_cuisine_names(tags[pk])))
    return places, listings


def _find_borrowed_ids(city: models.City) -> list[int]:
    """Return the ids of the nearest restaurants of other cities with the `source` of `city`."""
    if city.size >= SMALL_CITY_SIZE or city.latitude is None or city.longitude is None:
        return []
    band = (city.latitude - NEARBY_DEGREES, city.latitude + NEARBY_DEGREES)
    others = get_open_restaurants().filter(city__source=city.source, latitude__range=band)
    located = others.exclude(city=city).exclude(longitude=None)
    rows = np.array(located.values_list("pk", "latitude", "longitude")).reshape(-1, 3)
    distances = compute_distances_km(to_unit_vectors(rows[:, 1:]), (city.latitude, city.longitude))
    nearest = np.argsort(distances, kind="stable")[: _BORROWING_TARGET_SIZE - city.size]
    return [int(rows[row, 0]) for row in nearest if distances[row] <= NEARBY_KM]


def _load_restaurant_tags(
    restaurants: list[int], vocabulary: dict[int, Tag]
) -> dict[int, list[Tag]]:
    tags = defaultdict(list)
    tagged = models.RestaurantTag.objects.filter(restaurant__in=restaurants).order_by("pk")
    for restaurant, tag in tagged.values_list("restaurant", "tag"):
        if tag in vocabulary:  # the tag may have been created since the vocabulary was read
            tags[restaurant].append(vocabulary[tag])
    return tags


def _resolve_inferred_tags(
    row: dict[str, Any], stated: list[Tag], vocabulary: TagVocabulary
) -> InferredTags:
    """Return the inferred tags that still exist and that `stated` has not overtaken since."""
    resolved = {}
    for key, estimate in deserialize_estimates(row["inference__tags"]).items():
        tag = vocabulary.tags.get(vocabulary.ids_by_name.get(key, 0))
        if tag is None or tag in stated or tag.facet in MUST_HAVE_FACETS | HIDDEN_FACETS:
            continue
        if not (tag.is_cuisine and any(other.facet is Facet.CUISINE for other in stated)):
            resolved[tag] = estimate.evidence
    return tuple(resolved.items())


def _build_inferred(row: dict[str, Any]) -> Inferred:
    estimates = [row["estimates"].get(axis.key) for axis in Axis]
    return Inferred(
        values=tuple(estimate and estimate.value for estimate in estimates),
        answered_axes=tuple(
            axis for axis in Axis if estimates[axis] and estimates[axis].has_answers
        ),
        tags=tuple(tag.id for tag, _ in row["inferred_tags"]),
        terms=row["inference__terms"] or "",
    )


def _build_place(pk: int, row: dict[str, Any], tags: list[Tag], city_slug: str) -> Place:
    position = (row["latitude"], row["longitude"])
    inferred = _build_inferred(row)
    return Place(
        id=pk,
        name=row["name"],
        tags=(*(tag.id for tag in tags), *inferred.tags),
        price=normalize_price(row["price"]),
        quality=normalize_rating(row["rating"]),
        liveliness=row["liveliness"],
        creativity=row["creativity"],
        position=None if None in position else position,
        chain=normalize_name(row["chain"] or row["name"]),
        is_local=row["city__slug"] == city_slug,
        inferred=inferred,
    )


def _build_listing(
    place: Place, row: dict[str, Any], tags: list[Tag], cuisines: tuple[str, ...]
) -> Listing:
    return Listing(
        id=place.id,
        ref=row["ref"],
        city_slug=row["city__slug"],
        city_name=row["city__name"],
        price=row["price"],
        position=place.position,
        cuisines=cuisines,
        inferred_tags=row["inferred_tags"],
        estimates=row["estimates"],
        tags=tuple(t.name for t in tags if t.facet not in (*HIDDEN_FACETS, Facet.CUISINE)),
        **{field: row[field] for field in _LISTING_FIELDS},
    )
