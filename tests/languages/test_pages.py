import re
from datetime import UTC, datetime
from decimal import Decimal
from html import unescape

import pytest
from django.core import mail
from django.test import Client
from django.utils import translation

from entree.catalogue.hours import format_opening_status, format_weekly_hours
from entree.dining import translations
from entree.dining.menu.sentences import format_dish_price
from entree.dining.presenters.cards import format_distance
from recommender.dishes.data import MenuItem
from tests.factories import make_restaurant, make_tag
from tests.site.helpers import post_start, post_step


@pytest.fixture
def german(city):
    return Client(headers={"Accept-Language": "de-AT,de;q=0.9,en;q=0.8"})


def list_texts(response):
    """Return the text nodes of `response`, and the attributes that diners read or hear."""
    pattern = r'>([^<>]+)<|(?:aria-label|placeholder|title)="([^"]+)"'
    texts = {unescape("".join(match)).strip() for match in re.findall(pattern, response.text)}
    return texts - {"English", "Deutsch"}  # the switch names each language in that language


def open_every_page(client):
    screen_url = post_start(client, wish="Thai", must="Vegetarian", like="testville:12")
    client.post("/me/save/", {"save": "testville:12"})
    paths = ["/", "/testville/", "/testville/12/", "/testville/12/menu/", "/cities/", "/about/"]
    paths += ["/me/", "/me/saved/", "/me/survey/", "/account/sign-in/", "/account/sign-up/"]
    paths += ["/search/?city=testville&q=italian", "/nowhere/", "/visits/unknown/", screen_url]
    return [*map(client.get, paths), post_step(client, screen_url, "cheaper")]


@pytest.mark.parametrize(
    ("header", "offered", "expected"),
    [
        ("de-CH", ["en", "de"], "de"),
        ("fr,de;q=0.5,en;q=0.4", ["en", "de"], "de"),
        ("en-US,de;q=0.9", ["de", "en"], "en"),
        ("de;q=0,fr", ["en", "de"], "en"),
        ("fr", ["de", "en"], "de"),
        (";;q=x", ["en", "de"], "en"),
        ("en", ["de"], "de"),
    ],
)
def test_browser_chooses_among_offered_languages(client, city, settings, header, offered, expected):
    settings.ENTREE_LANGUAGES = offered
    response = client.get("/testville/", headers={"Accept-Language": header})
    assert f'<html lang="{expected}">' in response.text
    assert response["Content-Language"] == expected
    assert "Accept-Language" in response["Vary"]


def test_switch_keeps_the_page_and_outranks_the_browser(german):
    assert 'href="?q=thai&amp;lang=en"' in german.get("/search/?q=thai").text
    assert german.get("/search/?q=thai&lang=en").url == "/search/?q=thai"
    assert "Where to eat in Testville" in german.get("/testville/").text


def test_switch_redirects_only_within_the_site(client):
    response = client.get("/?lang=de", PATH_INFO="//example.org/")
    assert response.url == "/%2Fexample.org/"


def test_pages_do_not_mix_languages(client, german):
    catalog = [m for m in translations.build_catalog("de") if m.id and not m.pluralizable]
    english_texts, german_texts = {m.id for m in catalog}, {m.string for m in catalog}
    # English comes first and last, so that each language meets caches that the other has filled.
    for browser, foreign_texts in [
        (client, german_texts - english_texts),
        (german, english_texts - german_texts),
        (client, german_texts - english_texts),
    ]:
        for response in open_every_page(browser):
            assert list_texts(response) & foreign_texts == set(), response.wsgi_request.path


def test_german_pages_share_only_data_with_english_pages(client, german):
    """Finds text that was never marked for translation."""
    data = r"Testville|Table|Café Zoë|Quay Street|Entrée|Hushed|Bustling|Classic|Inventive|\bk?m\b"
    same_in_german = {m.id for m in translations.build_catalog("de") if m.id == m.string}
    for english, translated in zip(open_every_page(client), open_every_page(german), strict=True):
        shared = (list_texts(english) & list_texts(translated)) - same_in_german
        untranslated = {text for text in shared if re.search("[a-z]{2}", re.sub(data, "", text))}
        assert untranslated <= {"Restaurants", "24 Restaurants"}, english.wsgi_request.path


def test_reasons_and_chips_are_german(german):
    screen_url = post_start(german, like="testville:12", wish="Italian")
    text = post_step(german, screen_url, "cheaper").text
    assert re.search(r'class="reason" data-announce>[^<]*[Gg]ünstiger als [\w ]+[.,]', text)
    assert re.search(r'Günstiger<span class="suffix"> als Testville Table \d+</span>', text)


def test_country_is_german(german, city):
    city.country = "Austria"
    city.save()
    assert ">Österreich · " in german.get("/cities/").text


def test_forms_post_stored_tag_names(german):
    text = german.get(post_start(german)).text
    assert '<option value="Greek">Griechisch</option>' in text


def test_typed_tags_follow_a_switch_of_language(german):
    screen_url = post_start(german, q="griechisch")
    german.get("/?lang=en")
    assert '<span class="label">Greek<' in german.get(screen_url).text


def test_translated_tag_name_can_be_typed(german, city):
    make_restaurant(city, "Top Floor", [make_tag("Ethiopian", facet="cuisine")])
    text = german.get("/search/", {"city": "testville", "q": "äthiopische Küche"}).text
    assert "Top Floor" in text


def test_errors_are_german(german):
    response = post_step(german, post_start(german), "cuisine")
    assert "Wähle zuerst etwas aus der Liste." in response.text
    response = german.post("/account/sign-up/", {"email": "ada@example.org", "password": "kurz"})
    assert "Dieses Passwort ist zu kurz" in response.text


def test_mail_is_german(german, settings):
    settings.ENTREE_SENDS_MAIL = True
    german.post("/account/sign-up/", {"email": "ada@example.org", "password": "vier Teller Suppe"})
    assert mail.outbox[0].subject == "Bestätige dein Konto"
    assert mail.outbox[0].body.startswith("Öffne diesen Link")


def test_api_is_english_unless_its_url_says_otherwise(german):
    def get_label(url):
        body = {"city": "testville", "wishes": {"cuisine": "Greek"}}
        response = german.post(url, body, content_type="application/json")
        return response.json()["constraints"][0]["label"]

    german.get("/?lang=de")
    assert get_label("/api/v1/visits") == "Greek"
    assert get_label("/api/v1/visits?lang=de") == "Griechisch"


def test_admin_stays_english(german):
    assert 'value="Log in"' in german.get("/admin/login/").text


def test_numbers_and_hours_follow_the_locale():
    hours, sunday = "Mo-Fr 11:30-22:00", datetime(2026, 3, 1, 12, tzinfo=UTC)
    dish = MenuItem(id=1, name="Suppe", price=Decimal("1208.50"), currency="€")
    with translation.override("de"):
        assert (format_distance(1.24), format_distance(1234)) == ("1,2 km", "1.234 km")
        assert format_dish_price(dish) == "1.208,50\N{NO-BREAK SPACE}€"
        assert format_opening_status(hours, sunday, "UTC") == "Geschlossen bis Mo 11:30"
        assert format_weekly_hours(hours, sunday, "UTC")[1] == ("Sa–So", "Geschlossen")
    assert format_dish_price(dish) == "€1,208.50"
