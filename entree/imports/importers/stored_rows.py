"""Read existing rows in the form that the importers compare with a file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import batched
from typing import Any

from django.db.models import QuerySet
from pydantic_core import from_json

from entree.catalogue.models import Dish, Tombstone
from entree.common.db import inline_ids, read_rows, select_json_text
from entree.common.text import normalize_name
from entree.imports.parsers.text import convert_html
from entree.imports.plan import DISH_TAGS, RowId, ThroughTable, Values

DELETED_REASON = "was deleted by a curator; to allow it again, remove it from Deleted items"
_IDS_PER_QUERY = 2000

type DishKey = tuple[RowId, str]  # (restaurant_id, Dish.key)


def read_stored_rows(
    rows: QuerySet[Any], pks: Collection[int], fields: Sequence[str], through: ThroughTable
) -> Iterator[Values]:
    """Yield `fields`, "id", "imported" and "tags" (ids, from `through`) for each of `pks`."""
    names = ("id", "imported", *fields)
    for chunk in batched(sorted(pks), _IDS_PER_QUERY, strict=False):
        ids, tag_ids = inline_ids(chunk), defaultdict(list)
        links = through.model._base_manager.filter(**{f"{through.owner}__in": ids})
        for owner_id, tag_id in links.values_list(through.owner, through.target):
            tag_ids[owner_id].append(tag_id)
        selected = rows.filter(pk__in=ids).values_list("id", select_json_text("imported"), *fields)
        for values in list(selected.order_by("pk")):
            row = dict(zip(names, values, strict=True))
            row["imported"], row["tags"] = from_json(row["imported"]), tag_ids[row["id"]]
            yield row


def read_by_restaurant(
    rows: QuerySet[Any], restaurant_ids: Iterable[RowId], *fields: str
) -> Iterator[Any]:
    """Yield `(pk, *fields)` for the `rows` that belong to `restaurant_ids`. Drafts have none."""
    stored_ids = sorted({pk for pk in restaurant_ids if isinstance(pk, int)})
    for chunk in batched(stored_ids, _IDS_PER_QUERY, strict=False):
        yield from read_rows(rows.filter(restaurant__in=inline_ids(chunk)), *fields)


def read_dishes(restaurant_ids: Iterable[RowId], *fields: str) -> dict[DishKey, Values]:
    """Return the dishes of `restaurant_ids`. A renamed one is also keyed by its imported name."""
    pks = [pk for (pk,) in read_by_restaurant(Dish.objects.all(), restaurant_ids)]
    columns = ["restaurant_id", "key", *fields]
    dishes = list(read_stored_rows(Dish.objects.all(), pks, columns, DISH_TAGS))
    by_imported_name = {(d["restaurant_id"], _make_imported_key(d)): d for d in dishes}
    return by_imported_name | {(dish["restaurant_id"], dish["key"]): dish for dish in dishes}


def read_deleted_dishes(restaurant_ids: Iterable[RowId]) -> set[DishKey]:
    tombstones = Tombstone.objects.filter(kind=Tombstone.Kind.DISH)
    return {
        (restaurant_id, key)
        for _, restaurant_id, values in read_by_restaurant(
            tombstones, restaurant_ids, "restaurant", "values"
        )
        for key in (values["key"], _make_imported_key(values))
    }


def read_deleted_keys(kind: Tombstone.Kind) -> set[str]:
    """Return the keys and alias keys of the tags or categories that a curator deleted."""
    tombstones = Tombstone.objects.filter(kind=kind)
    return {key for row in tombstones for key in (row.key, *row.values.get("alias_keys", ()))}


@lru_cache(maxsize=4096)
def make_dish_key(name: str) -> str:
    return normalize_name(name)[:600]


def _make_imported_key(dish: Values) -> str:
    return make_dish_key(convert_html(dish["imported"].get("name", "")))
