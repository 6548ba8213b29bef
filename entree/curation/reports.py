"""Reports that a request computes itself if they are small, and otherwise leaves to the worker."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.tasks import task
from django.utils import timezone
from django.utils.module_loading import import_string

from entree.common.db import delete_in_batches
from entree.common.tasks import enqueue_once
from entree.curation.background import TASK_PRIORITY
from entree.curation.models import StoredReport

MAX_AGE = timedelta(minutes=2)
_RETENTION = timedelta(days=7)
_REFRESH_SECONDS = 3


class ReportState(NamedTuple):
    """The context of admin/curation/partials.html#report_notice."""

    data: Any  # None until the worker has computed it
    computed_at: datetime | None = None  # None unless it was stored
    is_updating: bool = False

    @property
    def headers(self) -> dict[str, str]:
        """Reload a page that has nothing to show yet."""
        return {"Refresh": str(_REFRESH_SECONDS)} if self.data is None else {}


def get_report(compute: Callable[..., Any], *args: Any, is_large: bool) -> ReportState:
    """Return `compute(*args)`, which is a module's function with JSON arguments and result.

    If `is_large`, return the stored result, and have the worker replace it after `MAX_AGE`.
    """
    if not is_large:
        return ReportState(compute(*args))
    call = json.dumps([f"{compute.__module__}.{compute.__name__}", *args], sort_keys=True)
    stored = StoredReport.objects.filter(call=call).first()
    report = ReportState(stored.data, stored.computed_at) if stored else ReportState(None)
    if stored and stored.computed_at > timezone.now() - MAX_AGE:
        return report
    enqueue_once(compute_report, call)
    return report._replace(is_updating=True)


@task(priority=TASK_PRIORITY)
def compute_report(call: str) -> None:
    """Store the result of `call`, unless a task that was enqueued before has just done so."""
    if StoredReport.objects.filter(call=call, computed_at__gt=timezone.now() - MAX_AGE).exists():
        return
    function_path, *args = json.loads(call)
    values = {"data": import_string(function_path)(*args), "computed_at": timezone.now()}
    StoredReport.objects.update_or_create(call=call, defaults=values)


def delete_expired_reports() -> None:
    delete_in_batches(StoredReport.objects.filter(computed_at__lt=timezone.now() - _RETENTION))
