"""Merging tags or categories. A duplicate's name becomes an alias.

The kept tag is added everywhere before the duplicate is deleted, so that no diner is without a
must-have at any moment.
"""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from entree.accounts.models import Visitor
from entree.catalogue.default_vocabulary import is_default_tag
from entree.catalogue.invalidation import coalesce_invalidation, defer_invalidation
from entree.catalogue.models import Category, Dish, DishTag, Restaurant, RestaurantTag, Tag
from entree.common.db import read_batches, read_rows, yield_to_writers
from entree.common.exceptions import ApplicationError
from entree.common.locks import acquire_lock
from entree.curation.bulk_edit import edit_in_bulk, make_tag_addition
from entree.curation.merging.journal import MergeJournal, record_merge
from entree.curation.models import Merge
from entree.imports.staging import IMPORT_LOCK
from entree.visits.models import Event, Visit
from recommender.constraints import KEY_SEPARATOR, make_tag_key
from recommender.visit import Action
from recommender.vocabulary import MUST_HAVE_FACETS, Facet

CATALOGUE_LINK_MODELS: tuple[Any, ...] = (RestaurantTag, DishTag)
VISITOR_LINK_MODELS: tuple[Any, ...] = (Visitor.tastes.through, Visitor.must_haves.through)
# The keys that hold lists of tag ids, by JSON column of `Visit`.
_VISIT_TAG_KEYS = {"entry": ("like_tags", "wishes", "must"), "profile": ("tags",)}


def merge_tags(kept: Tag, duplicates: Sequence[Tag]) -> Merge:
    with acquire_lock(IMPORT_LOCK):  # an import may be staging links to a duplicate
        duplicates = _reload_rows(kept, duplicates)
        _check_must_haves(kept, duplicates)
        with record_merge(kept, duplicates) as journal:
            with coalesce_invalidation():
                _copy_links(journal, CATALOGUE_LINK_MODELS, kept, duplicates)
            _replace_constraint_keys(journal, kept, duplicates)
            last_visit_id = _move_history(journal, kept, duplicates, after_visit_id=0)
            with defer_invalidation():
                _move_history(journal, kept, duplicates, after_visit_id=last_visit_id)
                _inherit_attributes(journal, kept, duplicates)
                _replace_with_aliases(journal, kept, duplicates)
    return journal.merge


def merge_categories(kept: Category, duplicates: Sequence[Category]) -> Merge:
    with acquire_lock(IMPORT_LOCK):
        duplicates = _reload_rows(kept, duplicates)
        dishes = Dish.with_staged.filter(category__in=duplicates)
        with record_merge(kept, duplicates) as journal:
            journal.move_rows(dishes, "category_id", kept.pk)
            with defer_invalidation():
                journal.move_rows(dishes, "category_id", kept.pk)
                _replace_with_aliases(journal, kept, duplicates)
    return journal.merge


def group_tags(broader: Tag, members: Sequence[Tag]) -> None:
    """Add `broader` to every restaurant and dish that has one of `members`, which stay."""
    with acquire_lock(IMPORT_LOCK):
        members = _reload_rows(broader, members)
        for model in (Restaurant, Dish):
            tagged = model.objects.filter(tags__in=members).distinct()
            edit_in_bulk(
                model, tagged.values_list("pk", flat=True), make_tag_addition([broader.pk])
            )
        if broader.facet == Facet.CUISINE:
            broader.related.add(*(tag for tag in members if tag.facet == Facet.CUISINE))


def _reload_rows(kept: Any, others: Sequence[Any]) -> list[Any]:
    """Return those of `others` that still exist, without `kept`, which must exist."""
    rows = type(kept).objects.in_bulk([kept.pk, *(other.pk for other in others)])
    if rows.pop(kept.pk, None) is None:
        raise ApplicationError(f"“{kept}” has itself been merged or deleted.")
    return list(rows.values())


def _check_must_haves(kept: Tag, duplicates: Sequence[Tag]) -> None:
    for tag in duplicates:
        known_to_differ = is_default_tag(kept.key) and is_default_tag(tag.key)
        if tag.facet in MUST_HAVE_FACETS and (kept.facet != tag.facet or known_to_differ):
            raise ApplicationError(
                f"Diners rely on “{tag}”, and “{kept}” does not promise the same."
            )


