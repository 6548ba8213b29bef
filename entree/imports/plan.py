"""Everything that an import would write. A preview builds a plan and discards it."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db.models import Model

from entree.catalogue.models import DishTag, RestaurantTag, Tag
from entree.visits.models import OrderLine

type Values = dict[str, Any]


class Draft:
    """A row to be inserted. Other rows may refer to it; it gets its `pk` when it is staged."""

    __slots__ = ("pk", "values")
    pk: int

    def __init__(self, values: Values) -> None:
        self.values = values


type RowId = int | Draft


class ThroughTable(NamedTuple):
    """The model and the columns of a many-to-many relation."""

    model: type[Model]
    owner: str
    target: str
    extra: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.owner, self.target, *self.extra


type Link = tuple[Any, ...]  # the values of `ThroughTable.columns`; an id may be a `Draft`


RESTAURANT_TAGS = ThroughTable(RestaurantTag, "restaurant_id", "tag_id")
DISH_TAGS = ThroughTable(DishTag, "dish_id", "tag_id")
ORDER_LINES = ThroughTable(OrderLine, "order_id", "dish_id", ("quantity", "suggested"))
RELATED_TAGS = ThroughTable(Tag.related.through, "from_tag_id", "to_tag_id")


class RowUpdate(NamedTuple):
    """A compare-and-set: a column that no longer holds its `old` value is left unchanged."""

    pk: int
    old: Values
    new: Values


class ImportPlan:
    def __init__(self) -> None:
        self.drafts: dict[type[Model], list[Draft]] = defaultdict(list)
        self.updates: dict[type[Model], list[RowUpdate]] = defaultdict(list)
        self.links: dict[ThroughTable, list[Link]] = defaultdict(list)
        self.unlinks: dict[ThroughTable, list[Link]] = defaultdict(list)

    def add_draft(self, model: type[Model], values: Values) -> Draft:
        self.drafts[model].append(draft := Draft(values))
        return draft

    def add_update(self, model: type[Model], stored: Values, new: Values, imported: Values) -> None:
        """Set the `new` columns of the row `stored`, and add `imported` to its `imported`."""
        new = new | {"imported": stored["imported"] | imported}
        self.updates[model].append(RowUpdate(stored["id"], {k: stored[k] for k in new}, new))

    def get_draft_names(self, model: type[Model]) -> list[str]:
        return [draft.values["name"] for draft in self.drafts[model]]

    def count_rows(self) -> int:
        """Return the number of rows to insert or update. A changed link also updates its owner."""
        return sum(map(len, self.drafts.values())) + sum(map(len, self.updates.values()))


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """A large plan has millions of long-lived objects, which each collection would traverse."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def get_defaults(model: type[Model]) -> Values:
    """Return the default of each column but the primary key. A `db_default` must be a constant."""
    return {
        field.attname: (
            field.db_default
            if field.has_db_default() and not field.has_default()
            else field.get_default()
        )
        for field in model._meta.concrete_fields
        if not field.primary_key
    }


def get_stored_links(links: list[Link]) -> list[Link]:
    """Return the `links` whose owner existed before the import, with primary keys for drafts."""
    return [tuple(map(get_pk, link)) for link in links if type(link[0]) is not Draft]


def get_pk(value: Any) -> Any:
    """Return the primary key of a staged `Draft`, and any other value unchanged."""
    return value.pk if type(value) is Draft else value
