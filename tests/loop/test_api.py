import pytest

from entree.accounts.services import create_api_key
from entree.catalogue.models import Restaurant, Tag, TagAlias
from entree.visits.models import ActionScore, Event, Visit
from entree.visits.services import invalidate_action_scores
from tests.factories import make_city, make_restaurant
from tests.loop.factories import ApiDiner

pytestmark = pytest.mark.usefixtures("town")


def get_stored_events():
    return list(Event.objects.order_by("pk").values_list("action", "score", "undone"))


def test_visit_stores_events_with_thesis_scores(client):
    diner = ApiDiner(client, like="testville:6")
    second = diner.ids[1]
    diner.take_step("nicer", restaurant=second)
    diner.take_step("browse")
    choice = diner.ids[-1]
    assert diner.take_step("choose", restaurant=choice)["ended"]
    assert diner.ids == [choice]
    assert [row[:2] for row in get_stored_events()] == [
        ("entry", 1),
        ("nicer", -1),
        ("browse", -0.5),
        ("choose", 0.8),
    ]
    assert Event.objects.get(action="nicer").restaurant.public_id == second
    assert not diner.response.cookies


def test_cheaper_lowers_price_until_notice(client):
    diner = ApiDiner(client, wishes={"price": "$$$$"})
    while not diner.screen["notice"]:
        before = diner.screen["results"][0]["axes"]["price"]
        after = [result["axes"]["price"] for result in diner.take_step("cheaper")["results"]]
        assert diner.screen["notice"] or max(after) < before
    assert diner.screen["notice"].startswith("Nothing here is cheaper")
    assert diner.ids


def test_start_accepts_like_from_another_city(client):
    make_restaurant(make_city("Elsewhere"), "Far Greek", ["Greek"])
    top_result = ApiDiner(client, like="elsewhere:far-greek").screen["results"][0]
    assert top_result["id"].startswith("testville:")
    assert "Also Greek" in top_result["reasons"]


def test_tag_step_accepts_name_or_alias(client):
    TagAlias.objects.create(name="Siamese cooking", tag=Tag.objects.get(name="Thai"))
    diner = ApiDiner(client, wishes={"cuisine": "italian"})
    assert all("Italian" in result["cuisines"] for result in diner.screen["results"])
    assert all(
        "Thai" in r["cuisines"]
        for r in diner.take_step("cuisine", value="SIAMESE cooking")["results"]
    )
    suggestion = diner.screen["suggestions"][0]
    assert all(
        suggestion in r["tags"] + r["cuisines"]
        for r in diner.take_step("tag", value=suggestion)["results"]
    )


def test_must_haves_report_hidden_count(client):
    assert ApiDiner(client, must=["Vegan"]).screen["hidden"] == 35
    diner = ApiDiner(client, must=["Dancing", "Creative"])
    assert diner.ids == []
    assert "must-haves" in diner.take_step("cheaper")["notice"]


def test_vegetarian_must_have_accepts_vegan(client):
    screen = ApiDiner(client, must=["Vegetarian"]).screen
    assert (screen["hidden"], len(screen["results"])) == (35, 5)


def test_start_reports_city_with_one_restaurant(client):
    make_restaurant(make_city("Hamlet"), "Only")
    screen = ApiDiner(client, city="hamlet", like="hamlet:only").screen
    assert (screen["results"], screen["notice"]) == ([], "There is no other restaurant here.")


def test_step_does_not_compare_only_restaurant_with_itself(client):
    make_restaurant(make_city("Hamlet"), "Only", ["Thai"], price=2)
    diner = ApiDiner(client, city="hamlet")
    assert (
        diner.take_step("browse")["notice"]
        == "You have seen every place here, so these are repeats."
    )
    assert diner.take_step("cheaper")["notice"] == "Nothing here is cheaper."
    assert not {"Also Thai", "The same price"} & set(diner.screen["results"][0]["reasons"])


def test_cuisine_wish_outranks_price_wish(client):
    Restaurant.objects.filter(tags__name="Thai").update(price=4)
    top_result = ApiDiner(client, wishes={"cuisine": "Thai", "price": 1}).screen["results"][0]
    assert top_result["cuisines"] == ["Thai"]
    missing = ApiDiner(client, wishes={"cuisine": "Sushi"}).screen
    assert missing["notice"].startswith("Nothing here is listed as Sushi")


def test_small_city_borrows_nearby_restaurants_except_sample(client):
    make_restaurant(make_city("Hamlet"), "Only", latitude=48.1, longitude=13.1)
    make_restaurant(make_city("Mock", source="sample"), "Fake", latitude=48.1, longitude=13.1)
    assert len(ApiDiner(client, city="hamlet").ids) == 5
    assert ApiDiner(client, city="mock").ids == ["mock:fake"]


def test_step_with_repeated_key_is_stored_once(client):
    diner = ApiDiner(client)
    step = {"restaurant": diner.ids[0], "step": "k1"}
    first = diner.take_step("nicer", **step)
    diner.take_step("browse")
    assert diner.take_step("nicer", **step) == first
    assert len(get_stored_events()) == 3


