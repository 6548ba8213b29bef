"""The diners' languages, and the origins that may embed the site or call its API."""

import re

from django.core.exceptions import ImproperlyConfigured

from entree.settings.environment import BASE_DIR, env

_ORIGIN_PATTERN = re.compile(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?")


def read_origins(name: str) -> list[str]:
    """Return the origins in the environment variable `name`, in the form that browsers send."""
    origins = [origin.strip().lower().rstrip("/") for origin in env.list(name, default=[])]
    for origin in origins:
        if not _ORIGIN_PATTERN.fullmatch(origin):
            raise ImproperlyConfigured(
                f"{name} must list origins such as https://www.example.org, with no path or "
                f"wildcard; it holds {origin!r}."
            )
    return origins


# The language of the admin, the commands and the API.
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("de", "Deutsch")]
LOCALE_PATHS = [BASE_DIR / "entree" / "locale"]
LANGUAGE_COOKIE_NAME = "entree_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 60 * 60
# The languages that diners are offered. The first is for a browser that accepts none of them.
_codes = [code for code, _ in LANGUAGES]
ENTREE_LANGUAGES = [code.strip().lower() for code in env.list("ENTREE_LANGUAGES", default=_codes)]
if not ENTREE_LANGUAGES or not set(ENTREE_LANGUAGES) <= set(_codes):
    raise ImproperlyConfigured(f"ENTREE_LANGUAGES must list some of: {', '.join(_codes)}.")

ENTREE_EMBED_ORIGINS = read_origins("ENTREE_EMBED_ORIGINS")
CORS_ALLOWED_ORIGINS = read_origins("ENTREE_CORS_ORIGINS")
CORS_URLS_REGEX = r"^/api/"
CORS_EXPOSE_HEADERS = ["Retry-After"]
