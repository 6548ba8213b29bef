"""Catalogue values in the active language. Forms, caches and the API keep the stored values."""

import gettext
from collections.abc import Iterable
from decimal import Decimal
from functools import cache, lru_cache

import pycountry
from django.utils.formats import number_format
from django.utils.text import get_text_list
from django.utils.translation import get_language, pgettext
from django.utils.translation import gettext as _

TAG_CONTEXT = "tag"  # the gettext context of the shipped tags' names
QUOTATION_MARKS = "“”„«»"


def translate_tag_name(name: str) -> str:
    """Return the translation of a shipped tag's `name`. Any other name is returned unchanged."""
    return pgettext(TAG_CONTEXT, name)


def join_tag_names(names: Iterable[str], conjunction: str) -> str:
    """Return a phrase such as "Thai, Greek or Vegan" for the `conjunction` "or"."""
    return str(get_text_list([translate_tag_name(name) for name in names], conjunction))


def translate_country_name(name: str) -> str:
    """Return the translation of an English ISO 3166 `name`, or any other name unchanged."""
    return _load_country_names(get_language()).gettext(name)


def translate_price_label(label: str) -> str:
    """Translate the first word of an open-ended `label`, such as "below $15"."""
    match label.split(" ", 1):
        case ["below", amount]:
            return _("below {amount}").format(amount=amount)
        case ["under", amount]:
            return _("under {amount}").format(amount=amount)
        case ["over", amount]:
            return _("over {amount}").format(amount=amount)
    return label


def quote_text(text: str) -> str:
    return _("“{text}”").format(text=text)


def format_number(value: float | Decimal, decimal_places: int | None = None) -> str:
    """Round and group `value` for the active locale. By default, only needed decimals are kept."""
    text = f"{value:g}" if decimal_places is None else f"{value:.{decimal_places}f}"
    return _localize_number(text, get_language())


@lru_cache(1024)
def _localize_number(text: str, language: str) -> str:
    """`language` is the active one, and is a parameter only to be part of the cache key."""
    return number_format(text, force_grouping=True)


@cache
def _load_country_names(language: str) -> gettext.NullTranslations:
    return gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [language], fallback=True)
