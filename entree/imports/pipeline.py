"""Open, preview and import a file. The commands and the admin both call these functions."""

from contextlib import suppress
from functools import partial

from django.db import IntegrityError

from entree.catalogue.models import City, Tag
from entree.common.exceptions import ApplicationError, ConflictError
from entree.imports.columns import count_known_columns
from entree.imports.importers.menus import plan_menus
from entree.imports.importers.orders import plan_orders
from entree.imports.importers.restaurants import plan_restaurants
from entree.imports.journal import write_journal
from entree.imports.mapped_table import MappedTable
from entree.imports.models import ImportRun
from entree.imports.options import ImportOptions
from entree.imports.plan import ImportPlan, pause_garbage_collection
from entree.imports.profiles import find_profile, profile_imported
from entree.imports.readers.files import read_table
from entree.imports.report import ImportReport, RowOutcome
from entree.imports.saved_mappings import apply_saved_mapping, find_saved_mapping, save_mapping
from entree.imports.schema import load_fields
from entree.imports.staging import open_batch
from entree.imports.writing import ProgressCallback, filter_written_orders, publish_plan, stage_plan
from entree.inference.refresh import refresh_inferences
from entree.learning.models import ModelKind
from entree.learning.tasks import request_retrain

_PLANNERS = {"restaurants": plan_restaurants, "menus": plan_menus, "orders": plan_orders}


@pause_garbage_collection()
def open_table(kind: str, content: bytes, options: ImportOptions) -> MappedTable:
    """Read `content` as a file of `kind`, and map its columns."""
    score_header = partial(count_known_columns, specs=load_fields(kind), options=options)
    raw = read_table(content, options, score_header)
    if not raw.rows and not raw.rejected_rows:
        raise ApplicationError(
            "The file has no rows of data." if raw.columns else "The file is empty."
        )
    if profile := find_profile(raw, kind, options.profile):
        profile.transform_table(raw)
    if saved := not options.forget_mapping and find_saved_mapping(kind, raw.columns):
        options = apply_saved_mapping(saved, options, raw.columns)
    table = MappedTable(raw, kind, options, profile)
    if saved:
        table.report.notes.append(
            f"The column choices made for “{saved.file_name}” apply; --forget-mapping drops them."
        )
    return table


@pause_garbage_collection()
def preview_import(table: MappedTable) -> ImportReport:
    _build_plan(table)
    return table.report


@pause_garbage_collection()
def run_import(table: MappedTable, file_name: str, progress: ProgressCallback) -> ImportReport:
    """Import `table` atomically. The plan is built under the lock, so no import can outdate it."""
    report, file_name = table.report, file_name[-200:]
    with open_batch(f"{table.kind} from {file_name}") as batch:
        plan = _build_plan(table)
        if table.profile:
            profile_imported.send(None, profile=table.profile)
        if row_count := plan.count_rows():
            run = ImportRun.objects.create(
                batch=batch,
                kind=table.kind,
                file_name=file_name,
                summary=report.format_summary(),
                row_count=row_count,
            )
            try:
                stage_plan(plan, batch, progress)
                write_journal(run, plan)
                publish_plan(plan, batch)
            except IntegrityError as error:
                raise ConflictError(
                    "The catalogue was edited during the import, so nothing was imported. "
                    "Run it again."
                ) from error
            report.run_id = run.pk
        save_mapping(table, file_name)
    # The import is published, so a restaurant deleted meanwhile only defers this to the worker.
    with suppress(IntegrityError):
        refresh_inferences(partial(progress, "Inferring"))
    if table.kind == "orders":
        city_ids = filter_written_orders(plan, batch).values("restaurant__city")
        for city in City.objects.filter(pk__in=city_ids):
            request_retrain(city, ModelKind.DISHES)
    return report


def _build_plan(table: MappedTable) -> ImportPlan:
    plan, report, columns = ImportPlan(), table.report, table.raw.columns
    table.check_doubtful_columns()
    _PLANNERS[table.kind](table, plan)
    if not table.rows:
        skipped = report.get_entries(RowOutcome.SKIPPED)
        reasons = "; ".join(f"row {entry.row_number}: {entry.detail}" for entry in skipped[:3])
        raise ApplicationError(f"No row can be imported ({reasons}{'; …' * (len(skipped) > 3)}).")
    report.columns = {
        column: report.columns[column] for column in columns if column in report.columns
    }
    report.unused_columns = [column for column in columns if column not in report.columns]
    report.has_writes = bool(plan.count_rows())
    report.doubtful_columns = table.mapping.doubtful
    report.list_names("New tags", plan.get_draft_names(Tag))
    return plan
