import io
import shutil
import tarfile
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from entree.accounts.models import Visitor
from entree.catalogue.models import Batch, City, Restaurant, Tag
from entree.common.exceptions import ApplicationError
from entree.imports.datasets.entree import archives, loading
from entree.imports.datasets.entree.parsing import CITIES, decode_price, parse_dataset
from entree.visits.models import Event, Visit
from tests.factories import make_city, make_restaurant

pytestmark = pytest.mark.django_db

FEATURES = """\
053\tExcellent Decor
056\tGood Decor
076\tExtraordinary Food
078\tGood Food
164\t$15-$30
170\t$15-$30
204\tGood Service
208\tGood Service
233\tTex Mex
234\tTex-Mex
300\tModern Basque
"""
CHICAGO = """\
0000000\t Blue Heron \t233 234 234 076 053 204 164
0000001\tBlue Heron\t300 078 056 208 170
"""
LOG = """\
01/Feb/1997:12:00:00 \tone.example.org\t0\t0L\t  1M\t0
01/Feb/1997:12:00:00 \tone.example.org\t0\t0L\t  1M\t0
01/Mar/1997:00:00:00 \ttwo.example.org\t7F\t1N\t-1
"""
FILES = {city.filename: "0000007\tCorner Table\t233\n" for city in CITIES.values()} | {
    "features.txt": FEATURES,
    "chicago.txt": CHICAGO,
    "session.1997-Q1": LOG,
}


@pytest.fixture
def data_directory(tmp_path):
    for name, text in FILES.items():
        path = tmp_path / "entree" / ("session" if name.startswith("session") else "data") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "entree"


