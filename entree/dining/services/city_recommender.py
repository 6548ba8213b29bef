"""All that ranks one city: its snapshot, its live model and the action scores."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from statistics import fmean

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _

from entree.catalogue.hours.schedule import to_local_time
from entree.catalogue.models import City, Restaurant
from entree.catalogue.snapshot import (
    CitySnapshot,
    update_snapshot,
)
from entree.catalogue.vocabulary import Vocabulary
from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.dining.cache import (
    cache_per_snapshot,
    precompute_snapshot_values,
)
from entree.dining.experiments import get_running_experiment
from entree.learning.models import ModelKind, ModelVersion
from entree.learning.registry import load_model_version
from entree.visits.references import ReferenceResolver
from entree.visits.state import CityRevisions
from recommender.constraints import has_open_now
from recommender.matching import Matching
from recommender.model import RestaurantModel
from recommender.ranking import Ranker
from recommender.scope import Scope
from recommender.visit import Action, Position, Visit

_PRICE_LEVELS: dict[str, float] = {
    **{symbol * level: level for symbol in "$€£¥₹" for level in range(1, 5)},
    **{str(level): level for level in range(1, 5)},
    **{"low": 1, "cheap": 1, "medium": 2, "moderate": 2, "high": 3.5, "expensive": 3.5},
}


@dataclass(frozen=True, eq=False)
class PendingChanges:
    """The changes to a city that the background thread has yet to apply."""

    city: City  # as it is now
    snapshot: CitySnapshot  # as it was before them
    restaurant_ids: set[int] | None  # None if any restaurant may have changed
    usable: np.ndarray  # per row; false where a restaurant is known to have changed or closed

    @cached_property
    def updated_snapshot(self) -> CitySnapshot:
        return update_snapshot(self.snapshot, self.city, self.restaurant_ids or ())


@dataclass(frozen=True, eq=False)
class CityRecommender:
    snapshot: CitySnapshot
    ranker: Ranker
    model_version: int | None  # `ModelVersion.pk`; None without a trained model
    scores: dict[Action, float]
    revisions: CityRevisions
    pending: PendingChanges | None = None
    _version_rankers: dict[int, Ranker | None] = field(default_factory=dict)
    _unlisted_names: dict[int, str | None] = field(default_factory=dict)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.load()

    @property
    def resolver(self) -> ReferenceResolver:
        return ReferenceResolver(self.snapshot.merged_ids)

    def resolve_tag(self, name: str) -> int:
        """Return the id of the tag that an import reads `name` as, or raise `ApplicationError`."""
        tag_id = self.snapshot.vocabulary.ids_by_name.get(normalize_name(name))
        if tag_id is None and (tag := self._vocabulary.find_tag(name)):
            tag_id = tag.pk
        if tag_id not in self.snapshot.catalogue.vocabulary:
            raise ApplicationError(
                _("There is no tag or cuisine called “{name}”.").format(name=name[:120])
            )
        return tag_id

    def parse_price(self, label: str) -> float | None:
        """Return the price level for `label`: one of the city's labels, "$$", "2" or "low"."""
        label = label.strip().casefold()
        level = _get_price_levels(self.snapshot).get(label) or _PRICE_LEVELS.get(label)
        if label and level is None:
            raise ApplicationError(f"“{label}” is not a price. Give 1 to 4, or “$” to “$$$$”.")
        return level

    def get_restaurant_name(self, restaurant_id: int) -> str | None:
        """Return the name of a restaurant of any city and status, or None if it was deleted."""
        if listing := self.snapshot.listings.get(restaurant_id):
            return listing.name
        if restaurant_id not in self._unlisted_names:
            names = Restaurant.objects.filter(pk=restaurant_id).values_list("name", flat=True)
            self._unlisted_names[restaurant_id] = names.first()
        return self._unlisted_names[restaurant_id]

    def match_constraints(
        self, visit: Visit, near: Position | None, scope: Scope | None = None
    ) -> Matching:
        """Evaluate the constraints of `visit` at the current time, for a diner at `near`."""
        open_mask = self.get_open_mask(timezone.now()) if has_open_now(visit) else None
        usable = scope.compute_mask(self.ranker.tag_index, near) if scope else None
        if self.pending:
            usable = self.pending.usable if usable is None else usable & self.pending.usable
        return self.ranker.match_constraints(visit, near, usable, open_mask)

    def compute_eligible_mask(self, must: tuple[int, ...]) -> np.ndarray:
        """Return a mask of the rows that can be shown, and are known to have all tags `must`."""
        mask = self.ranker.compute_eligible_mask(must)
        return mask & self.pending.usable if self.pending else mask

    def is_pending(self, restaurant_ids: Collection[int]) -> bool:
        """Return whether `snapshot` may be out of date for one of `restaurant_ids`."""
        if self.pending is None:
            return False
        changed_ids = self.pending.restaurant_ids
        return changed_ids is None or not changed_ids.isdisjoint(restaurant_ids)

    def get_current_snapshot(self, restaurant_ids: Collection[int] = ()) -> CitySnapshot:
        """Return a snapshot that is up to date for `restaurant_ids`, or else for the journal.

        Its rows may differ from those of `ranker`.
        """
        pending = self.pending
        if pending is None or (restaurant_ids and not self.is_pending(restaurant_ids)):
            return self.snapshot
        if pending.restaurant_ids:
            return pending.updated_snapshot
        if restaurant_ids:
            return update_snapshot(pending.snapshot, pending.city, restaurant_ids)
        return self.snapshot

    def get_version_ranker(self, version: ModelVersion) -> Ranker | None:
        """Return None if `version` ranks dishes, or cannot be read."""
        if version.kind == ModelKind.RESTAURANTS and version.pk not in self._version_rankers:
            model = load_model_version(version, RestaurantModel.from_arrays)
            ranker = Ranker(self.snapshot.catalogue, model) if model else None
            self._version_rankers[version.pk] = ranker
        return self._version_rankers.get(version.pk)

    def precompute_values(self) -> None:
        """Compute what requests would otherwise compute on first use."""
        precompute_snapshot_values(self.snapshot)
        experiment = get_running_experiment(self.snapshot.city.pk, self.revisions.model)
        for variant in experiment.variants.values() if experiment else ():
            if variant.model_version:
                self.get_version_ranker(variant.model_version)

    def get_open_mask(self, now: datetime) -> np.ndarray:
        """Return a mask of shape `(len(catalogue),)` of the restaurants known to be open `now`."""
        local_time = to_local_time(now, self.snapshot.city.time_zone or "UTC")
        return self.snapshot.lookup.compute_open_states(local_time) == 1


@cache_per_snapshot
def _get_price_levels(snapshot: CitySnapshot) -> dict[str, float]:
    """Return the mean level under each of the city's price labels, in lower case."""
    levels = defaultdict(list)
    for listing in snapshot.listings.values():
        if listing.price is not None and listing.price_label:
            levels[listing.price_label.casefold()].append(listing.price)
    return {label: fmean(prices) for label, prices in levels.items()}
