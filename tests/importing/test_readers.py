import io
import json
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from django.core.management import CommandError
from hypothesis import given
from hypothesis import strategies as st

from entree.common.exceptions import ApplicationError
from entree.imports.options import ImportOptions
from entree.imports.pipeline import open_table
from tests.importing.helpers import get_restaurant, get_tag_names, list_restaurants

PLAIN = "name,city,rating\nCafé Über,Wien,4.5\nBlue Door,Graz,3\n"
RECORDS = [
    {"name": "Café Über", "city": "Wien", "rating": 4.5},
    {"name": "Blue Door", "city": "Graz", "rating": 3},
]


def build_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


GRID = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]
FORMATS = {
    "marked UTF-8": PLAIN.encode("utf-8-sig"),
    "UTF-16 with tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "Windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": PLAIN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + PLAIN.replace(",", ";").replace(".", ","),
    "titled": "Restaurant\nExported, today\n\n" + PLAIN + ",,\nTotal,,7.5\n",
    "padded": PLAIN.replace(",", " , ").replace("name", "Restaurant Name").replace(" Ü", "\xa0Ü"),
    "stray NUL": PLAIN.replace("Door", "Door\0"),
    "fenced": f"```csv\n{PLAIN}```\n",
    "JSON Lines": "// today\n" + "".join(json.dumps(record) + "\n" for record in RECORDS),
    "trailing commas": "".join(json.dumps(record)[:-1] + ",}\n" for record in RECORDS),
    "JSON": json.dumps({"total": 2, "businesses": RECORDS}, indent=1),
    "nested": json.dumps([{**r, "city": None, "at": {"city": r["city"]}} for r in RECORDS]),
    "XLSX": build_workbook(Notes=[["Read me"]], Data=[["Our list"], [], *GRID]),
}


@pytest.mark.parametrize("form", FORMATS)
def test_formats_give_same_rows(import_restaurants, form):
    import_restaurants(FORMATS[form])
    assert list_restaurants("name", "city__name", "rating") == [tuple(r.values()) for r in RECORDS]


@pytest.mark.parametrize(
    "name", ["Café", "24 ℃, № 6 ✅", "鮨 さいとう", "Šťáva", "“€5” – Joe’s", "ß"]
)
def test_short_utf8_file_is_detected(import_restaurants, name):
    import_restaurants(f'name,city\n"{name}",Graz\n')
    assert list_restaurants("name") == [name]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_symbols_do_not_change_detected_encoding(import_restaurants, encoding):
    import_restaurants("name,city,price\nBURGER™ house,Graz,€\nL'Étoile,Graz,¥¥\n".encode(encoding))
    assert list_restaurants("name", "price_label") == [("BURGER™ house", "€"), ("L'Étoile", "¥¥")]


def test_encoding_option_applies(import_restaurants):
    import_restaurants(
        "name,city\nU Třech Růží,Plzeň\n".encode("cp1250"), "--encoding", "windows-1250"
    )
    assert list_restaurants("name", "city__slug") == [("U Třech Růží", "plzen")]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", [], "empty"),
        ("name,city\n", [], "no rows"),
        ("a,b\n1,2\n", [], "--map name=COLUMN"),
        ("name\nBlue Door\n", [], "--city"),
        ("name,city\n,Graz\n", [], "row 2: no name"),
        ('name,city\n"Open,Graz\nNext,Graz\n', [], "quote that opens on line 2"),
        ('{"features": [', [], "not valid JSON"),
        pytest.param("[" * 100_000, [], "nested too deeply", id="deep"),
        pytest.param(PLAIN + "\n" * 2_000_000, [], "empty rows", id="hollow"),
        ('{"elements": [], "remark": "runtime error: Query timed out"}', [], "incomplete"),
        ("<osm/>", [], "XML"),
        (b"PK\x03\x04 and no more", [], "not a readable XLSX"),
        (PLAIN, ["--encoding", "klingon"], "not an encoding"),
        (PLAIN, ["--map", "colour=name"], "no field “colour”"),
        (PLAIN, ["--map", "name=Title"], "no column “Title”"),
        (PLAIN, ["--rating-scale", "-1"], "rating scale"),
    ],
)
def test_invalid_file_error_names_cause(import_restaurants, content, arguments, message):
    with pytest.raises(CommandError, match=message):
        import_restaurants(content, *arguments)
    assert not list_restaurants("name")


@pytest.mark.parametrize(
    ("setting", "message"),
    [("MB", "larger than"), ("ROWS", "over 0 rows"), ("UNPACKED_MB", "unpacks to over")],
)
def test_limits_reject_file(import_restaurants, settings, setting, message):
    setattr(settings, f"ENTREE_IMPORT_MAX_{setting}", 0)
    with pytest.raises(CommandError, match=message):
        import_restaurants(FORMATS["XLSX"])


def test_several_sheets_require_sheet_option(import_restaurants):
    content = build_workbook(Old=GRID[:2], New=GRID[::2])
    with pytest.raises(CommandError, match="--sheet"):
        import_restaurants(content)
    import_restaurants(content, "--sheet", "new")
    assert list_restaurants("name") == ["Blue Door"]