def _copy_links(
    journal: MergeJournal, link_models: Sequence[Any], kept: Tag, duplicates: Sequence[Tag]
) -> None:
    for model in link_models:
        journal.copy_links(model.objects.filter(tag__in=duplicates), "tag_id", kept.pk)


def _move_history(
    journal: MergeJournal, kept: Tag, duplicates: Sequence[Tag], after_visit_id: int
) -> int:
    """Repoint preferences, events, and visits past `after_visit_id`. Return the last visit's id."""
    _copy_links(journal, VISITOR_LINK_MODELS, kept, duplicates)
    journal.move_rows(Event.objects.filter(tag__in=duplicates), "tag_id", kept.pk)
    replacements = {tag.pk: kept.pk for tag in duplicates}
    visits = Visit.with_staged.filter(pk__gt=after_visit_id)
    for batch in read_batches(visits, *_VISIT_TAG_KEYS, batch_size=1000):
        with transaction.atomic():
            for pk, *values in batch:
                old_values = dict(zip(_VISIT_TAG_KEYS, values, strict=True))
                if new_values := _replace_tag_ids(old_values, replacements):
                    journal.update_row(Visit(pk=pk, **old_values), **new_values)
        yield_to_writers()
        after_visit_id = batch[-1][0]
    return after_visit_id


def _replace_constraint_keys(journal: MergeJournal, kept: Tag, duplicates: Sequence[Tag]) -> None:
    """Repoint the events that removed a duplicate's chip, which would otherwise come back."""
    replacements = {make_tag_key(tag.pk): make_tag_key(kept.pk) for tag in duplicates}
    for pk, value in read_rows(Event.objects.filter(action=Action.CLEAR), "value"):
        keys = [replacements.get(key, key) for key in value.split(KEY_SEPARATOR)]
        if (new_value := KEY_SEPARATOR.join(keys)) != value:
            journal.update_row(Event(pk=pk, value=value), value=new_value)


def _replace_tag_ids(columns: dict[str, Any], replacements: dict[int, int]) -> dict[str, Any]:
    """Return new values for those of a visit's JSON `columns` that hold a replaced id."""
    changed_columns = {}
    for column, keys in _VISIT_TAG_KEYS.items():
        changed_lists = {
            key: list(dict.fromkeys(replacements.get(pk, pk) for pk in tag_ids))
            for key in keys
            if replacements.keys() & set(tag_ids := columns[column].get(key, ()))
        }
        if changed_lists:
            changed_columns[column] = columns[column] | changed_lists
    return changed_columns


def _inherit_attributes(journal: MergeJournal, kept: Tag, duplicates: Sequence[Tag]) -> None:
    """Copy related cuisines, and the facet and weights where `kept` has the defaults."""
    relations = Tag.related.through.objects
    merged = [kept, *duplicates]
    outgoing = relations.filter(from_tag__in=duplicates).exclude(to_tag__in=merged)
    incoming = relations.filter(to_tag__in=duplicates).exclude(from_tag__in=merged)
    journal.copy_links(outgoing, "from_tag_id", kept.pk)
    journal.copy_links(incoming, "to_tag_id", kept.pk)
    for tag in duplicates:
        if kept.facet == Facet.OTHER:
            journal.update_row(kept, facet=tag.facet, names_a_cuisine=tag.names_a_cuisine)
        if not (kept.liveliness or kept.creativity):
            journal.update_row(kept, liveliness=tag.liveliness, creativity=tag.creativity)


def _replace_with_aliases(journal: MergeJournal, kept: Any, duplicates: Sequence[Any]) -> None:
    alias_model = kept.aliases.model
    owner_column = f"{alias_model.owner_field}_id"
    for duplicate in duplicates:
        journal.move_rows(duplicate.aliases.all(), owner_column, kept.pk)
        journal.delete(type(kept).objects.filter(pk=duplicate.pk))
        journal.delete(alias_model.objects.filter(key=duplicate.key))
        journal.create(
            [alias_model(name=duplicate.name, key=duplicate.key, **{owner_column: kept.pk})]
        )
