"""Edits in the admin, and their effect on the next request."""

from urllib.parse import urlencode

import pytest

from entree.catalogue.models import Category, City, Dish, Restaurant, Tag
from entree.curation.admin.dishes import MAX_INLINE_DISHES
from tests.curation.helpers import (
    get_admin_url,
    parse_form_fields,
    run_action,
    submit_form,
)
from tests.factories import make_city, make_restaurant, make_tag
from tests.loop.factories import ApiDiner


@pytest.fixture
def restaurant(city):
    """The only one with a rooftop."""
    restaurant = city.restaurants.get(ref="1")
    restaurant.tags.add(make_tag("Rooftop", facet="amenity"))
    return restaurant


def get_rooftop_results(client):
    return ApiDiner(client, must=["Rooftop"]).screen["results"]


def list_names(client, model, **query):
    return [str(row) for row in client.get(get_admin_url(model), query).context["cl"].result_list]


def test_edit_applies_to_next_request(client, curator_client, restaurant):
    assert get_rooftop_results(client)[0]["name"] == "Place 1"
    submit_form(
        curator_client, get_admin_url(restaurant, "change"), name="Renamed", liveliness="0.05"
    )
    [result] = get_rooftop_results(client)
    assert (result["name"], result["axes"]["liveliness"]) == ("Renamed", 0.05)


def test_restaurant_form_sets_tags(client, curator_client, restaurant):
    get_rooftop_results(client)
    tags = Tag.objects.filter(name__in=["Rooftop", "Thai"])
    submit_form(
        curator_client, get_admin_url(restaurant, "change"), chosen_tags=[tag.pk for tag in tags]
    )
    [result] = get_rooftop_results(client)
    assert (result["cuisines"], result["tags"]) == (["Thai"], ["Rooftop"])


def test_override_axis_replaces_inferred_value(client, curator_client, restaurant):
    computed = get_rooftop_results(client)[0]["axes"]["liveliness"]
    run_action(curator_client, "override_axis", [restaurant], axis="liveliness", value="0")
    assert get_rooftop_results(client)[0]["axes"]["liveliness"] == 0
    assert (
        f"it is {computed:.2f}, from its tags"
        in curator_client.get(get_admin_url(restaurant, "change")).text
    )
    run_action(curator_client, "override_axis", [restaurant], axis="liveliness", value="")
    assert get_rooftop_results(client)[0]["axes"]["liveliness"] == computed


@pytest.mark.parametrize("action", ["hide", "close"])
def test_withdrawn_restaurant_is_excluded_until_reopened(
    client, curator_client, restaurant, action
):
    assert get_rooftop_results(client)
    run_action(curator_client, action, [restaurant])
    assert get_rooftop_results(client) == []
    assert City.objects.get().size == 19
    run_action(curator_client, "reopen", [restaurant])
    assert get_rooftop_results(client)
    assert "Reopened." in curator_client.get(get_admin_url(restaurant, "history")).text


def test_tag_actions_apply_to_all_search_results(client, curator_client, restaurant):
    rooftop = Tag.objects.get(name="Rooftop")
    get_rooftop_results(client)
    page = run_action(curator_client, "add_tags", [restaurant], "?q=place+1", tags=[rooftop.pk])
    assert "Tagged Rooftop: 11 restaurants." in page.text
    assert len(get_rooftop_results(client)) == 5
    run_action(curator_client, "remove_tags", [restaurant], "?q=place+1", tags=[rooftop.pk])
    assert get_rooftop_results(client) == []


def test_tag_weight_edit_changes_axis_values(client, curator_client, restaurant):
    before = get_rooftop_results(client)[0]["axes"]["creativity"] or 0.5
    submit_form(
        curator_client,
        f"{get_admin_url(Tag)}?q=rooftop",
        **{"form-0-creativity": "1", "_save": "Save"},
    )
    assert get_rooftop_results(client)[0]["axes"]["creativity"] > before


def test_tag_deletion_applies_to_next_request(client, curator_client, restaurant):
    view = make_tag("Zebra crossing view", facet="amenity")
    restaurant.tags.add(view)
    assert view.name in get_rooftop_results(client)[0]["tags"]
    submit_form(curator_client, get_admin_url(view, "delete"))
    assert view.name not in get_rooftop_results(client)[0]["tags"]


