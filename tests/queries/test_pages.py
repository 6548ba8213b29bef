import re

from entree.catalogue.models import Synonym
from entree.visits.models import FailedSearch, Visit
from tests.factories import make_restaurant


def list_card_names(response):
    return re.findall(r'<h3 id="result-\d+"><a [^>]*>([^<]+)', response.text)


def test_search_shows_chips_and_matches(client, city):
    response = client.get("/search/", {"city": "testville", "q": "quiet italian"})
    assert [chip["label"] for chip in response.context["chips"]] == ["Quiet", "Italian"]
    assert set(list_card_names(response)) == {"Blue Door", "Nonna Quill"}
    removal = client.get(response.context["chips"][0]["removal_url"])
    assert set(list_card_names(removal)) == {"Blue Door", "Nonna Quill", "Gufo"}


def test_search_for_an_exclusion_lists_no_excluded_name(client, city):
    names = list_card_names(client.get("/search/", {"city": "testville", "q": "no sushi"}))
    assert len(names) == 6
    assert not {"Heron Sushi", "Reiher"} & set(names)


def test_search_pages_through_every_result(client, city):
    for index in range(30):
        make_restaurant(city, f"Trattoria {index}", ["Italian"])
    url, names = "/search/?city=testville&q=italian", []
    while url:
        response = client.get(url)
        names += list_card_names(response)
        url = response.context["next_url"]
    assert len(set(names)) == len(names) == 33


def test_home_search_finds_the_city_in_the_text_or_asks_for_one(client, city):
    assert list_card_names(client.get("/search/", {"q": "thai port wren"})) == ["Otter"]
    assert "In which city?" in client.get("/search/", {"q": "cheap thai"}).text


def test_city_search_offers_another_city(client, city):
    assert 'href="/port-wren/"' in client.get("/testville/", {"q": "port wren"}).text


def test_enter_starts_a_visit_for_a_request_and_searches_for_a_name(client, city):
    form = {"city": "testville", "search": ""}
    for name in ("gufo", "thai lant"):
        assert client.post("/visits/", form | {"q": name}).url.startswith("/search/")
    screen = client.post("/visits/", form | {"q": "cheap thai with a zither"}, follow=True)
    assert screen.context["top_result"].card.name == "Thai Lantern"
    assert list(FailedSearch.objects.values_list("words", flat=True)) == ["zither"]


def test_screen_takes_a_typed_request(client, city):
    client.post("/visits/", {"city": "testville", "q": "italian"})
    step = {"do": "query", "query": "outside", "after": 0}
    screen = client.post(f"/visits/{Visit.objects.get().token}/", step, follow=True)
    assert screen.context["top_result"].card.name == "Gufo"


def test_synonym_form_refuses_a_meaning_that_is_not_understood(admin_client):
    url = "/admin/catalogue/synonym/add/"
    assert "not understood" in admin_client.post(url, {"phrase": "a", "meaning": "zither"}).text
    admin_client.post(url, {"phrase": "skint", "meaning": "Cheap"})
    assert Synonym.objects.get().phrase == "skint"
