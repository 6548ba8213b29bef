from typing import ClassVar, Self

from django.db import models

from entree.catalogue.models.batches import InvalidatingManager
from entree.catalogue.models.revisions import InvalidatingModel


class Synonym(InvalidatingModel):
    """A phrase that typed queries read as another, known phrase."""

    phrase = models.CharField(max_length=80, unique=True, help_text="What diners type.")
    meaning = models.CharField(
        max_length=80, help_text="A phrase that is already understood, such as a tag or “cheap”."
    )

    objects: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    batch_lookup = None

    class Meta:
        ordering = ["phrase"]

    def __str__(self) -> str:
        return self.phrase
