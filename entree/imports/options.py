"""The options of an import, which the commands and the admin both supply."""

from dataclasses import dataclass, field
from zoneinfo import available_timezones

from entree.common.exceptions import ApplicationError

PRICE_SCALES = ("4", "5", "amount")
DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = (".", ",")
_SHARED = ("city", "time_zone", "profile", "encoding", "sheet", "join", "forget_mapping")
_CATALOGUE = (*_SHARED, "decimal", "overwrite", "close_missing")
OPTIONS_BY_KIND = {
    "restaurants": (*_CATALOGUE, "price_scale", "rating_scale"),
    "menus": (*_CATALOGUE, "restaurant"),
    "orders": (*_SHARED, "restaurant", "dates"),
}


@dataclass(frozen=True)
class ImportOptions:
    """The field names are stored in `Upload.options` and `SavedMapping.options`."""

    city: str = ""
    restaurant: str = ""
    time_zone: str = ""  # for cities that have none
    profile: str = ""  # a profile's file stem, or "none"; detected if empty
    mapping: list[tuple[str, str]] = field(default_factory=list)  # (field, column)
    ignore: list[str] = field(default_factory=list)  # columns
    forget_mapping: bool = False
    encoding: str = ""
    sheet: str = ""
    decimal: str = ""
    price_scale: str = ""
    rating_scale: int | None = None
    dates: str = ""
    join: bool = False  # rows may join an Entrée or sample city
    overwrite: bool = False  # the file replaces curators' edits
    close_missing: bool = False  # close what the source no longer lists

    def __post_init__(self) -> None:
        if self.rating_scale is not None and not 1 <= self.rating_scale <= 1000:
            raise ApplicationError("The rating scale is a whole number from 1 to 1,000.")
        if self.time_zone and self.time_zone not in available_timezones():
            raise ApplicationError(f"“{self.time_zone}” is not a time zone such as Europe/Vienna.")
