import io
import os
import subprocess
import sys
from importlib import import_module

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from entree.curation.merging import merge_cities
from entree.guide.colours import DARK_BACKGROUND, LIGHT_BACKGROUND, adjust_colour, compute_contrast
from entree.guide.models import DataSource, SiteSettings, validate_tile_url
from entree.imports.options import ImportOptions
from entree.imports.pipeline import open_table, preview_import, run_import
from tests.curation.helpers import submit_form
from tests.factories import make_city, make_restaurant
from tests.guide.helpers import make_image_file

OSM_CSV = b"@id,name,amenity\nnode/1,Heron,restaurant\n"


@pytest.fixture
def save_settings(superuser_client):
    url = "/admin/guide/sitesettings/"
    return lambda **changes: submit_form(superuser_client, url, **changes)


def test_name_colour_and_legal_texts_reach_pages(client, city, save_settings):
    assert client.get("/about/imprint/").status_code == 404
    save_settings(name="Fork <&>", colour="#ffee00", imprint="<b>Ltd", privacy_text="Our terms")
    for path in ("/testville/", "/about/", "/nowhere/"):
        text = client.get(path).text
        assert "Fork &lt;&amp;&gt;</title>" in text and "Entrée" not in text
        assert "/theme-ffee00.css" in text and "/about/imprint/" in text
    assert "#ffee00; } }" in client.get("/theme-ffee00.css").text
    assert "&lt;b&gt;Ltd" in client.get("/about/imprint/").text
    assert "Our terms" in client.get("/about/").text


def test_logo_survives_other_edits_until_removed(client, save_settings):
    save_settings(new_logo=make_image_file((1800, 300), (0, 0, 0, 0), "PNG", "RGBA"))
    save_settings(name="Fork")
    url = SiteSettings.objects.get().logo_url
    assert f'src="{url}"' in client.get("/").text
    logo = Image.open(io.BytesIO(client.get(url).content))
    assert (logo.size, logo.getpixel((0, 0))[3]) == ((720, 120), 0)
    save_settings(remove_logo="on")
    assert client.get(url).status_code == 404 and url not in client.get("/").text


def test_curator_cannot_change_site_settings(curator_client):
    assert curator_client.get("/admin/guide/sitesettings/").status_code == 403


def test_home_redirects_to_home_city_after_merge(client, city, save_settings):
    duplicate = make_city("Testopolis")
    save_settings(home_city=duplicate.pk)
    assert client.get("/").status_code == 200  # the home city is empty
    merge_cities(city, [duplicate])
    assert client.get("/?q=thai").url == "/testville/?q=thai"


@given(st.binary(min_size=3, max_size=3))
def test_adjust_colour_meets_wcag_in_both_schemes(channels):
    light, dark = (
        adjust_colour(f"#{channels.hex()}", bg) for bg in (LIGHT_BACKGROUND, DARK_BACKGROUND)
    )
    assert all(compute_contrast(light, other) >= 4.5 for other in ("#ffffff", "#f8f6f0", "#fbefc8"))
    assert all(compute_contrast(dark, other) >= 4.5 for other in ("#101614", "#1a2420", "#26302c"))


def test_adjust_colour_keeps_legible_colour():
    assert compute_contrast("#000000", "#ffffff") == pytest.approx(21)
    assert adjust_colour("#14523d", LIGHT_BACKGROUND) == "#14523d"


@pytest.mark.parametrize(
    "url",
    ["http://t.example/{z}/{x}/{y}", "https://t.example/{z}/{x}", "/{z}/{x}/{y}?key={key}"],
)
def test_validate_tile_url_rejects_unusable_templates(url):
    validate_tile_url("https://{s}.example.org/{z}/{x}/{y}{r}.png?key=1")
    with pytest.raises(ValidationError):
        validate_tile_url(url)


def test_about_names_only_sources_in_use(client, city):
    text = client.get("/about/").text
    assert "1990s" not in text and "invented" not in text
    make_city("Chicago", source="entree")
    assert "1990s" in client.get("/about/").text


def test_import_credits_openstreetmap_on_pages_and_maps(client, db):
    options = ImportOptions(city="Testville")
    preview_import(open_table("restaurants", OSM_CSV, options))
    assert not DataSource.objects.exists()
    for _ in range(2):
        run_import(open_table("restaurants", OSM_CSV, options), "osm.csv", lambda *_: None)
    for path in ("/testville/", "/testville/node-1/", "/cities/testville/pins.json"):
        assert client.get(path).text.count("openstreetmap.org/copyright") == 1


@pytest.mark.slow
def test_overrides_in_home_replace_templates_and_static_files(tmp_path):
    files = {
        "templates/dining/base.html": '{% extends "dining/base.html" %}'
        "{% block title %}Ours{% endblock %}",
        "static/guide/custom.css": "body {}",
    }
    for name, content in files.items():
        (tmp_path / "overrides" / name).parent.mkdir(parents=True)
        (tmp_path / "overrides" / name).write_text(content)
    script = """
import django; django.setup()
from django.contrib.staticfiles.finders import find
from django.template.loader import render_to_string
print(find("guide/custom.css"), render_to_string("dining/page.html"))
"""
    env = os.environ | {"ENTREE_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "entree.settings"}
    output = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert output.startswith(str(tmp_path))
    assert "<title>Ours" in output and 'href="/static/guide/custom.css"' in output


@pytest.mark.parametrize(("ref", "expected_count"), [("way-42", 1), ("way-inn", 0)])
def test_upgrade_credits_earlier_openstreetmap_imports(db, ref, expected_count):
    make_restaurant(make_city(), "Heron", ref=ref)
    migration = import_module("entree.guide.migrations.0002_credit_openstreetmap")
    migration.credit_openstreetmap(apps, None)
    assert DataSource.objects.count() == expected_count
