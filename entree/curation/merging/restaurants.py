from collections.abc import Sequence
from itertools import chain

from django.db import transaction

from entree.accounts.models import SavedPlace
from entree.catalogue.invalidation import defer_invalidation
from entree.catalogue.models import Dish, DishTag, Restaurant, RestaurantTag
from entree.catalogue.models.revisions import Change, catalogue_changed
from entree.common.exceptions import ApplicationError
from entree.common.locks import acquire_lock
from entree.curation.merging.journal import MergeJournal, record_merge
from entree.curation.models import Merge
from entree.guide.models import ListEntry, Photo, ReviewLink
from entree.imports.slugs import SlugAllocator
from entree.imports.staging import IMPORT_LOCK
from entree.inference.models import Review
from entree.visits.models import Event, Order, OrderLine

# The fields of a group are copied together, where the kept row lacks the first.
_PAIRED_FIELDS = (("price", "price_label"), ("rating", "rating_label"), ("latitude", "longitude"))
_SINGLE_FIELDS = {*Restaurant.CONTENT_FIELDS, "photo_key"}.difference(*_PAIRED_FIELDS, ["chain"])
_RESTAURANT_FIELD_GROUPS = (*_PAIRED_FIELDS, *((name,) for name in sorted(_SINGLE_FIELDS)))
_DISH_FIELD_GROUPS = (("price", "is_minimum_price", "currency"), ("category_id",), ("description",))


def merge_restaurants(kept: Restaurant, duplicates: Sequence[Restaurant]) -> Merge:
    """Move the history of `duplicates` to `kept`.

    A duplicate stays as a hidden row, so that its links redirect and imports still match it.
    """
    duplicates = [duplicate for duplicate in duplicates if duplicate != kept]
    with acquire_lock(IMPORT_LOCK):  # an import may be staging rows that reference a duplicate
        for restaurant in (kept, *duplicates):
            restaurant.refresh_from_db()
            if restaurant.merged_into_id:
                raise ApplicationError(
                    f"{restaurant} has already been merged into another restaurant."
                )
            if restaurant.city_id != kept.city_id:
                raise ApplicationError(
                    "They are in different cities. Merge the cities or move one first."
                )
        with record_merge(kept, duplicates) as journal:
            for duplicate in duplicates:
                _merge_restaurant(journal, kept, duplicate)
        invalidate_menus([kept.pk])
    return journal.merge


def invalidate_menus(restaurant_ids: Sequence[int]) -> None:
    """Call after orders have moved, since a cached menu holds its sales."""
    catalogue_changed.send(Dish, changes=set(map(Change, restaurant_ids)))


@transaction.atomic
def copy_ordered_dishes(kept_id: int, duplicate_ids: Sequence[int]) -> None:
    """After an undo, give `kept_id` an unavailable copy of each returned dish that it has sold."""
    lines = OrderLine.objects.filter(order__restaurant=kept_id, dish__restaurant__in=duplicate_ids)
    for dish in Dish.objects.filter(pk__in=lines.values("dish")):
        copied_fields = ("name", *chain.from_iterable(_DISH_FIELD_GROUPS))
        copy, _ = Dish.objects.get_or_create(
            restaurant_id=kept_id,
            key=dish.key,
            defaults={"available": False} | {name: getattr(dish, name) for name in copied_fields},
        )
        lines.filter(dish=dish).update(dish=copy)


def _merge_restaurant(journal: MergeJournal, kept: Restaurant, duplicate: Restaurant) -> None:
    _move_history(journal, kept, duplicate)
    with defer_invalidation():
        _move_history(journal, kept, duplicate)  # rows inserted since the first pass
        kept.refresh_from_db()
        # These stay on the duplicate, where an import of its menu finds them.
        for dish in duplicate.dishes.all():
            kept_dish = kept.dishes.get(key=dish.key)
            journal.copy_links(DishTag.objects.filter(dish=dish), "dish_id", kept_dish.pk)
            journal.fill_missing_fields(kept_dish, dish, _DISH_FIELD_GROUPS)
        _move_saves(journal, kept, duplicate)
        for model in (ListEntry, Photo, ReviewLink):
            journal.move_rows(model.objects.filter(restaurant=duplicate), "restaurant_id", kept.pk)
        if not Review.objects.filter(restaurant=kept).exists():
            journal.move_rows(Review.objects.filter(restaurant=duplicate), "restaurant_id", kept.pk)
        tag_links = RestaurantTag.objects.filter(restaurant=duplicate)
        journal.copy_links(tag_links, "restaurant_id", kept.pk)
        journal.fill_missing_fields(kept, duplicate, _RESTAURANT_FIELD_GROUPS)
        if kept.status == Restaurant.Status.HIDDEN:  # otherwise both pages would return 404
            journal.update_row(kept, status=duplicate.status)
        earlier_duplicates = Restaurant.objects.filter(merged_into=duplicate)
        journal.move_rows(earlier_duplicates, "merged_into_id", kept.pk)
        journal.update_row(duplicate, merged_into_id=kept.pk, status=Restaurant.Status.HIDDEN)


def _move_history(journal: MergeJournal, kept: Restaurant, duplicate: Restaurant) -> None:
    journal.move_rows(Event.objects.filter(restaurant=duplicate), "restaurant_id", kept.pk)
    distinct_dishes = duplicate.dishes.exclude(key__in=kept.dishes.values("key"))
    journal.move_rows(distinct_dishes, "restaurant_id", kept.pk)
    kept_dish_ids = dict(kept.dishes.values_list("key", "pk"))
    for dish_id, key in duplicate.dishes.values_list("pk", "key"):
        journal.move_rows(OrderLine.objects.filter(dish=dish_id), "dish_id", kept_dish_ids[key])
    orders = Order.with_staged.filter(restaurant=duplicate)
    # An order's ref is unique only within its restaurant.
    refs = SlugAllocator()
    refs.taken = set(kept.orders.filter(ref__contains="~").values_list("ref", flat=True))
    for order in orders.filter(ref__in=kept.orders.values("ref")):
        journal.update_row(order, ref=refs.allocate_slug(f"{order.ref[:70]}~{duplicate.pk}"))
    journal.move_rows(orders, "restaurant_id", kept.pk)


def _move_saves(journal: MergeJournal, kept: Restaurant, duplicate: Restaurant) -> None:
    saves = SavedPlace.objects.filter(restaurant=duplicate)
    kept_savers = SavedPlace.objects.filter(restaurant=kept).values("visitor")
    journal.delete(saves.filter(visitor__in=kept_savers))
    journal.move_rows(saves, "restaurant_id", kept.pk)
