from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from entree.catalogue.snapshot import load_snapshot
from entree.common.exceptions import ApplicationError
from entree.curation.merging.cities import merge_cities
from entree.experiments.assignment import load_running_experiment
from entree.experiments.models import Experiment
from entree.experiments.outcomes import load_outcomes
from entree.learning.models import ModelKind, ModelVersion
from entree.learning.registry import register_version
from entree.visits.models import Event
from recommender.dishes.data import OrderLog
from recommender.dishes.model import DishModel
from recommender.model import RestaurantModel
from recommender.training.validation import TrainingResult, ValidationResult
from tests.factories import make_city
from tests.platform.conftest import create_experiment, find_customer, run_command

DISHES = "restaurants/testville:0/dishes"


def register_model(city, popularity):
    """Promote a model that gives restaurant `n` the popularity `popularity[n]`."""
    model = RestaurantModel().align_to_catalogue(load_snapshot(city).catalogue)
    model = replace(model, popularity=model.popularity + popularity)
    return register_arrays(city, ModelKind.RESTAURANTS, model.to_arrays())


def register_arrays(city, kind, arrays):
    result = TrainingResult(arrays=arrays, metrics={}, validation=ValidationResult(True, ""))
    return register_version(city, kind, result)


def start_visit(api, variant, **fields):
    screen = api.fetch_json(
        "post", "visits", city="testville", customer=find_customer(variant), **fields
    )
    assert screen["experiment"] == {"name": "spring", "variant": variant}
    return screen


def list_refs(screen):
    return [int(result["id"].partition(":")[2]) for result in screen["results"]]


def test_assignment_is_even_and_pinned(city):
    create_experiment("live,live,popularity")
    running = load_running_experiment(city.pk)
    counts = Counter(running.choose_variant(str(n)).name for n in range(3000))
    assert counts.keys() == {"live", "live-2", "popularity"}
    assert min(counts.values()) > 930
    # A change of the hash would move visitors between the variants of a running experiment.
    assert [running.choose_variant(key).name for key in "abcd"] == [
        "live-2",
        "live-2",
        "popularity",
        "live",
    ]


def test_anonymous_visit_keeps_its_variant_until_experiment_ends(city, api):
    assert api.fetch_json("post", "visits", city="testville")["experiment"] is None
    create_experiment("live,popularity")
    screens = [api.fetch_json("post", "visits", city="testville") for _ in range(25)]
    assert {screen["experiment"]["variant"] for screen in screens} == {"live", "popularity"}
    path = f"visits/{screens[0]['visit']}/steps"
    with CaptureQueriesContext(connection) as queries:
        assert (
            api.fetch_json("post", path, action="nicer")["experiment"] == screens[0]["experiment"]
        )
    assert len(queries) == 2
    run_command("stop_experiment", "spring")
    assert api.fetch_json("post", path, action="cheaper")["experiment"] is None


def test_popularity_ranks_by_choices(city, api):
    register_model(city, np.arange(40) / 40)
    create_experiment("live,popularity")
    screen = start_visit(api, "popularity", like="testville:0")
    assert list_refs(screen) == [39, 38, 37, 36, 35]
    screen = api.fetch_json("post", f"visits/{screen['visit']}/steps", action="browse")
    assert list_refs(screen) == [34, 33, 32, 31, 30]


def test_thesis_ranks_by_shared_tags(city, api):
    create_experiment("live,thesis")
    assert set(list_refs(start_visit(api, "thesis", like="testville:7"))[:2]) == {22, 37}


def test_version_serves_and_is_not_pruned(city, api, settings):
    settings.ENTREE_KEEP_VERSIONS = 1
    version = register_model(city, 20 * (np.arange(40) == 11))
    create_experiment(f"live,version:{version.pk}")
    for _ in range(3):
        register_model(city, 20 * (np.arange(40) == 22))
    assert 22 in list_refs(start_visit(api, "live"))
    assert 11 in list_refs(start_visit(api, f"version:{version.pk}"))
    assert Event.objects.latest("pk").model_version == version.pk
    run_command("stop_experiment", "spring")
    register_model(city, 0)
    assert not ModelVersion.objects.filter(pk=version.pk).exists()


@pytest.mark.parametrize("variant", ["live", "popularity", "thesis", "no_dishes"])
def test_must_haves_and_critiques_hold_in_every_variant(city, menu, api, variant):
    register_model(city, np.arange(40) / 40)
    create_experiment("live,popularity,thesis,no_dishes")
    screen = start_visit(api, variant, must=["Vegan"], like="testville:3")
    for action in ("cheaper", "browse", "nicer", "browse", "browse", "livelier"):
        screen = api.fetch_json("post", f"visits/{screen['visit']}/steps", action=action)
        assert screen["results"]
        assert all("Vegan" in result["tags"] for result in screen["results"])
        assert screen["notice"] or not screen["results"][0]["violations"]
    reply = api.fetch_json("get", DISHES, customer=find_customer(variant), must="Vegan")
    assert reply["experiment"] == screen["experiment"]
    expected = [] if variant == "no_dishes" else ["Papaya Salad"]
    assert [dish["name"] for dish in reply["results"]] == expected


