"""A city's browsable lists: its cuisines and neighbourhoods, and the restaurants that match."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from django.urls import reverse

from entree.catalogue.snapshot import CitySnapshot, Listing
from entree.common.text import normalize_name
from entree.dining.cache import cache_per_snapshot
from entree.dining.presenters.cards import format_street
from entree.dining.services import CityRecommender, VisitInput, build_entry
from entree.imports.slugs import SlugAllocator, make_slug
from recommender.ranking import rank_matches
from recommender.visit import Visit
from recommender.vocabulary import MUST_HAVE_FACETS, Facet

type GroupKind = Literal["cuisine", "neighbourhood"]

# A part of an address names a neighbourhood if this many addresses, but not most, end in it.
_MIN_DISTRICT_SIZE, _MAX_DISTRICT_SHARE = 2, 0.8


class Bounds(NamedTuple):
    """The edges of a map, in degrees."""

    west: float
    south: float
    east: float
    north: float


@dataclass(frozen=True, eq=False)
class Group:
    """The restaurants of one cuisine or neighbourhood."""

    kind: GroupKind
    name: str
    slug: str
    city_slug: str
    restaurant_ids: np.ndarray
    is_tag: bool  # false for a neighbourhood that only addresses name

    @property
    def url(self) -> str:
        return reverse(f"browse_{self.kind}", args=[self.city_slug, self.slug])


@cache_per_snapshot
def get_groups(snapshot: CitySnapshot) -> dict[GroupKind, dict[str, Group]]:
    """Return the groups of each kind by slug, the largest first."""
    catalogue, cuisines, locations = snapshot.catalogue, {}, {}
    tagged = catalogue.tagged.tocsc()
    for tag, rows in zip(catalogue.tags, np.split(tagged.indices, tagged.indptr[1:]), strict=False):
        if tag.facet is Facet.LOCATION:
            locations[tag.name] = catalogue.ids[rows]
        elif tag.is_cuisine and tag.facet not in MUST_HAVE_FACETS:
            cuisines[tag.name] = catalogue.ids[rows]
    districts = _find_districts(snapshot.listings.values(), excluded_names=locations)
    return {
        "cuisine": _build_groups("cuisine", snapshot, cuisines, {}),
        "neighbourhood": _build_groups("neighbourhood", snapshot, locations, districts),
    }


def find_matching_rows(
    recommender: CityRecommender, visit_input: VisitInput, groups: Iterable[Group]
) -> np.ndarray:
    """Return the catalogue rows in all `groups` that satisfy `visit_input`, as a visit ranks."""
    visit = Visit(replace(build_entry(recommender, visit_input), open_now=visit_input.open_now))
    rows = rank_matches(recommender.ranker, recommender.match_constraints(visit, None))
    for group in groups:
        rows = rows[np.isin(recommender.snapshot.catalogue.ids[rows], group.restaurant_ids)]
    return rows


def select_located_rows(
    recommender: CityRecommender, rows: np.ndarray, bounds: Bounds | None = None
) -> np.ndarray:
    """Return those of `rows` that have a position, within `bounds` if it is given."""
    x, y, z = recommender.ranker.tag_index.unit_vectors[:, rows]
    if bounds is None:
        return rows[np.isfinite(z)]
    latitudes, longitudes = np.degrees(np.arcsin(z)), np.degrees(np.arctan2(y, x))
    is_within = (bounds.south <= latitudes) & (latitudes <= bounds.north)
    return rows[is_within & (bounds.west <= longitudes) & (longitudes <= bounds.east)]


def sort_rows_by_name(snapshot: CitySnapshot, rows: np.ndarray) -> np.ndarray:
    return rows[np.argsort(_rank_names(snapshot)[rows], kind="stable")]


@cache_per_snapshot
def _rank_names(snapshot: CitySnapshot) -> np.ndarray:
    """Return each catalogue row's rank by normalized name. Equal names have equal ranks."""
    keys = [normalize_name(place.name) for place in snapshot.catalogue.places]
    ranks = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([ranks[key] for key in keys], dtype=np.int32)


def _find_districts(
    listings: Iterable[Listing], excluded_names: Iterable[str]
) -> dict[str, np.ndarray]:
    """Return restaurant ids by the district in their addresses, where imports put that column."""
    addressed = [listing for listing in listings if listing.address]
    ids_by_spelling = defaultdict(list)
    for listing in addressed:
        name = format_street(listing.address, listing.city_name).partition(", ")[2]
        ids_by_spelling[name].append(listing.id)
    excluded_keys = set(map(normalize_name, excluded_names))
    names: dict[str, str] = {}
    ids_by_name = defaultdict(list)
    for name, ids in ids_by_spelling.items():
        key = normalize_name(name)
        if key and key not in excluded_keys and not any(map(str.isdigit, name)):
            ids_by_name[names.setdefault(key, name)].extend(ids)
    max_size = _MAX_DISTRICT_SHARE * len(addressed)
    return {
        name: np.array(ids)
        for name, ids in ids_by_name.items()
        if _MIN_DISTRICT_SIZE <= len(ids) <= max_size
    }


def _build_groups(
    kind: GroupKind,
    snapshot: CitySnapshot,
    ids_by_tag: dict[str, np.ndarray],
    ids_by_district: dict[str, np.ndarray],
) -> dict[str, Group]:
    slugs = SlugAllocator()
    groups = [
        Group(
            kind=kind,
            name=name,
            slug=slugs.allocate_slug(make_slug(name, kind)),
            city_slug=snapshot.city.slug,
            restaurant_ids=ids,
            is_tag=name in ids_by_tag,
        )
        for name, ids in sorted((ids_by_district | ids_by_tag).items())
    ]
    groups.sort(key=lambda group: -len(group.restaurant_ids))
    return {group.slug: group for group in groups}
