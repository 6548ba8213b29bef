"""The model registry: storing versions, choosing the one that serves, and rolling back.

Each write starts with `invalidate_city_models`, whose row lock serializes the writes of a city.
"""

import logging
from collections.abc import Callable

from django.conf import settings
from django.db import transaction
from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone

from entree.catalogue.invalidation import invalidate_city_models
from entree.catalogue.models import City
from entree.common.exceptions import ApplicationError
from entree.learning.models import ModelKind, ModelVersion
from recommender.dishes.model import DishModel
from recommender.model import RestaurantModel
from recommender.storage import (
    Arrays,
    CorruptModelError,
    IncompatibleModelError,
    is_finite,
    pack_arrays,
    unpack_arrays,
)
from recommender.training.validation import TrainingResult, ValidationResult

Status = ModelVersion.Status
logger = logging.getLogger(__name__)

_DESERIALIZERS: dict[str, Callable[[Arrays], object]] = {
    ModelKind.RESTAURANTS: RestaurantModel.from_arrays,
    ModelKind.DISHES: DishModel.from_arrays,
}
_NOT_FINITE = "The model holds values that are not finite."


def get_versions(city_id: int, kind: str) -> QuerySet[ModelVersion]:
    """Return a city's versions of `kind`, newest first, with `arrays` deferred."""
    return ModelVersion.objects.filter(city=city_id, kind=kind).defer("arrays").order_by("-pk")


def filter_predecessors(
    versions: QuerySet[ModelVersion], version_id: object
) -> QuerySet[ModelVersion]:
    """Return the `versions` that have served and are older than `version_id`, last served first."""
    predecessors = versions.filter(status=Status.RETIRED, pk__lt=version_id)
    return predecessors.order_by(F("promoted_at").desc(nulls_last=True), "-pk")


def load_live_model[Model](
    city_id: int, kind: str, deserialize: Callable[[Arrays], Model]
) -> tuple[int, Model] | None:
    """Return `(version_id, deserialize(arrays))` of the version to serve, or None if none can.

    A corrupt live version is marked so, and its predecessor is promoted. An incompatible one is
    only skipped: nothing is written, so the release that can read it still serves it.
    """
    versions = get_versions(city_id, kind)
    while live := versions.filter(status=Status.LIVE).defer(None).first():
        try:
            return live.pk, _deserialize_version(live, deserialize)
        except CorruptModelError as error:
            logger.error("%s is corrupt, and is replaced by its predecessor. %s", live, error)
            _replace_corrupt_version(live, str(error))
        except IncompatibleModelError as error:
            logger.error("%s is incompatible with this release, and is skipped. %s", live, error)
            for version in filter_predecessors(versions, live.pk):
                if (model := load_model_version(version, deserialize)) is not None:
                    return version.pk, model
            break
    return None


def load_live_arrays(city_id: int, kind: str) -> Arrays | None:
    """Return the arrays of the version that `load_live_model` serves."""

    def check_arrays(arrays: Arrays) -> Arrays:
        _DESERIALIZERS[kind](arrays)
        return arrays

    live = load_live_model(city_id, kind, check_arrays)
    return live[1] if live else None


def load_model_version[Model](
    version: ModelVersion, deserialize: Callable[[Arrays], Model]
) -> Model | None:
    """Return `deserialize(arrays)`, or None if `version` is corrupt, incompatible or pruned."""
    try:
        return _deserialize_version(version, deserialize)
    except CorruptModelError, IncompatibleModelError, ModelVersion.DoesNotExist:
        return None


def register_version(city: City, kind: str, result: TrainingResult) -> ModelVersion:
    """Store `result`, and promote it if it passed validation and no rollback is held."""
    validation = result.validation
    if not is_finite(result.arrays):
        validation = ValidationResult(False, _NOT_FINITE)
    data = pack_arrays(result.arrays)
    with transaction.atomic():
        invalidate_city_models([city.pk])
        versions = get_versions(city.pk, kind)
        if validation.passed:
            _retire_waiting_versions(versions)
        version = ModelVersion.objects.create(
            city=city,
            kind=kind,
            status=Status.WAITING if validation.passed else Status.REJECTED,
            reason=validation.reason,
            figures=result.metrics,
            arrays=data,
        )
        if validation.passed and not versions.filter(held=True).exists():
            _promote_version(version)
        _prune_versions(versions)
    return version


