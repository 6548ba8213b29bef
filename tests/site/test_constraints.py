"""Constraint chips, notices, trade-offs and warnings, as the screen's HTML shows them."""

import re
from html import unescape

from django.utils.html import strip_tags

from entree.accounts.models import Visitor
from entree.catalogue.models import Restaurant
from tests.factories import make_tag
from tests.site.helpers import parse_result_refs, post_start, post_step


def parse_removal_buttons(response):
    """Map the text of each chip and trade-off to the `do` value that it posts."""
    buttons = re.findall(r'value="(remove:[^"]+)"[^>]*>(.*?)</button>', response.text, re.DOTALL)
    return {" ".join(unescape(strip_tags(html)).split()): value for value, html in buttons}


def start_with_conflicting_wishes(client):
    """Thai restaurants cost $15 or more, so none is both Thai and in the lowest price band."""
    Restaurant.objects.filter(ref__in=["0", "3"]).update(status="hidden")
    return post_start(client, wish="Thai", price="1")


def test_starting_wishes_are_separate_chips_with_counts(client, city):
    screen_url = post_start(client, wish="Thai", must="Vegetarian")
    buttons = parse_removal_buttons(client.get(screen_url))
    assert buttons.keys() == {
        "Remove Thai for +4 more",
        "Remove must-have Vegetarian for +6 more",
    }
    response = post_step(client, screen_url, buttons["Remove Thai for +4 more"])
    assert "6 matches" in response.text
    assert {ref % 4 for ref in parse_result_refs(response)} == {0}


def test_removing_must_have_chip_keeps_stored_must_have(client, city):
    screen_url = post_start(client, must="Vegetarian")
    [value] = parse_removal_buttons(client.get(screen_url)).values()
    assert "24 matches" in post_step(client, screen_url, value).text
    assert Visitor.objects.get().must_haves.count() == 1


def test_price_and_open_now_can_be_changed_within_visit(client, city):
    response = post_step(client, post_start(client, price="1"), "price", price="3")
    response = post_step(client, response["HX-Push-Url"], "open_now")
    assert len(parse_removal_buttons(response)) == 2
    top_result = Restaurant.objects.get(ref=parse_result_refs(response)[0])
    assert 2.5 <= top_result.price < 3.5
    assert top_result.hours == "24/7"


def test_relaxed_constraint_is_struck_through_and_named_on_card(client, city):
    html = client.get(start_with_conflicting_wishes(client)).text
    assert html.count('class="chip relaxed"') == 1
    assert "we set aside" in html
    assert "Doesn’t match: " in html.partition('class="action-bar"')[0]


def test_trade_off_yields_its_count_of_matches(client, city):
    screen_url = start_with_conflicting_wishes(client)
    buttons = parse_removal_buttons(client.get(screen_url))
    response = post_step(client, screen_url, buttons["Thai, but at another price (6)"])
    assert "6 matches" in response.text
    assert "relaxed" not in response.text


def test_button_warns_of_relaxation(client, city):
    Restaurant.objects.filter(ref="0").update(status="hidden")
    screen_url = post_start(client, wish="Thai", price="1")
    assert re.search(r'id="cheaper-warning"[^>]*>Gives up Thai<', client.get(screen_url).text)


def test_closed_match_is_one_tap_away(client, city):
    Restaurant.objects.filter(tags__name="Vegetarian").exclude(ref="4").update(status="hidden")
    Restaurant.objects.filter(ref="4").update(hours="off")
    screen_url = post_start(client, must="Vegetarian", open_now="on")
    response = client.get(screen_url)
    assert "1 place fits but is closed now" in response.text
    value = parse_removal_buttons(response)["Open or not (1)"]
    assert parse_result_refs(post_step(client, screen_url, value)) == [4]


def test_reason_says_that_a_tag_was_requested(client, city):
    assert "Thai, as you asked." in client.get(post_start(client, wish="Thai")).text


def test_near_misses_come_with_count_of_matches_shown_earlier(client, city):
    for restaurant in city.restaurants.filter(ref__in=[0, 1, 2, 3, 23]):
        restaurant.tags.add(make_tag("Rooftop"))
    first_url = post_start(client, wish="Rooftop")
    assert "5 matches in all<" in client.get(first_url).text
    response = post_step(client, first_url, "cheaper", restaurant="testville:23")
    assert re.findall(r"\d+ match[^<]*", response.text) == ["4 matches in all, 3 shown earlier"]
