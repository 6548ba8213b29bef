"""`run_upload` has moved, and the worker now retries what the uploads' own recovery did."""

from typing import Any

from django.db import migrations

OLD_PATH, NEW_PATH = "entree.imports.uploads.jobs.run_upload", "entree.imports.tasks.run_upload"


def rename_tasks(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    tasks = apps.get_model("django_tasks_database", "DBTaskResult").objects.using(database)
    tasks.filter(task_path=OLD_PATH).update(task_path=NEW_PATH)
    pending = tasks.filter(task_path=NEW_PATH, status__in=["READY", "RUNNING"])
    pending_ids = [task.args_kwargs["args"][0] for task in pending]
    uploads = apps.get_model("imports", "Upload").objects.using(database)
    uploads.filter(state__in=["queued", "working"]).exclude(pk__in=pending_ids).update(
        state="failed", message="An upgrade interrupted it. Preview it again."
    )


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0002_runs_and_mappings"),
        ("django_tasks_database", "0021_conditional_partial_index_ordering"),
    ]

    operations = [migrations.RunPython(rename_tasks)]
