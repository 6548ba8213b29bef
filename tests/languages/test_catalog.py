"""The message catalogues are complete. `entree update_translations` brings them up to date."""

import gettext
import io
import re

import pytest
from django.conf import settings

from entree.dining import translations

PLACEHOLDER = re.compile(r"\{\w+\}|%\(\w+\)s|</?\w+")


@pytest.fixture(scope="module", params=[code for code, _ in settings.LANGUAGES[1:]])
def catalog(request):
    return translations.build_catalog(request.param)


def test_every_message_is_translated(catalog):
    assert translations.list_untranslated_ids(catalog) == []


def test_extraction_covers_code_templates_axes_and_tags(catalog):
    for message_id in ("Open until {time}", "Surprise me", "just as quiet", "Never relaxed"):
        assert catalog.get(message_id).locations
    assert catalog.get("Austrian", context="tag").locations


def test_translations_keep_their_placeholders_and_markup(catalog):
    for message in filter(lambda message: message.id, catalog):
        ids, strings = message.id, message.string
        pairs = zip(ids, strings, strict=True) if message.pluralizable else [(ids, strings)]
        for source, translated in pairs:
            assert set(PLACEHOLDER.findall(translated)) == set(PLACEHOLDER.findall(source)), source
            # Templates put messages in attributes without escaping them.
            assert translated.count('"') == source.count('"'), source


def test_compiled_catalog_matches_its_source(catalog):
    def read_messages(content):
        return gettext.GNUTranslations(io.BytesIO(content))._catalog | {"": "header"}

    path = translations.get_catalog_path(catalog.locale_identifier).with_suffix(".mo")
    assert read_messages(path.read_bytes()) == read_messages(translations.compile_catalog(catalog))
