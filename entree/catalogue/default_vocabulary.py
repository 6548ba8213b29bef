"""Reads the default vocabulary from fixtures/vocabulary, and installs it in the database."""

import csv
import tomllib
from dataclasses import dataclass
from functools import cache

from django.conf import settings

from entree.catalogue.invalidation import defer_invalidation
from entree.catalogue.models import Tag, TagAlias
from entree.catalogue.models.tags import ShippedName
from entree.common.text import normalize_name
from recommender.vocabulary import Facet


@dataclass(frozen=True)
class DefaultTag:
    name: str
    codes: list[int]  # feature codes in the Entrée data set
    facet: Facet
    names_a_cuisine: bool
    liveliness: float
    creativity: float
    aliases: list[str]
    related: list[str]


@cache
def read_default_tags() -> list[DefaultTag]:
    files = sorted((settings.BASE_DIR / "fixtures" / "vocabulary").glob("*.csv"))
    return [
        DefaultTag(
            name=row["name"],
            codes=[int(code) for code in _split_cell(row["entree"])],
            facet=Facet(row["facet"].removesuffix("+cuisine")),
            names_a_cuisine=row["facet"].endswith("+cuisine"),
            liveliness=float(row["liveliness"] or 0),
            creativity=float(row["creativity"] or 0),
            aliases=_split_cell(row["aliases"]),
            related=_split_cell(row["related"]),
        )
        for file in files
        for row in csv.DictReader(file.read_text(encoding="utf-8").splitlines())
    ]


def is_default_tag(key: str) -> bool:
    return key in _read_default_keys()


@cache
def _read_default_keys() -> frozenset[str]:
    return frozenset(normalize_name(tag.name) for tag in read_default_tags())


@cache
def read_broader_keys() -> dict[str, str]:
    """Return the key of the broader tag that each tag implies, by the narrower tag's key."""
    file = settings.BASE_DIR / "fixtures" / "vocabulary" / "broader.toml"
    listed = tomllib.loads(file.read_text(encoding="utf-8"))
    return {
        normalize_name(name): normalize_name(broader)
        for broader, names in listed.items()
        for name in names
    }


@defer_invalidation()
def install_vocabulary() -> None:
    """Install each default name once, so that curators' edits, merges and deletions persist."""
    keys = {
        normalize_name(name) for tag in read_default_tags() for name in (tag.name, *tag.aliases)
    }
    pending_keys = keys - set(ShippedName.objects.values_list("key", flat=True))
    if not pending_keys:
        return
    ShippedName.objects.bulk_create(ShippedName(key=key) for key in pending_keys)
    ids = dict(TagAlias.objects.values_list("key", "tag"))
    ids |= dict(Tag.with_staged.values_list("key", "pk"))
    unused_keys = pending_keys - ids.keys()
    new_tags = [tag for tag in read_default_tags() if normalize_name(tag.name) in unused_keys]
    ids |= {tag.key: tag.pk for tag in Tag.with_staged.bulk_create(map(_build_tag, new_tags))}
    TagAlias.objects.bulk_create(
        TagAlias(name=alias, key=normalize_name(alias), tag_id=ids[normalize_name(tag.name)])
        for tag in read_default_tags()
        for alias in tag.aliases
        if normalize_name(alias) in unused_keys and normalize_name(tag.name) in ids
    )
    _link_related_tags(ids, {tag.name for tag in new_tags})


def _build_tag(tag: DefaultTag) -> Tag:
    return Tag(
        name=tag.name,
        key=normalize_name(tag.name),
        facet=tag.facet.value,
        names_a_cuisine=tag.names_a_cuisine,
        liveliness=tag.liveliness,
        creativity=tag.creativity,
    )


def _link_related_tags(ids: dict[str, int], new_names: set[str]) -> None:
    pairs = {
        (ids.get(normalize_name(tag.name)), ids.get(normalize_name(other)))
        for tag in read_default_tags()
        for other in tag.related
        if {tag.name, other} & new_names
    }
    link = Tag.related.through
    link.objects.bulk_create(
        link(from_tag_id=one, to_tag_id=other)
        for one, other in pairs | {pair[::-1] for pair in pairs}
        if one and other and one != other
    )


def _split_cell(cell: str) -> list[str]:
    return cell.split(";") if cell else []
