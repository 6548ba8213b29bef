"""Follow two renames: the deduplication task, and the model that owns `view_dashboard`."""

from functools import partial
from typing import Any

from django.db import migrations

OLD = {"task_path": "entree.curation.tidy.jobs.run_tidying", "model": "tally"}
NEW = {"task_path": "entree.curation.tasks.run_deduplication", "model": "dailystatistics"}


def rename_stored(old: dict[str, str], new: dict[str, str], apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    tasks = apps.get_model("django_tasks_database", "DBTaskResult").objects.using(database)
    tasks.filter(task_path=old["task_path"]).update(task_path=new["task_path"])
    # Groups and users keep the permission, because it keeps its content type.
    content_types = apps.get_model("contenttypes", "ContentType").objects.using(database)
    content_types = content_types.filter(app_label="curation")
    if not content_types.filter(model=new["model"]).exists():
        content_types.filter(model=old["model"]).update(model=new["model"])


class Migration(migrations.Migration):
    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("curation", "0002_daily_statistics_and_merges"),
        ("django_tasks_database", "0021_conditional_partial_index_ordering"),
    ]

    operations = [
        migrations.RunPython(partial(rename_stored, OLD, NEW), partial(rename_stored, NEW, OLD))
    ]
