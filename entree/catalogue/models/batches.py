"""Staging: an import writes hidden rows in short transactions, then publishes them in one."""

from django.db import models
from django.db.models.expressions import RawSQL

from entree.catalogue.models.revisions import InvalidatingQuerySet


class Batch(models.Model):
    """The rows of one import. They are hidden while `published_at` is null."""

    label = models.CharField(max_length=200)
    started_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return self.label


# Nearly every query has this subquery, which the ORM would take half a millisecond to build.
_UNPUBLISHED_IDS = RawSQL(f"SELECT id FROM {Batch._meta.db_table} WHERE published_at IS NULL", ())


class PublishedManager[Row: models.Model](models.Manager[Row]):
    """Excludes the rows of unpublished batches."""

    def get_queryset(self) -> models.QuerySet[Row]:
        return super().get_queryset().exclude(batch__in=_UNPUBLISHED_IDS)


class InvalidatingManager[Row: models.Model](models.Manager[Row]):
    """Includes every row, and invalidates caches on bulk writes."""

    _queryset_class = InvalidatingQuerySet


class CatalogueManager[Row: models.Model](PublishedManager[Row], InvalidatingManager[Row]):
    """Excludes unpublished rows, and invalidates caches on bulk writes."""


class StagedModel(models.Model):
    """Its manager `objects` excludes the rows of unpublished batches; `with_staged` does not."""

    batch = models.ForeignKey(Batch, models.PROTECT, null=True, editable=False, related_name="+")

    class Meta:
        abstract = True
