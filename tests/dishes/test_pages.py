import re
from datetime import UTC, datetime, timedelta

import pytest
from django.db.models import F
from django.test import Client

from entree.accounts.models import Visitor
from entree.catalogue.models import Category, City, Dish
from entree.visits.models import DishRecommendation, Order, OrderLine
from entree.visits.orders.uptake import SuggestionUptake, get_suggestion_uptake
from tests.factories import make_restaurant, make_tag

RESTAURANT_URL = "/testville/spice/"
MENU_URL, MARK_URL = f"{RESTAURANT_URL}menu/", f"{RESTAURANT_URL}menu/had/"
pytestmark = pytest.mark.usefixtures("restaurant")


def get_dish_id(name):
    return Dish.objects.get(name=name).pk


def parse_dishes(page):
    """Return each listed dish's diet warning, or "", by its name and in the page's order."""
    pattern = r'<h3><a [^>]*>([^<]*)</a>.*</h3>\s*(?:<p class="dish-warning">([^<]*))?'
    return dict(re.findall(pattern, page))


def get_page_with_diet(client, url, diet_name, **query):
    client.post(MARK_URL, {"undo": "1:1"})
    Visitor.objects.get().must_haves.add(make_tag(diet_name))
    return client.get(url, query or None).text


def test_restaurant_page_shows_five_dishes_without_writing(client, place_order):
    place_order("Kulfi", times=3)
    page = client.get(RESTAURANT_URL).text
    assert page.count('name="had"') == 5
    assert "The best seller here" in page
    assert (Visitor.objects.count(), Order.objects.count()) == (0, 3)


def test_mark_changes_only_that_visitors_suggestions(client, place_order):
    place_order("Lamb Chops", "Keema Naan", times=3)
    response = client.post(
        MARK_URL, {"had": get_dish_id("Lamb Chops"), "back": RESTAURANT_URL}, follow=True
    )
    assert response.redirect_chain == [(f"{RESTAURANT_URL}#dish-{get_dish_id('Lamb Chops')}", 302)]
    for words in ("You had this once", "To go with it", "Something new to try"):
        assert words in response.text
    assert "You had this" not in Client().get(RESTAURANT_URL).text


def test_mark_and_undo_are_idempotent(client):
    for name in ("Aloo Gobi", "Aloo Gobi", "Chicken Korma"):
        client.post(MARK_URL, {"had": get_dish_id(name)})
    assert (Order.objects.count(), OrderLine.objects.count()) == (1, 2)
    assert get_suggestion_uptake() == SuggestionUptake(1, 1, 5, 1)
    order_id = Order.objects.get().pk
    for name in ("Aloo Gobi", "Aloo Gobi", "Chicken Korma"):
        assert client.post(MARK_URL, {"undo": f"{get_dish_id(name)}:{order_id}"}).status_code == 302
    assert not Order.objects.exists()


def test_undo_removes_only_the_owners_named_meal(client):
    client.post(MARK_URL, {"had": get_dish_id("Kulfi")})
    Order.objects.update(placed_at=F("placed_at") - timedelta(days=1))
    yesterday = {"undo": f"{get_dish_id('Kulfi')}:{Order.objects.get().pk}"}
    client.post(MARK_URL, {"had": get_dish_id("Kulfi")})
    Client().post(MARK_URL, yesterday)
    assert "You had this twice" in client.get(RESTAURANT_URL).text
    client.post(MARK_URL, yesterday)
    assert "You had this once" in client.get(RESTAURANT_URL).text


def test_mark_is_refused_with_learning_off(client):
    client.post("/me/learning/", {"learning": "off"})
    assert "I had this" not in client.get(MENU_URL).text
    assert client.post(MARK_URL, {"had": get_dish_id("Kulfi")}).status_code == 422
    assert not Order.objects.exists()


