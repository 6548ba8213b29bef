"""Normalization of names for comparison and search."""

import re
import unicodedata

_LATIN_ACCENTS = re.compile("[\u0300-\u036f’]")
_STROKES = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Not \W, which would also remove the combining vowel signs of Thai and Devanagari.
_SEPARATORS = re.compile(r"[\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3003]+")


def normalize_name(text: str) -> str:
    """Drop case, accents and punctuation: "Café  d'Or!" becomes "cafe dor"."""
    plain = text.casefold()
    if not plain.isascii():
        plain = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", plain)).translate(_STROKES)
    plain = plain.replace("'", "").replace("&", " and ")
    if not plain.replace(" ", "").isalnum() or not plain.isascii():
        plain = _SEPARATORS.sub(" ", plain)
    return " ".join(plain.split()) or text.strip()
