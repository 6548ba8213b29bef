import json

import pytest
from django.core.management import call_command
from django.urls import reverse
from django_tasks_db.models import DBTaskResult

from entree.imports.datasets.sample.loading import load_sample
from entree.learning.curves import run_learning_curve
from entree.learning.models import ModelKind, TrainingState
from recommender.evaluation import learning_curve


@pytest.fixture
def sample_city(db, monkeypatch, settings):
    monkeypatch.setattr(learning_curve, "VISIT_COUNTS", (0, 60))
    monkeypatch.setattr(learning_curve.City, "limit_case_count", lambda *_: 200)
    settings.ENTREE_TRAINING = {"epochs": 1, "visit_epochs": 2}
    return load_sample()[0]


def measure_in_admin(admin_client, city):
    """Press the button twice, run its task, and return the model's page."""
    training, _ = TrainingState.objects.get_or_create(city=city, kind=ModelKind.RESTAURANTS)
    page_url = reverse("admin:learning_trainingstate_change", args=[training.pk])
    assert "Measure learning" in admin_client.get(page_url).text
    for _ in range(2):
        admin_client.post(reverse("admin:learning_trainingstate_measure", args=[training.pk]))
    assert "being measured" in admin_client.get(page_url).text
    DBTaskResult.objects.get(task_path=run_learning_curve.module_path).delete()
    run_learning_curve.call(training.pk)
    return admin_client.get(page_url).text


@pytest.mark.slow
def test_evaluate_learning_writes_the_curve(sample_city, tmp_path):
    call_command("evaluate", "learning", f"--out={tmp_path}", "--quick", "--workers=1", "-v0")
    curve = json.loads((tmp_path / "results.json").read_text())["curve"]
    assert [point["visits"] for point in curve] == [0, 60]
    assert all(0 < point["mrr"] != point["mrr_without_lightfm_and_resta_sim"] for point in curve)


@pytest.mark.slow
def test_curator_sees_the_curve_and_the_parts(admin_client, sample_city):
    page = measure_in_admin(admin_client, sample_city)
    point = TrainingState.objects.get(curve__isnull=False).curve["points"][-1]
    assert f"<td>{point['mrr']['value']:.3f}</td>" in page
    assert "Adds at 60 visits" in page


def test_curator_sees_why_a_city_has_no_curve(admin_client, city):
    assert "needs 30 held-out visits" in measure_in_admin(admin_client, city)
