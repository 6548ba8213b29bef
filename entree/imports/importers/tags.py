"""Read tags from lists and from yes/no columns. A new tag is planned when a row first gains it."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from entree.catalogue.models import Tag, Tombstone
from entree.catalogue.vocabulary import Vocabulary
from entree.common.exceptions import ApplicationError
from entree.common.text import normalize_name
from entree.imports.importers.stored_rows import read_deleted_keys
from entree.imports.mapped_table import MappedTable
from entree.imports.parsers.text import (
    convert_html,
    is_boolean,
    is_missing,
    parse_boolean,
    parse_list,
)
from entree.imports.plan import RELATED_TAGS, ImportPlan, RowId
from entree.imports.profiles import find_columns
from entree.imports.schema import normalize_column_name
from recommender.spelling import compute_spelling_key
from recommender.vocabulary import Facet

MAX_NEW_TAGS = 5000
MAX_TAGS_PER_ROW = 100
LIST_FIELDS = ("cuisines", "tags")
_MAX_NAME_LENGTH = 120
_INFERRED_FIELDS = ("name", "facet", "names_a_cuisine", "liveliness", "creativity")

# Diners rely on diets and access, so a partial answer is a no.
_AFFIRMATIVE = re.compile(r"(?i)only|designated")
_NEGATIVE = re.compile(r"(?i)(no|not|never|limited|partial|partly|some|maybe|ask|on request)\b.*")
_LEADING_VERB = re.compile(r"(?i)^(has|is|offers|serves|with) ")
_BOOKKEEPING = re.compile(
    r"(?i)\b(now|verified|claimed|active|deleted|published|visible|enabled|checked|switch|open|"
    r"closed|featured|sponsored|promoted|new|ok|valid|done|test|flag|column|visited|contacted)\b"
)
_GENERIC_LABELS = re.compile(r"(restaurants?|food|establishment|point of interest|other|misc)")
_VENUE_SUFFIX = re.compile(r"(?i)(?<=\w)[ _](restaurant|place|joint|spot)$")
# A dish that can be made vegan is not vegan, whereas a restaurant with vegan options qualifies.
_CONDITIONAL = re.compile(
    r"\b(options?|optional|available|request|can be|possible|version)\b|^(v|vg|ve|gf|df)[oa]$"
)
# Menus use "V", "VG" and "VE" for either diet, so each promises only the weaker one.
_DIET_CODES = {
    **dict.fromkeys(("v", "vg", "ve", "veg"), "Vegetarian"),
    **{"vgn": "Vegan", "gf": "Gluten-free", "df": "Dairy-free", "nf": "Nut-free"},
}

type _CellReader = Callable[[str], list[str]]  # returns tag keys


class TagResolver:
    """Identifies tags by key, which new and stored tags both have."""

    def __init__(self, table: MappedTable, plan: ImportPlan) -> None:
        self.table, self.plan = table, plan
        self.vocabulary = vocabulary = Vocabulary.load()
        self.key_by_id = {pk: tag.key for pk, tag in vocabulary.tags.items()}
        self.names = {tag.key: tag.name for tag in vocabulary.tags.values()}
        self.flag_keys: set[str] = set()  # tags for which some column answers yes or no
        self.list_fields: set[str] = set()  # fields for which some column lists all tags
        self._ids: dict[str, RowId] = {key: pk for pk, key in self.key_by_id.items()}
        self._implied_keys = {
            tag.key: implied.key
            for tag in vocabulary.tags.values()
            if (implied := vocabulary.get_implied_tag(tag)) and not table.is_export
        }
        self._deleted_keys = read_deleted_keys(Tombstone.Kind.TAG) - vocabulary.by_key.keys()
        self._new_keys: dict[str, str] = {}  # by spelling key
        self._cuisine_keys: set[str] = set()
        self._omitted_labels: dict[str, None] = {}
        self.get_key = cache(self._resolve_name)
        self._get_label_keys = cache(self._resolve_label)

    def read_tags(self) -> dict[int, dict[str, list[str]]]:
        """Return each row's tag keys by field, including the tags that they imply."""
        table = self.table
        rows: dict[int, dict[str, list[str]]] = {
            number: {"cuisines": [], "tags": []} for number in table.rows
        }
        for column, (field, read_cell) in self._find_readers().items():
            for number, keys in table.read_values(field, read_cell, column=column).items():
                rows[number][field] += keys or ()
        for number, lists in rows.items():
            self._cuisine_keys.update(lists["cuisines"])
            for field, keys in lists.items():
                if keys[MAX_TAGS_PER_ROW:]:
                    table.add_warning(
                        number, f"only the first {MAX_TAGS_PER_ROW} {field} were read"
                    )
                    del keys[MAX_TAGS_PER_ROW:]
            keys = lists["cuisines"] + lists["tags"]
            lists["tags"] += [self._implied_keys[k] for k in keys if k in self._implied_keys]
        heading = (
            "Tags left out, as too long, deleted by a curator or not true of the dish as served"
        )
        table.report.list_names(heading, [*self._omitted_labels])
        return rows

    def get_id(self, key: str) -> RowId:
        return self._ids.get(key) or self._create_tag(key)

    def _find_readers(self) -> dict[str, tuple[str, _CellReader]]:
        """Return `(field, reader)` for each column that gives tags."""
        table, readers = self.table, {}
        for field in LIST_FIELDS:
            for column in table.get_columns(field):
                if self._has_boolean_cells(column):
                    readers[column] = ("tags", self._build_flag_reader(column, ""))
                else:
                    readers[column] = (field, self._read_list)
                    self.list_fields.add(field)
        for pattern, rule in table.profile.flags.items() if table.profile else ():
            for column in find_columns([pattern], table.get_unmapped_columns()):
                readers[column] = ("tags", self._build_flag_reader(column, rule))
        for column in table.get_unmapped_columns():
            if self._is_flag_column(column):
                readers[column] = ("tags", self._build_flag_reader(column, ""))
        return readers

    def _read_list(self, cell: str) -> list[str]:
        if self.table.is_export:
            return [self.get_key(name[:_MAX_NAME_LENGTH]) for name in parse_list(cell)]
        labels = parse_list(convert_html(cell))
        return [key for label in labels for key in self._get_label_keys(label)]

    def _build_flag_reader(self, column: str, rule: str | dict[str, str]) -> _CellReader:
        """`rule` is the tag for a yes ("" for the column's name), or tags by value ("*": any)."""
        name = _get_flag_name(column)
        labels = rule if isinstance(rule, dict) else {name: rule or name}
        keys = {normalize_column_name(v): self._get_label_keys(tag) for v, tag in labels.items()}
        all_keys = dict.fromkeys(key for value_keys in keys.values() for key in value_keys)
        self.flag_keys.update(all_keys)
        names = ", ".join(f"“{self.names[key]}”" for key in all_keys)
        self.table.report.columns[column] = f"tags: {names or 'none'}"

        def read_flag(cell: str) -> list[str]:
            is_yes = parse_boolean(cell) if is_boolean(cell) else _AFFIRMATIVE.fullmatch(cell)
            if not is_yes and (is_boolean(cell) or _NEGATIVE.fullmatch(cell)):
                return []
            values = ["*", *([name, "yes"] if is_yes else parse_list(cell))]
            return [key for value in values for key in keys.get(normalize_column_name(value), ())]

        return read_flag

    def _has_boolean_cells(self, column: str) -> bool:
        has_answer = False
        for cell in self.table.raw.iterate_cells(column):
            if is_boolean(cell):
                has_answer = True
            elif not (
                is_missing(cell) or _AFFIRMATIVE.fullmatch(cell) or _NEGATIVE.fullmatch(cell)
            ):
                return False
        return has_answer

    def _is_flag_column(self, column: str) -> bool:
        name, cells = _get_flag_name(column), self.table.raw.iterate_cells(column)
        if not any(map(str.isalpha, name)) or _BOOKKEEPING.search(name):
            return False
        if not self._has_boolean_cells(column):
            return False
        tag = self._find_tag(name)
        if self.table.kind == "menus":  # other yes/no columns of a menu are a till's settings
            return bool(tag and (tag.facet == Facet.DIET or tag.key == "spicy"))
        if tag or self.table.profile:
            return bool(tag and (not self.table.profile or tag.facet in (Facet.DIET, Facet.ACCESS)))
        # A column of 0 and 1 may be a count, unless its name starts with a verb.
        has_verb = _LEADING_VERB.match(column.replace("_", " "))
        return bool(has_verb) or any(is_boolean(cell) and not cell[0].isdigit() for cell in cells)

    def _resolve_label(self, label: str) -> list[str]:
        """Return the keys of the tags that a source's `label` stands for."""
        words, profile = normalize_name(label), self.table.profile
        ignored = profile and profile.ignored_labels
        if _GENERIC_LABELS.fullmatch(words) or (ignored and ignored.search(words)):
            return []
        is_conditional = self.table.kind == "menus" and _CONDITIONAL.search(words)
        if is_conditional or len(label) > _MAX_NAME_LENGTH or words in self._deleted_keys:
            self._omitted_labels[label[:40]] = None
            return []
        parts = [self._find_tag(part) for part in label.split("/")]
        if self._find_tag(label) or not all(parts):
            return [self.get_key(label)]
        keys = [tag.key for tag in parts if tag]
        # "Vegetarian / Vegan" may mean either, so it promises only the weaker diet.
        weaker = {tag.key for tag in parts if tag and tag.facet == Facet.DIET}
        return [key for key in keys if self._implied_keys.get(key) not in weaker]

    def _find_tag(self, name: str) -> Tag | None:
        find = self.vocabulary.find_tag
        fallback = _DIET_CODES.get(normalize_name(name)) or _VENUE_SUFFIX.sub("", name.strip())
        return find(name) or find(fallback)

    def _resolve_name(self, name: str) -> str:
        """Return the key of the stored or new tag called `name`."""
        key, is_export = normalize_name(name)[:400], self.table.is_export
        if tag := self.vocabulary.by_key.get(key) if is_export else self._find_tag(name):
            return tag.key
        if not is_export:
            name = _VENUE_SUFFIX.sub("", name)
            name = name.replace("_", " ").strip().title() if name.islower() else name
            key = normalize_name(name)[:400]
            key = self._new_keys.setdefault(compute_spelling_key(key), key)
        self.names.setdefault(key, name[:_MAX_NAME_LENGTH])
        return key

    def _create_tag(self, key: str) -> RowId:
        if len(self.plan.drafts[Tag]) == MAX_NEW_TAGS:
            raise ApplicationError(
                f"The file would add over {MAX_NEW_TAGS:,} tags. If a column of free text was "
                "taken for tags, leave it out with --ignore COLUMN."
            )
        inferred = self.vocabulary.infer_tag(self.names[key], is_cuisine=key in self._cuisine_keys)
        values = {field: getattr(inferred.tag, field) for field in _INFERRED_FIELDS}
        self._ids[key] = draft = self.plan.add_draft(Tag, values | {"key": key})
        for related_id in inferred.related_ids:
            self.plan.links[RELATED_TAGS] += [(draft, related_id), (related_id, draft)]
        return draft

    def get_keys(self, names: Iterable[str]) -> set[str]:
        return set(map(self.get_key, names))


def _get_flag_name(column: str) -> str:
    """Return the tag name in a column's name: "attributes.hasLiveMusic?" gives "Live Music"."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|[_?]|(?i:\(y(es)?/no?\))", " ", column.split(".")[-1])
    return _LEADING_VERB.sub("", words.strip()).strip()[:_MAX_NAME_LENGTH]
