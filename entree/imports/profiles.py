"""Declarative descriptions of known sources, read from TOML. docs/importing.md lists the keys."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

import jmespath
from django.conf import settings
from django.dispatch import Signal
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from entree.common.exceptions import ApplicationError
from entree.imports.parsers.text import clean_cell, parse_literal
from entree.imports.readers.records import format_json_value
from entree.imports.readers.table import RawTable, Row
from entree.imports.schema import DATA_DIRECTORY, load_fields, normalize_column_name

NO_PROFILE = "none"

# Sent with `profile` before the rows of a file that it describes are published.
profile_imported = Signal()

_Regex = Annotated[re.Pattern[str], BeforeValidator(lambda text: f"(?i){text}")]
_WebAddress = Annotated[str, Field(pattern="^https?://", max_length=500)]


class _StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class DerivedColumn(_StrictModel):
    column: str  # holds JSON
    query: Annotated[str, AfterValidator(lambda query: jmespath.compile(query).expression)]


class InheritRule(_StrictModel):
    """A row takes `columns` from the first row with its `parent` value in one of `keys`."""

    parent: list[str]
    keys: list[str]
    columns: list[str]


class SkipRule(_StrictModel):
    """Skip a row if some column matches its regex in `when`, and none matches in `unless`."""

    reason: str
    when: dict[str, _Regex]
    unless: dict[str, _Regex] = {}


class Credit(_StrictModel):
    """The attribution that the source's terms require wherever its data is shown."""

    attribution: Annotated[str, Field(max_length=200)]
    url: _WebAddress = ""
    licence: Annotated[str, Field(max_length=100)] = ""
    licence_url: _WebAddress = ""


class ProfileOptions(_StrictModel):
    price_scale: Literal["", "4", "5", "amount"] = ""
    rating_scale: int | None = None
    decimal: Literal["", ".", ","] = ""
    dates: Literal["", "day-first", "month-first"] = ""


class Profile(_StrictModel):
    name: str
    kind: Literal["restaurants", "menus", "orders"]
    detect: list[list[str]]  # sets of "column" or "column=regex", of which one must be complete
    fields: dict[str, list[str]] = {}
    ignore: list[str] = []
    flags: dict[str, str | dict[str, str]] = {}
    ignored_labels: _Regex | None = None
    options: ProfileOptions = ProfileOptions()
    credit: Credit | None = None
    derived: dict[str, DerivedColumn] = {}
    remove: dict[str, _Regex] = {}
    values: dict[str, dict[str, str]] = {}
    inherit: InheritRule | None = None
    skip: list[SkipRule] = []

    @model_validator(mode="after")
    def validate_fields(self) -> Self:
        if unknown := self.fields.keys() - load_fields(self.kind).keys():
            raise ValueError(f"{self.kind} have no field {min(unknown)}")
        return self

    def matches_table(self, table: RawTable) -> bool:
        def is_present(condition: str) -> bool:
            pattern, _, regex = condition.partition("=")
            return any(
                not regex or any(re.search(regex, cell) for cell in table.iterate_cells(column))
                for column in find_columns([pattern], table.columns)
            )

        return any(all(map(is_present, conditions)) for conditions in self.detect)

    def transform_table(self, table: RawTable) -> None:
        """Apply `derived`, `remove`, `values` and `inherit` in place, in that order."""
        for name, derived in self.derived.items():
            _derive_column(table, name, derived)
        for pattern, regex in self.remove.items():
            for row, column in _iterate_matching_cells(table, pattern):
                _set_cell(row, column, regex.sub("", row[column]))
        for pattern, replacements in self.values.items():
            for row, column in _iterate_matching_cells(table, pattern):
                _set_cell(row, column, replacements.get(row[column], row[column]))
        if self.inherit:
            _inherit_cells(table, self.inherit)

    def find_skipped_rows(self, table: RawTable, ignored: Collection[str]) -> dict[int, str]:
        """Return the reason by row number. A rule does not see the `ignored` columns."""
        columns = [column for column in table.columns if column not in ignored]
        reasons: dict[int, str] = {}
        for rule in self.skip:
            when, unless = (
                [(c, regex) for key, regex in tests.items() for c in find_columns([key], columns)]
                for tests in (rule.when, rule.unless)
            )
            for number, row in table.rows.items() if when else ():
                if _matches_any(row, when) and not _matches_any(row, unless):
                    reasons.setdefault(number, rule.reason)
        return reasons


def load_profiles(kind: str) -> dict[str, Profile]:
    """Return the profiles of `kind` by file stem. Those in ENTREE_HOME/profiles come first."""
    profiles: dict[str, Profile] = {}
    for directory in (settings.ENTREE_HOME, DATA_DIRECTORY):
        for path in sorted(directory.glob("profiles/*.toml")):
            try:
                profile = Profile.model_validate(tomllib.loads(path.read_text("utf-8")))
            except ValueError as error:
                raise ApplicationError(f"The profile {path} is invalid: {error}") from error
            if profile.kind == kind:
                profiles.setdefault(path.stem, profile)
    return profiles


def find_profile(table: RawTable, kind: str, name: str) -> Profile | None:
    """Return the profile called `name`, or if that is empty, the first that matches `table`."""
    profiles = load_profiles(kind)
    if not name:
        return next((p for p in profiles.values() if p.matches_table(table)), None)
    if name not in (*profiles, NO_PROFILE):
        choices = ", ".join([*profiles, NO_PROFILE])
        raise ApplicationError(f"There is no profile “{name}” for {kind}. Choose from {choices}.")
    return profiles.get(name)


def find_columns(patterns: Iterable[str], columns: Sequence[str]) -> list[str]:
    """Return the `columns` that match, in the order of `patterns`, where "*" is a wildcard."""
    found = []
    for pattern in patterns:
        key = "*".join(map(normalize_column_name, re.split(r"\.?\*\.?", pattern)))
        found += [c for c in columns if fnmatchcase(normalize_column_name(c), key)]
    return list(dict.fromkeys(found))


def _derive_column(table: RawTable, name: str, derived: DerivedColumn) -> None:
    expression = jmespath.compile(derived.query)
    for row, column in _iterate_matching_cells(table, derived.column):
        with suppress(JMESPathError):  # the cell has another structure
            if value := expression.search(parse_literal(row[column])):
                _set_cell(row, name, format_json_value(value))
                if name not in table.columns:
                    table.columns.append(name)


def _inherit_cells(table: RawTable, rule: InheritRule) -> None:
    parent_columns, key_columns, columns = (
        find_columns(patterns, table.columns) for patterns in (rule.parent, rule.keys, rule.columns)
    )
    first_rows: dict[str, Row] = {}
    for column in key_columns:
        for row in table.rows.values():
            if column in row:
                first_rows.setdefault(row[column], row)
    for row in table.rows.values():
        for column in parent_columns:
            if parent := first_rows.get(row.get(column, "")):
                row |= {name: parent[name] for name in columns if name in parent}


def _iterate_matching_cells(table: RawTable, pattern: str) -> Iterator[tuple[Row, str]]:
    for column in find_columns([pattern], table.columns):
        yield from ((row, column) for row in table.rows.values() if column in row)


def _set_cell(row: Row, column: str, text: str) -> None:
    if cell := clean_cell(text):
        row[column] = cell
    else:
        row.pop(column, None)


def _matches_any(row: Row, tests: list[tuple[str, re.Pattern[str]]]) -> bool:
    return any(regex.search(row.get(column, "")) for column, regex in tests)
