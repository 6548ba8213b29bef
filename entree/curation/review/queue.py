"""The order in which a city's restaurants are reviewed: most shown and least certain first."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entree.catalogue.models import City
from entree.catalogue.snapshot import CitySnapshot
from entree.curation.models import DailyStatistics
from entree.dining.cache import get_or_load
from entree.dining.services import CityRecommender, get_city_recommender
from entree.inference.models import Review
from recommender.axes import Axis

_CACHE_SECONDS = 300  # each review changes the city's revision, but hardly the order
_MAX_STATISTICS_ROWS = 30_000  # the latest say what is shown most
_PRIOR_CONFIDENCE = 0.1  # of a value that rests on weak tags or similar restaurants


@dataclass(frozen=True)
class ReviewQueue:
    snapshot: CitySnapshot
    ordered_ids: np.ndarray  # may be `_CACHE_SECONDS` old

    def list_pending_ids(self, skipped_ids: Sequence[int] = ()) -> list[int]:
        """Return the ids that have no review yet, with `skipped_ids` last."""
        reviews = Review.objects.filter(restaurant__city=self.snapshot.city)
        is_reviewed = np.isin(self.ordered_ids, list(reviews.values_list("restaurant", flat=True)))
        listings = self.snapshot.listings
        pending = dict.fromkeys(
            pk for pk in self.ordered_ids[~is_reviewed].tolist() if pk in listings
        )
        for pk in skipped_ids:
            if pk in pending:
                pending[pk] = pending.pop(pk)
        return list(pending)


def get_review_queue(city: City) -> ReviewQueue:
    recommender = get_city_recommender(city)
    ordered_ids = get_or_load(
        ("review queue", city.pk),
        (city.model_revision, city.size, time.time() // _CACHE_SECONDS),
        load=lambda: _order_restaurants(city, recommender),
        estimate_bytes=lambda ids: ids.nbytes,
    )
    return ReviewQueue(recommender.snapshot, ordered_ids)


def _order_restaurants(city: City, recommender: CityRecommender) -> np.ndarray:
    shown = DailyStatistics.objects.filter(
        metric=DailyStatistics.Metric.SHOWN, is_logged=False, city=city
    )
    latest = shown.order_by("-day").values_list("restaurant", "count")[:_MAX_STATISTICS_ROWS]
    ids, counts = np.array(list(latest), dtype=np.int64).reshape(-1, 2).T
    catalogue = recommender.snapshot.catalogue
    rows = catalogue.find_rows(ids)
    shown_counts = np.bincount(rows[rows >= 0], counts[rows >= 0], minlength=len(catalogue))
    priorities = (1 + shown_counts) * _compute_uncertainties(recommender.snapshot)
    priorities *= recommender.ranker.tag_index.local_mask
    order = np.argsort(-priorities, kind="stable")[: np.count_nonzero(priorities)]
    return catalogue.ids[order]


def _compute_uncertainties(snapshot: CitySnapshot) -> np.ndarray:
    """Return each row's sum over the axes of 0 for a stated value, up to 1 for an unknown one."""
    catalogue, axes = snapshot.catalogue, snapshot.catalogue.axes
    uncertainties = np.isnan(axes.values).astype(float)
    for axis in Axis:
        key = axis.key
        if not axes.enabled[axis]:
            uncertainties[axis] = [getattr(place, key) is None for place in catalogue.places]
        listings = map(snapshot.listings.get, catalogue.ids[axes.inferred[axis]].tolist())
        estimates = (listing and listing.estimates.get(key) for listing in listings)
        uncertainties[axis, axes.inferred[axis]] = [
            1 - (estimate.confidence if estimate else _PRIOR_CONFIDENCE) for estimate in estimates
        ]
    return uncertainties.sum(axis=0)
