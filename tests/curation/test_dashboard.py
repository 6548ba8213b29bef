import re
from datetime import date, timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.invalidation import publish_batch
from entree.catalogue.models import Batch, Dish
from entree.catalogue.selectors import get_restaurant
from entree.curation.dashboard import views
from entree.curation.dashboard.statistics import NO_MODEL, refresh_statistics
from entree.curation.merging import merge_cities, merge_restaurants, undo_merge
from entree.operations.task_queue import run_next_task
from entree.visits.models import Event, FailedSearch, Order, Visit
from entree.visits.privacy import erase_visitor
from tests.curation.helpers import create_logged_visit
from tests.factories import make_city, make_restaurant
from tests.loop.factories import ApiDiner

URL = "/admin/dashboard/"
CHARTS = (
    "timeline",
    "dead_ends",
    "left_at",
    "failed_searches",
    "gaps",
)


@pytest.fixture
def read_dashboard(curator_client, monkeypatch):
    monkeypatch.setattr(views, "REFRESH_TIMEOUT", 60)

    def read_figures(**query):
        context = curator_client.get(URL, query).context
        assert context["is_current"]
        totals = context["totals"]
        return {
            "totals": (totals.visits, totals.choices, totals.screens),
            "choice_rate": totals.choice_rate,
            "breakdown": {row.label: row.totals.visits for row in context["breakdown"]},
            "unshown": context["unshown"].count,
            **{name: {b.label: b.count for b in context[name].bars if b.count} for name in CHARTS},
        }

    return read_figures


@pytest.fixture
def restaurants(city):
    return list(city.restaurants.order_by("pk"))


def advance_time(**duration):
    Event.objects.update(created_at=F("created_at") - timedelta(**duration))


def test_dashboard_counts_live_visits(client, city, read_dashboard):
    chooser = ApiDiner(client)
    shown_ids = set(chooser.ids)
    chooser.take_step("browse", restaurant=chooser.ids[0])
    shown_ids |= set(chooser.ids)
    chooser.take_step("choose", restaurant=chooser.ids[0])
    shown_ids |= set(ApiDiner(client).ids)
    figures = read_dashboard()
    assert figures["totals"] == (2, 1, 2)
    assert figures["unshown"] == 20 - len(shown_ids)


def test_visit_counts_as_abandoned_only_after_idle_timeout(client, city, read_dashboard):
    chooser, leaver = ApiDiner(client), ApiDiner(client)
    chooser.take_step("choose", restaurant=chooser.ids[0])
    advance_time(minutes=10)
    figures = read_dashboard()
    assert (figures["choice_rate"], figures["left_at"]) == (1, {})
    advance_time(minutes=30)
    figures = read_dashboard()
    assert figures["choice_rate"] == 0.5
    assert figures["left_at"] == {leaver.screen["results"][0]["name"]: 1}


def test_undo_counts_as_no_screen(client, city, read_dashboard):
    diner = ApiDiner(client)
    diner.take_step("browse", restaurant=diner.ids[0])
    diner.take_step("undo")
    diner.take_step("choose", restaurant=diner.ids[0])
    figures = read_dashboard()
    assert figures["totals"] == (1, 1, 2)


def test_undone_dead_end_counts_once(client, city, read_dashboard):
    diner = ApiDiner(client, wishes={"price": 1})
    cheapest = min(diner.screen["results"], key=lambda result: result["axes"]["price"])
    assert diner.take_step("cheaper", restaurant=cheapest["id"])["notice"]
    diner.take_step("undo")
    figures = read_dashboard()
    assert figures["dead_ends"] == {"Cheaper": 1}


def test_empty_screen_counts_as_dead_end(client, city, read_dashboard):
    assert ApiDiner(client, must=["Kosher"]).ids == []
    assert read_dashboard()["dead_ends"] == {"The first screen": 1}


def test_logged_visit_ending_on_critique_counts_as_dead_end(city, restaurants, read_dashboard):
    create_logged_visit(city, ("entry", restaurants[0]), ("nicer", restaurants[2]))
    create_logged_visit(city, ("nicer", restaurants[1]), ("choose", restaurants[3]))
    figures = read_dashboard()
    assert figures["totals"] == (2, 1, 2)
    assert (figures["dead_ends"], figures["left_at"]) == ({"Nicer": 1}, {"Place 2": 1})


def test_dashboard_never_mixes_logs_with_site_visits(client, city, restaurants, read_dashboard):
    for _ in range(3):
        create_logged_visit(city, ("choose", restaurants[0]))
    assert read_dashboard()["totals"] == (3, 3, 3)
    ApiDiner(client)
    assert read_dashboard()["totals"] == (1, 0, 0)
    assert read_dashboard(source="log")["totals"] == (3, 3, 3)


def test_dashboard_filters_by_city_period_and_version(client, city, restaurants, read_dashboard):
    other_city = make_city("Elsewhere")
    create_logged_visit(other_city, ("choose", make_restaurant(other_city, "Far")))
    create_logged_visit(city, ("choose", restaurants[0]), when=timezone.now())
    ApiDiner(client)
    Event.objects.filter(screen__isnull=False).update(model_version=7)
    ApiDiner(client)
    assert read_dashboard(source="log")["breakdown"] == {"Testville": 1, "Elsewhere": 1}
    assert read_dashboard(source="log")["timeline"] == {"1997": 1, str(timezone.now().year): 1}
    assert read_dashboard(source="log", period="1997")["timeline"] == {"3 Mar 1997": 1}
    assert read_dashboard(period="7d")["breakdown"] == {"Testville": 2}
    assert read_dashboard(city=city.pk)["breakdown"] == {"Version 7": 1, "No model: tags alone": 1}
    for version in (7, NO_MODEL):
        assert read_dashboard(city=city.pk, version=version)["totals"] == (1, 0, 0)


