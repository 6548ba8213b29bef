"""Preview, import or revert for the admin: in the request if it is small, or else in the worker."""

import io
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.dispatch import receiver
from django.tasks import Task, task
from django.utils import timezone

from entree.catalogue.models import City
from entree.common.db import delete_in_batches, is_outage
from entree.common.exceptions import ApplicationError
from entree.common.locks import Lock, LockUnavailableError, acquire_lock
from entree.common.tasks import enqueue_once, task_failed
from entree.imports.export import format_csv
from entree.imports.models import ImportRun, JournalChunk, Upload, UploadPart
from entree.imports.options import ImportOptions
from entree.imports.parsers.text import clean_cell
from entree.imports.pipeline import open_table, preview_import, run_import
from entree.imports.presenters import describe_columns, describe_report, replace_cli_options
from entree.imports.readers.files import is_workbook
from entree.imports.reverting import revert_import

State, Of = Upload.State, UploadPart.Of
MAX_INLINE_BYTES = 50_000
MAX_INLINE_REVERT_ROWS = 1000
UPLOAD_RETENTION = timedelta(days=14)
RUN_RETENTION = timedelta(days=90)
_BUSY_STATES = (State.QUEUED, State.WORKING)


def create_upload(file: UploadedFile, kind: str, options: dict[str, Any], user_id: Any) -> Upload:
    is_small = _is_small(file.read(MAX_INLINE_BYTES + 1), kind)
    file.seek(0)
    upload = Upload.objects.create(
        kind=kind,
        name=clean_cell(file.name or "")[-200:],
        uploaded_by_id=user_id,
        is_small=is_small,
        state=State.FAILED,
        message="The upload did not finish.",
    )
    upload.write_parts(Of.FILE, file)
    start_upload(upload, options, confirmed=False)
    return upload


def start_upload(upload: Upload, options: dict[str, Any], *, confirmed: bool) -> None:
    """Preview `upload`, or import it if `confirmed`. Do nothing if it is busy or done."""
    idle = Upload.objects.filter(pk=upload.pk, state__in=[State.PREVIEWED, State.FAILED])
    values = {"options": options, "confirmed": confirmed, "percent": None}
    with transaction.atomic():
        if not idle.update(state=State.QUEUED, message="Waiting for the worker", **values):
            return
        # A small upload is enqueued too, so that the worker finishes it if this process dies.
        enqueue_once(run_upload, upload.pk)
    if upload.is_small:
        with suppress(LockUnavailableError):
            run_upload.call(upload.pk)


@task(priority=10)  # someone is waiting for it, unlike a retrain
def run_upload(upload_id: int) -> None:
    with acquire_lock(Lock(f"upload-{upload_id}", f"Upload {upload_id}")):
        if not (upload := Upload.objects.filter(pk=upload_id, state__in=_BUSY_STATES).first()):
            return
        upload.update_fields(state=State.WORKING, message="Reading")
        try:
            _process_upload(upload)
        except LockUnavailableError:
            upload.update_fields(state=State.QUEUED, message="Waiting for another import")
            raise
        except ApplicationError as error:
            upload.update_fields(
                state=State.FAILED, message=replace_cli_options(str(error)), report={}
            )
        except Exception as error:
            if not is_outage(error):
                upload.update_fields(
                    state=State.FAILED, message="It failed. The server’s log says why."
                )
            raise


@receiver(task_failed)
def _record_failure(task: Task[..., Any], args: Sequence[Any], message: str, **_: Any) -> None:
    """Record a failure that the task could not record itself, such as repeated kills."""
    if task.module_path == run_upload.module_path:
        busy = Upload.objects.filter(pk=args[0], state__in=_BUSY_STATES)
        busy.update(state=State.FAILED, message=message)


def start_revert(run: ImportRun) -> None:
    """Revert `run` now if it is small and no import is running, or else enqueue that."""
    with transaction.atomic():
        unreverted = ImportRun.objects.filter(pk=run.pk).exclude(state=ImportRun.State.REVERTED)
        unreverted.update(state=ImportRun.State.REVERTING)
        enqueue_once(run_revert, run.pk)
    if run.row_count <= MAX_INLINE_REVERT_ROWS:
        with suppress(LockUnavailableError):
            run_revert.call(run.pk)


@task(priority=10)
def run_revert(run_id: int) -> None:
    if run := ImportRun.objects.filter(pk=run_id, state=ImportRun.State.REVERTING).first():
        revert_import(run)


def delete_expired_imports() -> None:
    """Delete old uploads, and the journals that make old imports revertible."""
    for upload in Upload.objects.filter(uploaded_at__lt=timezone.now() - UPLOAD_RETENTION).only(
        "pk"
    ):
        upload.delete_parts(Of.FILE)
        upload.delete()
    for run in ImportRun.objects.filter(imported_at__lt=timezone.now() - RUN_RETENTION):
        delete_in_batches(JournalChunk.objects.filter(run=run))
        run.delete()


def _is_small(content: bytes, kind: str) -> bool:
    """Workbooks and positions need large libraries, which stay out of web processes."""
    if len(content) > MAX_INLINE_BYTES or is_workbook(content):
        return False
    if kind == "orders" and City.objects.filter(time_zone="", latitude__isnull=False).exists():
        return False
    with suppress(ApplicationError):
        table = open_table(kind, content, ImportOptions())
        return not (table.get_cells("latitude") or table.get_cells("position"))
    return True


def _process_upload(upload: Upload) -> None:
    def save_progress(stage: str, done_count: int, total_count: int) -> None:
        upload.update_fields(message=stage, percent=100 * done_count // max(total_count, 1))

    options = ImportOptions(**upload.options)
    table = open_table(upload.kind, b"".join(upload.read_parts(Of.FILE)), options)
    upload.update_fields(message="Comparing with the catalogue")
    try:
        report = (
            run_import(table, upload.name, save_progress)
            if upload.confirmed
            else preview_import(table)
        )
    finally:  # after an error too, since the user corrects it by mapping these columns
        upload.update_fields(columns=describe_columns(table))
    rows = [("row", "outcome", "name", "reason"), *sorted(report.entries)]
    upload.write_parts(Of.REPORT, io.BytesIO(format_csv(rows).encode("utf-8-sig")))
    result = (
        {"state": State.DONE, "columns": []} if upload.confirmed else {"state": State.PREVIEWED}
    )
    upload.update_fields(message=report.format_summary(), report=describe_report(report), **result)
    if upload.confirmed:
        upload.delete_parts(Of.FILE)  # orders hold personal data
