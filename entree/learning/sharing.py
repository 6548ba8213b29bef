"""What the site's best-trained city has learned about tags and critiques, for its other cities."""

import logging
from functools import lru_cache

from django.db.models import QuerySet

from entree.catalogue.invalidation import invalidate_city_models
from entree.catalogue.models import City
from entree.learning.models import ModelKind, ModelVersion
from recommender.model import RestaurantModel
from recommender.storage import (
    CorruptModelError,
    IncompatibleModelError,
    pack_arrays,
    unpack_arrays,
)
from recommender.training.validation import TrainingResult

MIN_SHARING_VISITORS = 200
logger = logging.getLogger(__name__)


def store_shared_model(version: ModelVersion, result: TrainingResult) -> None:
    """Store the shared part of `version`, and reload the cities that will serve with it.

    The sample's history is invented, so it is not shared.
    """
    is_sample = version.city.source == City.Source.SAMPLE
    if not result.shared_arrays or result.visitor_count < MIN_SHARING_VISITORS or is_sample:
        return
    ModelVersion.objects.filter(pk=version.pk).update(
        shared_arrays=pack_arrays(result.shared_arrays), visitor_count=result.visitor_count
    )
    if _get_sharing_versions().values_list("pk", flat=True).first() == version.pk:
        trained_ids = _get_live_versions().values("city")
        invalidate_city_models(
            City.objects.exclude(pk__in=trained_ids).values_list("pk", flat=True)
        )


def load_shared_model(city_id: int) -> RestaurantModel:
    """Return the model that `city_id` starts from, which is untrained if no other city leads."""
    source = _get_sharing_versions().values_list("city", "shared_arrays").first()
    if source is None or source[0] == city_id:
        return RestaurantModel()
    try:
        return _deserialize_model(bytes(source[1] or b""))
    except (CorruptModelError, IncompatibleModelError) as error:
        logger.error("The shared model of city %s is skipped. %s", source[0], error)
        return RestaurantModel()


@lru_cache(maxsize=1)  # thousands of towns share it
def _deserialize_model(packed_arrays: bytes) -> RestaurantModel:
    return RestaurantModel.from_arrays(unpack_arrays(packed_arrays))


def _get_live_versions() -> QuerySet[ModelVersion]:
    return ModelVersion.objects.filter(kind=ModelKind.RESTAURANTS, status=ModelVersion.Status.LIVE)


def _get_sharing_versions() -> QuerySet[ModelVersion]:
    return _get_live_versions().filter(visitor_count__gt=0).order_by("-visitor_count", "pk")
