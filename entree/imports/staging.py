"""Make an import atomic without a long transaction, by hiding its rows in a `Batch`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from entree.accounts.models import Visitor
from entree.catalogue.models import Batch, Category, City, Dish, Restaurant, Tag
from entree.common.db import delete_in_batches
from entree.common.locks import Lock, LockUnavailableError, acquire_lock
from entree.visits.models import Order, Visit

_DELETION_ORDER = (Order, Visit, Visitor, Dish, Restaurant, Category, Tag, City)
# Merges take it too, since an import may be staging the rows that they move.
IMPORT_LOCK = Lock("import", "An import")


@contextmanager
def open_batch(label: str) -> Iterator[Batch]:
    """Hold the import lock and yield a new batch, whose rows are deleted unless it is published."""
    with acquire_lock(IMPORT_LOCK):
        _delete_unpublished_batches()  # left by a killed import
        try:
            yield Batch.objects.create(label=label[:200])
        finally:
            _delete_unpublished_batches()


def delete_abandoned_batches() -> None:
    """Delete the rows of a killed import, which unlike a running one does not hold the lock."""
    if Batch.objects.filter(published_at=None).exists():
        with suppress(LockUnavailableError), acquire_lock(IMPORT_LOCK):
            _delete_unpublished_batches()


def _delete_unpublished_batches() -> None:
    for batch in Batch.objects.filter(published_at=None):
        for model in _DELETION_ORDER:
            delete_in_batches(model.with_staged.filter(batch=batch))
        batch.delete()
