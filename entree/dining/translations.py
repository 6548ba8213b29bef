"""Keeps the message catalogues in step with the source, with no gettext program.

Django's `makemessages` cannot see the labels that are data: those of the axes, which live outside
Django, and the names of the shipped tags.
"""

import csv
import io
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from babel.messages import Catalog, mofile, pofile
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.conf import settings
from django.utils.translation.template import templatize

from entree.catalogue.labels import TAG_CONTEXT
from entree.settings.environment import BASE_DIR
from recommender.axes import Axis

_KEYWORDS = {
    **DEFAULT_KEYWORDS,
    "gettext_noop": None,
    **{f"{name}_lazy": DEFAULT_KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext")},
}


class SourceMessage(NamedTuple):
    id: str | tuple[str, ...]  # a tuple holds the singular and the plural
    context: str | None
    path: str


def get_catalog_path(language: str) -> Path:
    return Path(settings.LOCALE_PATHS[0]) / language / "LC_MESSAGES" / "django.po"


def build_catalog(language: str) -> Catalog:
    """Return the source's messages, with the translations that the file of `language` has."""
    catalog = Catalog(locale=language, project="Entrée", fuzzy=False)
    if (path := get_catalog_path(language)).exists():
        catalog = pofile.read_po(io.BytesIO(path.read_bytes()), abort_invalid=True)
    template = Catalog(creation_date=catalog.creation_date)
    for message in _extract_messages():
        template.add(message.id, context=message.context, locations=[(message.path, 0)])
    catalog.update(template, no_fuzzy_matching=True)
    return catalog


def list_untranslated_ids(catalog: Catalog) -> list[str]:
    return [
        str(message.id)
        for message in catalog
        if message.fuzzy or not all(message.string if message.pluralizable else [message.string])  # type: ignore[arg-type]
    ]


def compile_catalog(catalog: Catalog) -> bytes:
    buffer = io.BytesIO()
    mofile.write_mo(buffer, catalog)
    return buffer.getvalue()


def write_catalog(language: str, catalog: Catalog) -> None:
    """Write `catalog` as the .po and the .mo file of `language`."""
    path = get_catalog_path(language)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pofile.write_po(file, catalog, width=100, ignore_obsolete=True, include_lineno=False)
    path.with_suffix(".mo").write_bytes(compile_catalog(catalog))


def _extract_messages() -> Iterator[SourceMessage]:
    for path in sorted(BASE_DIR.glob("entree/**/*.py")):
        if "django.utils.translation" in (source := path.read_text("utf-8")):
            yield from _extract_from_python(source, path)
    for path in sorted(BASE_DIR.glob("templates/**/*.*")):
        if not path.is_relative_to(BASE_DIR / "templates" / "admin"):
            # `templatize` keeps the template's indentation, which is not valid Python.
            source = re.sub(r"(?m)^[ \t]+", "", templatize(path.read_text("utf-8")))
            yield from _extract_from_python(source, path)
    for label in filter(None, _iter_axis_labels()):
        yield SourceMessage(label, None, "recommender/axes.py")
    yield from _extract_tag_names()


def _extract_from_python(source: str, path: Path) -> Iterator[SourceMessage]:
    for _, message_id, _, context in extract("python", io.BytesIO(source.encode()), _KEYWORDS):
        yield SourceMessage(message_id, context, path.relative_to(BASE_DIR).as_posix())


def _iter_axis_labels() -> Iterator[str]:
    for axis in Axis:
        definition = axis.definition
        yield from (axis.label, definition.known_phrase, *definition.level_labels)
        for pole in (definition.low, definition.high):
            yield from (pole.comparative, pole.equal, pole.label)


def _extract_tag_names() -> Iterator[SourceMessage]:
    for path in ("fixtures/vocabulary/cuisines.csv", "fixtures/vocabulary/features.csv"):
        rows = csv.DictReader((BASE_DIR / path).read_text("utf-8").splitlines())
        yield from (SourceMessage(row["name"], TAG_CONTEXT, path) for row in rows)
    path = "fixtures/queries/en.toml"  # the amenities that have a label but no tag
    for label in tomllib.loads((BASE_DIR / path).read_text("utf-8"))["features"]:
        yield SourceMessage(label, TAG_CONTEXT, path)