def test_import_counts_once_published(city, restaurants, read_dashboard):
    batch = Batch.objects.create(label="Running")
    create_logged_visit(city, ("choose", restaurants[0]), batch=batch)
    assert read_dashboard()["totals"] == (0, 0, 0)
    publish_batch(batch)
    assert read_dashboard()["totals"] == (1, 1, 1)


def test_erased_visits_stop_counting(city, restaurants, read_dashboard):
    visitor = Visitor.objects.create(kind="customer", key="key")
    create_logged_visit(city, ("choose", restaurants[0]), visitor=visitor)
    create_logged_visit(city, ("browse", restaurants[0]))
    assert read_dashboard()["totals"] == (2, 1, 1)
    erase_visitor(visitor)
    assert read_dashboard()["totals"] == (1, 0, 0)


def test_counts_follow_merges_and_their_undoing(city, restaurants, read_dashboard):
    other_city = make_city("Testopolis")
    duplicate = make_restaurant(other_city, "Duplicate")
    create_logged_visit(other_city, ("nicer", duplicate))
    create_logged_visit(city, ("nicer", restaurants[0]))
    original = read_dashboard()
    city_merge = merge_cities(city, [other_city])
    assert read_dashboard()["breakdown"] == {"Testville": 2}
    restaurant_merge = merge_restaurants(restaurants[0], [duplicate])
    assert read_dashboard(city=city.pk)["left_at"] == {"Place 0": 2}
    undo_merge(restaurant_merge)
    undo_merge(city_merge)
    assert read_dashboard() == original


def test_event_committed_out_of_order_is_counted(city, restaurants, read_dashboard):
    now = timezone.now()
    late_visit = create_logged_visit(city, ("choose", restaurants[0]), when=now - timedelta(days=3))
    late_event = late_visit.events.get()
    Event.objects.filter(pk=late_event.pk).delete()
    create_logged_visit(city, ("choose", restaurants[0]), when=now)
    refresh_statistics()
    late_event.save()
    assert read_dashboard()["totals"][0] == 2


def test_large_day_is_reported_and_counted_on_request(curator_client, city, monkeypatch):
    monkeypatch.setattr(views, "MAX_VISITS_PER_DAY", 2)
    for _ in range(3):
        create_logged_visit(city, ("choose", city.restaurants.first()))
    assert "not all counted yet" in curator_client.get(URL).text
    curator_client.post(URL)
    assert run_next_task()
    response = curator_client.get(URL)
    assert "not all counted yet" not in response.text
    assert response.context["totals"].visits == Visit.objects.count() == 3


def test_refresh_statistics_writes_nothing_when_idle(city, restaurants):
    create_logged_visit(city, ("choose", restaurants[0]))
    refresh_statistics()
    with CaptureQueriesContext(connection) as queries:
        assert refresh_statistics()
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_dashboard_lists_failed_searches(curator_client, city, read_dashboard):
    for day in (date(2020, 1, 1), date(2020, 1, 2)):
        FailedSearch.objects.create(city=city, day=day, words="<b>pho", count=2)
    assert read_dashboard(city=city.pk)["failed_searches"] == {"<b>pho": 4}
    assert read_dashboard(period="30d")["failed_searches"] == {}
    assert "<b>pho" not in curator_client.get(URL).text


def test_gaps_name_every_disabled_critique(client, curator_client, db, read_dashboard):
    city = make_city()
    make_restaurant(city, "Luna", rating=4)
    ApiDiner(client)
    assert read_dashboard()["gaps"].keys() >= {"No price", "No hours", "No menu"}
    for query in ({}, {"city": city.pk}):
        text = curator_client.get(URL, query).text
        [labels] = re.findall("Switched off in Testville, for lack of data: (.*)[.]", text)
        assert {"Cheaper", "Quieter", "More creative"} <= set(labels.split(", "))
        assert "Nicer" not in labels


def test_unshown_count_matches_linked_list(client, curator_client, city):
    shown = get_restaurant(ApiDiner(client).ids[0])
    merge_restaurants(make_restaurant(city, "Kept"), [shown])
    for period, expected in [("", 15), ("7d", 15), ("2999", 20)]:
        unshown = curator_client.get(URL, {"period": period}).context["unshown"]
        assert unshown.count == curator_client.get(unshown.url).context["cl"].result_count
        assert unshown.count == expected


def test_dashboard_shows_suggestion_uptake(curator_client, restaurants):
    dish = Dish.objects.create(restaurant=restaurants[0], name="Soup")
    for ref, suggested in enumerate([True, False]):
        order = Order.objects.create(restaurant=restaurants[0], ref=ref, suggestions=5)
        order.lines.create(dish=dish, suggested=suggested)
    text = curator_client.get(URL).text
    assert "50%</b> of 2 orders" in text and "10%</b> of 10 suggested" in text
