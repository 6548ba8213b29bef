import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from entree.learning.models import ModelKind, ModelVersion, TrainingState
from tests.curation.helpers import (
    create_logged_visit,
    get_admin_url,
    parse_form_fields,
    run_action,
    submit_form,
)
from tests.learning.helpers import add_version, get_serving_version_id


@pytest.fixture
def training(city):
    return TrainingState.objects.create(city=city, kind=ModelKind.RESTAURANTS)


def find_button_url(page, label):
    return re.search(f'formaction="([^"]+)">{label}<', page.text)[1]


def get_row_text(page):
    return " ".join(re.sub("<[^>]+>", " ", page.text.partition("<tbody>")[2]).split())


def test_roll_back_button_holds_until_released(admin_client, city, training):
    _, good, bad = (add_version(city) for _ in range(3))
    url = find_button_url(admin_client.get(get_admin_url(TrainingState)), "Roll back")
    assert admin_client.get(url).status_code == 405
    for _ in range(2):  # a double click
        page = admin_client.post(url, follow=True)
    assert get_serving_version_id(city) == good.pk
    assert f"Version {good.pk} Live, held Version {bad.pk} serves on release" in get_row_text(page)

    newest = add_version(city)
    page = admin_client.post(find_button_url(page, "Release"), follow=True)
    assert get_serving_version_id(city) == newest.pk
    assert f"Version {newest.pk} Live" in get_row_text(page)
    assert "on release" not in get_row_text(page)
    assert find_button_url(page, "Roll back") == url


def test_version_pages_show_metrics_without_loading_arrays(admin_client, city, training):
    version = add_version(city)
    ModelVersion.objects.update(figures={"held_out": {"cases": 1200}})
    urls = (
        get_admin_url(TrainingState),
        get_admin_url(ModelVersion),
        get_admin_url(version, "change"),
    )
    with CaptureQueriesContext(connection) as queries:
        pages = [admin_client.get(url).text for url in urls]
    assert not any("arrays" in query["sql"] for query in queries)
    assert version.reason in pages[1]
    assert "held out › cases</th><td>1,200" in pages[2]


def test_retrain_actions_queue_only_cities_with_history(admin_client, city):
    assert (
        "no visits or orders" in admin_client.post(get_admin_url(city, "retrain"), follow=True).text
    )
    page = submit_form(admin_client, get_admin_url(TrainingState, "add"), city=city.pk, answered="")
    assert "no visits or orders" in page.text
    create_logged_visit(city, ("choose", city.restaurants.first()))
    page = run_action(admin_client, "retrain_selected", [city])
    assert list(TrainingState.objects.values_list("kind", "state")) == [("restaurants", "queued")]
    assert ">Retrain queued<" in page.text
    assert page["Refresh"]


def test_failed_retrain_is_not_shown_as_the_status_of_the_serving_version(
    admin_client, city, training
):
    version = add_version(city)
    TrainingState.objects.update(state=TrainingState.State.FAILED, message="Out of memory.")
    text = get_row_text(admin_client.get(get_admin_url(TrainingState)))
    assert f"Version {version.pk} Live Last retrain failed Out of memory." in text


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("restaurants", {"epoch": 20}, "no training setting called epoch"),
        ("restaurants", {"epochs": "many"}, "epochs must be an integer"),
        ("restaurants", {"count_repeats": "no"}, "count_repeats must be true or false"),
        ("restaurants", {"without": ["jurneys"]}, "jurneys"),
        ("restaurants", [1], "Give names and values"),
        ("dishes", {"epochs": 20}, "epochs"),
    ],
)
def test_settings_form_rejects_what_a_retrain_would(admin_client, city, kind, settings, message):
    training = TrainingState.objects.create(city=city, kind=kind)
    page = submit_form(
        admin_client, get_admin_url(training, "change"), settings=json.dumps(settings)
    )
    assert message in str(page.context["errors"])
    assert TrainingState.objects.get().settings == {}


def test_settings_form_stores_valid_settings(admin_client, training):
    submit_form(admin_client, get_admin_url(training, "change"), settings='{"epochs": 20}')
    assert TrainingState.objects.get().settings == {"epochs": 20}


def test_settings_form_keeps_what_tune_and_the_worker_stored_meanwhile(admin_client, training):
    url = get_admin_url(training, "change")
    fields = parse_form_fields(admin_client.get(url))
    TrainingState.objects.update(settings={"epochs": 5}, state="running")
    page = admin_client.post(url, fields | {"settings": '{"epochs": 20}'})
    assert "Someone changed this" in page.text
    admin_client.post(url, fields)
    assert TrainingState.objects.values_list("settings", "state").get() == (
        {"epochs": 5},
        "running",
    )
