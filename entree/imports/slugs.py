"""Slugs for new cities and refs for new restaurants."""

import re
from collections.abc import Iterable

from anyascii import anyascii
from django.utils.text import slugify

from entree.catalogue.models import City, CityAlias
from entree.common.text import normalize_name

_REF = re.compile(r"\w[\w.~-]{0,119}")


class SlugAllocator:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self._last_suffix: dict[str, int] = {}

    def allocate_slug(self, *candidates: str) -> str:
        """Take the first free candidate, or else the last one with a numeric suffix."""
        base = candidates[-1]
        slug = next((slug for slug in candidates if slug not in self.taken), base)
        while slug in self.taken:
            self._last_suffix[base] = suffix = self._last_suffix.get(base, 1) + 1
            slug = f"{base[:110]}-{suffix}"
        self.taken.add(slug)
        return slug


def make_slug(name: str, fallback: str = "") -> str:
    words = normalize_name(name)
    is_plain = words.isascii() and words.replace(" ", "").isalnum()
    slug = words.replace(" ", "-") if is_plain else slugify(anyascii(words))
    return slug[:80].strip("-_") or fallback


def make_ref(source_id: str) -> str:
    """Return `source_id` if it is URL-safe, and otherwise its slug: "node/42" gives "node-42"."""
    return source_id if _REF.fullmatch(source_id) else make_slug(source_id, "place")


def find_free_city_slug(preferred: str, fallback: str) -> str:
    """Return `preferred`, unless a city or an alias has it. `fallback` must start with it."""
    allocator = SlugAllocator()
    for rows in (City.with_staged, CityAlias.objects):
        allocator.taken.update(
            rows.filter(slug__startswith=preferred).values_list("slug", flat=True)
        )
    return allocator.allocate_slug(preferred, fallback)
