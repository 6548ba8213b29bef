"""What an import does with each column and each row. A preview gives the same report."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

_MAX_LISTED_NAMES = 6


class RowOutcome(StrEnum):
    SKIPPED = "skipped"
    GONE = "gone"  # imported from this source before, and missing from this file
    KEPT = "kept"  # the file differs from a curator's edit, which stays
    WARNED = "warned"  # imported, but without some cell, or in doubt
    COMBINED = "combined"  # a variant of the dish in another row
    CHANGED = "changed"
    CREATED = "created"
    UNCHANGED = "unchanged"


HEADINGS = {
    RowOutcome.SKIPPED: "Skipped",
    RowOutcome.GONE: "Gone from the source",
    RowOutcome.KEPT: "Curators’ edits kept",
    RowOutcome.WARNED: "Warnings",
    RowOutcome.COMBINED: "Combined with another row",
    RowOutcome.CHANGED: "Changed",
    RowOutcome.CREATED: "Created",
}


class ReportEntry(NamedTuple):
    row_number: int  # 0 if the entry is about no row of the file
    outcome: RowOutcome
    name: str
    detail: str = ""


@dataclass
class ImportReport:
    noun: str  # plural
    format_description: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # the meaning of each used column
    unused_columns: list[str] = field(default_factory=list)
    doubtful_columns: dict[str, str] = field(default_factory=dict)  # the possible field of each
    notes: list[str] = field(default_factory=list)
    entries: list[ReportEntry] = field(default_factory=list)
    has_writes: bool = False
    run_id: int | None = None  # of the `ImportRun`, once something is written

    def add_entry(self, row_number: int, outcome: RowOutcome, name: str, detail: str = "") -> None:
        self.entries.append(ReportEntry(row_number, outcome, name[:200], detail))

    def list_names(self, heading: str, names: list[str]) -> None:
        """Add a note that counts `names` and lists the first few, unless there are none."""
        if names:
            listed, rest = names[:_MAX_LISTED_NAMES], names[_MAX_LISTED_NAMES:]
            more = f" and {len(rest):,} more" if rest else ""
            self.notes.append(f"{heading} ({len(names):,}): {'; '.join(listed)}{more}.")

    def count_outcomes(self) -> Counter[RowOutcome]:
        return Counter(entry.outcome for entry in self.entries)

    def get_entries(self, outcome: RowOutcome) -> list[ReportEntry]:
        return sorted(entry for entry in self.entries if entry.outcome is outcome)

    def format_summary(self) -> str:
        counts = self.count_outcomes()
        shown = [RowOutcome.CREATED, RowOutcome.CHANGED, RowOutcome.UNCHANGED, RowOutcome.SKIPPED]
        shown += [RowOutcome.GONE] * bool(counts[RowOutcome.GONE])
        return f"{self.noun.title()}: " + ", ".join(f"{counts[o]:,} {o}" for o in shown) + "."

    def format_lines(self, max_rows: int | None) -> Iterator[str]:
        """Yield the report for a terminal, with up to `max_rows` entries of each outcome."""
        yield f"Read as {self.format_description}."
        width = max(map(len, self.columns), default=0)
        for column, meaning in self.columns.items():
            yield f"  {column:{width}}  {meaning}"
        if self.unused_columns:
            yield f"Columns not used: {', '.join(self.unused_columns)}."
        for column, name in self.doubtful_columns.items():
            yield f"  “{column}” may be the {name}. If so, add {format_map_option(name, column)}"
        yield from self.notes
        for outcome, heading in HEADINGS.items():
            if entries := self.get_entries(outcome):
                yield f"{heading} ({len(entries):,}):"
            for number, _, name, detail in entries[:max_rows]:
                yield "  " + ": ".join(filter(None, [f"row {number}" * bool(number), name, detail]))
            if max_rows and len(entries) > max_rows:
                yield f"  and {len(entries) - max_rows:,} more (-v 2 lists them all)"


def format_map_option(field_name: str, column: str) -> str:
    return f"--map {field_name}={shlex.quote(column)}"


def quote_value(value: object) -> str:
    """Return `value` on one line, truncated and in quotation marks, for a message."""
    if value is None or value == "":
        return "nothing"
    text = f"{value:g}" if isinstance(value, float) and abs(value) <= 5 else str(value)
    text = " ".join(text.split())
    return f"“{text[:57]}…”" if len(text) > 60 else f"“{text}”"
