import csv
import io
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from entree.accounts.models import User, Visitor
from entree.accounts.services import ensure_account_visitor
from entree.dining.services.start import VisitInput, preview_visit
from entree.experiments.models import Enrollment
from entree.operations.retention import delete_expired_data
from entree.visits.export import export_visitor
from entree.visits.models import DishRecommendation, Event, Order, Visit
from entree.visits.privacy import set_learning, transfer_history
from tests.platform.conftest import create_experiment, run_command

LINK = "/study/spring/?participant=P-07"


@pytest.fixture
def study(city, tmp_path):
    (consent := tmp_path / "consent.txt").write_text("We record <every> click.")
    questionnaire = "--questionnaire=https://example.org/q?lang=en"
    return create_experiment("live,thesis", f"--consent={consent}", questionnaire)


def choose_restaurant(client):
    screen_url = client.post("/visits/", {"city": "testville", "nonce": Visit.objects.count()}).url
    return client.post(screen_url, {"do": "choose", "after": 0})


def export_rows(*options):
    return list(csv.DictReader(io.StringIO(run_command("export_events", *options))))


def test_participant_consents_chooses_and_reaches_questionnaire(study, client):
    assert "We record &lt;every&gt; click." in client.get(LINK).text
    assert choose_restaurant(client).url.startswith("/visits/")
    assert not Enrollment.objects.exists()
    for _ in range(2):
        assert client.post(LINK).url == "/testville/"
    page = client.get(choose_restaurant(client).url)
    assert page["Refresh"] == "0; url=https://example.org/q?lang=en&participant=P-07"
    rows = export_rows("--experiment=spring")
    assert [(r["action"], r["participant"]) for r in rows] == [
        ("entry", "P-07"),
        ("choose", "P-07"),
    ]
    assert Client().get("/study/spring/done/").status_code == 404


def test_code_has_one_variant_on_every_device(study):
    for _ in range(6):
        Client().post(LINK)
    assert Enrollment.objects.count() == 6
    assert Enrollment.objects.values("variant").distinct().count() == 1


def test_invalid_or_ended_link_enrolls_nobody(study, client):
    assert client.post("/study/spring/?participant==cmd").status_code == 422
    assert client.post("/study/autumn/").status_code == 404
    run_command("stop_experiment", "spring")
    assert client.post(LINK).status_code == 409
    assert not Enrollment.objects.exists()


def test_site_hides_suggestions_in_no_dishes_variant(menu, client):
    choose_restaurant(client)
    assert "Pad Thai" in client.get("/testville/0/").text
    create_experiment("no_dishes,no_dishes")
    assert "Pad Thai" not in client.get("/testville/0/").text
    assert "Pad Thai" in client.get("/testville/0/menu/").text


def test_first_click_on_link_applies_to_previewed_screen(city, client):
    create_experiment("popularity,popularity")
    visit_input = VisitInput(query="thai")
    expected = preview_visit(city, visit_input, None).screen.results
    client.post("/testville/?q=thai", {"do": "browse", "after": 0})
    assert Enrollment.objects.get().pk == Visit.objects.get().enrollment_id
    assert tuple(Event.objects.get(number=0).screen["results"]) == expected


def test_export_has_variant_positions_and_times(city, api):
    create_experiment("live,popularity")
    screen = api.fetch_json("post", "visits", city="testville")
    shown = [result["id"] for result in screen["results"]]
    api.fetch_json("post", f"visits/{screen['visit']}/steps", action="nicer", restaurant=shown[2])
    entry, click = export_rows()
    assert (entry["visit"], entry["shown"].split()) == (screen["visit"], shown)
    assert entry["recommendation_id"] == screen["recommendation_id"]
    assert (click["variant"], click["position"]) == (screen["experiment"]["variant"], "3")
    assert float(click["seconds_on_screen"]) > 0
    assert export_rows("--since=2999-01-01") == []


def test_visitor_with_learning_off_is_left_out(city, client):
    choose_restaurant(client)
    set_learning(Visitor.objects.get(), enabled=False)
    create_experiment("live,thesis")
    choose_restaurant(client)
    assert not Enrollment.objects.exists()
    assert export_rows() == []


def test_enrollment_follows_sign_in(study, client):
    client.post(LINK)
    browser = Visitor.objects.get()
    transfer_history(account := ensure_account_visitor(User.objects.create_user("a")), browser)
    assert export_visitor(account)["experiments"][0]["participant_code"] == "P-07"


def test_erasure_removes_log_and_enrollment(menu, api):
    create_experiment("live,thesis")
    reply = api.fetch_json("get", "restaurants/testville:0/dishes", customer="c1")
    order = {"order": "A", "restaurant": "testville:0", "dishes": ["Rice"], "customer": "c1"}
    api.fetch_json(
        "post", "orders", orders=[order | {"recommendation_id": reply["recommendation_id"]}]
    )
    assert len(export_visitor(Visitor.objects.get())["dish_recommendations"]) == 1
    api.send_request("delete", "customers/c1")
    assert not Enrollment.objects.exists()
    assert not DishRecommendation.objects.exists()
    assert Order.objects.values_list("visitor", "dish_recommendation").get() == (None, None)


def test_retention_anonymizes_enrollments_and_deletes_log(study, menu, api, client):
    client.post(LINK)
    choose_restaurant(client)
    api.fetch_json("get", "restaurants/testville:0/dishes", customer="c1")
    long_ago = timezone.now() - timedelta(days=200)
    for model in (Visitor, Enrollment, DishRecommendation):
        model.objects.update(created_at=long_ago)
    Visit.objects.update(started_at=long_ago)
    delete_expired_data()
    assert Enrollment.objects.values_list("visitor", "participant_code").get() == (None, "")
    assert not DishRecommendation.objects.exists()
    assert not Visitor.objects.exists()