@pytest.fixture
def server_url(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def run_import(source, *options):
    stdout = io.StringIO()
    call_command("import_entree", str(source), *options, stdout=stdout)
    return stdout.getvalue()


def make_archive(data_directory, kind="gztar"):
    return shutil.make_archive(
        data_directory.parent / "packed", kind, data_directory.parent, data_directory.name
    )


def count_rows():
    staged = (City, Restaurant, Visit, Visitor)
    return (*(model.with_staged.count() for model in staged), Event.objects.count())


def test_import_entree_matches_published_totals(shared_data):
    assert "4,160 restaurants and 50,672 visits" in run_import(shared_data / "entree")
    assert Visit.objects.count() == 50_672
    assert Event.objects.filter(score__gt=0).count() == 50_583
    assert Event.objects.filter(score__lt=0).count() == 189_291
    assert Restaurant.objects.filter(price=None).count() == 434
    assert City.objects.get(slug="chicago").size == 676


def test_import_entree_decodes_price_rating_and_tags(data_directory):
    run_import(data_directory)
    rated, unrated = Restaurant.objects.filter(city__slug="chicago").order_by("ref")
    assert (rated.public_id, rated.name) == ("chicago:0", "Blue Heron")
    assert (rated.price, rated.price_label, rated.rating) == (1.7, "$15-$30", 3.8)
    assert [tag.name for tag in rated.tags.filter(facet="cuisine")] == ["Tex-Mex"]
    assert (unrated.price, unrated.price_label, unrated.rating) == (None, "", None)
    assert [tag.name for tag in unrated.tags.exclude(facet="noise")] == ["Modern Basque"]


def test_decode_price_increases_with_code():
    levels = [decode_price([code])[0] for code in range(161, 170)]
    assert levels == sorted(set(levels))


def test_import_entree_stores_entry_clicks_and_time(data_directory):
    run_import(data_directory)
    first, _, last = Visit.objects.order_by("started_at")
    clicks = partial(Event.objects.order_by("number").values_list, "action", "restaurant__ref")
    assert list(clicks("score").filter(visit=first)) == [
        ("browse", "0", -0.5),
        ("cheaper", "1", -1),
        ("choose", "0", 0.8),
    ]
    assert list(clicks().filter(visit=last)) == [("entry", "7"), ("nicer", "1")]
    assert first.entry == {}
    assert last.entry == {"like": Restaurant.objects.get(city__slug="new-york").pk}
    assert first.started_at == datetime(1997, 2, 1, 18, tzinfo=UTC)


def test_import_entree_adds_only_missing_rows(data_directory, settings):
    assert "9 restaurants and 2 visits" in run_import(data_directory, "--before", "1997-03-01")
    assert "0 restaurants and 1 visits" in run_import(data_directory)
    settings.SECRET_KEY = "another"
    City.objects.filter(slug="chicago").update(name="Windy City", slug="windy")
    assert "Nothing was added" in run_import(data_directory)
    assert count_rows() == (8, 9, 3, 2, 8)
    assert Batch.objects.count() == 2


def test_visit_token_is_independent_of_host(data_directory):
    run_import(data_directory)
    (data_directory / "session/session.1997-Q1").write_text(LOG.replace("example", "elsewhere"))
    assert "Nothing was added" in run_import(data_directory)


def test_import_entree_does_not_join_existing_city(data_directory):
    today = make_city("New York")
    make_restaurant(today, "Today's Place", ref="7")
    run_import(data_directory)
    assert today.restaurants.count() == 1
    assert City.objects.get(slug="new-york-1990s").source == City.Source.ENTREE


@pytest.mark.parametrize("kind", ["gztar", "tar", "zip"])
def test_import_entree_reads_archives(data_directory, kind):
    run_import(make_archive(data_directory, kind))
    assert count_rows() == (8, 9, 3, 2, 8)


def test_import_entree_downloads_url(data_directory, server_url):
    make_archive(data_directory)
    run_import(f"{server_url}/packed.tar.gz")
    assert count_rows() == (8, 9, 3, 2, 8)
    with pytest.raises(CommandError, match=r"Could not download .*404"):
        run_import(f"{server_url}/absent.tar.gz")


def test_import_entree_limits_source_size(data_directory, server_url, monkeypatch):
    (data_directory / "padding").write_bytes(bytes(2**21))
    monkeypatch.setattr(archives, "MAX_BYTES", 2**20)
    make_archive(data_directory, "tar")
    for source in (make_archive(data_directory), f"{server_url}/packed.tar"):
        with pytest.raises(CommandError, match="over 1 MB"):
            run_import(source)


def test_import_entree_ignores_archive_paths_and_links(data_directory, tmp_path):
    with tarfile.open(tmp_path / "odd.tar", "w") as archive:
        archive.add(data_directory, "../escaped")
        link = tarfile.TarInfo("session.link")
        link.type, link.linkname = tarfile.SYMTYPE, str(data_directory / "data/features.txt")
        archive.addfile(link)
    run_import(tmp_path / "odd.tar")
    assert count_rows() == (8, 9, 3, 2, 8)
    assert not (tmp_path.parent / "escaped").exists()


def test_import_entree_rejects_incomplete_source(data_directory, tmp_path):
    archive = tmp_path / make_archive(data_directory)
    archive.write_bytes(archive.read_bytes()[:-40])
    (data_directory / "data/boston.txt").unlink()
    for arguments, message in [
        ([archive], "not a valid"),
        ([data_directory], "no boston.txt"),
        ([tmp_path / "absent"], "not a directory"),
        ([data_directory, "--before", "01/02/1997"], "such as 1999-01-01"),
    ]:
        with pytest.raises(CommandError, match=message):
            run_import(*arguments)


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("data/chicago.txt", "2\tNo codes", "chicago.txt, line 3: expected"),
        ("data/chicago.txt", "1\tTwin\t233", "line 3: restaurant 1 is listed twice"),
        ("data/chicago.txt", "2\tOdd\t999", "line 3: feature 999"),
        ("data/chicago.txt", "2\tNul\0\t233", "line 3: it is not ASCII"),
        ("session/session.1997-Q1", "yesterday\th\t0\t0L\t0", "Q1, line 4: 'yesterday'"),
        ("session/session.1997-Q1", "01/Feb/1997:12:00:00\th\t0\t0X\t0", "line 4: '0X'"),
        ("session/session.1997-Q1", "01/Feb/1997:12:00:00\th\t0\t0L\t0L", "line 4: '0L'"),
        ("session/session.1997-Q1", "01/Feb/1997:12:00:00\th\t8A\t0L\t0", "8 is not in atlanta"),
    ],
)
def test_import_entree_reports_invalid_line(data_directory, name, line, message):
    with (data_directory / name).open("a") as file:
        file.write(line)
    with pytest.raises(CommandError, match=message):
        run_import(data_directory)
    assert count_rows() == (0, 0, 0, 0, 0)


def test_import_entree_rejects_empty_file(data_directory):
    (data_directory / "session/session.1997-Q2").touch()
    with pytest.raises(CommandError, match="1997-Q2 is empty"):
        run_import(data_directory)


def test_parse_dataset_accepts_bom_and_crlf():
    plain = {name: text.encode() for name, text in FILES.items()}
    saved = {name: text.replace("\n", "\r\n").encode("utf-8-sig") for name, text in FILES.items()}
    assert parse_dataset(saved) == parse_dataset(plain)


def test_import_entree_writes_nothing_on_failure(data_directory, monkeypatch):
    def raise_disk_full(*args):
        assert not City.objects.exists()
        raise OSError("The disk is full.")

    monkeypatch.setattr(loading, "publish_batch", raise_disk_full)
    with pytest.raises(CommandError, match="disk is full"):
        run_import(data_directory)
    assert count_rows() == (0, 0, 0, 0, 0)
    assert not Tag.with_staged.filter(name="Modern Basque").exists()


@given(st.sampled_from(sorted(FILES)), st.integers(0, 60), st.binary(max_size=6))
def test_parse_dataset_parses_or_rejects_corrupted_file(name, position, damage):
    files = {name: text.encode() for name, text in FILES.items()}
    files[name] = files[name][:position] + damage + files[name][position + 1 :]
    try:
        assert len(parse_dataset(files).sessions) == 1
    except ApplicationError as error:
        assert ", line " in str(error)
