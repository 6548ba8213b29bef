import io
import re

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import ExifTags, Image, ImageCms

from entree.curation.merging import merge_cities, merge_restaurants, undo_merge
from entree.guide import images
from tests.curation.helpers import get_admin_url, submit_form
from tests.factories import make_city
from tests.guide.helpers import (
    add_photo,
    make_image_file,
    make_list,
    parse_json_ld,
    parse_listed_refs,
)
from tests.site.helpers import parse_result_refs, post_start, post_step


def test_curator_creates_ordered_list(client, curator_client, city):
    entries = {}
    for index, (ref, position) in enumerate([("3", ""), ("5", 2), ("7", 1)]):
        entries[f"entries-{index}-restaurant"] = city.restaurants.get(ref=ref).pk
        entries |= {f"entries-{index}-position": position, f"entries-{index}-blurb": "<i>Go"}
    fields = {"title": "Date", "slug": "date", "city": city.pk, "is_published": "on"}
    submit_form(curator_client, "/admin/guide/editoriallist/add/", **fields, **entries)
    url = "/cities/testville/lists/date/"
    response = client.get(url)
    assert parse_listed_refs(response) == ["7", "5", "3"] and "&lt;i&gt;Go" in response.text
    assert [pin["label"] for pin in client.get(url + "pins.json").json()["pins"]] == list("123")
    assert url in client.get("/testville/").text and url in client.get("/testville/5/").text


def test_draft_is_visible_only_to_editors(client, curator_client, city):
    url = make_list(city, "12", is_published=False).get_absolute_url()
    assert curator_client.get(url).status_code == 200
    assert client.get(url).status_code == client.get(url + "pins.json").status_code == 404
    for path in ("/testville/", "/testville/1/", "/sitemap-pages.xml"):
        assert url not in client.get(path).text


def test_list_omits_hidden_and_closed_restaurants(client, city):
    url = make_list(city, "123").get_absolute_url()
    city.restaurants.filter(ref="1").update(status="hidden")
    city.restaurants.filter(ref="2").update(status="closed")
    assert parse_listed_refs(client.get(url)) == ["3"]


def test_editorial_content_follows_merges_and_their_undoing(client, city):
    url = make_list(city, "123").get_absolute_url()
    kept, duplicate = (city.restaurants.get(ref=ref) for ref in "31")
    photo_url = add_photo(duplicate).get_absolute_url()
    duplicate.review_links.create(title="A find", url="https://example.com/", author="A. Critic")
    merge = merge_restaurants(kept, [duplicate])
    assert parse_listed_refs(client.get(url)) == ["3", "2"]
    assert all(text in client.get("/testville/3/").text for text in (photo_url, "A. Critic"))
    undo_merge(merge)
    assert parse_listed_refs(client.get(url)) == ["1", "2", "3"]
    assert photo_url in client.get("/testville/1/").text
    assert photo_url not in client.get("/testville/3/").text
    merge_cities(make_city("Greater"), [city])
    assert parse_listed_refs(client.get(url, follow=True)) == ["1", "2", "3"]


def test_uploaded_photo_shows_with_credit_until_deleted(client, curator_client, city):
    restaurant = city.restaurants.get(ref="1")
    url = get_admin_url(restaurant, "change")
    fields = {"photos-TOTAL_FORMS": 1, "photos-0-credit": "Invented Studio"}
    assert "Choose an image" in submit_form(curator_client, url, **fields).text
    submit_form(curator_client, url, **fields, **{"photos-0-file": make_image_file()})
    submit_form(curator_client, url, **{"photos-0-caption": "The terrace"})
    photo = restaurant.photos.get()
    assert "The terrace · Photo: Invented Studio" in client.get("/testville/1/").text
    assert f"/thumbnail-{photo.key}.jpg" in client.get("/cities/testville/").text
    assert client.get(photo.get_absolute_url()).content == bytes(photo.large)
    submit_form(curator_client, url, **{"photos-0-DELETE": "on"})
    assert photo.key not in client.get("/cities/testville/").text
    assert client.get(photo.get_absolute_url()).status_code == 404


def test_convert_photo_rotates_resizes_and_strips_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "secret"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    metadata = {"exif": exif, "comment": "secret", "xmp": b"secret", "icc_profile": profile}
    columns = images.convert_photo(make_image_file((2800, 1400), **metadata))
    for name, size in (("large", (700, 1400)), ("thumbnail", images.THUMBNAIL_SIZE)):
        image = Image.open(io.BytesIO(columns[name]))
        assert image.size == size and b"secret" not in columns[name]
        assert not image.info.keys() & metadata.keys()


@pytest.mark.parametrize(
    ("mode", "colour", "expected"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 32896, 128), ("1", 0, 0)]
)
def test_convert_photo_keeps_tones_of_other_modes(mode, colour, expected):
    columns = images.convert_photo(make_image_file(colour=colour, image_format="PNG", mode=mode))
    assert Image.open(io.BytesIO(columns["large"])).getpixel((0, 0)) == (expected,) * 3


def test_convert_photo_rejects_other_truncated_and_huge_files(monkeypatch):
    monkeypatch.setattr(images, "MAX_MEGAPIXELS", 1)
    huge = make_image_file((1001, 1000)).read()
    for content in (b"<svg/>", make_image_file((900, 900)).read()[:2000], huge):
        with pytest.raises(ValidationError):
            images.convert_photo(SimpleUploadedFile("image.jpg", content))


def test_embedded_list_keeps_links_in_frame_and_key_out_of_shared_urls(client, city, settings):
    settings.ENTREE_EMBED_ORIGINS = ["https://magazine.example"]
    url = make_list(city, "12").get_absolute_url()
    response = client.get(f"/embed{url}", follow=True)
    prefix = response.redirect_chain[-1][0].removesuffix(url)
    assert f'data-pins-url="{prefix}{url}pins.json"' in response.text
    pins = client.get(f"{prefix}{url}pins.json").json()["pins"]
    assert pins[0]["url"] == f"{prefix}/testville/1/"
    assert prefix not in str(parse_json_ld(response)) and "canonical" not in response.text


def test_visit_from_list_stays_among_its_restaurants(client, city):
    page = client.get(make_list(city, "147").get_absolute_url())
    screen_url = post_start(client, among=re.search('name="among" value="(.*?)"', page.text)[1])
    assert sorted(parse_result_refs(client.get(screen_url))) == [1, 4, 7]
    assert parse_result_refs(
        post_step(client, screen_url, "cheaper", restaurant="testville:4")
    ) == [1]
