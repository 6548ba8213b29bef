from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from entree.learning.models import TrainingState

promotion_times = import_module("entree.learning.migrations.0005_promotion_times")


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("Version 5: live. MRR 0.3.", "Version 5 passed its checks. MRR 0.3."),
        ("Version 6: waiting for the rollback to be released.", "Version 6 passed its checks."),
        ("Version 7: failed its checks. MRR 0.1.", "Version 7 failed its checks. MRR 0.1."),
        ("Not trained. Too few diners.", "Not trained. Too few diners."),
    ],
)
def test_migration_removes_the_status_from_a_stored_message(city, stored, expected):
    TrainingState.objects.create(city=city, kind="restaurants", message=stored)
    promotion_times.remove_statuses_from_messages(apps, connection.schema_editor())
    assert TrainingState.objects.get().message == expected
