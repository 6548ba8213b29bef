from collections.abc import Sequence

from entree.catalogue.invalidation import defer_invalidation
from entree.catalogue.models import City, CityAlias, Restaurant, RestaurantAlias, Tombstone
from entree.common.exceptions import ApplicationError
from entree.common.locks import acquire_lock
from entree.curation.merging.journal import MergeJournal, record_merge
from entree.curation.models import DailyStatistics, Merge
from entree.experiments.models import Experiment
from entree.guide.models import EditorialList, SiteSettings
from entree.imports.slugs import SlugAllocator
from entree.imports.staging import IMPORT_LOCK
from entree.visits.models import FailedSearch, Visit

_FIELD_GROUPS = (("region",), ("country",), ("time_zone",))


def merge_cities(kept: City, duplicates: Sequence[City]) -> Merge:
    """Move the restaurants and visits of `duplicates` to `kept`, and replace each with an alias."""
    duplicates = [duplicate for duplicate in duplicates if duplicate != kept]
    if len({city.source == City.Source.SAMPLE for city in (kept, *duplicates)}) > 1:
        raise ApplicationError("An invented town cannot be merged with a real one.")
    if running := Experiment.objects.filter(city__in=duplicates, ended_at=None).first():
        raise ApplicationError(f"Stop the experiment “{running}” before merging its city.")
    with acquire_lock(IMPORT_LOCK):
        for city in (kept, *duplicates):
            if not City.objects.filter(pk=city.pk).exists():
                raise ApplicationError(f"“{city}” has already been merged or deleted.")
            city.refresh_from_db()
        with record_merge(kept, duplicates) as journal:
            for duplicate in duplicates:
                _merge_city(journal, kept, duplicate)
    return journal.merge


def _merge_city(journal: MergeJournal, kept: City, duplicate: City) -> None:
    with defer_invalidation():
        _resolve_ref_conflicts(journal, kept, duplicate)
        journal.move_rows(Restaurant.with_staged.filter(city=duplicate), "city_id", kept.pk)
        journal.create([CityAlias.from_city(duplicate, city_id=kept.pk)])
    visits = Visit.with_staged.filter(city=duplicate)
    journal.move_rows(visits, "city_id", kept.pk)
    with defer_invalidation():
        journal.move_rows(visits, "city_id", kept.pk)  # those started since the first pass
        for model in (EditorialList, Experiment, FailedSearch, CityAlias, Tombstone):
            journal.move_rows(model.objects.filter(city=duplicate), "city_id", kept.pk)
        journal.move_rows(SiteSettings.objects.filter(home_city=duplicate), "home_city_id", kept.pk)
        # Not journalled: an undo recomputes them.
        DailyStatistics.objects.filter(city=duplicate).update(city=kept)
        journal.fill_missing_fields(kept, duplicate, _FIELD_GROUPS)
        journal.delete(City.objects.filter(pk=duplicate.pk))


def _resolve_ref_conflicts(journal: MergeJournal, kept: City, duplicate: City) -> None:
    """Rename each ref that both cities use to `ref~slug`, and keep its public ids as aliases."""
    moving = Restaurant.with_staged.filter(city=duplicate)
    # The current owner of a ref hid these aliases, and must still do so under the city's alias.
    journal.delete(
        RestaurantAlias.objects.filter(city_slug=duplicate.slug, ref__in=moving.values("ref"))
    )
    refs = SlugAllocator()
    restaurants = Restaurant.with_staged.filter(city__in=[kept, duplicate])
    refs.taken = set(restaurants.values_list("ref", flat=True))
    for restaurant in moving.filter(ref__in=kept.restaurants.values("ref")).order_by("ref"):
        journal.create(RestaurantAlias.build_missing(restaurant.pk, duplicate, restaurant.ref))
        journal.update_row(
            restaurant, ref=refs.allocate_slug(f"{restaurant.ref}~{duplicate.slug}"[:120])
        )
