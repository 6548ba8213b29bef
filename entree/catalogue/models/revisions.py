"""Base classes that report every write to the catalogue, so that caches are invalidated."""

import secrets
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import batched, starmap
from typing import Any, ClassVar, NamedTuple, Self

from django.db import models, transaction
from django.dispatch import Signal

_IDS_PER_QUERY = 5000

# Sent inside the write's transaction. `sender` is the model, and `changes` is a set of `Change`
# that covers the written rows both before and after the write.
catalogue_changed = Signal()


class CacheScope(Enum):
    """The cached data that depends on a model's rows."""

    CITY = auto()
    MENU = auto()
    ALL_CITIES = auto()


def generate_revision() -> int:
    """Return a random revision: a counter would repeat after a restore or a rollback."""
    return secrets.randbits(31)


class Change(NamedTuple):
    """What a written row belongs to."""

    scope_id: int  # see `InvalidatingModel.scope_lookup`
    restaurant_id: int | None = None  # set if nothing else in the scope is affected
    latitude: float | None = None  # of that restaurant


class InvalidatingQuerySet[Row: InvalidatingModel](models.QuerySet[Row]):
    """Sends `catalogue_changed` for bulk writes, which Django's own signals do not cover."""

    def update(self, **values: Any) -> int:
        with transaction.atomic():
            changes = self.find_changes()
            parent_field = self.model.get_parent_field()
            # Rows that move also affect their destination, and may stop matching `self`.
            is_move = bool({parent_field, f"{parent_field}_id", "latitude"} & values.keys())
            moved_ids = list(self.values_list("pk", flat=True)) if is_move else []
            row_count = super().update(**values)
            changes |= self.model.find_changes("pk", moved_ids)
            catalogue_changed.send(self.model, changes=changes)
        return row_count

    def delete(self) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            changes = self.find_changes()
            counts = super().delete()
            catalogue_changed.send(self.model, changes=changes)
        return counts

    def bulk_create(self, objs: Iterable[Row], *args: Any, **kwargs: Any) -> list[Row]:
        with transaction.atomic():
            created = super().bulk_create(objs, *args, **kwargs)
            # With `ignore_conflicts` the rows get no primary key, so find them by their parent.
            field = "pk" if all(row.pk for row in created) else self.model.get_parent_field()
            ids = {row.serializable_value(field) for row in created}
            catalogue_changed.send(self.model, changes=self.model.find_changes(field, ids))
        return created

    def find_changes(self) -> set[Change]:
        """Return what a write to these rows affects."""
        lookups = (self.model.scope_lookup, *self.model.restaurant_lookups)
        return set(starmap(Change, self.filter_published().values_list(*lookups).distinct()))

    def filter_published(self) -> Self:
        rows = self.order_by()
        if batch := self.model.batch_lookup:
            rows = rows.filter(
                models.Q(**{batch: None}) | models.Q(**{f"{batch}__published_at__isnull": False})
            )
        return rows


class InvalidatingModel(models.Model):
    """Sends `catalogue_changed` on `save` and `delete`. Its managers use `InvalidatingQuerySet`."""

    cache_scope: ClassVar[CacheScope] = CacheScope.ALL_CITIES
    # The lookup from a row to the id of its city (CITY) or of its restaurant (MENU).
    scope_lookup: ClassVar[str] = "pk"
    # The lookups to the other fields of `Change`, if a row describes one restaurant of its city.
    restaurant_lookups: ClassVar[tuple[str, ...]] = ()
    # The lookup from a row to the `Batch` that hides it until publication, if there is one.
    batch_lookup: ClassVar[str | None] = "batch"

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        with transaction.atomic():
            changes = self.find_changes("pk", [self.pk] if self.pk else [])
            super().save(*args, **kwargs)
            changes |= self.find_changes("pk", [self.pk])
            catalogue_changed.send(type(self), changes=changes)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            changes = self.find_changes("pk", [self.pk])
            counts = super().delete(*args, **kwargs)
            catalogue_changed.send(type(self), changes=changes)
        return counts

    @classmethod
    def get_parent_field(cls) -> str:
        return cls.scope_lookup.partition("__")[0]

    @classmethod
    def find_changes(cls, field: str, values: Iterable[int]) -> set[Change]:
        """Return what a write affects, to the published rows whose `field` is one of `values`."""
        return {
            change for rows in cls._iter_matching(field, values) for change in rows.find_changes()
        }

    @classmethod
    def find_scope_ids(cls, field: str, values: Iterable[int]) -> set[int]:
        """Return only the scope ids of `find_changes`, which is much quicker for many rows."""
        return {
            scope_id
            for rows in cls._iter_matching(field, values)
            for scope_id in rows.filter_published()
            .values_list(cls.scope_lookup, flat=True)
            .distinct()
        }

    @classmethod
    def _iter_matching(
        cls, field: str, values: Iterable[int]
    ) -> Iterator[InvalidatingQuerySet[InvalidatingModel]]:
        for some_values in batched(values, _IDS_PER_QUERY, strict=False):
            yield InvalidatingQuerySet[InvalidatingModel](cls).filter(
                **{f"{field}__in": some_values}
            )
