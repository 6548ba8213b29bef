from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import OperationalError
from django.tasks import task
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from entree.common.locks import LockUnavailableError, acquire_lock
from entree.common.tasks import TransientError, enqueue_once, is_pending, task_failed
from entree.operations.task_queue import (
    MAX_KILL_COUNT,
    QUEUE_LOCK,
    get_worker_lock,
    requeue_killed_tasks,
    run_next_task,
)

pytestmark = pytest.mark.django_db
TASKS_URL = "/admin/django_tasks_database/dbtaskresult/"
task_body = Mock()


@task()
def call_task_body(argument):
    task_body(argument)
    return "result"


@pytest.fixture(autouse=True)
def failure_messages():
    """Enqueue one task, and yield a list that collects the messages of `task_failed`."""
    task_body.reset_mock(side_effect=True)
    call_task_body.enqueue("secret-argument")
    messages = []

    def collect_message(message, **_):
        messages.append(message)

    task_failed.connect(collect_message)
    yield messages
    task_failed.disconnect(collect_message)


def run_task_now():
    DBTaskResult.objects.update(run_after=timezone.now())
    assert run_next_task()
    return DBTaskResult.objects.get()


def test_enqueue_once_skips_waiting_call():
    enqueue_once(call_task_body, "secret-argument")
    assert is_pending(call_task_body, "secret-argument")
    assert not is_pending(call_task_body, "other")
    assert run_task_now().return_value == "result"
    assert not is_pending(call_task_body, "secret-argument")


@pytest.mark.parametrize("error", [OperationalError, LockUnavailableError, TransientError])
def test_task_is_retried_after_temporary_error(error):
    task_body.side_effect = [error("Unavailable.")] * 5 + [None]
    for _ in range(5):
        row = run_task_now()
        assert (row.status, row.worker_ids) == ("READY", [])
        assert row.run_after > row.started_at
    row = run_task_now()
    assert (row.status, row.traceback) == ("SUCCESSFUL", "")


def test_transient_error_backs_off_and_then_fails(failure_messages):
    task_body.side_effect = TransientError("The server is down.")
    DBTaskResult.objects.update(enqueued_at=timezone.now() - timedelta(minutes=10))
    assert run_task_now().run_after > timezone.now() + timedelta(minutes=4)
    DBTaskResult.objects.update(enqueued_at=timezone.now() - timedelta(days=2))
    assert run_task_now().status == "FAILED"
    assert failure_messages == ["The server is down."]


def test_stopped_task_is_requeued_without_counting():
    task_body.side_effect = SystemExit
    with pytest.raises(SystemExit):
        run_next_task()
    assert list(DBTaskResult.objects.values_list("status", "worker_ids")) == [("READY", [])]


def test_killed_task_is_requeued_until_limit(failure_messages):
    statuses = []
    for index in range(MAX_KILL_COUNT):
        DBTaskResult.objects.get().claim(str(index))
        with acquire_lock(get_worker_lock(str(index))):
            requeue_killed_tasks()
            assert DBTaskResult.objects.get().status == "RUNNING"
        requeue_killed_tasks()
        statuses.append(DBTaskResult.objects.get().status)
    assert statuses == ["READY", "READY", "FAILED"]
    assert failure_messages == ["Killed 3 times. The worker may lack memory."]


def test_unknown_task_fails():
    DBTaskResult.objects.update(task_path="entree.missing.run_task")
    assert run_task_now().status == "FAILED"


def test_queue_lock_pauses_worker():
    with acquire_lock(QUEUE_LOCK):
        assert not run_next_task()
    assert run_next_task()


def test_admin_shows_and_retries_failed_task(admin_client):
    task_body.side_effect = [ValueError("<b>Bad</b> value."), None]
    row = run_task_now()
    assert "1 background task failed" in admin_client.get("/admin/").text
    for url in (TASKS_URL, f"{TASKS_URL}{row.pk}/change/"):
        page = admin_client.get(url).text
        assert "&lt;b&gt;Bad&lt;/b&gt; value." in page
        assert "secret-argument" not in page

    admin_client.post(TASKS_URL, {"action": "retry_selected", "_selected_action": row.pk})
    assert run_next_task()
    assert DBTaskResult.objects.get().status == "SUCCESSFUL"
    assert "background task failed" not in admin_client.get("/admin/").text


def test_admin_warns_when_no_worker_runs(admin_client):
    assert "no worker" not in admin_client.get("/admin/").text
    DBTaskResult.objects.update(enqueued_at=timezone.now() - timedelta(hours=1))
    assert "no worker" in admin_client.get("/admin/").text
