"""The other branches of a restaurant's chain. A screen shows at most one branch of a chain."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from entree.accounts.preferences import find_unmet_must_haves
from entree.catalogue.snapshot import Listing
from entree.dining.presenters.cards import format_distance
from entree.dining.services import CityRecommender
from recommender.geography import compute_distances_km

MAX_BRANCHES = 100


class Branch(NamedTuple):
    listing: Listing
    distance: str  # empty if either position is unknown
    unmet_must_haves: Sequence[str]


def list_other_branches(
    recommender: CityRecommender, listing: Listing, must_haves: Mapping[int, str]
) -> list[Branch]:
    """Return the `MAX_BRANCHES` other open branches nearest to `listing`, sorted by distance.

    Branches that fail one of `must_haves` (tag id to name) come last.
    """
    snapshot, tag_index = recommender.snapshot, recommender.ranker.tag_index
    own_row = snapshot.catalogue.row[listing.id]
    places, chain_rows = snapshot.catalogue.places, tag_index.get_chain_rows(own_row)
    rows = np.array(
        [row for row in chain_rows if row != own_row and places[row].id in snapshot.listings], int
    )
    origin = listing.position or (np.nan, np.nan)
    distances_km = compute_distances_km(tag_index.unit_vectors[:, rows], origin)
    order = distances_km.argsort(kind="stable")[:MAX_BRANCHES]
    ids = snapshot.catalogue.ids[rows[order]].tolist()
    unmet = find_unmet_must_haves(must_haves, ids)
    branches = [
        Branch(
            snapshot.listings[id_], "" if np.isnan(km) else format_distance(km), unmet.get(id_, ())
        )
        for id_, km in zip(ids, distances_km[order], strict=True)
    ]
    return sorted(branches, key=lambda branch: bool(branch.unmet_must_haves))
