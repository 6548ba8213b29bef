"""Retraining on the task queue: the task itself, and deciding when it is due."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.dispatch import receiver
from django.tasks import Task, task
from django.utils import timezone

from entree.catalogue.models import City
from entree.common.locks import LockUnavailableError, acquire_lock
from entree.common.tasks import enqueue_once, is_pending, task_failed
from entree.learning.models import TrainingState
from entree.learning.training import (
    TRAINING_SOURCES,
    describe_version,
    get_training_lock,
    retrain_model,
    set_training_state,
)
from recommender.training.validation import InsufficientDataError

State = TrainingState.State
logger = logging.getLogger(__name__)
# The pause between runs, in multiples of a run's duration, so that no city monopolizes a worker.
_COOLDOWN_FACTOR = 4


@task()
def run_retrain(training_id: int) -> None:
    """Retrain the model of `TrainingState` `training_id`, unless a later run has finished.

    The worker runs this again after an outage, a kill or `LockUnavailableError`.
    """
    if training := TrainingState.objects.filter(pk=training_id).exclude(state=State.IDLE).first():
        logger.info("Retraining %s.", training)
        with suppress(InsufficientDataError):
            version = retrain_model(training.city, training.kind)
            logger.info("Retrained %s. %s", training, describe_version(version))


@receiver(task_failed)
def _record_failure(task: Task[..., Any], args: Sequence[Any], message: str, **_: Any) -> None:
    """Record a failure that the run could not record itself, such as repeated kills."""
    if task.module_path != run_retrain.module_path:
        return
    for training in TrainingState.objects.filter(pk=args[0], state=State.RUNNING):
        latest_id = TRAINING_SOURCES[training.kind].get_latest_record_id()
        set_training_state(training, State.FAILED, message=message, seen_until=latest_id)


def request_retrain(city: City, kind: str) -> None:
    """Enqueue a retrain, unless one of the same model is already waiting."""
    training, _ = TrainingState.objects.get_or_create(city=city, kind=kind)
    set_training_state(training, State.QUEUED)
    enqueue_once(run_retrain, training.pk)


def enqueue_due_retrains(watermarks: dict[str, int] | None = None) -> None:
    """Request a retrain of each model with `ENTREE_RETRAIN_AFTER_EVENTS` new records.

    `watermarks` maps a kind to the newest record examined, and is updated in place. With the same
    dict in each call, only the cities with newer records are examined.
    """
    watermarks = {} if watermarks is None else watermarks
    for kind, source in TRAINING_SOURCES.items():
        latest_record_id = source.get_latest_record_id()
        if watermarks.get(kind) == latest_record_id:
            continue
        cities = source.get_cities_with_history()
        if kind in watermarks:
            cities = cities.filter(
                pk__in=set(source.get_city_ids_since(watermarks[kind]).distinct())
            )
        postponed = [city for city in cities if not _enqueue_if_due(city, kind)]
        if not postponed:
            watermarks[kind] = latest_record_id


def requeue_abandoned_retrains() -> None:
    """Request each unfinished retrain that has neither a task nor a process holding its lock.

    A killed `entree retrain` leaves one behind, and so does a backup made while that command ran.
    """
    unfinished = TrainingState.objects.filter(state__in=[State.QUEUED, State.RUNNING])
    for training in unfinished.select_related("city"):
        if is_pending(run_retrain, training.pk):
            continue
        lock = get_training_lock(training.city_id, training.kind)
        with suppress(LockUnavailableError), acquire_lock(lock):
            if unfinished.filter(pk=training.pk).exists():
                request_retrain(training.city, training.kind)


def _enqueue_if_due(city: City, kind: str) -> bool:
    """Return False if a retrain is due but must wait, so that `city` is examined again."""
    training = TrainingState.objects.filter(city=city, kind=kind).first()
    seen_until = training.seen_until if training else 0
    threshold = settings.ENTREE_RETRAIN_AFTER_EVENTS
    if TRAINING_SOURCES[kind].count_records_since(seen_until, city.pk, threshold) < threshold:
        return True
    if training:
        cooldown_end = training.changed_at + timedelta(seconds=_COOLDOWN_FACTOR * training.seconds)
        if training.state in (State.QUEUED, State.RUNNING) or timezone.now() < cooldown_end:
            return False
    for due_kind, source in TRAINING_SOURCES.items():
        if kind in (due_kind, source.other_kind):
            request_retrain(city, due_kind)
    return True
