"""The three-way merge between the last import, the catalogue and the file.

A row's `imported` holds the values that imports last wrote to it. A field that differs from that
base was edited by a curator, and only --overwrite replaces it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

from django.db.models import Model

from entree.imports.importers.tags import LIST_FIELDS, TagResolver
from entree.imports.mapped_table import MappedTable
from entree.imports.plan import Draft, ImportPlan, ThroughTable, Values, get_defaults
from entree.imports.report import RowOutcome, quote_value

# An edit to one field of a group protects all of them.
_FIELD_GROUPS = (
    {"price", "price_label", "is_minimum_price", "currency"},
    {"rating", "rating_label"},
    {"latitude", "longitude"},
)
_GROUP_BY_FIELD = {name: group for group in _FIELD_GROUPS for name in group}
_PREVIEW_FIELDS = ("status", "category", "price", "rating", "address", "hours", "available")
# Rows are reported as gone only if the file still lists this share of its source's rows.
MIN_EDITION_OVERLAP = 0.25


@dataclass(slots=True)
class SourceRow:
    """The content of one row of a file. A field that it omits is left unchanged."""

    number: int
    values: Values = field(default_factory=dict)
    tags: dict[str, list[str]] = field(default_factory=dict)  # tag keys, by list field
    origin: Values = field(default_factory=dict)  # stored in `imported`, to identify the row
    manual_fields: Collection[str] = ()  # edited in an export, and applied as a curator's edits


class ThreeWayMerger:
    def __init__(
        self, model: type[Model], through: ThroughTable, table: MappedTable, plan: ImportPlan
    ) -> None:
        self.model, self.through, self.table, self.plan = model, through, table, plan
        self.tags = TagResolver(table, plan)
        self.defaults = {name.removesuffix("_id"): v for name, v in get_defaults(model).items()}

    def create_row(self, row: SourceRow, fixed_values: Values) -> Draft:
        stated = {name: value for name, value in row.values.items() if value != self.defaults[name]}
        lists = {name: keys for name, keys in row.tags.items() if keys}
        imported = stated | lists | row.origin
        draft = self.plan.add_draft(self.model, stated | fixed_values | {"imported": imported})
        keys = dict.fromkeys(key for keys in lists.values() for key in keys)
        self.plan.links[self.through] += [(draft, self.tags.get_id(key)) for key in keys]
        details = [f"{name} {stated[name]}" for name in _PREVIEW_FIELDS if name in stated]
        details += [", ".join(self.tags.names[key] for key in keys)] * bool(keys)
        self.table.record_outcome(row.number, RowOutcome.CREATED, "; ".join(details)[:200])
        return draft

    def merge_row(self, row: SourceRow, stored: Values) -> bool:
        """Plan and report the update of `stored`. Return whether anything changes."""
        new = self._merge_fields(row, stored)
        base = {name: value for name, value in new.items() if name not in row.manual_fields}
        changes = [f"{name} {quote_value(stored[name])} → {quote_value(new[name])}" for name in new]
        changes += self._merge_tags(row, stored, base) if row.tags else ()
        outcome = RowOutcome.CHANGED if changes else RowOutcome.UNCHANGED
        self.table.record_outcome(row.number, outcome, ", ".join(changes))
        if changes:
            origin = {k: v for k, v in row.origin.items() if k not in stored["imported"]}
            if "price_label" in base:
                origin["amount"] = row.origin.get("amount")
            if stored["imported"].get("withdrawn"):
                origin["withdrawn"] = False
            self.plan.add_update(self.model, stored, new, origin | base)
        return bool(changes)

    def withdraw_row(self, stored: Values, new: Values, detail: str) -> None:
        """Report `stored` as gone from its source, and under --close-missing, apply `new`."""
        if self.table.options.close_missing:
            self.plan.add_update(self.model, stored, new, new | {"withdrawn": True})
        self.table.report.add_entry(0, RowOutcome.GONE, stored["name"], detail)

    def is_edited(self, stored: Values, name: str) -> bool:
        return not _is_same(stored[name], stored["imported"].get(name, self.defaults[name]))

    def _merge_fields(self, row: SourceRow, stored: Values) -> Values:
        new = {
            name: value
            for name, value in row.values.items()
            if stored[name] != value and not _is_same(stored[name], value)
        }
        if not new or self.table.options.overwrite:
            return new
        for name in [name for name in new if name not in row.manual_fields]:
            group = row.values.keys() & _GROUP_BY_FIELD.get(name, {name})
            if any(self.is_edited(stored, member) for member in group):
                value = new.pop(name)
                if value not in ("", None) or name in stored["imported"]:
                    detail = f"stays {quote_value(stored[name])}; the file has {quote_value(value)}"
                    self.table.record_outcome(row.number, RowOutcome.KEPT, f"{name} {detail}")
        return new

    def _merge_tags(self, row: SourceRow, stored: Values, new_base: Values) -> list[str]:
        """Plan the changes of tags, record them in `new_base`, and return their descriptions."""
        tags = self.tags
        current = {tags.key_by_id[pk] for pk in stored["tags"] if pk in tags.key_by_id}
        listed = {key for keys in row.tags.values() for key in keys}
        if listed == current:
            return []
        base = {name: tags.get_keys(stored["imported"].get(name, ())) for name in LIST_FIELDS}
        imported = base["cuisines"] | base["tags"]
        # A file can remove only the tags of the lists and yes/no columns that it has.
        covered = tags.flag_keys.union(*(base[name] for name in tags.list_fields))
        if self.table.options.overwrite or "tags" in row.manual_fields:
            added = listed - current
            removed = (current if "tags" in tags.list_fields else current & covered) - listed
        else:
            added, removed = listed - current - imported, (current & imported & covered) - listed
            if dropped := sorted(tags.names[key] for key in (listed & imported) - current):
                detail = f"stays without {', '.join(dropped)}"
                self.table.record_outcome(row.number, RowOutcome.KEPT, detail)
        if "tags" not in row.manual_fields:
            for name, keys in base.items():
                new_base[name] = sorted((keys - removed) | added.intersection(row.tags[name]))
        self.plan.links[self.through] += [(stored["id"], tags.get_id(k)) for k in sorted(added)]
        self.plan.unlinks[self.through] += [(stored["id"], tags.get_id(k)) for k in removed]
        signed = [("+", added), ("−", removed)]
        return [sign + tags.names[key] for sign, keys in signed for key in sorted(keys)]


def _is_same(stored: object, value: object) -> bool:
    """Compare values. A browser submits line breaks as CRLF, which is no edit."""
    return stored == value or (isinstance(stored, str) and stored.replace("\r\n", "\n") == value)
