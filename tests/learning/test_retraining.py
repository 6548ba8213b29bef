import subprocess
import sys
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError
from django.db.models import F
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from entree.common.locks import LockUnavailableError, acquire_lock
from entree.common.tasks import task_failed
from entree.learning import training
from entree.learning.models import ModelKind, ModelVersion, TrainingState
from entree.learning.registry import register_version
from entree.learning.tasks import (
    enqueue_due_retrains,
    request_retrain,
    requeue_abandoned_retrains,
    run_retrain,
)
from entree.learning.training import get_training_lock, retrain_model
from entree.operations.worker import run_next_task
from entree.visits.models import Visit
from tests.factories import make_city
from tests.loop.factories import ApiDiner, populate_city

KIND = ModelKind.RESTAURANTS
TARGET = "testville:13"


def browse_and_choose(client, visit_count=1):
    for _ in range(visit_count):
        diner = ApiDiner(client, like="testville:0")
        while TARGET not in diner.ids:
            diner.take_step("browse")
        diner.take_step("choose", restaurant=TARGET)
        # An anonymous choice that is repeated on the same day would count once.
        Visit.objects.update(started_at=F("started_at") - timedelta(days=1))


@pytest.mark.django_db(transaction=True)
def test_background_retrain_changes_the_ranking(client, settings):
    populate_city(make_city())
    settings.ENTREE_RETRAIN_AFTER_EVENTS, watermarks = 60, {}
    assert TARGET not in ApiDiner(client, like="testville:0").ids
    enqueue_due_retrains(watermarks)
    assert not DBTaskResult.objects.exists()

    browse_and_choose(client, 20)
    enqueue_due_retrains(watermarks)
    assert run_next_task()
    assert TARGET in ApiDiner(client, like="testville:0").ids
    enqueue_due_retrains(watermarks)
    assert not DBTaskResult.objects.ready().exists()


@pytest.mark.django_db(transaction=True)
def test_retrain_runs_again_after_each_database_outage(client, monkeypatch):
    city = populate_city(make_city())
    browse_and_choose(client, 12)
    outages = [OperationalError("disk I/O error")] * 4

    def register_after_outages(*arguments):
        if outages:
            raise outages.pop()
        return register_version(*arguments)

    monkeypatch.setattr(training, "register_version", register_after_outages)
    request_retrain(city, KIND)
    for _ in range(5):
        assert TrainingState.objects.get().seen_until == 0
        DBTaskResult.objects.update(run_after=timezone.now())
        assert run_next_task()
    assert ModelVersion.objects.get().status == "live"
    assert TrainingState.objects.get().state == "idle"


def test_task_failure_is_recorded_and_does_not_requeue_itself(city, client, settings):
    browse_and_choose(client)
    settings.ENTREE_RETRAIN_AFTER_EVENTS = 1
    state = TrainingState.objects.create(city=city, kind=KIND, state="running")
    task_failed.send(None, task=run_retrain, args=[state.pk], message="Killed 3 times.")
    enqueue_due_retrains()
    requeue_abandoned_retrains()
    assert TrainingState.objects.values_list("state", "message").get() == (
        "failed",
        "Killed 3 times.",
    )
    assert not DBTaskResult.objects.exists()


def test_requeue_abandoned_retrains_skips_a_run_that_holds_its_lock(city):
    TrainingState.objects.create(city=city, kind=KIND, state="running")
    with acquire_lock(get_training_lock(city.pk, KIND)):
        requeue_abandoned_retrains()
    assert not DBTaskResult.objects.exists()

    requeue_abandoned_retrains()
    requeue_abandoned_retrains()
    assert DBTaskResult.objects.ready().count() == 1


def test_retrains_of_one_model_never_overlap(city):
    with acquire_lock(get_training_lock(city.pk, KIND)), pytest.raises(LockUnavailableError):
        retrain_model(city, KIND)


def test_retrain_command_skips_a_city_without_history(city, capsys):
    call_command("retrain")
    assert "no history" in capsys.readouterr().out
    assert not TrainingState.objects.exists()


def test_retrain_command_explains_insufficient_data(city, client, capsys):
    browse_and_choose(client)
    call_command("retrain", city="testville")
    assert "not trained. Learning needs" in capsys.readouterr().out
    assert TrainingState.objects.get().message.startswith("Not trained")
    assert not ModelVersion.objects.exists()


def test_retrain_command_summarizes_many_untrained_cities(db, client, capsys):
    for index in range(5):
        make_city(f"Town {index}").visits.create(channel="api", token=str(index))
    call_command("retrain")
    output = capsys.readouterr()
    assert output.out.startswith("5 models had too little history")
    assert (output.out.count("\n"), output.err) == (1, "")
    call_command("retrain", verbosity=2)
    assert capsys.readouterr().out.count("not trained") == 5


def test_retrain_command_names_an_invalid_setting(city, client, settings):
    browse_and_choose(client)
    settings.ENTREE_TRAINING = {"loss": "hinge"}
    with pytest.raises(CommandError, match="loss must be"):
        call_command("retrain")
    assert TrainingState.objects.get().state == "failed"


@pytest.mark.slow
def test_web_process_imports_no_training_library():
    script = (
        "import sys, entree.wsgi, entree.urls;"
        "print({'pandas', 'lightfm', 'implicit', 'sklearn'} & sys.modules.keys())"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert process.stdout == "set()\n", process.stderr
