import csv
import io

import pytest

from entree.catalogue.models import Batch, City, Restaurant, Tag
from tests.factories import make_city, make_restaurant
from tests.importing.helpers import (
    export_restaurants,
    get_restaurant,
    get_tag_names,
    list_restaurants,
)

CHAIN = """name,city,address,rating
Subway,Graz,1 Ring,3
Subway,Graz,20 Ring,4
Blue Door,Graz,5 Gasse,4.5
"""


def test_import_keeps_refs_and_uses_plain_city_slug(import_restaurants):
    import_restaurants("ref,name,city\nA.17,Blue Door,Delhi\n,Café Über,Delhi\nnode/4,Ни́ва,Delhi\n")
    ids = {row.public_id for row in Restaurant.objects.all()}
    assert ids == {"delhi:A.17", "delhi:cafe-uber", "delhi:node-4"}
    assert City.objects.get().size == 3


def test_preview_reports_columns_and_rows_without_writing(import_restaurants):
    import_restaurants(CHAIN)
    before, tags = export_restaurants(), Tag.objects.count()
    output = import_restaurants(
        "Name,Town,Address,Rating,Tags,Owner\nBlue Door,Graz,5 Gasse,8,Zorbing,Ann\n"
        "New,Linz,,superb,,\n,Graz,,,,Bo\n",
        "--dry-run",
    )
    for part in (
        *("rating: out of 10", "not used: Owner", "rating “4.5” → “4”, +Zorbing", "row 3: New"),
        *(
            "row 4: no name",
            "“superb” is not a rating",
            "1 created, 1 changed, 0 unchanged, 1 skip",
        ),
    ):
        assert part in output
    assert (export_restaurants(), Tag.objects.count(), City.with_staged.count()) == (
        before,
        tags,
        1,
    )


def test_reimport_changes_nothing_in_any_row_order(import_restaurants):
    import_restaurants(CHAIN)
    before = (export_restaurants(), City.objects.get().revision, Batch.objects.count())
    header, *rows = CHAIN.splitlines()
    assert "0 created, 0 changed, 3 unchanged" in import_restaurants(
        "\n".join([header, *reversed(rows)])
    )
    assert (export_restaurants(), City.objects.get().revision, Batch.objects.count()) == before


def test_import_keeps_branches_and_skips_duplicate_rows(import_restaurants):
    output = import_restaurants(CHAIN + "SUBWAY,Graz,1 Ring,3\n")
    import_restaurants("name,city,address\nSubway,Graz,3 Markt\n")
    assert "the same restaurant as row 2" in output
    assert list_restaurants("ref") == ["subway", "subway-2", "blue-door", "subway-3"]


def test_reimport_matches_changed_addresses(import_restaurants):
    import_restaurants(CHAIN)
    import_restaurants(CHAIN.replace("20 Ring", '"20 Ring, 8010"').replace("5 Gasse", "9 Kai"))
    assert list_restaurants("address") == ["1 Ring", "20 Ring, 8010", "9 Kai"]


def test_reimport_ignores_shifted_row_number_ids(import_restaurants):
    import_restaurants(
        "id,name,city,address\n1,Subway,Graz,1 Ring\n2,Subway,Graz,20 Ring\n3,Kai,Graz,\n"
    )
    import_restaurants(
        "id,name,city,address\n1,Ark,Graz,7 Kai\n2,Subway,Graz,1 Ring\n3,Subway,Graz,20 Ring\n"
    )
    expected = [("Subway", "1 Ring"), ("Subway", "20 Ring"), ("Kai", ""), ("Ark", "7 Kai")]
    assert list_restaurants("name", "address") == expected


def test_reimport_follows_ref_through_rename(import_restaurants):
    import_restaurants("ref,name,city,address\n1,Old,Graz,1 Ring\n")
    import_restaurants("ref,name,city,address\n1,New,Graz,9 Kai\n")
    assert list_restaurants("ref", "name") == [("1", "New")]


def test_import_reports_possible_duplicate_from_other_source(import_restaurants):
    import_restaurants("name,city,lat,lon\nIkarus,Graz,47.0701,15.4401\n")
    assert "may be graz:ikarus" in import_restaurants(
        "Title,Town,lat,lon\nIkarus,Graz,47.0702,15.4402\n"
    )
    assert len(list_restaurants("name")) == 2


def test_reimport_changes_only_fields_with_columns(import_restaurants):
    import_restaurants("name,city,cuisines,tags,rating,phone\nKai,Graz,Thai,Romantic,4,123\n")
    import_restaurants("name,city,cuisines,rating\nKai,Graz,Greek,\n")
    assert list_restaurants("rating", "phone") == [(None, "123")]
    assert get_tag_names(get_restaurant("Kai")) == {"Greek", "Romantic"}


@pytest.fixture
def edited_file(import_restaurants):
    import_restaurants("name,city,price,rating,tags\nKai,Graz,$$,4,Romantic;Thai\n")
    Restaurant.objects.update(name="Kai’s Bar", price=3)
    get_restaurant("Kai’s Bar").tags.set(Tag.objects.filter(name__in=["Thai", "Greek"]))
    return "name,city,price,rating,tags\nKai,Graz,$,4.5,Romantic;Vegetarian\n"


def test_reimport_keeps_and_reports_curator_edits(import_restaurants, edited_file):
    output = import_restaurants(edited_file)
    assert list_restaurants("name", "price", "price_label", "rating") == [
        ("Kai’s Bar", 3, "$$", 4.5)
    ]
    assert get_tag_names(get_restaurant("Kai’s Bar")) == {"Greek", "Vegetarian"}
    assert "price stays “3”; the file has “1”" in output
    assert "stays without Romantic" in output
    assert "0 changed" in import_restaurants(edited_file)


