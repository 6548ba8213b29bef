from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entree.catalogue.models import Synonym, Tag
from entree.common.text import normalize_name
from entree.dining.queries.lexicon import load_phrase_files
from entree.dining.services import get_city_recommender, interpret_query
from entree.visits.models import Event
from recommender.conditions import Context
from recommender.queries import deserialize_query, load_condition


@pytest.fixture(autouse=True)
def friday_afternoon(monkeypatch):
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2027, 1, 8, 16, tzinfo=UTC))


def parse_query(client, query):
    return client.get("/api/v1/cities/testville/parse", {"query": query}).json()


EXAMPLES = {
    "quiet italian": ["ambience Quiet", "cuisine Italian"],
    "I would like to go for a cheap pizza please": ["price Cheap", "cuisine Pizza"],
    "no sushi": ["cuisine No Sushi"],
    "not thai or italian, outside": ["cuisine No Thai or Italian", "tag Dining Outdoors"],
    "thai or italian": ["cuisine Thai or Italian"],
    "not too expensive": ["price Not too expensive"],
    "under €20": ["price Under €20 ($$ or less)"],
    "between 15 and 45 dollars": ["price Between 15 and 45 dollars ($$ or $$$)"],
    "$$": ["price $$"],
    "at least 4 stars": ["rating Rated 4 or more"],
    "rated 4.5+": ["rating Rated 4.5 or more"],
    "qiuet itallian restuarant": ["ambience Qiuet", "cuisine Italian"],
    "coeliac": ["cuisine Gluten-free"],
    "open now": ["time Open now"],
    "open Sunday at nine": ["time Open Sunday at 21:00"],
    "breakfast tomorrow at nine": ["time Open tomorrow at 09:00"],
    "tonight until 2": ["time Open today until 02:00"],
    "romantic dinner": ["ambience Romantic", "time Open today at 19:00"],
    "on Elm Street": ["location On Elm Street"],
    "farnweg": ["location Farnweg"],
    "near me": ["location Near you (position unknown)"],
    "thai in Port Wren": ["cuisine Thai", "location In Port Wren"],
    "like Blue Door but cheaper": ["reference Like Blue Door", "price Cheaper than Blue Door"],
    "thai lantern": ["reference Like Thai Lantern"],
    "quince": ["dish “quince”"],
    "thai with a zither": ["cuisine Thai", "keyword “zither”"],
    "ruhiges günstiges Lokal ohne Fleisch": [
        "ambience Ruhiges",
        "price Günstiges",
        "cuisine Vegetarian",
    ],
    "Italiener am Samstag um 20 Uhr, kein Sushi": [
        "cuisine Italian",
        "time Open Saturday at 20:00",
        "cuisine No Sushi",
    ],
    "": [],
}


def test_parse_reads_common_queries(client, city):
    actual = {
        query: [f"{c['kind']} {c['label']}" for c in parse_query(client, query)["constraints"]]
        for query in EXAMPLES
    }
    assert actual == EXAMPLES


def test_parse_reports_spans_and_unparsed_phrases_and_stores_nothing(client, city):
    reply = parse_query(client, "Café, with a zither player")
    assert [c["span"] for c in reply["constraints"]] == [[0, 4], [13, 26]]
    assert reply["unparsed"] == ["zither player"]
    assert not Event.objects.exists()


def test_parse_applies_a_new_synonym_at_once(client, city):
    assert parse_query(client, "skint")["unparsed"] == ["skint"]
    Synonym.objects.create(phrase="skint", meaning="cheap")
    assert parse_query(client, "skint")["constraints"][0]["kind"] == "price"


@pytest.mark.parametrize("query", ["x" * 301, "thai, pizza, " * 9])
def test_parse_refuses_a_query_past_its_limits(client, city, query):
    response = client.get("/api/v1/cities/testville/parse", {"query": query})
    assert response.status_code in (400, 422)
    assert "at most" in response.text


def test_phrase_files_name_existing_tags(db):
    files = load_phrase_files()
    names = {
        name for file in files for name in (*file["tags"], *file.get("meal_tags", {}).values())
    }
    assert set(map(normalize_name, names)) <= set(Tag.objects.values_list("key", flat=True))


WORDS = [*" ".join(EXAMPLES).split(), "0", "24", "1:99", "999999", "km", "-", "uhr", "½", "closer"]


def test_interpret_query_accepts_any_text(city):
    recommender = get_city_recommender(city)
    catalogue = recommender.snapshot.catalogue

    @settings(max_examples=400)
    @given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=7).map(" ".join))
    def check_text(text):
        query = interpret_query(recommender, text, catalogue.places[0].id, near=(48, 13))
        bounds = [
            0,
            *(bound for resolved in query.terms for bound in resolved.term.span),
            len(text),
        ]
        assert all(0 <= bound <= len(text) for bound in bounds)
        for data in deserialize_query(query.serialize(is_entry=False)).constraints:
            assert (
                load_condition(Context(recommender.ranker.tag_index), data["condition"]) is not None
            )

    check_text()
