from datetime import timedelta

import pytest
from django.db.models import F
from django_tasks_db.models import DBTaskResult

from entree.curation.models import StoredReport
from entree.curation.reports import delete_expired_reports
from entree.experiments.models import Experiment, Variant
from entree.experiments.services import start_experiment
from entree.operations.task_queue import run_next_task
from tests.curation.helpers import get_admin_url

PREPARING = "the worker is preparing this report"


@pytest.fixture(autouse=True)
def lower_inline_limits(monkeypatch):
    monkeypatch.setattr("entree.curation.dashboard.views.MAX_INLINE_RESTAURANTS", 10)
    monkeypatch.setattr("entree.curation.admin.experiments.MAX_INLINE_ENROLLMENTS", 0)


def age_reports(**duration):
    StoredReport.objects.update(computed_at=F("computed_at") - timedelta(**duration))


def test_large_dashboard_is_computed_by_worker_and_then_updated(curator_client, city):
    url = f"/admin/dashboard/?city={city.pk}"
    for query in ("", "&period=&unknown=1"):
        response = curator_client.get(url + query)
        assert (PREPARING in response.text, response["Refresh"]) == (True, "3")
    assert DBTaskResult.objects.count() == 1
    assert run_next_task()
    city.restaurants.filter(ref="0").update(status="closed")
    page = curator_client.get(url).text
    assert "Among 20 open" in page
    assert f'href="/admin/referrals/?city={city.pk}"' in page
    assert not run_next_task()

    age_reports(minutes=3)
    response = curator_client.get(url)
    assert "Among 20 open" in response.text
    assert "counting again" in response.text
    assert "Refresh" not in response
    assert run_next_task()
    assert "Among 19 open" in curator_client.get(url).text
    age_reports(days=8)
    delete_expired_reports()
    assert not StoredReport.objects.exists()


def test_large_referrals_download_waits_for_current_counts(curator_client, city):
    url = "/admin/referrals/?format=csv"
    for click_count in (1, 2):
        curator_client.post("/testville/3/clicks/website/")
        assert PREPARING in curator_client.get(url).text
        assert run_next_task()
        lines = curator_client.get(url).getvalue().decode().splitlines()
        assert (len(lines), lines[1]) == (
            21,
            f"testville:3,Place 3,Testville,0,0,0,0,{click_count}",
        )
        assert "Place 3" in curator_client.get("/admin/referrals/").text
        age_reports(minutes=3)


def test_large_experiment_report_is_computed_by_worker(superuser_client, city):
    experiment = Experiment(name="spring", city=city)
    start_experiment(experiment, [Variant(name=name, kind="live") for name in "ab"])
    experiment.enrollments.create(variant=experiment.variants.first())
    url = get_admin_url(experiment, "change")
    assert PREPARING in superuser_client.get(url).text
    assert run_next_task()
    assert "Visitors: a 1; b 0." in superuser_client.get(url).text
