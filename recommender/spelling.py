"""Compares spellings. A `key` is a name in lower case, without accents or punctuation."""

import re

_NEGATIONS = frozenset(
    ["no", "not", "non", "without", "never", "kein", "keine", "ohne", "sans", "sin", "senza", "bez"]
)
_NEGATED_FORMS = (" ne{} ", " non{} ", " un{} ", " {} free ", " {}frei ", " {}less ")
_SIZE = re.compile(r"\b(o )?(\d+ )*\d+ ?(cm|g|kg|ml|cl|dl|l|oz|inch|ks|pcs?|pieces?|x)\b")
_TRIMMED_CHARACTERS = " *#_~=|:;,-–—•·"


def normalize_spelling(name: str) -> str:
    """Trim and recapitalize `name`: " HOT  DRINKS: " becomes "Hot drinks"."""
    trimmed = " ".join(name.replace("_", " ").split()).strip(_TRIMMED_CHARACTERS) or name
    if trimmed.isupper() and any(len(word) > 4 and word.isalpha() for word in trimmed.split()):
        return trimmed.capitalize()
    return trimmed.capitalize() if trimmed.islower() else trimmed


def strip_sizes(key: str) -> str:
    """Remove sizes and quantities from `key`: "pizza 32 cm" becomes "pizza"."""
    return " ".join(_SIZE.sub(" ", key).split()) or key


def is_negated(key: str) -> bool:
    return not _NEGATIONS.isdisjoint(key.split())


def are_opposites(one: str, other: str) -> bool:
    """Return whether one of two keys negates the other, like "gluten" and "gluten free"."""
    if is_negated(one) != is_negated(other):
        return True
    return any(
        form.format(word) in f" {second} " and form.format(word) not in f" {first} "
        for first, second in ((one, other), (other, one))
        for word in first.split()
        for form in _NEGATED_FORMS
    )


def stem_words(key: str) -> list[str]:
    return [_singularize_word(word) for word in key.split()]


def compute_spelling_key(key: str) -> str:
    """Return `key` without plurals and word order: "soups and salads" becomes "salad soup"."""
    return " ".join(sorted(word for word in stem_words(key) if word != "and"))


def _singularize_word(word: str) -> str:
    """Strip an English plural from `word`, consistently: "smoothie(s)" both give "smoothy"."""
    if len(word) > 4 and word.endswith(("ies", "ie")):
        return word.removesuffix("s").removesuffix("ie") + "y"
    if word.endswith(("ches", "shes", "sses", "xes", "toes")):
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
