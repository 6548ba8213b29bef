"""Opening hours: normalization to the OpenStreetMap syntax, evaluation and formatting."""

from entree.catalogue.hours.formatting import format_opening_status, format_weekly_hours
from entree.catalogue.hours.normalization import normalize_hours
from entree.catalogue.hours.schedule import get_closing_time, is_open

__all__ = [
    "format_opening_status",
    "format_weekly_hours",
    "get_closing_time",
    "is_open",
    "normalize_hours",
]
