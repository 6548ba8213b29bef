"""Versions record when they went live, and the retraining task moves to `tasks`."""

import re
from functools import partial
from typing import Any

from django.db import migrations, models

_OLD_TASK_PATH = "entree.learning.jobs.run_retrain"
_NEW_TASK_PATH = "entree.learning.tasks.run_retrain"


def move_task(old_path: str, new_path: str, apps: Any, schema_editor: Any) -> None:
    tasks = apps.get_model("django_tasks_database", "DBTaskResult")._default_manager
    database = schema_editor.connection.alias
    tasks.using(database).filter(task_path=old_path).update(task_path=new_path)


def fill_promotion_times(apps: Any, schema_editor: Any) -> None:
    versions = apps.get_model("learning", "ModelVersion").objects
    served = versions.using(schema_editor.connection.alias).filter(status__in=["live", "retired"])
    served.update(promoted_at=models.F("created_at"))


def retire_superseded_versions(apps: Any, schema_editor: Any) -> None:
    versions = apps.get_model("learning", "ModelVersion").objects
    versions.using(schema_editor.connection.alias).filter(status="superseded").update(
        status="retired"
    )


def remove_statuses_from_messages(apps: Any, schema_editor: Any) -> None:
    """A message held its version's status at the time, which a rollback or release outdates."""
    states = apps.get_model("learning", "TrainingState").objects
    states = states.using(schema_editor.connection.alias)
    for pk, message in list(states.values_list("pk", "message")):
        if match := re.match(r"Version (\d+): ([^.]+)\.", message):
            verdict = "failed" if match[2] == "failed its checks" else "passed"
            rewritten = f"Version {match[1]} {verdict} its checks.{message[match.end() :]}"
            states.filter(pk=pk).update(message=rewritten)


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0004_restaurant_format_2"),
        ("django_tasks_database", "0021_conditional_partial_index_ordering"),
    ]

    operations = [
        migrations.AddField(
            "modelversion",
            "promoted_at",
            models.DateTimeField(blank=True, null=True, verbose_name="last went live"),
        ),
        migrations.AlterField(
            "modelversion",
            "status",
            models.CharField(
                choices=[
                    ("live", "Live"),
                    ("retired", "Retired"),
                    ("waiting", "Waiting for the rollback to be released"),
                    ("superseded", "Superseded before it served"),
                    ("rejected", "Failed its checks"),
                    ("corrupt", "Corrupt"),
                ],
                max_length=10,
            ),
        ),
        migrations.RunPython(fill_promotion_times, retire_superseded_versions),
        migrations.RunPython(remove_statuses_from_messages, migrations.RunPython.noop),
        migrations.RunPython(
            partial(move_task, _OLD_TASK_PATH, _NEW_TASK_PATH),
            partial(move_task, _NEW_TASK_PATH, _OLD_TASK_PATH),
        ),
    ]
