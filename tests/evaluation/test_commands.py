import json
import sys
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from entree.catalogue.models import City
from entree.imports.datasets.sample.loading import load_sample
from entree.learning.models import ModelKind, TrainingState
from entree.learning.training import retrain_model
from recommender.evaluation import tuning
from tests.factories import make_city, make_restaurant

pytestmark = pytest.mark.django_db


def run_command(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), "--quick", "--workers=1", "-v0", stdout=output)
    return output.getvalue()


@pytest.mark.slow
def test_evaluate_defaults_to_the_city_with_most_history(tmp_path):
    make_city("Aardvark")
    city = load_sample()[0]
    output = run_command("evaluate", "replay", "--out", tmp_path / "report")
    results = json.loads((tmp_path / "report" / "results.json").read_text())
    assert (results["facts"]["city"], results["facts"]["data"]) == (
        city.slug,
        "the invented sample",
    )
    assert "popularity" in results["sections"][0]["tables"][0]["rows"]
    assert results["summary"] in output
    assert city.name in (tmp_path / "report" / "report.html").read_text()


@pytest.mark.slow
def test_tune_stores_the_best_only_with_store_and_retraining_uses_it(monkeypatch):
    city = load_sample()[0]
    key = {"city": city, "kind": ModelKind.RESTAURANTS}
    TrainingState.objects.update_or_create(**key, defaults={"settings": {"epochs": 2}})
    validate = tuning._validate_restaurant_settings

    def favour_six_months(*arguments):
        return validate(*arguments) + (arguments[-1] == {"period_months": 6})

    monkeypatch.setattr(tuning, "_validate_restaurant_settings", favour_six_months)
    output = run_command("tune", "--search=grid", "--vary=period_months=1,6")
    assert output.splitlines()[1].endswith("period_months=6")
    assert TrainingState.objects.get(**key).settings == {"epochs": 2}

    run_command("tune", "--trials=1", "--vary=period_months=6", "--store")
    assert TrainingState.objects.get(**key).settings == {"epochs": 2, "period_months": 6}
    assert retrain_model(**key).figures["scrubbing"]["period_months"] == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "thesis"], "Testville has too little data. Learning needs 10 diners"),
        (["evaluate", "replay"], "needs 30 held-out visits"),
        (["evaluate", "diners"], "need 10 open restaurants"),
        (["evaluate", "dishes"], "too little data.*orders"),
        (["evaluate", "diners", "--city=atlantis"], "no city with the slug"),
        (["evaluate", "replay", "--cut=soon"], "a date such as"),
        (["evaluate", "replay", "--cut=0001-01-01"], "needs 30 held-out visits"),
        (["evaluate", "thesis", "--cut=1999-01-01"], "--cut is for replay"),
        (["evaluate", "replay", "--seed=-1"], "must be from 0"),
        (["tune"], "needs 30 held-out visits"),
        (["tune", "--kind=dishes"], "too little data.*orders"),
        (["tune", "--vary=colour=red"], "no training setting called colour"),
        (
            ["tune", "--search=grid", f"--vary=seed={str(list(range(1001)))[1:-1]}"],
            "limit is 1,000",
        ),
    ],
)
def test_command_reports_invalid_input(arguments, message, tmp_path):
    make_restaurant(make_city(), "Only Place")
    out = ["--out", tmp_path] if arguments[0] == "evaluate" else []
    with pytest.raises(CommandError, match=message):
        run_command(*arguments, *out)
    assert not list(tmp_path.iterdir())


def test_evaluate_without_a_city_says_how_to_import_one(tmp_path):
    assert not City.objects.exists()
    with pytest.raises(CommandError, match="no city yet"):
        run_command("evaluate", "diners", "--out", tmp_path)


def test_evaluate_checks_the_output_directory_before_running(tmp_path):
    make_city()
    (tmp_path / "file").write_text("mine")
    with pytest.raises(CommandError, match="Cannot write to the output directory"):
        run_command("evaluate", "thesis", "--out", tmp_path / "file")


def test_tune_without_the_extra_says_what_to_install(monkeypatch):
    make_city()
    monkeypatch.delattr("recommender.evaluation.tuning")
    monkeypatch.delitem(sys.modules, "recommender.evaluation.tuning")
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(CommandError, match=r"needs optuna.*pip install.*\[evaluate\]"):
        run_command("tune")
