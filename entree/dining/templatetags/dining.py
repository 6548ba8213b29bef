"""Template tags and filters for translated catalogue values, languages and embedded pages."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import template
from django.conf import settings
from django.utils.safestring import mark_safe
from django.utils.translation import get_language, get_language_info

from entree.catalogue.labels import (
    join_tag_names,
    translate_country_name,
    translate_price_label,
    translate_tag_name,
)
from entree.common.text import normalize_name
from entree.dining import frames
from entree.dining.presenters.options import TagOption

register = template.Library()
register.simple_tag(frames.is_framed)
register.filter("public_path", frames.get_public_path)
register.filter("country_name", translate_country_name)
register.filter("price_label", translate_price_label)


@register.filter("tag_name")
def format_tag_name(tag: object) -> str:
    """`tag` is a `Tag` or its name."""
    return translate_tag_name(str(tag))


@register.filter
def join_tags(tags: Iterable[object], conjunction: str) -> str:
    return join_tag_names(map(str, tags), conjunction)


@register.filter
def sort_tags(options: Iterable[TagOption]) -> list[TagOption]:
    """Sort `options` by their translated names, ignoring case and accents."""
    return sorted(options, key=lambda option: normalize_name(translate_tag_name(option.name)))


@register.simple_tag
def list_other_languages() -> list[Mapping[str, Any]]:
    return [get_language_info(code) for code in settings.ENTREE_LANGUAGES if code != get_language()]


@register.simple_tag(name="external_target")
def format_external_target() -> str:
    """Return the attribute that opens a link outside the frame. Most sites refuse to be framed."""
    return mark_safe(' target="_blank"') if frames.is_framed() else ""
