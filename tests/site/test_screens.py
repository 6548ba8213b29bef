import re

import pytest
from django.test import Client

from entree.accounts.models import Visitor
from entree.catalogue.models import Restaurant
from entree.dining.visitors import VISITOR_COOKIE
from entree.visits.models import Event, Visit
from tests.site.helpers import create_sample_city, parse_result_refs, post_start, post_step

HTMX = {"HX-Request": "true"}


def test_step_returns_next_screen_and_its_url(client, city):
    first_url = post_start(client, like="testville:12")
    top_ref = parse_result_refs(client.get(first_url))[0]
    response = post_step(client, first_url, "cheaper")
    assert "<html" not in response.text
    assert max(parse_result_refs(response)) < top_ref
    assert parse_result_refs(client.get(response["HX-Push-Url"])) == parse_result_refs(response)


def test_step_makes_one_read_and_one_write(client, city, django_assert_num_queries):
    second_url = post_step(client, post_start(client), "browse")["HX-Push-Url"]
    with django_assert_num_queries(2):
        assert post_step(client, second_url, "browse").status_code == 200


def test_get_requests_write_nothing_and_set_no_cookie(client, city):
    for url in ("/", "/testville/", "/testville/3/", "/me/", "/me/saved/", "/me/survey/"):
        assert client.get(url).status_code == 200
    assert VISITOR_COOKIE not in client.cookies
    assert not Visitor.objects.exists()
    first_url = post_start(client)
    client.get(first_url, {"do": "cheaper", "after": 0})
    assert Event.objects.count() == 1


def test_start_submitted_twice_creates_one_visit(client, city):
    client.get("/testville/")
    same_browser = Client()
    same_browser.cookies.update(client.cookies)
    assert post_start(client, surprise="") == post_start(same_browser, surprise="")
    assert client.cookies[VISITOR_COOKIE].value == same_browser.cookies[VISITOR_COOKIE].value
    assert Visit.objects.count() == Visitor.objects.count() == 1


def test_start_from_two_browsers_creates_two_visitors(city):
    assert post_start(Client()) != post_start(Client())
    assert Visitor.objects.count() == 2


def test_screen_is_private_to_its_visitor(client, city):
    first_url, other = post_start(client), Client()
    post_start(other)
    for other_client in (Client(), other):
        assert other_client.get(first_url).status_code == 404
        assert post_step(other_client, first_url, "browse").status_code == 404
    assert not Event.objects.filter(action="browse").exists()


def test_screen_without_visitor_is_not_found(client, city):
    first_url = post_start(client)
    Visit.objects.update(visitor=None)
    assert client.get(first_url).status_code == Client().get(first_url).status_code == 404


def test_selecting_alternative_stores_no_event(client, city):
    first_url = post_start(client)
    results = parse_result_refs(client.get(first_url))
    response = client.post(f"{first_url}?on=testville:{results[3]}", headers=HTMX)
    assert parse_result_refs(response) == [results[3], *results[:3], results[4]]
    assert Event.objects.count() == 1


def test_position_gives_distances_and_is_not_stored(client, city):
    first_url = post_start(client, near="48.2137,16.3791")
    assert "from you" in post_step(client, first_url, "browse", near="48.2137,16.3791").text
    stored = str([*Visit.objects.values(), *Event.objects.values()])
    assert "48.2137" not in stored
    assert "16.3791" not in stored


def test_must_haves_filter_results_and_are_stored(client, city):
    screen = client.get(post_start(client, must="Vegetarian"))
    assert all(n % 4 == 0 for n in parse_result_refs(screen))
    assert all(
        n % 4 == 0 for n in parse_result_refs(client.get(post_start(client, like="testville:5")))
    )
    assert "Vegetarian" in client.get("/testville/").text.partition('<form id="start"')[0]


def test_start_from_stale_form_keeps_stored_must_haves(client, city):
    post_start(client, must="Vegetarian")
    screen_url = post_start(client, wish="Thai", lists_must_haves="")
    assert all(ref % 4 == 0 for ref in parse_result_refs(client.get(screen_url)))
    visitor = Visitor.objects.get()
    assert [tag.name for tag in visitor.must_haves.all()] == ["Vegetarian"]
    assert [tag.name for tag in visitor.tastes.all()] == ["Thai"]


