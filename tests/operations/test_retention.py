import os
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from entree.accounts.models import SavedPlace, User, Visitor
from entree.learning.tasks import run_retrain
from entree.operations.retention import delete_expired_data
from entree.operations.schedule import PERIODIC_TASKS
from entree.operations.task_queue import run_next_task
from entree.visits.models import Event, Order, Visit
from tests.factories import make_city, make_restaurant

pytestmark = pytest.mark.django_db
Kind = Visitor.Kind
PROFILE = {"liked": [1]}


def get_time_days_ago(days):
    return timezone.now() - timedelta(days=days)


@pytest.fixture
def create_visit():
    city = make_city()

    def create_visit(kind, days, channel="site", visitor=None, **fields):
        number = str(Visit.objects.count())
        visitor = visitor or Visitor.objects.create(
            kind=kind, key=number, created_at=get_time_days_ago(400), **fields
        )
        visit = Visit.objects.create(
            city=city,
            visitor=visitor,
            channel=channel,
            token=number,
            started_at=get_time_days_ago(days),
            profile=PROFILE,
        )
        Event.objects.create(visit=visit, number=0, action="entry", score=1)
        return visit

    return create_visit


def get_visitor_links(*visits):
    stored = Visit.objects.in_bulk()
    return [(stored[v.pk].visitor_id is not None, stored[v.pk].profile) for v in visits]


def test_retention_unlinks_only_old_anonymous_visits(create_visit):
    old = create_visit(Kind.BROWSER, 181)
    kept = [
        create_visit(Kind.BROWSER, 179, visitor=old.visitor),
        create_visit(Kind.HOST, 9000, "log"),
        create_visit(Kind.CUSTOMER, 300, "api"),
        create_visit(Kind.ACCOUNT, 300, user=User.objects.create(username="ada")),
    ]
    delete_expired_data()
    assert get_visitor_links(old) == [(False, {})]
    assert get_visitor_links(*kept) == [(True, PROFILE)] * 4
    assert Event.objects.count() == 5


def test_retention_deletes_visitor_without_data(create_visit):
    create_visit(Kind.BROWSER, 200)
    saver, opted_out = (
        create_visit(Kind.BROWSER, 200),
        create_visit(Kind.BROWSER, 200, learns=False),
    )
    SavedPlace.objects.create(visitor=saver.visitor, restaurant=make_restaurant(saver.city, "Inn"))
    delete_expired_data()
    assert set(Visitor.objects.all()) == {saver.visitor, opted_out.visitor}
    assert not Visit.objects.exclude(visitor=None)


def test_retention_deletes_expired_sessions_logins_and_tasks():
    for name, days in [("old", 8), ("new", -1)]:
        Session.objects.create(session_key=name, expire_date=get_time_days_ago(days))
        attempt = AccessAttempt.objects.create(username=name, failures_since_start=1)
        AccessAttempt.objects.filter(pk=attempt.pk).update(attempt_time=get_time_days_ago(days))
        for status in ("SUCCESSFUL", "FAILED"):
            task = DBTaskResult.objects.filter(pk=run_retrain.enqueue(0).id)
            task.update(status=status, started_at=get_time_days_ago(days), traceback=name)
    run_retrain.enqueue(0)
    delete_expired_data()
    assert [session.pk for session in Session.objects.all()] == ["new"]
    assert [attempt.username for attempt in AccessAttempt.objects.all()] == ["new"]
    assert sorted(task.traceback for task in DBTaskResult.objects.all()) == ["", "new", "new"]


def test_idle_worker_only_reads(create_visit):
    create_visit(Kind.CUSTOMER, 1)
    Event.objects.update(created_at=get_time_days_ago(1))  # a visit in progress is recounted
    for task in PERIODIC_TASKS:
        task.run()
    with CaptureQueriesContext(connection) as queries:
        assert not run_next_task()
        for task in PERIODIC_TASKS:
            task.run()
    assert [query["sql"] for query in queries if not query["sql"].startswith("SELECT")] == []


def test_retention_deletes_old_orders_after_opt_out():
    visitor = Visitor.objects.create(
        kind=Kind.BROWSER, created_at=get_time_days_ago(400), learns=False
    )
    place = make_restaurant(make_city(), "Luna")
    Order.objects.create(
        restaurant=place, ref="site-1", visitor=visitor, placed_at=get_time_days_ago(300)
    )
    delete_expired_data()
    assert not Order.objects.exists()


def test_retention_deletes_old_safety_backups(settings, tmp_path):
    settings.ENTREE_HOME = tmp_path
    (tmp_path / "before-restore-damaged").mkdir()
    for name in ("before-restore-old.zip", "before-restore-new.zip", "backup.zip"):
        (tmp_path / name).touch()
    for name in ("before-restore-damaged", "before-restore-old.zip", "backup.zip"):
        os.utime(tmp_path / name, (0, get_time_days_ago(8).timestamp()))
    delete_expired_data()
    assert {path.name for path in tmp_path.iterdir()} == {"before-restore-new.zip", "backup.zip"}
