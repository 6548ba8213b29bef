"""The choices that a city's forms offer, computed once for each snapshot."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

import numpy as np

from entree.accounts.preferences import MUST_HAVE_FACETS
from entree.catalogue.snapshot import CitySnapshot, Listing
from entree.dining.cache import cache_per_snapshot
from entree.dining.presenters.cards import format_price, get_price_level
from recommender.axes import Axis
from recommender.geography import compute_distances_km, to_unit_vectors
from recommender.vocabulary import HIDDEN_FACETS, Facet

_STARTING_POINT_COUNT = 4
_STARTING_POINT_CANDIDATE_COUNT = 100


@dataclass(frozen=True, slots=True)
class TagOption:
    id: int
    name: str


@dataclass(frozen=True, eq=False)
class CityOptions:
    """Each list of tags is sorted by descending frequency in the city."""

    cuisines: list[TagOption]
    atmospheres: list[TagOption]
    occasions: list[TagOption]
    must_haves: list[TagOption]  # the diet and access facets
    amenities: list[TagOption]
    features: list[TagOption]  # every tag that a diner can request, except the cuisines
    prices: list[tuple[int, str]]  # (level, its most common label); empty if price cannot filter
    has_ratings: bool
    has_descriptions: bool
    has_hours: bool
    has_positions: bool


@cache_per_snapshot
def get_city_options(snapshot: CitySnapshot) -> CityOptions:
    catalogue, listings = snapshot.catalogue, snapshot.listings.values()
    counts = dict(zip(catalogue.tags, catalogue.tagged.getnnz(axis=0).tolist(), strict=True))
    tags = sorted(counts, key=lambda tag: (-counts[tag], tag.name))

    def list_options(facets: Collection[Facet]) -> list[TagOption]:
        return [TagOption(tag.id, tag.name) for tag in tags if tag.facet in facets]

    return CityOptions(
        # A diet that also names a cuisine is offered only as a must-have.
        cuisines=[
            TagOption(tag.id, tag.name)
            for tag in tags
            if tag.is_cuisine and tag.facet not in MUST_HAVE_FACETS
        ],
        atmospheres=list_options({Facet.ATMOSPHERE}),
        occasions=list_options({Facet.OCCASION}),
        must_haves=list_options(MUST_HAVE_FACETS),
        amenities=list_options({Facet.AMENITY}),
        features=list_options(set(Facet) - HIDDEN_FACETS - {Facet.CUISINE, Facet.CAVEAT}),
        prices=_list_price_levels(snapshot),
        has_ratings=bool(catalogue.axes.enabled[Axis.QUALITY]),
        has_descriptions=any(listing.description for listing in listings),
        has_hours=bool(snapshot.city.time_zone) and any(listing.hours for listing in listings),
        has_positions=any(listing.position for listing in listings),
    )


def select_starting_points(snapshot: CitySnapshot, eligible_mask: np.ndarray) -> list[int]:
    """Return the ids of a few restaurants to start a visit from, varied in price and cuisine.

    `eligible_mask` has one element for each catalogue row; false excludes the restaurant.
    """
    rows = snapshot.catalogue.row
    eligible = (
        listing for listing in _rank_starting_points(snapshot) if eligible_mask[rows[listing.id]]
    )
    candidates = list(islice(eligible, _STARTING_POINT_CANDIDATE_COUNT))
    selected: list[Listing] = []

    def measure_novelty(candidate: Listing) -> tuple[bool, ...]:
        level = get_price_level(candidate.price or 0)
        return (
            candidate.city_slug == snapshot.city.slug,
            all(candidate.name != other.name for other in selected),
            bool(candidate.cuisines)
            and all(set(candidate.cuisines).isdisjoint(other.cuisines) for other in selected),
            level > 0 and all(level != get_price_level(other.price or 0) for other in selected),
        )

    while candidates and len(selected) < _STARTING_POINT_COUNT:
        selected.append(max(candidates, key=measure_novelty))  # the first wins a tie
        candidates.remove(selected[-1])
    return [listing.id for listing in selected]


def _list_price_levels(snapshot: CitySnapshot) -> list[tuple[int, str]]:
    labels: dict[int, Counter[str]] = defaultdict(Counter)
    for listing in snapshot.listings.values():
        if listing.price is not None:
            labels[get_price_level(listing.price)][format_price(listing)] += 1
    if len(labels) < 2 or not snapshot.catalogue.axes.enabled[Axis.PRICE]:
        return []
    # A label can span two levels, and two choices must not read the same.
    levels_by_label: dict[str, int] = {}
    for level in sorted(labels):
        unused = (label for label, _ in labels[level].most_common() if label not in levels_by_label)
        levels_by_label.setdefault(next(unused, "$" * level), level)
    return [(level, label) for label, level in levels_by_label.items()]


@cache_per_snapshot
def _rank_starting_points(snapshot: CitySnapshot) -> list[Listing]:
    """Sort by rating; ties prefer non-chains, full listings, common cuisines and the centre."""
    city, has_ratings = snapshot.city, get_city_options(snapshot).has_ratings
    listings = list(snapshot.listings.values())
    name_counts = Counter(listing.name for listing in listings)
    cuisine_counts = Counter(name for listing in listings for name in listing.cuisines)
    highest_counts = {
        cuisines: max((cuisine_counts[name] for name in cuisines), default=0)
        for cuisines in {listing.cuisines for listing in listings}
    }
    positions = np.array([listing.position or (np.nan, np.nan) for listing in listings])
    centre = np.array([city.latitude, city.longitude], dtype=float)
    keys = [
        [listing.city_slug != city.slug for listing in listings],
        [-(listing.rating or 0) * has_ratings for listing in listings],
        [name_counts[listing.name] > 1 for listing in listings],
        [
            [listing.photo_url, listing.description, listing.hours, listing.address].count("")
            for listing in listings
        ],
        [-highest_counts[listing.cuisines] for listing in listings],
        compute_distances_km(to_unit_vectors(positions.reshape(-1, 2)), tuple(centre)),
    ]
    return [listings[index] for index in np.lexsort(np.array(keys[::-1])).tolist()]
