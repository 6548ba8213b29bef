"""One retrain of one city, from the history in the database to a registered version."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone

from entree.catalogue.models import City
from entree.catalogue.snapshot import load_snapshot
from entree.common.db import is_outage
from entree.common.exceptions import ApplicationError
from entree.common.locks import Lock, acquire_lock
from entree.learning.models import ModelKind, ModelVersion, TrainingState
from entree.learning.registry import load_live_arrays, register_version
from entree.learning.sharing import load_shared_model, store_shared_model
from entree.visits.history import load_history
from entree.visits.models import Event, Order, OrderLine, Visit
from entree.visits.orders.selectors import load_orders_and_menus
from entree.visits.selectors import get_action_scores
from recommender.storage import Arrays
from recommender.training.dishes.settings import DishSettings
from recommender.training.settings import TrainingSettings
from recommender.training.validation import InsufficientDataError, TrainingResult

State = TrainingState.State


@dataclass(frozen=True)
class TrainingSource:
    """The tables that one kind of model learns from, and the functions that train it."""

    train: Callable[[City, Arrays | None, Any], TrainingResult]  # city, live arrays, settings
    build_settings: Callable[[Mapping[str, Any]], Any]  # from a city's tuned settings
    records: QuerySet[Any]  # events or order lines
    parents: QuerySet[Any]  # the visits or orders that contain them
    parent_lookup: str  # from a record to its parent
    city_lookup: str  # from a parent to its city
    other_kind: str | None = None  # a kind whose records this one also learns from

    def get_cities_with_history(self) -> QuerySet[City]:
        cities = City.objects.filter(
            Exists(self.parents.filter(**{self.city_lookup: OuterRef("pk")}))
        )
        if self.other_kind:
            cities |= TRAINING_SOURCES[self.other_kind].get_cities_with_history()
        return cities

    def get_latest_record_id(self) -> int:
        return self.records.aggregate(latest=Max("pk"))["latest"] or 0

    def get_city_ids_since(self, record_id: int) -> QuerySet[Any]:
        """Return the city id of each record newer than `record_id`, with duplicates."""
        return self.records.filter(pk__gt=record_id).values_list(self._record_city, flat=True)

    def count_records_since(self, record_id: int, city_id: int, limit: int) -> int:
        """Count the records of `city_id` that are newer than `record_id`, up to `limit`."""
        records = self.get_city_ids_since(record_id).filter(**{self._record_city: city_id})
        return records[:limit].count()

    @property
    def _record_city(self) -> str:
        return f"{self.parent_lookup}__{self.city_lookup}"


def build_training_settings(tuned_settings: Mapping[str, Any]) -> TrainingSettings:
    """Combine `ENTREE_TRAINING`, a city's `tuned_settings` and the event scores."""
    try:
        values = {**settings.ENTREE_TRAINING, **tuned_settings}
        return TrainingSettings.from_mapping(values, get_action_scores())
    except (TypeError, ValueError) as error:
        message = f"Check ENTREE_TRAINING and the city's tuned settings. {error}"
        raise ApplicationError(message) from error


def _build_dish_settings(tuned_settings: Mapping[str, Any]) -> DishSettings:
    try:
        return DishSettings.from_mapping(tuned_settings)
    except (TypeError, ValueError) as error:
        raise ApplicationError(f"Check the city's tuned settings. {error}") from error


# Both import their trainer late, to keep pandas, LightFM and implicit out of web processes.
def _train_restaurants(
    city: City, live_arrays: Arrays | None, training_settings: TrainingSettings
) -> TrainingResult:
    from recommender.training.restaurants import train_and_validate  # noqa: PLC0415

    catalogue, shared_model = load_snapshot(city).catalogue, load_shared_model(city.pk)
    training_settings = replace(training_settings, shared_factors=shared_model.visit_factors)
    return train_and_validate(catalogue, load_history(city), live_arrays, training_settings)


def _train_dishes(
    city: City, live_arrays: Arrays | None, dish_settings: DishSettings
) -> TrainingResult:
    from recommender.training.dishes.trainer import train_dish_model  # noqa: PLC0415

    return train_dish_model(*load_orders_and_menus(city), live_arrays, dish_settings)


TRAINING_SOURCES: dict[str, TrainingSource] = {
    ModelKind.RESTAURANTS: TrainingSource(
        train=_train_restaurants,
        build_settings=build_training_settings,
        records=Event.objects.all(),
        parents=Visit.objects.all(),
        parent_lookup="visit",
        city_lookup="city",
        other_kind=ModelKind.DISHES,
    ),
    ModelKind.DISHES: TrainingSource(
        train=_train_dishes,
        build_settings=_build_dish_settings,
        records=OrderLine.objects.all(),
        parents=Order.objects.all(),
        parent_lookup="order",
        city_lookup="restaurant__city",
    ),
}


def retrain_model(city: City, kind: str, *, wait: bool = False) -> ModelVersion:
    """Train, validate and register a version, and record the outcome in `TrainingState`.

    Raises `InsufficientDataError` if there is too little history, and, unless `wait` is true,
    `LockUnavailableError` while the same model is being retrained. After a database outage the
    state stays RUNNING and no record counts as seen, so that the worker runs it again.
    """
    source = TRAINING_SOURCES[kind]
    with acquire_lock(get_training_lock(city.pk, kind), wait=wait):
        training, _ = TrainingState.objects.get_or_create(city=city, kind=kind)
        set_training_state(training, State.RUNNING)
        start_time, latest_record_id = time.monotonic(), source.get_latest_record_id()

        def record_outcome(state: State, message: str) -> None:
            row = TrainingState.objects.filter(pk=training.pk)
            row.update(
                message=message,
                seen_until=latest_record_id,
                seconds=time.monotonic() - start_time,
                changed_at=timezone.now(),
            )
            row.filter(state=State.RUNNING).update(state=state)  # unless queued again meanwhile

        try:
            model_settings = source.build_settings(training.settings)
            result = source.train(city, load_live_arrays(city.pk, kind), model_settings)
            version = register_version(city, kind, result)
            store_shared_model(version, result)
        except InsufficientDataError as error:
            record_outcome(State.IDLE, f"Not trained. {error}")
            raise
        except Exception as error:
            if not is_outage(error):
                record_outcome(State.FAILED, f"Error: {error}")
            raise
        # The message outlives the version's status, so it says only what stays true.
        verdict = "failed" if version.status == ModelVersion.Status.REJECTED else "passed"
        record_outcome(State.IDLE, f"Version {version.pk} {verdict} its checks. {version.reason}")
        return version


def describe_version(version: ModelVersion) -> str:
    """Return a sentence with the version's current status and the result of its validation."""
    return f"Version {version.pk}: {version.get_status_display().lower()}. {version.reason}"


def get_training_lock(city_id: int, kind: str) -> Lock:
    return Lock(f"training-{city_id}-{kind}", f"A retrain of the {kind} of city {city_id}")


def set_training_state(training: TrainingState, state: State, **fields: Any) -> None:
    """Update only `state` and `fields`, since a curator may be editing the row's settings."""
    row = TrainingState.objects.filter(pk=training.pk)
    row.update(state=state, changed_at=timezone.now(), **fields)