def test_merge_action_merges_tags(client, curator_client, restaurant):
    tags = [make_tag("Zinc roof", facet="amenity"), make_tag("Tin top", facet="amenity")]
    restaurant.tags.add(tags[1])
    run_action(curator_client, "merge_selected", tags, kept=tags[0].pk)
    assert "Zinc roof" in ApiDiner(client, must=["Tin top"]).screen["results"][0]["tags"]


def test_autocomplete_ranks_exact_name_or_alias_first(curator_client, db):
    for name in ("A zinc bar", "Zinc roof", "Metal"):
        tag = make_tag(name)
    tag.aliases.create(name="Zinc")
    source = {"app_label": "catalogue", "model_name": "restauranttag", "field_name": "tag"}
    offered = curator_client.get("/admin/autocomplete/", source | {"term": "ZÍNC"}).json()[
        "results"
    ]
    assert [row["text"] for row in offered] == ["Metal (also Zinc)", "Zinc roof", "A zinc bar"]


def test_alias_inline_rejects_duplicate_names(curator_client, db):
    tag = make_tag("Zinc")
    aliases = {"aliases-TOTAL_FORMS": 2, "aliases-0-name": "Tin roof", "aliases-1-name": "tin-roof"}
    assert (
        "given twice" in submit_form(curator_client, get_admin_url(tag, "change"), **aliases).text
    )


def test_tag_can_be_renamed_to_its_alias(curator_client, db):
    tag = make_tag("Zinc")
    tag.aliases.create(name="Tin roof")
    submit_form(curator_client, get_admin_url(tag, "change"), name="Tin roof")
    assert Tag.objects.get(name="Tin roof").aliases.get().name == "Zinc"


@pytest.mark.parametrize(
    ("change", "saved"),
    [
        ({"hours": "Mo-Fr 11:30-22:00; Su off"}, True),
        ({"hours": "whenever we like"}, False),
        ({"latitude": ""}, False),
        ({"website": "javascript:alert(1)"}, False),
        ({"price": "nan"}, False),
        ({"ref": "2"}, False),
        ({"photo_url": "http://example.com/a.jpg"}, False),
        ({"photo_url": "https://example.com/a.jpg"}, True),
    ],
)
def test_restaurant_form_validates_fields(curator_client, restaurant, change, saved):
    City.objects.update(time_zone="Europe/Vienna")
    assert (
        bool(
            submit_form(
                curator_client, get_admin_url(restaurant, "change"), **change
            ).redirect_chain
        )
        == saved
    )


def test_filters_find_gaps_and_duplicate_names(curator_client, city, restaurant):
    make_restaurant(city, "PLACE 1", ref="again")
    make_restaurant(make_city("Elsewhere"), "Place 2", price=2)
    assert sorted(list_names(curator_client, Restaurant, gap="twins")) == ["PLACE 1", "Place 1"]
    assert list_names(curator_client, Restaurant, gap="cuisine", city__id__exact=city.pk) == [
        "PLACE 1"
    ]
    rooftop = Tag.objects.get(name="Rooftop")
    assert list_names(curator_client, Restaurant, tags__id__exact=rooftop.pk) == ["Place 1"]


def test_add_restaurant_generates_unique_ref(curator_client, city):
    for _ in range(2):
        submit_form(
            curator_client, get_admin_url(Restaurant, "add"), name="Café Žižkov", city=city.pk
        )
    refs = Restaurant.objects.filter(name="Café Žižkov").values_list("ref", flat=True)
    assert sorted(refs) == ["cafe-zizkov", "cafe-zizkov-2"]


def test_renamed_city_keeps_old_slug(client, curator_client, city):
    submit_form(curator_client, get_admin_url(city, "change"), name="Newtown", slug="newtown")
    assert ApiDiner(client, city="testville").ids[0].startswith("newtown:")


def test_menu_inline_adds_dish(client, curator_client, restaurant):
    soups = Category.objects.create(name="Zuppe")
    vegan = Tag.objects.get(name="Vegan")
    row = {"name": "Ribollita", "category": soups.pk, "chosen_tags": vegan.pk, "available": "on"}
    menu = {f"dishes-0-{name}": value for name, value in row.items()} | {"dishes-TOTAL_FORMS": 1}
    submit_form(curator_client, get_admin_url(restaurant, "change"), **menu)
    dish = restaurant.dishes.get()
    assert (dish.category, dish.tags.get()) == (soups, vegan)
    suggested = "/api/v1/restaurants/testville:1/dishes"
    assert [row["name"] for row in client.get(suggested).json()["results"]] == ["Ribollita"]
    run_action(curator_client, "withdraw", [dish])
    assert client.get(suggested).json()["results"] == []