def test_stored_must_haves_apply_wherever_restaurants_are_listed(client, city):
    post_start(client, must="Vegetarian")
    starting_refs = re.findall(r'value="testville:(\d+)"', client.get("/testville/").text)
    assert {int(ref) % 4 for ref in starting_refs} == {0}
    warning = "Not known to be Vegetarian"
    assert warning in client.get("/testville/5/").text
    assert warning not in client.get("/testville/4/").text
    assert warning not in client.get("/search/", {"city": "testville", "q": "thai"}).text
    html = client.get("/search/", {"city": "testville", "q": "table"}).text
    is_marked = [warning in card for card in html.split('<li class="card')[1:]]
    assert is_marked == sorted(is_marked)
    assert set(is_marked) == {False, True}


def test_open_now_excludes_unknown_hours(client, city):
    assert {n % 2 for n in parse_result_refs(client.get(post_start(client, open_now="on")))} == {0}


def test_screen_omits_buttons_for_unknown_axis(client, city):
    Restaurant.objects.update(price=None, price_label="")
    page = client.get(post_start(client)).text
    assert 'value="cheaper"' not in page
    assert 'value="nicer"' in page


def test_screen_names_entry_point_from_another_city(client, city):
    create_sample_city("Elsewhere", size=2)
    assert "Like Elsewhere Table 1" in client.get(post_start(client, like="elsewhere:1")).text


def test_screen_with_withdrawn_results_offers_next(client, city):
    first_url = post_start(client)
    Restaurant.objects.filter(ref__in=parse_result_refs(client.get(first_url))).update(
        status="hidden"
    )
    page = client.get(first_url).text
    assert "no longer listed" in page
    assert 'value="browse"' in page
    assert len(parse_result_refs(post_step(client, first_url, "browse"))) == 5


def test_pages_escape_catalogue_text(client, city):
    Restaurant.objects.update(
        name="<b>Bold</b>{where}<!--gauges-->", price_label="<i>", description="<u>"
    )
    second_url = post_step(client, post_start(client, like="testville:20"), "cheaper")[
        "HX-Push-Url"
    ]
    for url in (second_url, "/testville/", "/testville/3/"):
        page = client.get(url).text
        assert "&lt;b&gt;Bold" in page
        assert not any(raw in page for raw in ("<b>Bold", "<i>", "<u>"))


@pytest.mark.parametrize(
    "form",
    [
        {"do": "sideways"},
        {"do": "entry"},
        {"do": "cuisine"},
        {"do": "tag:\0"},
        {"do": "remove:99"},
        {"do": "browse", "after": "x"},
        {"do": "browse", "after": "9" * 30},
        {"do": "browse", "restaurant": "testville:\0"},
        {"do": "closer", "near": "nan,1"},
        {"do": "closer", "near": "91,0,3"},
    ],
)
def test_step_rejects_malformed_input(client, city, form):
    assert post_step(client, post_start(client), **form).status_code in (404, 409, 422)
    assert Event.objects.count() == 1


@pytest.mark.parametrize(
    "form",
    [{"city": "\0"}, {"price": "nan"}, {"wish": "Martian"}, {"like": "x"}, {"near": "inf,0"}],
)
def test_start_rejects_malformed_input(client, city, form):
    assert client.post("/visits/", {"city": "testville", **form}).status_code in (404, 422)
    assert not Visit.objects.exists()


def test_start_replaces_malformed_cookie(client, city):
    client.cookies[VISITOR_COOKIE] = "not; a token"
    assert client.get(post_start(client)).status_code == 200
    assert client.cookies[VISITOR_COOKIE].value.isalnum()


def test_admin_links_are_shown_to_staff_only(client, admin_client, city):
    for browser, link_count in ((client, 0), (admin_client, 1)):
        for url in (post_start(browser), "/testville/3/"):
            assert browser.get(url).text.count('href="/admin/') == link_count


def test_choice_page_survives_permanent_closure(client, city):
    chosen = post_step(client, post_start(client), "choose")["HX-Redirect"]
    city.restaurants.update(status="closed")
    assert "closed for good" in client.get(chosen).text.lower()
