"""What differs between deduplicating tags and deduplicating categories."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any

from django.db.models import Count

from entree.catalogue.models import Category, Dish, DishTag, RestaurantTag, Tag
from entree.catalogue.vocabulary import find_by_name
from entree.common.db import MAX_QUERY_PARAMETERS
from entree.curation.merging import merge_categories, merge_tags
from entree.curation.models import Merge, Proposal


@dataclass(frozen=True)
class DeduplicationSubject:
    key: Proposal.Subject
    model: Any
    usage_models: tuple[Any, ...]  # each of their rows that references `model` is one use
    merge_rows: Callable[[Any, Sequence[Any]], Merge]

    @property
    def permissions(self) -> list[str]:
        return [f"catalogue.{verb}_{self.model._meta.model_name}" for verb in ("change", "delete")]

    def find_row(self, name: str) -> Any:
        """Return the row with `name` as its name or an alias, or None."""
        return find_by_name(self.model.objects.all(), name)

    def count_uses(self, ids: Iterable[int]) -> Counter[int]:
        foreign_key = self.model._meta.model_name
        use_counts: Counter[int] = Counter()
        for batch in batched(ids, MAX_QUERY_PARAMETERS, strict=False):
            for model in self.usage_models:
                uses = model.objects.filter(**{f"{foreign_key}__in": batch})
                use_counts.update(dict(uses.values_list(foreign_key).annotate(Count("pk"))))
        return use_counts


TAGS = DeduplicationSubject(Proposal.Subject.TAGS, Tag, (RestaurantTag, DishTag), merge_tags)
CATEGORIES = DeduplicationSubject(Proposal.Subject.CATEGORIES, Category, (Dish,), merge_categories)
SUBJECTS = {subject.key.value: subject for subject in (TAGS, CATEGORIES)}
