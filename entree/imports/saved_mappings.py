"""Remember the column choices made for a source, and apply them to its next file."""

from dataclasses import asdict, replace

from entree.imports.mapped_table import MappedTable
from entree.imports.models import SavedMapping
from entree.imports.options import ImportOptions
from entree.imports.schema import load_fields, normalize_column_name

_MIN_SIMILARITY = 0.7  # Jaccard index of two files' column names
_SCALE_OPTIONS = ("price_scale", "rating_scale")


def find_saved_mapping(kind: str, columns: list[str]) -> SavedMapping | None:
    names = set(map(normalize_column_name, columns))

    def compute_similarity(saved: SavedMapping) -> float:
        return len(names.intersection(saved.columns)) / len(names.union(saved.columns))

    best = max(SavedMapping.objects.filter(kind=kind), key=compute_similarity, default=None)
    return best if best and compute_similarity(best) >= _MIN_SIMILARITY else None


def apply_saved_mapping(
    saved: SavedMapping, options: ImportOptions, columns: list[str]
) -> ImportOptions:
    """Return `options`, plus the saved choices for the columns and fields that it leaves open."""
    specs = load_fields(saved.kind)
    chosen_columns = [*options.ignore, *(column for _, column in options.mapping)]
    free = set(map(normalize_column_name, columns)) - set(
        map(normalize_column_name, chosen_columns)
    )
    open_fields = specs.keys() - {
        f for f, _ in options.mapping if f in specs and not specs[f].multiple
    }
    mapping = [
        (field, column)
        for field, column in saved.options["mapping"]
        if field in open_fields and normalize_column_name(column) in free
    ]
    ignore = [column for column in saved.options["ignore"] if normalize_column_name(column) in free]
    scales = {name: getattr(options, name) or saved.options[name] for name in _SCALE_OPTIONS}
    return replace(
        options, mapping=[*options.mapping, *mapping], ignore=[*options.ignore, *ignore], **scales
    )


def save_mapping(table: MappedTable, file_name: str) -> None:
    """Replace the saved choices for files like `table` with those that it was imported with."""
    if saved := find_saved_mapping(table.kind, table.raw.columns):
        saved.delete()
    options = {
        name: asdict(table.user_options)[name] for name in ("mapping", "ignore", *_SCALE_OPTIONS)
    }
    if any(options.values()):
        columns = sorted(set(map(normalize_column_name, table.raw.columns)))
        SavedMapping.objects.create(
            kind=table.kind, file_name=file_name, columns=columns, options=options
        )
