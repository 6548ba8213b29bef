"""Parse statuses, links and noise levels."""

import re

from django.core.exceptions import ValidationError

from entree.catalogue.models import Restaurant
from entree.catalogue.models.restaurants import validate_http_url
from entree.common.text import normalize_name
from entree.imports.parsers.numbers import parse_number
from entree.imports.parsers.text import CellError, is_boolean, parse_boolean, parse_literal

_MAX_LINK_LENGTH = 500
# The usual form, which `validate_http_url` would take 20 times as long to accept.
_PLAIN_LINK = re.compile(
    r"https?://(?:[a-z\d](?:[a-z\d-]{0,40}[a-z\d])?\.){1,4}[a-z]{2,20}(?:/[\w./?=&%+~#-]{0,300})?",
    re.ASCII,
)
# The first pattern that is found applies.
_STATUS_PATTERNS = {
    Restaurant.Status.HIDDEN: r"tempor|vorubergehend|renovat|soon|seasonal|\b(hidden|inactive|"
    r"draft|unpublished|paused|suspended|archived|future|not (open|active|published))\b",
    Restaurant.Status.CLOSED: r"^(?!open\b|closed (now|today|on)\b).*\b(closed|shut|ceased|"
    r"defunct|out of business|no longer|gone|geschlossen|aufgegeben)\b",
    Restaurant.Status.OPEN: r"^(open|opened|active|operational|operating|published|live|trading|"
    r"in business|reopened|offen|geoffnet|aktiv)\b",
}
_UNAVAILABLE = re.compile(
    r"unavailable|not available|sold ?out|out ?of ?stock|draft|archived|inactive|hidden|disabled|"
    r"discontinued|deleted|private|unpublished|ausverkauft"
)
_AVAILABLE = re.compile(r"available|in ?stock|active|published|visible|enabled|on sale|verfugbar")
_CANCELLED = re.compile(
    r"(?<!partially )(?<!not )(?<!no )\b(cancel|void|refund(ed)?\b|fail|reject|declin|abandon|"
    r"unfulfilled|draft|returned|"
    r"expired|deleted|timed out|trash|stornier)|^not (delivered|completed|fulfilled)"
)
_LIVELINESS_BY_WORD = {
    word: value
    for value, words in {
        0.05: "very quiet, silent, hushed",
        0.15: "quiet, calm, low, ruhig, leise",
        0.5: "average, medium, moderate, normal, mittel",
        0.8: "loud, noisy, lively, high, laut, lebhaft",
        0.95: "very loud, very noisy, sehr laut",
    }.items()
    for word in words.split(", ")
}


def parse_status(cell: str) -> str:
    """Return a `Restaurant.Status` value. A boolean `cell` says whether the restaurant is open."""
    if is_boolean(cell):
        return "open" if parse_boolean(cell) else "closed"
    words = normalize_name(cell)
    for status, pattern in _STATUS_PATTERNS.items():
        if re.search(pattern, words):
            return status.value
    raise CellError("is not open, hidden or closed")


def parse_closed(cell: str) -> str:
    """Like `parse_status`, but true or a date means closed."""
    if is_boolean(cell):
        return "closed" if parse_boolean(cell) else "open"
    return "closed" if _is_date(cell) else parse_status(cell)


def parse_available(cell: str) -> bool:
    words = normalize_name(cell)
    if _UNAVAILABLE.fullmatch(words):
        return False
    return bool(_AVAILABLE.fullmatch(words)) or parse_boolean(cell)


def parse_cancelled(cell: str) -> bool:
    """Parse a column such as "Void?" or "Cancelled at", in which true or a date means cancelled."""
    return _is_date(cell) or is_cancelled_status(cell) or parse_boolean(cell)


def is_cancelled_status(cell: str) -> bool:
    return bool(_CANCELLED.search(normalize_name(cell)))


def parse_liveliness(cell: str) -> float:
    return _LIVELINESS_BY_WORD.get(normalize_name(cell)) or parse_number(cell, 0, 1)


def parse_link(cell: str) -> str:
    """Return the first HTTP(S) URL in `cell`. The scheme defaults to HTTPS."""
    if _PLAIN_LINK.fullmatch(cell):
        return cell
    if isinstance(links := parse_literal(cell), list) and links:
        cell = str(links[0])
    link = cell.partition(";http")[0]
    if not re.match(r"(?i)[a-z][a-z+-]*:(?!\d)", link) and "@" not in link.partition("/")[0]:
        link = f"https://{link}"
    try:
        validate_http_url(link)
    except ValidationError as error:
        raise CellError("is not a web address") from error
    if len(link) > _MAX_LINK_LENGTH:
        raise CellError(f"is over {_MAX_LINK_LENGTH} characters long")
    return link


def _is_date(cell: str) -> bool:
    return bool(re.match(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}", cell))