def test_invalid_rows_are_skipped_and_reported(import_restaurants):
    output = import_restaurants(
        'name,city\nFish, Chips,Graz\n"A" B,Graz\nname,city\nGood,Graz\n,Graz\n'
    )
    assert list_restaurants("name") == ["Good"]
    for report in ("2: more cells", "3: not valid CSV", "4: repeats", "6: no name"):
        assert f"row {report}" in output


def test_map_and_ignore_options_apply(import_restaurants):
    content = "Lokal,name,Wo,Art,Flair,rating\nBlue Door,Ann,Graz,Thai,Romantic,4\n"
    mapping = ["name=Lokal", "city=wo", "tags=Art", "tags=Flair"]
    import_restaurants(content, *(f"--map={pair}" for pair in mapping), "--ignore", "rating")
    assert list_restaurants("name", "city__name", "rating") == [("Blue Door", "Graz", None)]
    assert get_tag_names(get_restaurant("Blue Door")) == {"Thai", "Romantic"}


OSM_TAGS = {
    **{"name": "Zum Hirsch", "amenity": "pub", "cuisine": "pizza;east_asian", "stars": "3"},
    **{"wheelchair": "limited", "diet:vegan": "only", "outdoor_seating": "parklet"},
    **{"takeaway": "no", "building": "yes", "addr:street": "Ring", "addr:housenumber": "5"},
}
SQUARE = [[[13.0, 47.0], [13.2, 47.0], [13.2, 47.2], [13.0, 47.2], [13.0, 47.0]]]
BANK = {"name": "Bank", "amenity": "bank"}
OSM_FORMATS = {
    "GeoJSON": {
        "type": "FeatureCollection",
        "features": [
            {"id": "way/7", "properties": OSM_TAGS, "geometry": {"coordinates": SQUARE}},
            {"id": "node/8", "properties": BANK, "geometry": None},
        ],
    },
    "Overpass": {
        "elements": [
            {"type": "way", "id": 7, "center": {"lat": 47.1, "lon": 13.1}, "tags": OSM_TAGS},
            {"type": "node", "id": 8, "lat": 47, "lon": 13, "tags": BANK},
        ]
    },
}


@pytest.mark.parametrize("form", OSM_FORMATS)
def test_openstreetmap_formats_give_same_rows(import_restaurants, form):
    import_restaurants(json.dumps(OSM_FORMATS[form]), "--city", "Gastein")
    fields = ("ref", "address", "latitude", "longitude", "rating", "city__time_zone")
    assert list_restaurants(*fields) == [("way-7", "Ring 5", 47.1, 13.1, None, "Europe/Vienna")]
    tags = get_tag_names(get_restaurant("Zum Hirsch"))
    assert {"Vegan", "Vegetarian", "Dining Outdoors"} < tags
    assert not {"Wheelchair Access", "Takeout Available", "Building"} & tags
    assert len(tags) == 6  # with the two cuisines and the pub


@pytest.mark.django_db
@given(st.binary() | st.text('name,city;"\n\r{}[]: 1\\u').map(str.encode))
def test_open_table_returns_table_or_raises_application_error(content):
    with suppress(ApplicationError):
        table = open_table("restaurants", content, ImportOptions()).raw
        assert all(row.keys() <= set(table.columns) for row in table.rows.values())


def test_csv_accepts_large_quoted_cell(import_restaurants):
    import_restaurants('name,city,description\nKai,Graz,"' + "word\n" * 40_000 + '"\nArk,Graz,\n')
    assert list_restaurants("name") == ["Kai", "Ark"]


def test_workbook_reads_merged_cells_hyperlinks_and_formulas(import_restaurants):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["name", "city", "website", "rating"])
    sheet.append(["Kai", "Graz", "Visit", 4])
    sheet.append(["Ark", None, '=HYPERLINK("https://ark.example", "Visit")', "=2+2"])
    sheet.merge_cells("B2:B3")
    sheet["C2"].hyperlink = "https://kai.example"
    workbook.save(content := io.BytesIO())
    assert "is a formula with no saved value" in import_restaurants(content.getvalue())
    assert list_restaurants("city__name", "website", "rating") == [
        ("Graz", "https://kai.example", 4),
        ("Graz", "https://ark.example", None),
    ]


def test_workbook_rejects_oversized_row_before_parsing(import_restaurants):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "<row>" + "<c/>" * 100_000 + "</row>")
    with pytest.raises(CommandError, match="over 16,384 cells"):
        import_restaurants(content.getvalue())


def test_workbook_limits_text_of_shared_strings(import_restaurants, settings):
    settings.ENTREE_IMPORT_MAX_MB = 1
    rows = [["name", "city", "description"], *[["Kai", "Graz", "x" * 30_000]] * 40]
    with pytest.raises(CommandError, match="larger than 1 MB"):
        import_restaurants(build_workbook(Data=rows))


@pytest.mark.parametrize("prefix", ["[", '{"features": ['])
def test_json_row_limit_applies_before_whole_file_is_decoded(import_restaurants, settings, prefix):
    settings.ENTREE_IMPORT_MAX_ROWS = 5
    with pytest.raises(CommandError, match="over 5 rows"):
        import_restaurants(prefix + '{"name": "Kai"},' * 20 + "never decoded")


def test_trailing_comma_inside_json_string_is_kept(import_restaurants):
    import_restaurants(r'[{"name": "Kai \"x,]\",}", "city": "Graz", "tags": ["Thai",],},]')
    assert list_restaurants("name", "tags__name") == [('Kai "x,]",}', "Thai")]
