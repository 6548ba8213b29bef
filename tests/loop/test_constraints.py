"""Constraints, notices, trade-offs and warnings, through the API and the presenter."""

import pytest

from entree.accounts.models import Visitor
from entree.accounts.services import create_api_key, ensure_visitor
from entree.catalogue.models import Restaurant, Tag
from entree.dining.services import StepInput, VisitInput, get_screen, start_visit, take_step
from entree.visits.models import Event, Visit
from recommender.axes import CRITIQUES
from recommender.visit import Action
from tests.factories import make_city, make_restaurant, make_tag
from tests.loop.factories import ApiDiner

# ref: (cuisine, price level, rating, liveliness)
RESTAURANTS = {
    "start": ("Thai", 3, 3.0, 0.5),
    "middle": ("Thai", 2, 4.0, 0.5),
    "loud": ("Greek", 1, 3.0, 0.9),
    "louder": ("Greek", 1, 2.0, 1.0),
    "quiet": ("Greek", 4, 4.5, 0.1),
}


@pytest.fixture(autouse=True)
def city(db):
    city = make_city(time_zone="Europe/Vienna")
    for ref, (cuisine, price, rating, liveliness) in RESTAURANTS.items():
        tags = [make_tag(cuisine, facet="cuisine")]
        fields = {"price": price, "rating": rating, "liveliness": liveliness, "hours": "24/7"}
        make_restaurant(city, ref.title(), tags, creativity=0.5, **fields)
    city.refresh_from_db()
    return city


def list_chips(screen):
    return [(chip["kind"], chip["label"], chip["satisfied"]) for chip in screen["constraints"]]


def start_conflicting_visit(client):
    """Ask for cheaper than Start and then quieter than Middle, which nothing satisfies."""
    diner = ApiDiner(client)
    diner.take_step("cheaper", restaurant="testville:start")
    diner.take_step("quieter", restaurant="testville:middle")
    return diner


def test_relaxation_is_reported_everywhere(client):
    screen = start_conflicting_visit(client).screen
    assert list_chips(screen) == [
        ("price", "Cheaper than Start", False),
        ("ambience", "Quieter than Middle", True),
    ]
    assert screen["notice"] == (
        "Nothing fits all that you asked for, so we set aside “Cheaper than Start”."
    )
    assert [(r["name"], r["violations"]) for r in screen["results"]] == [
        ("Quiet", ["Cheaper than Start"])
    ]
    assert [chip["removal_count"] for chip in screen["constraints"]] == [1, 2]
    assert client.get(f"/api/v1/visits/{screen['visit']}").json() == screen


def test_trade_off_gives_its_count_and_can_be_undone(client):
    diner = start_conflicting_visit(client)
    before = diner.screen
    options = {option["label"]: option for option in before["trade_offs"]}
    assert options.keys() == {"Quieter, but pricier", "Cheaper, but livelier"}
    for option in options.values():
        screen = diner.take_step("remove", value=option["value"])
        assert (screen["matches"], screen["notice"]) == (option["count"], None)
        assert (
            diner.take_step("undo") | {"recommendation_id": before["recommendation_id"]} == before
        )


def test_relaxed_constraint_is_restored_when_satisfiable(client):
    screen = start_conflicting_visit(client).take_step("livelier")
    assert screen["notice"] is None
    assert list_chips(screen)[0] == ("price", "Cheaper than Start", True)


def test_warnings_precede_relaxations_and_dead_ends(client):
    diner = ApiDiner(client)
    screen = diner.take_step("cheaper", restaurant="testville:start")
    assert diner.ids[0] == "testville:middle"
    assert [(w["action"], w["dead_end"], w["message"]) for w in screen["warnings"]] == [
        ("nicer", False, "Gives up Cheaper"),
        ("quieter", False, "Gives up Cheaper"),
        ("traditional", True, "Nothing here is more traditional"),
        ("creative", True, "Nothing here is more creative"),
    ]
    screen = diner.take_step("cheaper")
    assert ("cheaper", True, "Nothing here is cheaper") in [
        (w["action"], w["dead_end"], w["message"]) for w in screen["warnings"]
    ]


def test_buttons_omit_critiques_without_data(city):
    Restaurant.objects.update(rating=None)
    city.refresh_from_db()
    screen = start_visit(city, VisitInput())
    actions = [button.action for button in screen.get_buttons(screen.results[0])]
    assert actions == [action for action in CRITIQUES if action is not Action.NICER]
    notice = take_step(screen.token, StepInput(Action.NICER)).notice
    assert notice == "No ratings are known, so here are the next best."


def test_every_starting_wish_is_removable_chip(client):
    make_tag("Terrace", facet="amenity")
    wishes = {"cuisine": ["Thai", "Greek"], "price": 1}
    diner = ApiDiner(client, like="testville:start", wishes=wishes, must=["Terrace"], open_now=True)
    chips = diner.screen["constraints"]
    assert [(chip["kind"], chip["label"], chip["must"]) for chip in chips] == [
        ("reference", "Like Start", False),
        ("cuisine", "Thai or Greek", False),
        ("price", "$", False),
        ("tag", "Terrace", True),
        ("time", "Open now", True),
    ]
    assert (diner.ids, chips[3]["removal_count"]) == ([], 2)
    for index, chip in enumerate(chips, start=1):
        screen = diner.take_step("remove", value=chip["value"])
        assert [other["label"] for other in screen["constraints"]] == [
            other["label"] for other in chips[index:]
        ]