def test_export_round_trip_keeps_curator_edits(import_restaurants, edited_file):
    assert "0 changed" in import_restaurants(export_restaurants())
    import_restaurants(edited_file)
    assert list_restaurants("price") == [3]


def test_overwrite_replaces_curator_edits(import_restaurants, edited_file):
    import_restaurants(edited_file, "--overwrite")
    assert list_restaurants("name", "price") == [("Kai", 1)]
    assert get_tag_names(get_restaurant("Kai")) == {"Romantic", "Vegetarian"}


def test_reimport_keeps_hidden_closed_merged_and_moved_restaurants(import_restaurants):
    content = "name,city,status\n" + "".join(f"{name},Graz,open\n" for name in "ABCD")
    import_restaurants(content)
    edits = {
        "A": {"status": "hidden"},
        "B": {"status": "closed"},
        "C": {"status": "hidden", "merged_into": get_restaurant("A")},
        "D": {"city": make_city("Linz")},
    }
    for name, edit in edits.items():
        Restaurant.objects.filter(name=name).update(**edit)
    assert "0 created, 0 changed" in import_restaurants(content)
    assert list_restaurants("status") == ["hidden", "closed", "hidden", "open"]


def test_reimport_does_not_recreate_deleted_tag(import_restaurants):
    import_restaurants(content := "name,city,tags\nKai,Graz,Zorbing\n")
    Tag.objects.filter(name="Zorbing").delete()
    import_restaurants(content)
    assert not Tag.objects.filter(name="Zorbing").exists()


def test_import_infers_facets_and_weights_of_new_tags(import_restaurants):
    import_restaurants(
        'name,city,cuisines,tags\nKai,Graz,"zorb_food,Alpine Thai",Rooftop cocktail bar\n'
    )
    assert Tag.objects.get(name="Zorb Food").facet == "cuisine"
    assert "Thai" in {tag.name for tag in Tag.objects.get(name="Alpine Thai").related.all()}
    assert Tag.objects.get(name="Rooftop cocktail bar").liveliness > 0


def test_flag_columns_require_plain_yes(import_restaurants):
    rows = "A,Graz,Yes,1,yes,1\nB,Graz,limited,0,yes,0\nC,Graz,,n/a,no,1\n"
    import_restaurants("name,city,Wheelchair access,has_skittles,Verified,Floors\n" + rows)
    assert [get_tag_names(get_restaurant(name)) for name in "ABC"] == [
        {"Wheelchair Access", "Skittles"},
        set(),
        set(),
    ]


def test_import_keeps_unknown_values_null_and_reports_invalid_cells(import_restaurants):
    output = import_restaurants(
        "name,city,price,rating,lat,lon,website\nNan,Graz,N/A,0,0,0,-\n"
        f"{'x' * 300},Graz,1e999,-1,91,NaN,javascript:alert(1)\n"
    )
    assert set(list_restaurants("price", "rating", "latitude", "website")) == {
        (None, None, None, "")
    }
    assert [len(name) for name in list_restaurants("name")] == [3, 200]
    assert "Warnings (5)" in output


def test_import_converts_amounts_to_levels_per_city(import_restaurants):
    rows = [f"E{n},Graz,€{n}0\nY{n},Kobe,¥{n}000\n" for n in range(1, 6)]
    import_restaurants("name,city,price\n" + "".join(rows))
    import_restaurants("name,city,price\nDear,Graz,120 EUR\n")
    levels = [get_restaurant(f"E{n}").price for n in range(1, 6)]
    assert levels == [get_restaurant(f"Y{n}").price for n in range(1, 6)] == sorted(set(levels))
    assert get_restaurant("Dear").price > max(levels)
    assert get_restaurant("Y2").price_label == "¥2000"


def test_export_round_trips_and_escapes_formulas(import_restaurants):
    city = make_city("Washington, D.C.", slug="dc", source="sample", time_zone="America/New_York")
    text_values = {"description": 'Line one,\n"two"', "phone": "+1 555", "status": "closed"}
    numbers = {"price": 1.125, "rating": 0, "latitude": 0, "longitude": -77.123456789}
    make_restaurant(
        city, "=1+1", ["Thai", "Wine, beer", "@home"], ref="007", **text_values, **numbers
    )
    make_restaurant(city, "N/A", ref="1.0", price_label="-", rating_label="'=x", liveliness=0.25)
    exported = export_restaurants()
    cells = {cell for row in csv.reader(io.StringIO(exported)) for cell in row}
    assert {cell for cell in cells if cell.startswith(tuple("=+-@"))} == {"-77.123456789"}
    assert "0 created, 0 changed, 2 unchanged" in import_restaurants(exported)
    Restaurant.objects.all().delete()
    City.objects.all().delete()
    Tag.objects.filter(name__in=["Wine, beer", "@home"]).delete()
    import_restaurants(exported)
    assert export_restaurants("--city", "dc") == exported


def test_real_catalogues_import_idempotently(import_restaurants, shared_data):
    files = {"michelin.csv": 6847, "zomato.csv": 9551, "salzburg.geojson": 315}
    for outcome in ("created", "unchanged"):
        for name, count in files.items():
            city = ["--city", "Salzburg"] if name.endswith("json") else []
            output = import_restaurants((shared_data / "catalogues" / name).read_bytes(), *city)
            assert f" {count:,} {outcome}" in output
    sizes = dict(City.objects.values_list("slug", "size"))
    assert (sizes["tokyo"], sizes["new-delhi"]) == (415, 5473)
    assert City.objects.filter(name="Venice").count() == 2
