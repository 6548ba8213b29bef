"""A fast path must give the result of the general code that it bypasses."""

from anyascii import anyascii
from django.utils.text import slugify
from hypothesis import given, settings
from hypothesis import strategies as st

from entree.catalogue.models.restaurants import validate_http_url
from entree.common.text import normalize_name
from entree.imports.parsers.attributes import _PLAIN_LINK
from entree.imports.slugs import make_slug

ASCII_NAMES = st.text("aZ9 '&-_.\t!", max_size=20)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.from_regex(_PLAIN_LINK, fullmatch=True))
def test_plain_link_is_valid_url(link):
    validate_http_url(link)
    assert len(link) <= 500


@settings(derandomize=True, deadline=None)
@given(ASCII_NAMES)
def test_ascii_name_is_normalized_like_accented_name(name):
    assert normalize_name(f"e{name}") == normalize_name(f"é{name}")


@settings(derandomize=True, deadline=None)
@given(ASCII_NAMES)
def test_slug_of_ascii_name_equals_slugify(name):
    assert make_slug(name) == slugify(anyascii(normalize_name(name))).strip("-_")
