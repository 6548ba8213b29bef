import pytest
from django.test import Client

from entree.catalogue.models import City, CityAlias, Restaurant
from entree.catalogue.models.cities import RESERVED_SLUGS
from entree.dining.urls import urlpatterns
from entree.visits.models import FailedSearch
from tests.factories import make_city, make_restaurant, make_tag
from tests.site.helpers import post_start


def test_url_prefixes_are_reserved_slugs():
    prefixes = {str(route.pattern).split("/")[0] for route in urlpatterns}
    assert {prefix for prefix in prefixes if prefix.isalpha()} <= RESERVED_SLUGS


def test_old_urls_redirect_after_merge(client, city):
    CityAlias.objects.create(city=city, name="Old Town", slug="old-town")
    survivor = Restaurant.objects.get(ref="2")
    Restaurant.objects.filter(ref="1").update(merged_into=survivor, status="hidden")
    assert client.get("/old-town/").url == "/testville/"
    assert client.get("/old-town/3/").url == "/testville/3/"
    assert client.get("/testville/1/").url == "/testville/2/"


@pytest.mark.parametrize("url", ["/nowhere/", "/testville/99/", "/testville/%00/", "/a/b/c/d/"])
def test_not_found_page_offers_search(client, city, url):
    response = client.get(url)
    assert response.status_code == 404
    assert 'action="/search/"' in response.text


def test_restaurant_page_reflects_status(client, city):
    Restaurant.objects.filter(ref="1").update(status="hidden")
    Restaurant.objects.filter(ref="2").update(status="closed")
    assert client.get("/testville/1/").status_code == 404
    assert "closed for good" in client.get("/testville/2/").text


def test_restaurant_page_shows_known_fields(client, city):
    Restaurant.objects.get(ref="8").tags.add(make_tag("Fair Decor", facet="grade"))
    page = client.get("/testville/8/").text
    for known in ("8 Quay Street", "tel:+15550108", "Directions", "lower end of $15-$30", "Open"):
        assert known in page
    assert "Fair Decor" not in page


def test_restaurant_page_links_only_http_urls(client, city):
    mailto_url = "mailto:chef@example.com"
    Restaurant.objects.update(website=mailto_url, booking_url=mailto_url, photo_url=mailto_url)
    assert mailto_url not in client.get("/testville/8/").text


def test_pages_render_for_sparse_and_empty_cities(client, db):
    make_restaurant(make_city("Bare"), "Only Place")
    make_city("Void")
    for url in ("/bare/", "/bare/only-place/", "/void/", "/me/survey/?city=void"):
        assert client.get(url).status_code == 200
    assert "Only Place" in client.get(post_start(client, city="bare")).text
    assert "no restaurants yet" in client.get(post_start(client, city="void")).text


@pytest.mark.parametrize(("source", "text"), [("sample", "invented"), ("entree", "Robin Burke")])
def test_pages_name_their_data_source(client, city, source, text):
    City.objects.update(source=source)
    for url in ("/testville/", "/testville/3/", post_start(client)):
        assert text in client.get(url).text


def test_search_records_only_submitted_failures(client, city):
    client.get("/search/", {"city": "testville", "q": "cafe zoe"})
    client.get("/search/", {"city": "testville", "q": "qxqxq"}, headers={"HX-Request": "true"})
    for text in ("Qxqxqxq", " qxqxqxq\0"):
        assert "Nothing matches" in client.get("/search/", {"city": "testville", "q": text}).text
    assert list(FailedSearch.objects.values_list("words", "count")) == [("qxqxqxq", 2)]


def test_search_for_cuisine_without_city_is_not_a_failure(client, city):
    assert "You asked for" in client.get("/search/", {"q": "thai"}).text
    assert not FailedSearch.objects.exists()


def test_cities_page_paginates_and_searches(client, db):
    cities = City.objects.bulk_create(City(name=f"Town {n:03}", slug=f"t{n}") for n in range(130))
    Restaurant.objects.bulk_create(Restaurant(city=city, ref="1", name="Heron") for city in cities)
    assert client.get("/").text.count('href="/t') == 12
    assert client.get("/cities/", {"page": "9" * 30}).text.count('href="/t') == 10
    assert 'href="/t77/"' in client.get("/cities/", {"q": "town 077"}).text


def test_csrf_failure_page_gives_advice(city):
    response = Client(enforce_csrf_checks=True).post("/visits/", {"city": "testville"})
    assert response.status_code == 403
    assert "Reload the page" in response.text
