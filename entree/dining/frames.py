"""The URLs of pages that are embedded in another site's iframe.

A browser may withhold cookies from a frame, so a frame's identity and language are part of its
script prefix, `/embed/~LANGUAGE.KEY/`. `reverse()` then adds them to every link and form.
"""

import re

from django.urls import get_script_prefix

FRAME_ROOT = "/embed/"
FRAME_PATTERN = re.compile(r"/embed/~(?P<language>[a-z-]{2,12})\.(?P<key>[0-9a-f]{32})(?=/)")


def format_frame_prefix(language: str, key: str) -> str:
    return f"{FRAME_ROOT}~{language}.{key}"


def is_framed() -> bool:
    """Return whether the current request is for an embedded page."""
    return FRAME_PATTERN.search(get_script_prefix()) is not None


def get_public_path(url: str) -> str:
    """Return `url` without its frame prefix, whose key must not be shared."""
    return FRAME_PATTERN.sub("", url, count=1)