@transaction.atomic
def roll_back_model(city: City, kind: str, version_id: int | None = None) -> ModelVersion:
    """Serve `version_id`, or the live version's predecessor, until `release_rollback`.

    The version that was live waits, and serves again on release unless a retrain supersedes it.
    """
    invalidate_city_models([city.pk])
    versions = get_versions(city.pk, kind)
    live = versions.filter(status=Status.LIVE).first()
    if version_id is None:
        candidates = filter_predecessors(versions, live.pk if live else 0)
    else:
        unusable = [Status.REJECTED, Status.CORRUPT]
        candidates = versions.filter(pk=version_id).exclude(status__in=unusable)
    for version in candidates:
        if load_model_version(version, _DESERIALIZERS[kind]) is not None:
            versions.filter(status=Status.LIVE, held=False).update(status=Status.WAITING)
            _promote_version(version, held=True)
            return version
    description = "earlier version" if version_id is None else f"usable version {version_id}"
    raise ApplicationError(f"{city.name} has no {description} of its {kind} model.")


@transaction.atomic
def release_rollback(city: City, kind: str) -> ModelVersion | None:
    """End a rollback. Promotes and returns the newest waiting version, if there is one."""
    invalidate_city_models([city.pk])
    versions = get_versions(city.pk, kind)
    versions.update(held=False)
    if waiting := versions.filter(status=Status.WAITING).first():
        _promote_version(waiting)
        _retire_waiting_versions(versions)
    return waiting


def _deserialize_version[Model](
    version: ModelVersion, deserialize: Callable[[Arrays], Model]
) -> Model:
    arrays = unpack_arrays(bytes(version.arrays))
    if not is_finite(arrays):
        raise CorruptModelError(_NOT_FINITE)
    try:
        return deserialize(arrays)
    except CorruptModelError, IncompatibleModelError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        # The archive's checksums matched, so the fault may lie in this release's code.
        raise IncompatibleModelError(f"Deserialization raised {error!r}.") from error


@transaction.atomic
def _replace_corrupt_version(corrupt: ModelVersion, reason: str) -> None:
    invalidate_city_models([corrupt.city_id])
    versions = get_versions(corrupt.city_id, corrupt.kind)
    still_live = versions.filter(pk=corrupt.pk, status=Status.LIVE)
    if still_live.update(status=Status.CORRUPT, held=False, reason=reason):
        if predecessor := filter_predecessors(versions, corrupt.pk).first():
            _promote_version(predecessor, held=corrupt.held)
        elif waiting := versions.filter(status=Status.WAITING).first():
            _promote_version(waiting)


def _promote_version(version: ModelVersion, held: bool = False) -> None:
    live = get_versions(version.city_id, version.kind).filter(status=Status.LIVE)
    live.update(status=Status.RETIRED, held=False)
    version.status, version.held, version.promoted_at = Status.LIVE, held, timezone.now()
    version.save(update_fields=["status", "held", "promoted_at"])


def _retire_waiting_versions(versions: QuerySet[ModelVersion]) -> None:
    """Only a version that has served is retired, and so becomes a default target of rollbacks."""
    never_served = When(promoted_at=None, then=Value(Status.SUPERSEDED))
    status = Case(never_served, default=Value(Status.RETIRED))
    versions.filter(status=Status.WAITING).update(status=status)


def _prune_versions(versions: QuerySet[ModelVersion]) -> None:
    """Keep `ENTREE_KEEP_VERSIONS` of each status, so that failures cannot evict good versions."""
    limit = settings.ENTREE_KEEP_VERSIONS
    for status in (Status.RETIRED, Status.SUPERSEDED, Status.REJECTED, Status.CORRUPT):
        with_status = versions.filter(status=status)
        order = F("promoted_at").desc(nulls_last=True), "-pk"
        creation_times = list(with_status.order_by(*order).values_list("pk", "created_at"))
        retained_ids = [pk for pk, _ in creation_times[:limit]]
        if status == Status.RETIRED:
            # A busy city retrains often, and a bad model may take a day or two to notice.
            last_by_day = {created_at.date(): pk for pk, created_at in sorted(creation_times)}
            retained_ids += list(last_by_day.values())[-limit:]
        # A version with a variant is serving in a running experiment.
        with_status.exclude(pk__in=retained_ids).filter(variants=None).delete()
