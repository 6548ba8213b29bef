"""Decide which columns hold which field: by the user's choice, a profile, or inference."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from entree.common.exceptions import ApplicationError
from entree.imports.options import ImportOptions
from entree.imports.parsers.hours import find_weekday
from entree.imports.parsers.text import is_missing
from entree.imports.profiles import Profile, find_columns
from entree.imports.readers.table import RawTable
from entree.imports.schema import (
    FieldSpec,
    NameScore,
    ValueScore,
    contains_words,
    normalize_column_name,
    split_column_name,
)

# A confidence is the sum of a `NameScore` and a `ValueScore`.
_MIN_CONFIDENCE = 7
_MIN_HARMFUL_CONFIDENCE = 8
_MIN_DOUBTFUL_CONFIDENCE = 5
_SAMPLE_SIZE = 200


class _Candidate(NamedTuple):
    priority: tuple[bool, int, int]  # the lowest is preferred
    confidence: int
    column: str
    spec: FieldSpec


@dataclass
class ColumnMapping:
    fields: dict[str, str] = field(default_factory=dict)  # by column, the preferred first
    doubtful: dict[str, str] = field(default_factory=dict)  # a possible field, by unused column
    chosen: set[str] = field(default_factory=set)  # columns that the user mapped
    ignored: set[str] = field(default_factory=set)


def map_columns(
    table: RawTable, specs: Mapping[str, FieldSpec], options: ImportOptions, profile: Profile | None
) -> ColumnMapping:
    """Apply `options`, then `profile`, and infer the fields that both leave open."""
    mapping = ColumnMapping(ignored={find_column(name, table.columns) for name in options.ignore})
    for field_name, column in options.mapping:
        if field_name not in specs:
            raise ApplicationError(
                f"There is no field “{field_name}”. Choose from {', '.join(specs)}."
            )
        mapping.fields[find_column(column, table.columns)] = field_name
    mapping.chosen = set(mapping.fields)
    if profile:
        chosen_fields = {name for name in mapping.fields.values() if not specs[name].multiple}
        for field_name, patterns in profile.fields.items():
            for column in find_columns(patterns, table.columns):
                if field_name not in chosen_fields and column not in mapping.ignored:
                    mapping.fields.setdefault(column, field_name)
        mapping.ignored.update(find_columns(profile.ignore, table.columns))
    samples = _sample_cells(table)
    reserved = mapping.ignored | set(find_columns(profile.flags, table.columns) if profile else ())
    free = {c: samples[c] for c in table.columns if c not in mapping.fields and c not in reserved}
    if "hours" in specs and "hours" not in mapping.fields.values():
        daily = [c for c in free if _is_daily_hours(c, free[c], specs["hours"])]
        mapping.fields |= dict.fromkeys(daily if len(daily) > 1 else (), "hours")
    min_name_score = NameScore.USUAL if profile else NameScore.NONE
    _assign_candidates(mapping, list(_score_candidates(free, specs, table, min_name_score)))
    return mapping


def count_known_columns(
    row: Sequence[str], specs: Mapping[str, FieldSpec], options: ImportOptions
) -> int:
    """Return how many fields `row` would name if it were the header."""
    cells = [cell for cell in row[:100] if 0 < len(cell) < 100 and not cell[0].isdigit()]
    mapped = {normalize_column_name(column) for _, column in options.mapping}
    return 2 * len(mapped & set(map(normalize_column_name, cells))) + sum(
        any(spec.score_name(cell)[0] >= NameScore.USUAL for cell in cells)
        for spec in specs.values()
    )


def find_column(name: str, columns: Sequence[str]) -> str:
    """Return the column called `name`, disregarding case and punctuation if necessary."""
    if name in columns:
        return name
    for column in columns:
        if normalize_column_name(column) == normalize_column_name(name):
            return column
    raise ApplicationError(f"The file has no column “{name}”. It has: {format_columns(columns)}.")


def format_columns(columns: Sequence[str]) -> str:
    return ", ".join(column[:40] for column in columns[:40]) + (", …" if columns[40:] else "")


def _sample_cells(table: RawTable) -> dict[str, list[str]]:
    samples: dict[str, list[str]] = defaultdict(list)
    incomplete = set(table.columns)
    for row in table.rows.values():
        for column in incomplete.intersection(row):
            if not is_missing(row[column]):
                samples[column].append(row[column])
                if len(samples[column]) == _SAMPLE_SIZE:
                    incomplete.remove(column)
        if not incomplete:
            break
    return samples


def _is_daily_hours(column: str, cells: Sequence[str], spec: FieldSpec) -> bool:
    words = split_column_name(column)
    return (
        bool(find_weekday(words))
        and not contains_words(spec.exclude, words)
        and spec.score_values(cells) is not ValueScore.CONTRADICTORY
        and not {*cells} & {"0", "1"}
    )


def _score_candidates(
    samples: Mapping[str, list[str]],
    specs: Mapping[str, FieldSpec],
    table: RawTable,
    min_name_score: NameScore,
) -> Iterator[_Candidate]:
    all_words = " , ".join(map(split_column_name, table.columns))
    for spec in specs.values():
        is_doubtful = contains_words(spec.doubtful_beside, all_words)
        for column, cells in samples.items():
            name_score, rank = spec.score_name(column)
            if name_score < min_name_score:
                continue
            # Without any hint in its name, only these types are told by their values.
            if not name_score and (
                spec.type not in ("price", "hours", "position")
                or contains_words(spec.exclude, split_column_name(column))
            ):
                continue
            confidence = name_score + spec.score_values(cells)
            if is_doubtful:
                confidence = min(confidence, _MIN_DOUBTFUL_CONFIDENCE)
            yield _Candidate((not cells, -name_score, rank), confidence, column, spec)


def _assign_candidates(mapping: ColumnMapping, candidates: list[_Candidate]) -> None:
    """Give each column at most one field, and each field that is not `multiple` one column."""
    candidates.sort(key=lambda candidate: (candidate.priority, -candidate.confidence))
    confident = [c for c in candidates if c.confidence >= _get_min_confidence(c)]
    tied_fields = set()

    def is_assignable(candidate: _Candidate) -> bool:
        is_field_free = (
            candidate.spec.multiple or candidate.spec.name not in mapping.fields.values()
        )
        return is_field_free and candidate.column not in mapping.fields

    for candidate in filter(is_assignable, confident):
        spec = candidate.spec
        equals = [c for c in confident if c.spec is spec and c.priority == candidate.priority]
        if spec.harmful and not spec.multiple and len(equals) > 1:
            tied_fields.add(spec.name)  # such as "Price [Quay]" and "Price [Mill]"
        if spec.name not in tied_fields:
            mapping.fields[candidate.column] = spec.name
    for candidate in filter(is_assignable, candidates):
        if candidate.confidence >= _MIN_DOUBTFUL_CONFIDENCE and not candidate.priority[0]:
            mapping.doubtful.setdefault(candidate.column, candidate.spec.name)


def _get_min_confidence(candidate: _Candidate) -> int:
    is_empty = candidate.priority[0]
    return _MIN_HARMFUL_CONFIDENCE if candidate.spec.harmful and not is_empty else _MIN_CONFIDENCE
