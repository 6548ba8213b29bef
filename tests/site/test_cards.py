import re
from datetime import UTC, datetime

import pytest
from django.test import Client

from entree.catalogue.models import Restaurant
from entree.dining.presenters.cards import format_street, get_opening_status
from tests.factories import make_city, make_restaurant, make_tag
from tests.site.helpers import parse_result_refs, post_start, post_step


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("Hotel Heron, 6 Mill Lane, Testville, 75001, Examplia", "Hotel Heron, 6 Mill Lane"),
        ("Unit 4, Floor 2, Main Road, Old Port, Testville", "Main Road, Old Port"),
        ("Mill Lane 20, 5020", "Mill Lane 20"),
        ("Mill Lane 20, 5020 Testville, Examplia", "Mill Lane 20"),
        ("1200, Testville Road", "1200, Testville Road"),
        ("", ""),
    ],
)
def test_format_street_drops_city_and_postcode(address, expected):
    assert format_street(address, "Testville") == expected


@pytest.mark.parametrize(
    ("hour", "minute", "expected"), [(20, 0, "open"), (21, 30, "closing"), (22, 0, "closed")]
)
def test_opening_status_reports_closing_soon(monkeypatch, hour, minute, expected):
    now = datetime(2026, 3, 2, hour, minute, tzinfo=UTC)
    monkeypatch.setattr("django.utils.timezone.now", lambda: now)
    assert get_opening_status("Mo-Su 11:00-22:00", "UTC").state == expected


def test_screen_cards_show_photo_description_street_and_hours(client, city):
    Restaurant.objects.update(
        photo_url="https://example.com/a.jpg", description="Grilled fish.", hours="24/7"
    )
    html = client.get(post_start(client)).text
    for expected in ("https://example.com/a.jpg", "Grilled fish.", "Quay Street", "Open now<"):
        assert html.partition('class="filters"')[0].count(expected) == 5
    assert html.count('class="gauges"') == 1


def test_screen_states_shared_reason_only_on_large_card(client, city):
    html = post_step(client, post_start(client, like="testville:23"), "cheaper").text
    large_card, _, alternatives = html.partition('class="side-column"')
    assert ">Also Greek and cheaper than Testville Table 17," in large_card
    assert "cheaper" not in alternatives.lower()


def test_card_heading_excludes_diets(client, city):
    diet = make_tag("Vegetarian", facet="diet", names_a_cuisine=True)
    make_restaurant(city, "Kebab Corner", [diet])
    assert '<p class="cuisines"></p>' in client.get("/testville/kebab-corner/").text


def test_restaurant_without_position_links_to_map_search(client, city):
    make_restaurant(city, "Heron")
    assert "maps/search/?api=1&amp;query=Heron%2C+Testville" in client.get("/testville/heron/").text


def test_restaurant_page_offers_choice_only_to_visit_owner(client, city):
    screen_url = post_start(client)
    ref = parse_result_refs(client.get(screen_url))[2]
    url = f"/testville/{ref}/?visit={screen_url.split('/')[2]}&screen=0"
    html = client.get(url).text
    assert "This is the one" in html
    assert f'href="{screen_url}?on=testville:{ref}"' in html
    response = Client().get(url)
    assert response.status_code == 200
    assert "This is the one" not in response.text


def test_shared_choice_url_redirects_to_restaurant(client, city):
    screen_url = post_start(client)
    ref = parse_result_refs(client.get(screen_url))[0]
    choice_url = post_step(client, screen_url, "choose")["HX-Redirect"]
    assert Client().get(choice_url).url == f"/testville/{ref}/"


def test_choice_page_warns_when_restaurant_is_closed_now(client, city):
    Restaurant.objects.update(hours="off")
    html = client.get(post_step(client, post_start(client), "choose")["HX-Redirect"]).text
    assert "closed at the moment" in html
    assert "Enjoy your meal" not in html


def test_undo_restores_critiqued_alternative(client, city):
    screen_url = post_start(client, like="testville:20")
    ref = parse_result_refs(client.get(screen_url))[3]
    response = post_step(client, screen_url, "cheaper", restaurant=f"testville:{ref}")
    response = post_step(client, response["HX-Push-Url"], "undo")
    assert parse_result_refs(response)[0] == ref
    assert parse_result_refs(client.get(response["HX-Push-Url"]))[0] == ref


def test_screen_ignores_position_far_from_city(client, city):
    html = client.post(post_start(client), {"near": "40,3"}, headers={"HX-Request": "true"}).text
    assert "km from you" not in html
    assert "far from Testville" in html


def test_city_page_omits_prices_when_few_are_known(client, city):
    assert 'name="price"' in client.get("/testville/").text
    Restaurant.objects.exclude(ref__in=["0", "23"]).update(price=None, price_label="")
    assert 'name="price"' not in client.get("/testville/").text


def test_starting_points_without_ratings_prefer_complete_listings(client, db):
    city = make_city()
    for index in range(6):
        make_restaurant(city, f"Bare {index}")
    make_restaurant(city, "Heron", address="1 Mill Lane", hours="24/7")
    html = client.get("/testville/").text
    assert "Heron" in html
    assert "favourite" not in html


def test_reason_states_common_reference_once(client, city):
    Restaurant.objects.filter(ref__in=["0", "1"]).update(rating=5)
    Restaurant.objects.exclude(ref__in=["0", "1", "10", "11", "20"]).update(status="hidden")
    html = client.get(post_start(client), {"on": "testville:0"}).text
    assert "Nicer and cheaper than most here." in html


def test_city_page_price_labels_are_distinct(client, city):
    labels = re.findall(r'name="price" value="\d">([^<]+)', client.get("/testville/").text)
    assert len(labels) == len(set(labels)) == 4
