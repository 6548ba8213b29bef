import pytest

from entree.catalogue.models import City, CityAlias, Restaurant
from tests.factories import make_city
from tests.importing.helpers import get_restaurant, list_restaurants

VENICES = 'name,city\nA,"Venice, Italy"\nB,"Venice, Italy"\nC,"Venice, USA"\n'


def test_countries_separate_cities_of_one_name(import_restaurants):
    import_restaurants(VENICES)
    import_restaurants("name,city,country\nD,venice,US\nE,Venice,Italia\n")
    far = "venice-united-states"
    assert list_restaurants("city__slug") == ["venice", "venice", far, far, "venice"]


def test_positions_separate_cities_and_give_time_zones(import_restaurants):
    content = "name,city,lat,lon\nA,Portland,45.5,-122.7\nB,Portland,43.7,-70.3\n"
    import_restaurants(content)
    assert "2 unchanged" in import_restaurants(content)
    assert list_restaurants("city__country", "city__time_zone") == [
        ("United States", "America/Los_Angeles"),
        ("United States", "America/New_York"),
    ]


def test_regions_separate_cities_of_one_name(import_restaurants):
    import_restaurants('name,city\nA,"Portland, OR"\nB,"Portland, ME"\n')
    import_restaurants("name,city,state\nC,Portland,Maine\n")
    assert get_restaurant("A").city != get_restaurant("B").city == get_restaurant("C").city


def test_ambiguous_city_is_skipped_until_slug_is_given(import_restaurants):
    import_restaurants(VENICES)
    assert "“Venice” may be Venice, Italy" in import_restaurants("name,city\nD,Venice\nE,Rome\n")
    import_restaurants("name\nD\n", "--city", "/venice/")
    assert get_restaurant("D").city.country == "Italy"


@pytest.mark.parametrize("source", ["entree", "sample"])
def test_entree_or_sample_city_requires_join(import_restaurants, source):
    old = make_city("New York", source=source)
    import_restaurants("name,city\nJoined,New York\n", "--join")
    assert "Kept apart" in import_restaurants("name,city\nApart,New York\n")
    assert "1 unchanged" in import_restaurants("name,city\nApart,New York\n")
    assert get_restaurant("Joined").city == old != get_restaurant("Apart").city


def test_alias_matches_restaurants_in_surviving_city(import_restaurants):
    import_restaurants(content := "ref,name,city\n1,Kai,Prague\n1,Lokál,Praha\n")
    prague = City.objects.get(slug="prague")
    Restaurant.objects.filter(name="Lokál").update(city=prague, ref="1~praha")
    City.objects.filter(slug="praha").delete()
    CityAlias.objects.create(city=prague, name="Praha", slug="praha")
    assert "0 created, 0 changed, 2 unchanged" in import_restaurants(content)


def test_city_slugs_avoid_reserved_paths(import_restaurants):
    import_restaurants("name,city\nA,Admin\nB,API\nC,Москва\n")
    assert list_restaurants("city__slug") == ["admin-2", "api-2", "moskva"]


def test_outlier_position_creates_no_city(import_restaurants):
    rows = "".join(f"P{number},Graz,47.07,15.4{number}\n" for number in range(25))
    assert "km from its city" in import_restaurants(
        f"name,city,lat,lon\n{rows}Swapped,Graz,15.44,47.07\n"
    )
    assert (City.objects.count(), get_restaurant("Swapped").latitude) == (1, None)


@pytest.mark.parametrize(
    ("content", "cities"),
    [
        ("name,city\nA,Linz\nB,\n", ["Linz", "Graz"]),
        ("name,city\nA,Gradec\nB,Gradec\n", ["Graz", "Graz"]),
        ("name,location\nA,Lend\nB,Gries\n", ["Graz", "Graz"]),
        ("name,addr:city\nA,Graz-Lend\nB,\n", ["Graz", "Graz"]),
    ],
)
def test_city_option_fills_or_replaces_column(import_restaurants, content, cities):
    import_restaurants(content, "--city", "Graz")
    assert [get_restaurant(name).city.name for name in "AB"] == cities


def test_location_column_is_inferred_from_values(import_restaurants):
    import_restaurants('name,location\nA,"1 Ring, Graz"\n', "--city", "Graz")
    import_restaurants('name,location\nB,"47.07, 15.44"\n', "--city", "Graz")
    assert list_restaurants("address", "latitude", "city__slug") == [
        ("1 Ring, Graz", None, "graz"),
        ("", 47.07, "graz"),
    ]


def test_spellings_of_one_city_are_combined(import_restaurants):
    cities = ["Washington.", "Washington DC", "Washington D.C.", "Washington - Anacostia", ""]
    rows = "".join(f"P{n},{city},DC,38.90{n},-77.03\n" for n, city in enumerate(cities))
    import_restaurants(content := "name,city,state,lat,lon\n" + rows)
    assert City.objects.values_list("name", "size").get() == ("Washington", 5)
    assert "5 unchanged" in import_restaurants(content)


def test_neighbouring_cities_with_similar_names_stay_apart(import_restaurants):
    cities = ["Miami", "Miami Beach", "Saint-Denis", "Saint-Ouen"]
    rows = "".join(f"P{n},{city},25.7{n},-80.1\n" for n, city in enumerate(cities))
    import_restaurants("name,city,lat,lon\n" + rows)
    assert City.objects.count() == 4


def test_city_option_skips_distant_rows(import_restaurants):
    content = "name,lat,lon\nFog,37.77,-122.41\nMist,37.78,-122.41\nTuna,19.43,-99.14\n"
    assert "km from Mexico City" in import_restaurants(content, "--city", "Mexico City")
    assert list_restaurants("name", "city__time_zone") == [("Tuna", "America/Mexico_City")]


def test_time_zone_comes_from_country_or_option_or_is_reported(import_restaurants):
    content = 'name,city\nA,"Ulm, Germany"\nB,"Tucson, USA"\n'
    assert "set one with --time-zone (1): Tucson" in import_restaurants(content)
    import_restaurants(content, "--time-zone", "America/Phoenix")
    assert list_restaurants("city__time_zone") == ["Europe/Berlin", "America/Phoenix"]
