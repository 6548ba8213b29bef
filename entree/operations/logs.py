"""A log formatter that removes tokens and coordinates."""

import logging
import re

from django.core.exceptions import SuspiciousOperation

from entree.common.db import is_outage
from entree.common.exceptions import get_first_line

# Visit tokens, API keys and one-time links are long strings with digits or consecutive capitals.
_TOKEN = re.compile(r"(?<![\w-])(?=entree_|[\w-]*(?:\d|[A-Z]{2}))[\w-]{22,}", re.ASCII)
_COORDINATE = re.compile(r"-?\d+\.\d{4,}")


class RedactingFormatter(logging.Formatter):
    """Redacts the formatted line, which includes Django's own messages and tracebacks."""

    def format(self, record: logging.LogRecord) -> str:
        if summary := _summarize_error(record.exc_info[1] if record.exc_info else None):
            overrides = {"msg": summary, "args": (), "exc_info": None, "exc_text": None}
            record = logging.makeLogRecord(vars(record) | overrides)
        return _COORDINATE.sub("[position]", _TOKEN.sub("[token]", super().format(record)))


def _summarize_error(error: BaseException | None) -> str | None:
    """Return one line to replace the traceback of an error that is not a bug, or else None."""
    if isinstance(error, SuspiciousOperation):
        return get_first_line(error).replace(" ALLOWED_HOSTS", " ENTREE_ALLOWED_HOSTS")
    if error and is_outage(error):
        return f"The database cannot be used: {get_first_line(error)}"
    return None