def test_menu_inline_rejects_duplicate_names(curator_client, restaurant):
    menu = {"dishes-TOTAL_FORMS": 2, "dishes-0-name": "Pho", "dishes-1-name": "Phở"}
    assert (
        "same name" in submit_form(curator_client, get_admin_url(restaurant, "change"), **menu).text
    )


def test_restaurant_form_saves_with_long_menu(curator_client, restaurant):
    Dish.objects.bulk_create(
        Dish(restaurant=restaurant, name=n, key=n) for n in map(str, range(300))
    )
    assert parse_form_fields(curator_client.get(get_admin_url(restaurant, "change")))[
        "dishes-TOTAL_FORMS"
    ] == [str(MAX_INLINE_DISHES)]
    submit_form(curator_client, get_admin_url(restaurant, "change"), name="Renamed")
    assert Restaurant.objects.get(name="Renamed").dishes.count() == 300


def test_restaurant_form_rejects_hours_without_time_zone(curator_client, restaurant):
    City.objects.update(time_zone="")
    url = get_admin_url(restaurant, "change")
    assert "a time zone first" in submit_form(curator_client, url, hours="Mo-Fr 11:30-22:00").text


@pytest.mark.parametrize(
    ("stored", "changes", "expected"),
    [
        ({"price_label": "££££"}, {"price": "1"}, {"price_label": "£"}),
        ({"price_label": "€50–80"}, {"price": "1"}, {"price_label": ""}),
        ({"price_label": "££££"}, {"price": "1", "price_label": "£9"}, {"price_label": "£9"}),
        ({"price_label": "€50–80"}, {"phone": "1"}, {"price_label": "€50–80"}),
        ({"rating_label": "9.1 of 10"}, {"rating": "2"}, {"rating_label": ""}),
        ({"rating_label": "2 stars"}, {"rating": "2"}, {"rating_label": "2 stars"}),
    ],
)
def test_restaurant_form_updates_stale_label(curator_client, city, stored, changes, expected):
    restaurant = make_restaurant(city, "Luna", price=4, rating=4.5, **stored)
    submit_form(curator_client, get_admin_url(restaurant, "change"), **changes)
    assert Restaurant.objects.values(*expected).get(name="Luna") == expected


def test_override_axis_warns_when_axis_stays_disabled(curator_client):
    city = make_city()
    restaurants = [make_restaurant(city, f"Luna {index}") for index in range(10)]
    warning = "Liveliness is switched off in Testville"
    assert warning in curator_client.get(get_admin_url(restaurants[0], "change")).text
    for count, is_disabled in [(1, True), (5, False)]:
        response = run_action(
            curator_client, "override_axis", restaurants[:count], axis="liveliness", value="0.9"
        )
        assert (warning in response.text) == is_disabled


def test_edited_ref_and_city_keep_old_link(client, curator_client, restaurant):
    url = get_admin_url(restaurant, "change")
    submit_form(curator_client, url, ref="luna", city=make_city("Elsewhere").pk)
    assert client.get("/testville/1/").url == "/elsewhere/luna/"


def test_edited_city_keeps_former_region(curator_client):
    city = make_city(region="North")
    submit_form(curator_client, get_admin_url(city, "change"), region="South")
    assert city.aliases.values_list("name", "region").get() == ("Testville", "North")


def test_new_dish_inherits_restaurant_and_currency(curator_client, restaurant):
    Dish.objects.create(restaurant=restaurant, name="Soup", price=4, currency="CZK")
    filters = urlencode({"_changelist_filters": f"restaurant__id__exact={restaurant.pk}"})
    submit_form(curator_client, f"{get_admin_url(Dish, 'add')}?{filters}", name="Laksa")
    assert restaurant.dishes.get(name="Laksa").currency == "CZK"
    fields = parse_form_fields(curator_client.get(get_admin_url(restaurant, "change")))
    assert fields["dishes-__prefix__-currency"] == ["CZK"]