def test_undo_restores_previous_screen(client):
    diner = ApiDiner(client, like="testville:6")
    first = diner.screen
    diner.take_step("quieter")
    restored = diner.take_step("undo")
    assert restored == diner.take_step("undo")
    assert restored == first | {"recommendation_id": restored["recommendation_id"]}
    assert get_stored_events() == [("entry", 1, False), ("quieter", -1, True), ("undo", 0, False)]


def test_remove_accepts_number_or_key_and_is_undoable(client):
    diner = ApiDiner(client)
    diner.take_step("cuisine", value="Thai", step="mine")
    diner.take_step("nicer")
    for value in (1, "mine"):
        assert [step["action"] for step in diner.take_step("remove", value=value)["steps"]] == [
            "nicer"
        ]
        assert Event.objects.get(action="cuisine").undone
        assert len(diner.take_step("undo")["steps"]) == 2
        assert not Event.objects.get(action="cuisine").undone


def test_ended_visit_accepts_only_undo(client):
    diner = ApiDiner(client)
    diner.take_step("choose")
    diner.take_step("choose")
    diner.take_step("cheaper")
    assert diner.response.status_code == 409
    assert not diner.take_step("undo")["ended"]
    assert [row[0] for row in get_stored_events()] == ["entry", "choose", "undo"]


def test_position_affects_results_and_is_not_stored(client):
    diner = ApiDiner(client, near={"latitude": 48.0781234, "longitude": 13.0})
    assert max(result["distance_km"] for result in diner.screen["results"]) < 2.5
    diner.take_step("closer", near=[48.0781234, 13.0])
    assert "48.07" not in str([*Visit.objects.values(), *Event.objects.values()])


def test_open_now_filters_by_hours(client, town):
    town.time_zone = "Europe/Vienna"
    town.save()
    Restaurant.objects.filter(ref="3").update(hours="24/7")
    Restaurant.objects.filter(ref="4").update(hours="off")
    assert ApiDiner(client, open_now=True).ids == ["testville:3"]


def test_catalogue_and_score_changes_apply_immediately(client):
    diner = ApiDiner(client)
    hidden = diner.ids[0]
    Restaurant.objects.filter(ref=hidden.split(":")[1]).update(status="hidden")
    ActionScore.objects.create(action="nicer", score=-0.25)
    invalidate_action_scores()
    assert hidden not in ApiDiner(client).ids
    assert diner.take_step("nicer", restaurant=hidden)["results"]
    assert get_stored_events()[-1] == ("nicer", -0.25, False)


def test_customer_requires_key_and_gets_profile(client):
    assert ApiDiner(client, customer="ann").response.status_code == 401
    headers = {"Authorization": f"Bearer {create_api_key('test')}"}
    for _ in range(3):
        diner = ApiDiner(client, headers, customer="ann", wishes={"price": 4})
        diner.take_step("cheaper")
        diner.take_step("cheaper")

    def compute_mean_price(diner):
        return sum(result["axes"]["price"] for result in diner.screen["results"]) / 5

    assert compute_mean_price(ApiDiner(client, headers, customer="ann")) < compute_mean_price(
        ApiDiner(client)
    )


def test_step_executes_two_queries(client, django_assert_num_queries):
    diner = ApiDiner(client)
    with django_assert_num_queries(2):
        diner.take_step("nicer")


def test_step_limit_allows_final_choice(client, settings):
    settings.ENTREE_MAX_STEPS = 2
    diner = ApiDiner(client)
    *_, error = (diner.take_step("browse") for _ in range(3))
    assert "2 clicks" in error["detail"]
    assert diner.take_step("choose")["ended"]


@pytest.mark.parametrize(
    ("start", "status"),
    [
        ({"city": "nowhere"}, 404),
        ({"like": "testville:none"}, 404),
        ({"like": "17"}, 404),
        ({"musts": ["Vegan"]}, 422),
        ({"wishes": {"cuisin": "Thai"}}, 422),
        ({"like": "testville:\0"}, 422),
        ({"must": ["No such tag"]}, 422),
        ({"wishes": {"price": "lots"}}, 422),
        ({"near": [91, 0]}, 422),
    ],
)
def test_start_rejects_invalid_input(client, start, status):
    assert ApiDiner(client, **start).response.status_code == status
    assert not Visit.objects.exists()


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ({"action": "entry"}, 422),
        ({"action": "tag"}, 422),
        ({"action": "tag", "value": "No such tag"}, 422),
        ({"action": "remove", "value": "7"}, 422),
        ({"action": "nicer", "restaurant": "testville:6"}, 422),
    ],
)
def test_step_rejects_invalid_input(client, step, status):
    diner = ApiDiner(client, like="testville:6")
    assert diner.take_step(**step)["detail"]
    assert diner.response.status_code == status
    assert len(get_stored_events()) == 1