@pytest.mark.parametrize(
    "url", [RESTAURANT_URL, MENU_URL, f"{MENU_URL}?q=a", f"{MENU_URL}?like=%d"]
)
def test_pages_omit_unavailable_dishes_and_flag_unconfirmed_ones(client, url):
    Dish.objects.filter(name="Aloo Gobi").update(available=False)
    page = get_page_with_diet(
        client, url.replace("%d", str(get_dish_id("Saag Paneer"))), "Vegetarian"
    )
    (first_name, first_warning), *others = parse_dishes(page).items()
    assert (first_name, first_warning) == ("Saag Paneer", "")
    assert all(warning == "Not confirmed as Vegetarian" for _, warning in others)
    assert "Aloo Gobi" not in page
    assert "1 of the 13 dishes on the menu is marked Vegetarian" in page


@pytest.mark.parametrize("diet_name", ["Vegetarian", "Halal"])
def test_full_menu_lists_every_dish_whatever_the_diet(client, diet_name):
    assert len(parse_dishes(get_page_with_diet(client, MENU_URL, diet_name))) == 14


def test_search_finds_unconfirmed_dish(client):
    page = get_page_with_diet(client, MENU_URL, "Vegetarian", q="dal")
    assert parse_dishes(page) == {"Tarka Dal": "Not confirmed as Vegetarian"}


def test_restaurant_page_fills_five_with_probable_dishes(client):
    dishes = parse_dishes(get_page_with_diet(client, RESTAURANT_URL, "Vegetarian"))
    assert list(dishes)[:2] == ["Saag Paneer", "Aloo Gobi"]
    assert set(list(dishes)[2:]) == {"Paneer Tikka", "Chana Masala", "Tarka Dal"}


def test_halal_restaurant_offers_dishes_without_pork_as_unconfirmed(client, restaurant):
    assert not parse_dishes(get_page_with_diet(client, RESTAURANT_URL, "Halal"))
    restaurant.tags.add(make_tag("Halal"))
    Dish.objects.filter(name="Chicken Korma").update(description="With bacon")
    dishes = parse_dishes(client.get(RESTAURANT_URL).text)
    assert list(dishes.values()) == ["Not confirmed as Halal"] * 5
    assert "Chicken Korma" not in dishes


def test_extras_repeat_no_dish_on_the_page(client):
    shown_ids = re.findall(r'name="shown" value="(\d+)"', client.get(RESTAURANT_URL).text)
    form = {"had": shown_ids[0], "shown": shown_ids}
    response = client.post(MARK_URL, form, headers={"HX-Request": "true"})
    extra_ids = re.findall(r"like=(\d+)", response.text)
    assert len(set(extra_ids) - set(shown_ids)) == len(extra_ids) >= 2


def test_companion_dishes_of_a_main_course_hold_no_second_main(client):
    form = {"had": get_dish_id("Lamb Chops"), "shown": get_dish_id("Lamb Chops")}
    response = client.post(MARK_URL, form, headers={"HX-Request": "true"})
    companions = response.text.partition("Something new to try")[0]
    assert re.findall(r'like=\d+">([^<]+)', companions) == ["Keema Naan", "Kulfi"]


def test_undo_button_works_after_the_meal_has_ended(client):
    client.post(MARK_URL, {"had": get_dish_id("Kulfi")})
    value = re.search(r'name="undo" value="([^"]+)"', client.get(RESTAURANT_URL).text)[1]
    Order.objects.update(placed_at=F("placed_at") - timedelta(hours=13))
    client.post(MARK_URL, {"undo": value})
    assert not OrderLine.objects.exists()


def test_marks_are_dated_in_the_citys_time_zone(client):
    client.post(MARK_URL, {"had": get_dish_id("Kulfi")})
    Order.objects.update(placed_at=datetime(2025, 3, 2, 2, tzinfo=UTC))
    City.objects.update(time_zone="America/Chicago")
    assert "1 March 2025" in client.get(MENU_URL).text