def test_price_and_cuisine_steps_replace_their_chips(client):
    diner = ApiDiner(client, wishes={"cuisine": "Thai", "price": 2})
    diner.take_step("cuisine", value="Greek")
    screen = diner.take_step("price", value="$$$$")
    assert list_chips(screen) == [("cuisine", "Greek", True), ("price", "$$$$", True)]
    assert (diner.ids, screen["results"][0]["price_label"]) == (["testville:quiet"], "$$$$")


def test_browse_reports_when_matches_run_out(client, city):
    for number in range(5):
        make_restaurant(city, f"Extra {number}", ["Greek"])
    screen = ApiDiner(client, wishes={"cuisine": "Thai"}).take_step("browse")
    assert screen["notice"] == "You have seen every place that fits, so we set aside “Thai”."
    assert (screen["matches"], screen["constraints"][0]["removal_count"]) == (0, 5)


def test_critique_of_closed_restaurant_keeps_its_value(client):
    diner = ApiDiner(client)
    Restaurant.objects.filter(ref="middle").update(status="closed")
    screen = diner.take_step("nicer", restaurant="testville:middle")
    assert diner.ids == ["testville:quiet"]
    assert screen["notice"] == "Middle has closed or is no longer listed."
    assert list_chips(screen) == [("rating", "Nicer than Middle", True)]


@pytest.mark.parametrize(("hours", "state"), [("off", "closed"), ("", "not known to be open")])
def test_open_now_reports_closed_match(client, hours, state):
    Restaurant.objects.get(ref="quiet").tags.add(make_tag("Halal", facet="diet"))
    Restaurant.objects.filter(ref="quiet").update(hours=hours)
    diner = ApiDiner(client, must=["Halal"], open_now=True)
    assert diner.screen["notice"] == f"1 place fits but is {state} now."
    diner.take_step("remove", value="open_now")
    assert diner.ids == ["testville:quiet"]


def test_open_now_screen_drops_restaurant_closed_since(client):
    diner = ApiDiner(client)
    top_result = diner.take_step("open_now")["results"][0]
    Restaurant.objects.filter(name=top_result["name"]).update(hours="off")
    screen = client.get(f"/api/v1/visits/{diner.screen['visit']}").json()
    assert top_result["id"] not in [result["id"] for result in screen["results"]]
    assert screen["notice"] == f"{top_result['name']} is closed now."
    diner.take_step("choose", restaurant=top_result["id"])
    assert diner.response.status_code == 409


def test_must_have_stored_during_visit_applies_to_every_screen(city):
    visitor, halal = ensure_visitor(Visitor.Kind.BROWSER, "ann"), make_tag("Halal", facet="diet")
    Restaurant.objects.get(ref="quiet").tags.add(halal)
    token = start_visit(city, VisitInput(), visitor, Visit.Channel.SITE).token
    visitor.must_haves.add(halal)
    earlier = get_screen(token, owner_key=visitor.key)
    later = take_step(token, StepInput(Action.BROWSE), visitor.key)
    for screen in (earlier, later):
        assert [result.listing.ref for result in screen.results] == ["quiet"]


def test_reasons_name_reference_and_losses(client):
    screen = ApiDiner(client).take_step("cheaper", restaurant="testville:start")
    results = {result["name"]: result for result in screen["results"]}
    assert results["Middle"]["reasons"] == ["Cheaper than Start", "Also Thai", "Nicer"]
    assert results["Louder"]["given_up"] == ["Rated lower"]


def test_tag_name_is_read_as_an_import_reads_it(client):
    Tag.objects.filter(name="Greek").delete()
    Restaurant.objects.get(ref="loud").tags.add(make_tag("Burger", facet="cuisine"))
    assert ApiDiner(client, wishes={"cuisine": "Burgers"}).ids[0] == "testville:loud"


@pytest.mark.parametrize(
    "step",
    [
        {"action": "remove", "value": "price"},
        {"action": "remove", "value": "cuisine,price"},
        {"action": "remove"},
        {"action": "price"},
        {"action": "price", "value": " "},
        {"action": "price", "value": "nan"},
    ],
)
def test_invalid_edit_is_rejected(client, step):
    diner = ApiDiner(client, wishes={"cuisine": "Thai"})
    diner.take_step(**step)
    assert (diner.response.status_code, Event.objects.count()) == (422, 1)


def test_refused_start_stores_no_customer(client):
    headers = {"Authorization": f"Bearer {create_api_key('test')}"}
    diner = ApiDiner(client, headers, customer="ann", must=["No such tag"])
    assert (diner.response.status_code, Visitor.objects.count()) == (422, 0)
