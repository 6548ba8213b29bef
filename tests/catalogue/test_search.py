import pytest
from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.models import Restaurant
from entree.catalogue.search.cities import find_nearest_cities, search_cities
from entree.catalogue.search.index import IndexSegment
from entree.catalogue.search.name_index import NO_MATCH_COST, NameIndex, tokenize_query
from entree.catalogue.search.restaurants import complete_tag_names, search_restaurants
from entree.catalogue.vocabulary import find_tag
from tests.factories import make_city, make_restaurant

pytestmark = pytest.mark.django_db


@pytest.fixture
def home():
    home, away = make_city("Homeville"), make_city("Los Robles")
    for city, name, tags in [
        (home, "Café Mirabelle", ["French", "Dining Outdoors", "Excellent Food"]),
        (home, "The Blue Heron", ["Thai"]),
        (home, "Old Blue Door", []),
        (home, "Sparo", []),
        (home, "McTavish's Burger Barn", []),
        (home, "東京すし屋", []),
        (away, "Blue", []),
        (away, "Spago", ["Ethiopian"]),
    ]:
        make_restaurant(city, name, tags, ref=f"r{Restaurant.objects.count()}")
    return home


def search_names(query, city):
    local_ids, remote_ids = search_restaurants(query, city)
    return [Restaurant.objects.get(pk=pk).name for pk in local_ids + remote_ids]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("cafe mira", "Café Mirabelle"),
        ("MIRABÉLLE", "Café Mirabelle"),
        ("mirablle", "Café Mirabelle"),
        ("miarbe", "Café Mirabelle"),
        ("kafe", "Café Mirabelle"),
        ("heron blue", "The Blue Heron"),
        ("blueheron", "The Blue Heron"),
        ("mc tavish", "McTavish's Burger Barn"),
        ("tavish", "McTavish's Burger Barn"),
        ("すし", "東京すし屋"),
        ("blue los robles", "Blue"),
    ],
)
def test_search_tolerates_case_order_spacing_and_typos(home, query, name):
    assert search_names(query, home) == [name]


def test_search_ranks_local_and_prefix_matches_first(home):
    assert search_names("blu", home) == ["The Blue Heron", "Old Blue Door", "Blue"]
    assert search_names("blu", None)[0] == "Blue"


def test_search_tolerates_typos_only_in_the_current_city(home):
    assert search_names("spago", home) == ["Spago"]
    assert search_names("spgao", home) == []


def test_search_finds_other_names_and_parts_of_korean_words(home):
    make_restaurant(home, "서울갈비집", ref="seoul", other_names="Seoul Ribs")
    assert search_names("갈비", home) == search_names("ribs", home) == ["서울갈비집"]


def test_search_lists_the_nearest_city_first(db):
    cities = [make_city(name) for name in ("Here", "Far", "Near")]
    for city, latitude in zip(cities, (10, 60, 11), strict=True):
        make_restaurant(city, f"Heron {city.name}", latitude=latitude, longitude=0)
    cities[0].refresh_from_db()
    assert search_names("heron", cities[0]) == ["Heron Here", "Heron Near", "Heron Far"]


def test_complete_tag_names_matches_aliases_but_not_grades(home):
    assert complete_tag_names("terr") == [find_tag("Dining Outdoors"), find_tag("Rooftop")]
    assert complete_tag_names("excel") == []


def test_search_cities_finds_translated_names(db):
    make_restaurant(make_city("Munich"), "Heron")
    assert [city.name for city in search_cities("münchen")] == ["Munich"]


@pytest.mark.parametrize(("reload_size", "row_count"), [(100, 2), (0, 1)])
def test_search_index_reads_only_what_changed(home, monkeypatch, reload_size, row_count):
    # An earlier test may have left a larger base segment, to which both cities would be a delta.
    monkeypatch.setattr("entree.catalogue.search.index._latest_index", None)
    assert search_names("spago", None) == ["Spago"]
    load, sizes = IndexSegment.load, []
    monkeypatch.setattr(
        IndexSegment, "load", lambda cities, rows: sizes.append(rows.count()) or load(cities, rows)
    )
    monkeypatch.setattr("entree.catalogue.search.index._MAX_CITY_RELOAD_SIZE", reload_size)
    Restaurant.objects.filter(name="Spago").update(name="Wolfgang")
    assert search_names("wolf", home) == ["Wolfgang"]
    assert search_names("spago", None) == ["Sparo"]
    assert max(sizes) == row_count
    Restaurant.objects.filter(name__in=["Wolfgang", "Blue"]).update(status="hidden")
    assert search_names("wolf", home) == []


def test_search_accepts_an_empty_catalogue():
    assert search_names("blue door", None) == []
    assert search_cities("rome") == search_cities("") == find_nearest_cities((0, 0)) == []


def test_search_accepts_any_text(home):
    @given(st.text() | st.sampled_from(["\0", "%", "blue " * 1000, "'", "the"]))
    def check_query(query):
        assert len(search_names(query, home)) <= Restaurant.objects.count()
        assert len(search_cities(query)) <= 2

    check_query()


@given(st.lists(st.text(min_size=1, max_size=12).filter(tokenize_query), min_size=1, max_size=8))
def test_name_index_matches_every_name_to_itself(names):
    index = NameIndex(names)
    for row, name in enumerate(names):
        assert index.match_words(tokenize_query(name), allow_typos=False)[row] < NO_MATCH_COST


def test_search_cities_by_name_alias_country_and_position():
    for name, country, size, latitude in [
        ("Venice", "Italy", 2, 45),
        ("Venice", "United States", 1, 34),
        ("Prague", "Czechia", 3, 50),
        ("Venlo", "Netherlands", 0, 51),
    ]:
        city = make_city(name, country=country, slug=f"c{latitude}")
        for number in range(size):
            make_restaurant(city, f"Place {number}", latitude=latitude, longitude=10)
        if name == "Prague":
            city.aliases.create(name="Praha")

    def get_countries(cities):
        return [city.country for city in cities]

    assert get_countries(search_cities("ven")) == ["Italy", "United States"]
    assert get_countries(search_cities("vencie united")) == ["United States"]
    assert (
        get_countries(search_cities("práha")) == get_countries(search_cities("", 1)) == ["Czechia"]
    )
    assert get_countries(find_nearest_cities((52, 10), 2)) == ["Czechia", "Italy"]