def test_marks_are_unused_but_removable_with_learning_off(client):
    expected = parse_dishes(client.get(RESTAURANT_URL).text)
    client.post(MARK_URL, {"had": get_dish_id("Kulfi")})
    Visitor.objects.update(learns=False)
    page = client.get(RESTAURANT_URL).text
    assert list(parse_dishes(page)) == list(expected)
    assert "To go with it" not in page
    assert "Take back: Kulfi" in client.get(MENU_URL).text


def test_menu_links_carry_the_visits_diets(client):
    must = [make_tag("Vegan").pk, make_tag("Ramp", facet="access").pk]
    page = client.get(MENU_URL, {"must": must}).text
    assert f"?must={must[0]}&amp;like={get_dish_id('Aloo Gobi')}" in page
    assert parse_dishes(page)["Saag Paneer"] == "Not confirmed as Vegan"


def test_pages_escape_dish_text(client):
    Dish.objects.filter(name="Kulfi").update(name="<i>Kulfi", description="<i>")
    client.post(MARK_URL, {"had": get_dish_id("<i>Kulfi")})
    for url in (RESTAURANT_URL, MENU_URL, f"{MENU_URL}?q=<i>"):
        assert "<i>" not in client.get(url).text


@pytest.mark.parametrize("value", ["", "x", "-1", "9" * 30, "²", "\0", "999999"])
def test_menu_views_handle_malformed_ids(client, value):
    assert client.get(MENU_URL, dict.fromkeys(["like", "must"], value)).status_code == 200
    assert client.get(MENU_URL, {"q": value}).status_code == 200
    assert client.post(MARK_URL, {"had": value}).status_code == 422
    assert not Order.objects.exists()


def test_mark_rejects_dish_of_another_restaurant(client, restaurant):
    other = Dish.objects.create(restaurant=make_restaurant(restaurant.city, "Other"), name="Soup")
    assert client.post(MARK_URL, {"had": other.pk}).status_code == 422


@pytest.mark.parametrize(
    "back", ["//example.org/", "https://example.org/", "/\\example.org", "/\n"]
)
def test_mark_never_redirects_off_site(client, back):
    assert client.post(MARK_URL, {"had": get_dish_id("Kulfi"), "back": back}).url.startswith(
        f"{MENU_URL}#"
    )


def test_meal_is_attributed_to_the_suggestions_on_the_page(client):
    shown = [get_dish_id(name) for name in ("Kulfi", "Lamb Chops")]
    client.post(MARK_URL, {"had": get_dish_id("Aloo Gobi"), "shown": [*shown, 10**9]})
    order = Order.objects.get()
    assert order.dish_recommendation.dish_keys == ["kulfi", "lamb chops"]
    assert (order.suggestions, order.was_shown) == (2, False)
    client.post(MARK_URL, {"had": shown[0], "shown": shown[1:]})
    assert Order.objects.get().was_shown is True
    client.post(MARK_URL, {"undo": f"{shown[0]}:{order.pk}"})
    assert Order.objects.get().was_shown is False
    client.post(MARK_URL, {"undo": f"{get_dish_id('Aloo Gobi')}:{order.pk}"})
    assert not DishRecommendation.objects.exists()


def test_long_menu_is_paged_and_its_index_leads_to_each_category(client, restaurant):
    for name, count in {"Soups": 30, "Curries": 95, "Breads": 5}.items():
        category = Category.objects.create(name=name)
        Dish.objects.bulk_create(
            Dish(restaurant=restaurant, category=category, name=key, key=key)
            for key in (f"{name} {index}" for index in range(count))
        )
    pages = [client.get(MENU_URL, {"page": number}).text for number in (1, 2, 3)]
    names = [name for page in pages for name in parse_dishes(page)]
    assert sorted(names) == sorted(Dish.objects.values_list("name", flat=True))
    assert ['rel="next"' in page for page in pages] == [True, True, False]
    query, anchor = re.search(r'href="([^"#]*)#([^"]*)">Breads', pages[0]).groups()
    assert f'id="{anchor}">Breads' in client.get(MENU_URL + query).text
    assert parse_dishes(client.get(MENU_URL, {"page": "x"}).text) == parse_dishes(pages[0])