def test_dish_variants(city, menu, api):
    arrays = DishModel.from_orders(OrderLog.from_lines([])).to_arrays()
    version = f"version:{register_arrays(city, ModelKind.DISHES, arrays).pk}"
    create_experiment(f"live,popularity,no_dishes,{version}")
    order = {"restaurant": "testville:0", "dishes": ["Green Curry"]}
    orders = [order | {"order": n} for n in range(3)] + [
        order | {"order": name, "customer": find_customer(name), "dishes": ["Pad Thai"]}
        for name in ("live", "popularity")
    ]
    api.fetch_json("post", "orders", orders=orders)

    def get_top_names(variant, **query):
        reply = api.fetch_json("get", DISHES, customer=find_customer(variant), count=1, **query)
        return [dish["name"] for dish in reply["results"]]

    assert get_top_names("live") == ["Pad Thai"]
    assert get_top_names("popularity") == ["Green Curry"]
    assert get_top_names("no_dishes") == []
    assert get_top_names("no_dishes", q="larb") == ["Larb"]
    assert len(get_top_names(version)) == 1


def test_outcomes_are_totalled_by_visitor(city, menu, api):
    def report_order(ref, **fields):
        order = {"order": ref, "restaurant": "testville:0", "dishes": ["Rice"], "total": 10}
        api.fetch_json("post", "orders", orders=[order | fields])

    experiment = create_experiment("live,no_dishes")
    customer = find_customer("live")
    report_order("before", customer=customer, time="2020-01-01T00:00:00Z")
    start_visit(api, "live")
    screen = start_visit(api, "live", candidates=["testville:0", "testville:1"])
    for action in ("choose", "undo", "browse", "choose"):
        api.fetch_json("post", f"visits/{screen['visit']}/steps", action=action)
    report_order("both", customer=customer, recommendation_id=screen["recommendation_id"])
    report_order("customer only", customer=customer)
    report_order("cancelled", customer=customer)
    api.send_request("delete", "restaurants/testville:0/orders/cancelled")
    reply = api.fetch_json("get", DISHES, customer=find_customer("no_dishes"))
    report_order("id only", recommendation_id=reply["recommendation_id"])
    run_command("stop_experiment", "spring")
    report_order("after", customer=customer)
    experiment.refresh_from_db()
    totals = {
        name: np.concatenate(list(vars(outcomes).values())).tolist()
        for name, outcomes in load_outcomes(experiment).items()
    }
    assert totals == {"live": [2, 1, 4, 2, 1, 20], "no_dishes": [0, 0, 0, 1, 0, 10]}
    assert "Visitors: live 1, no_dishes 1." in run_command("report_experiment", "spring")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["live"], "2 to 6 variants"),
        (["live,best"], "not a variant"),
        (["live,version:99"], "no usable model version"),
        (["live,thesis", "--min-effect=0"], "min_effect"),
        (["live,thesis", "--questionnaire=https://example.org"], "consent"),
    ],
)
def test_invalid_experiment_is_refused(city, arguments, message):
    with pytest.raises(CommandError, match=message):
        create_experiment(*arguments)
    assert not Experiment.objects.exists()


def test_city_runs_one_experiment_and_keeps_it_through_merge(city):
    experiment, other_city = create_experiment("live,thesis"), make_city("Other")
    with pytest.raises(CommandError, match="Stop it first"):
        create_experiment("live,thesis", name="summer")
    with pytest.raises(ApplicationError, match="Stop the experiment"):
        merge_cities(other_city, [city])
    run_command("stop_experiment", "spring")
    merge_cities(other_city, [city])
    experiment.refresh_from_db()
    assert experiment.city == other_city


def test_admin_starts_reports_and_stops(city, api, admin_client):
    url = "/admin/experiments/experiment/"
    form = {"name": "spring", "city": city.pk, "min_effect": 10, "variants": "live,best"}
    assert "not a variant" in admin_client.post(f"{url}add/", form).text
    report = admin_client.post(f"{url}add/", form | {"variants": "live,thesis"}, follow=True)
    assert "Screens to a choice" in report.text
    start_visit(api, "thesis")
    export = admin_client.get(f"{url}events.csv?experiment=spring").getvalue().decode()
    assert ",spring,thesis," in export
    admin_client.post(f"{url}{Experiment.objects.get().pk}/stop/")
    assert Experiment.objects.get().ended_at


@pytest.mark.parametrize(
    ("variant", "expected_titles"),
    [
        ("live", []),
        ("popularity", ["Times chosen, smoothed"]),
        ("thesis", ["resta_sim", "LightFM"]),
    ],
)
def test_replay_shows_the_scores_of_the_visits_variant(
    city, api, admin_client, variant, expected_titles
):
    register_model(city, np.log(np.arange(40).clip(min=1)))
    create_experiment("live,popularity,thesis")
    screen = start_visit(api, variant, like="testville:7")
    run_command("stop_experiment", "spring")
    api.fetch_json("post", f"visits/{screen['visit']}/steps", action="browse")
    response = admin_client.get(f"/admin/visits/visit/{Event.objects.first().visit_id}/why/")
    during, after = response.context["tables"]
    assert f"Experiment spring: {variant}" in response.text
    assert list(during.screen.variant_scores) == expected_titles
    assert bool(during.rows) == (variant == "live")
    assert (after.screen.variant, bool(after.rows)) == (None, True)
    if variant == "popularity":
        assert during.screen.variant_scores["Times chosen, smoothed"] == pytest.approx(
            list_refs(screen)
        )
