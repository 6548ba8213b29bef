"""Links that start a visit from a query."""

import re

from entree.accounts.models import Visitor
from entree.visits.models import Event, Visit
from tests.loop.factories import make_restaurant
from tests.site.helpers import create_sample_city, parse_result_refs, post_start

LINK = "/testville/?q=quiet+italian"


def post_first_step(client, page, do, **options):
    fields = re.findall(r'name="(csrfmiddlewaretoken|after|restaurant)" value="([^"]+)"', page.text)
    return client.post(LINK, dict(fields) | {"do": do}, **options)


def test_link_shows_the_first_screen_and_stores_nothing(client, city):
    refs = parse_result_refs(client.get(LINK))
    assert not Visit.objects.exists() and not Visitor.objects.exists()
    assert refs[0] == parse_result_refs(client.get(post_start(client, q="quiet italian")))[0]


def test_alternative_becomes_the_large_card_without_a_visit(client, city):
    query, ref = re.search(r'href="\?(q=[^"]+on=testville:(\d+))"', client.get(LINK).text).groups()
    url = f"/testville/?{query.replace('&amp;', '&')}"
    assert parse_result_refs(client.get(url))[0] == int(ref)
    assert client.post(url, headers={"HX-Request": "true"})["HX-Push-Url"] == url
    assert not Visit.objects.exists()


def test_first_click_stores_one_visit_even_if_repeated(client, city):
    page = client.get(LINK)
    url = post_first_step(client, page, "browse").url
    repeated = post_first_step(client, page, "browse", headers={"HX-Request": "true"})
    assert repeated["HX-Redirect"] == url == f"/visits/{Visit.objects.get().token}/1/"
    assert Event.objects.get(number=1).restaurant.ref == str(parse_result_refs(page)[0])


def test_link_obeys_stored_must_haves(client, city):
    post_start(client, must="Vegetarian")
    refs = parse_result_refs(client.get(LINK))
    assert refs and all(ref % 4 == 0 for ref in refs)


def test_link_that_names_another_city_leads_there(client, city):
    create_sample_city("Mockford", size=6)
    assert client.get("/testville/?q=thai+in+mockford").url == "/mockford/?q=thai+in+mockford"


def test_link_with_a_name_shows_search_results(client, city):
    assert "1 restaurant</h2>" in client.get("/testville/?q=zoe").text


def test_search_box_writes_an_address_that_restores_its_text(client, city):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/testville/"}
    address = client.get("/search/?city=testville&q=thai", headers=headers)["HX-Replace-Url"]
    text = client.get(f"/testville/{address}").text
    assert 'name="q" value="thai"' in text and "8 restaurants</h2>" in text


def test_link_with_a_misspelt_name_shows_search_results_although_it_names_a_cuisine(client, city):
    make_restaurant(city, "Thai Lantern", ref="lantern")
    page = client.get("/testville/?q=thai+lanter").text
    assert "Thai Lantern" in page
    assert 'id="turn"' not in page
