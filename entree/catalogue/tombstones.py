"""Deletions that leave a `Tombstone`, and their replay on a restored database."""

from collections import defaultdict
from datetime import datetime
from itertools import batched
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import ProtectedError, QuerySet

from entree.catalogue.models import City, Dish, Restaurant, Tombstone
from entree.common.db import MAX_QUERY_PARAMETERS

Kind = Tombstone.Kind

# Applied instead of a deletion where restored history references the row.
_WITHDRAWALS: dict[str, dict[str, Any]] = {
    Kind.RESTAURANT: {"status": Restaurant.Status.HIDDEN},
    Kind.DISH: {"available": False},
}
_KEY_FIELDS: dict[str, str] = {Kind.CITY: "slug", Kind.RESTAURANT: "ref"}


@transaction.atomic
def delete_with_tombstones(queryset: QuerySet[Any]) -> None:
    """Delete the cities, restaurants, dishes, tags or categories in `queryset`."""
    model = queryset.model
    for ids in batched(
        list(queryset.values_list("pk", flat=True)), MAX_QUERY_PARAMETERS, strict=False
    ):
        rows = model.objects.filter(pk__in=ids)
        Tombstone.objects.bulk_create(_build_tombstones(rows))
        rows.delete()


def export_tombstones() -> list[dict[str, Any]]:
    """Return JSON-serializable records for `apply_tombstones`, oldest first.

    A tombstone is omitted if its row has been created again since.
    """
    tombstones = Tombstone.objects.select_related("city", "restaurant__city").order_by("pk")
    return [record for record in map(_to_record, tombstones) if not _find_rows(record).exists()]


@transaction.atomic
def apply_tombstones(records: list[dict[str, Any]]) -> None:
    """Store the tombstones in `records` and delete the rows that they match. Idempotent."""
    for record in records:
        rows = _find_rows(record)
        try:
            rows.delete()
        except ProtectedError:
            if withdrawal := _WITHDRAWALS.get(record["kind"]):
                rows.update(**withdrawal)
        _store_record(record)


def _build_tombstones(rows: QuerySet[Any]) -> list[Tombstone]:
    kind = Kind(rows.model._meta.model_name)
    extra_values: dict[int, dict[str, Any]] = defaultdict(dict)
    if kind == Kind.RESTAURANT:
        for pk, city_slug in rows.values_list("pk", "city__slug"):
            extra_values[pk]["city_slug"] = city_slug
    elif kind in (Kind.TAG, Kind.CATEGORY):
        for pk, alias_key in rows.values_list("pk", "aliases__key"):
            extra_values[pk].setdefault("alias_keys", []).extend(filter(None, [alias_key]))
    return [
        Tombstone(
            kind=kind,
            name=values["name"],
            key=values[_KEY_FIELDS.get(kind, "key")],
            city_id=values.get("city_id"),
            restaurant_id=values.get("restaurant_id"),
            values=values | extra_values[values["id"]],
        )
        for values in rows.values()
    ]


def _to_record(tombstone: Tombstone) -> dict[str, Any]:
    """Replace foreign keys with natural keys, which are valid in another database."""
    restaurant = tombstone.restaurant
    city = restaurant.city if restaurant else tombstone.city
    return {
        "kind": tombstone.kind,
        "name": tombstone.name,
        "key": tombstone.key,
        "city_slug": city.slug if city else tombstone.values.get("city_slug"),
        "restaurant_ref": restaurant.ref if restaurant else None,
        "values": tombstone.values,
        "deleted_at": tombstone.deleted_at.isoformat(),
    }


def _find_rows(record: dict[str, Any]) -> QuerySet[Any]:
    """Match by natural key, or by id and name in case a slug or ref was edited in between."""
    model: Any = apps.get_model("catalogue", record["kind"])
    natural_key = {_KEY_FIELDS.get(record["kind"], "key"): record["key"]}
    if model is Restaurant:
        natural_key["city__slug"] = record["city_slug"]
    elif model is Dish:
        natural_key["restaurant__city__slug"] = record["city_slug"]
        natural_key["restaurant__ref"] = record["restaurant_ref"]
    rows = model.objects.filter(**natural_key)
    if rows.exists():
        return rows
    return model.objects.filter(pk=record["values"]["id"], name=record["name"])


def _store_record(record: dict[str, Any]) -> None:
    city = City.objects.filter(slug=record["city_slug"]).first()
    parent: dict[str, Any] = {"city": city}
    if record["kind"] == Kind.DISH:
        restaurant = Restaurant.objects.filter(city=city, ref=record["restaurant_ref"]).first()
        if restaurant is None:
            return
        parent = {"restaurant": restaurant}
    Tombstone.objects.get_or_create(
        kind=record["kind"],
        key=record["key"],
        values__id=record["values"]["id"],
        defaults={
            "name": record["name"],
            "values": record["values"],
            "deleted_at": datetime.fromisoformat(record["deleted_at"]),
            **parent,
        },
    )
