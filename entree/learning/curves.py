"""The learning curve that curators request for a city, measured on the task queue."""

from dataclasses import asdict
from typing import Any

from django.tasks import task
from django.utils import timezone

from entree.common.exceptions import ApplicationError
from entree.common.tasks import enqueue_once, is_pending
from entree.learning.models import ModelKind, TrainingState
from recommender.training.validation import InsufficientDataError


def request_learning_curve(training: TrainingState) -> None:
    if training.kind != ModelKind.RESTAURANTS:
        raise ApplicationError("Only a restaurants model has a learning curve.")
    if not is_curve_pending(training):
        enqueue_once(run_learning_curve, training.pk)


def is_curve_pending(training: TrainingState) -> bool:
    return is_pending(run_learning_curve, training.pk)


@task()
def run_learning_curve(training_id: int) -> None:
    """Store the curve of `TrainingState` `training_id`, or the reason why it has none."""
    # Imported late, to keep pandas and LightFM out of web processes.
    from entree.learning.experiments import load_experiment_data  # noqa: PLC0415
    from recommender.evaluation.learning_curve import measure_learning_curve  # noqa: PLC0415
    from recommender.evaluation.running import Run  # noqa: PLC0415

    rows = TrainingState.objects.filter(pk=training_id)
    if not (training := rows.first()):
        return
    curve: dict[str, Any]
    try:
        data = load_experiment_data(training.city, training.kind, cut=None)
        curve = asdict(measure_learning_curve(data, Run(quick=True, workers=1)))
    except (ApplicationError, InsufficientDataError) as error:
        curve = {"error": str(error)}
    rows.update(curve=curve, curve_measured_at=timezone.now())
