"""The worker's periodic tasks. Each only reads while it has nothing to do."""

from entree.common.db import truncate_wal
from entree.curation.dashboard.statistics import refresh_statistics
from entree.curation.reports import delete_expired_reports
from entree.imports.staging import delete_abandoned_batches
from entree.imports.tasks import delete_expired_imports
from entree.inference.fitting import retrain_attributes
from entree.inference.refresh import refresh_inferences
from entree.learning.tasks import enqueue_due_retrains, requeue_abandoned_retrains
from entree.operations.backups.tombstones import update_erasure_log
from entree.operations.retention import delete_expired_data
from entree.operations.task_queue import requeue_killed_tasks
from entree.operations.worker import PeriodicTask

_retrain_watermarks: dict[str, int] = {}


def enqueue_retrains() -> None:
    enqueue_due_retrains(_retrain_watermarks)


PERIODIC_TASKS = [
    PeriodicTask(requeue_killed_tasks, every_seconds=5),
    PeriodicTask(truncate_wal, every_seconds=10),
    PeriodicTask(requeue_abandoned_retrains, every_seconds=10),
    PeriodicTask(delete_expired_imports, every_seconds=3600),
    PeriodicTask(delete_expired_reports, every_seconds=3600),
    PeriodicTask(enqueue_retrains, every_seconds=3),
    PeriodicTask(refresh_inferences, every_seconds=3),
    PeriodicTask(retrain_attributes, every_seconds=3600),
    PeriodicTask(delete_abandoned_batches, every_seconds=60),
    PeriodicTask(refresh_statistics, every_seconds=60),
    PeriodicTask(update_erasure_log, every_seconds=60),
    PeriodicTask(delete_expired_data, every_seconds=3600),
]
