from typing import ClassVar, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from entree.catalogue.models.batches import CatalogueManager, InvalidatingManager, StagedModel
from entree.catalogue.models.names import AliasedModel, AliasModel, UniquelyNamedModel
from entree.catalogue.models.revisions import (
    InvalidatingModel,
)
from recommender.vocabulary import Facet

_WEIGHT_VALIDATORS = [MinValueValidator(-1), MaxValueValidator(1)]


class Tag(StagedModel, AliasedModel, InvalidatingModel):
    facet = models.CharField(
        max_length=12,
        choices=[(facet.value, facet.title()) for facet in Facet],
        default=Facet.OTHER.value,
    )
    names_a_cuisine = models.BooleanField(
        default=False, help_text="For a tag of another facet that also says what a place serves."
    )
    liveliness = models.FloatField(
        default=0, validators=_WEIGHT_VALIDATORS, help_text="From −1 (hushed) to 1 (loud)."
    )
    creativity = models.FloatField(
        default=0, validators=_WEIGHT_VALIDATORS, help_text="From −1 (classic) to 1 (inventive)."
    )
    related = models.ManyToManyField("self", blank=True, verbose_name="related cuisines")

    objects: ClassVar[CatalogueManager[Self]] = CatalogueManager()
    with_staged: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()

    class Meta(UniquelyNamedModel.Meta):
        pass


class TagAlias(AliasModel, InvalidatingModel):
    tag = models.ForeignKey(Tag, models.CASCADE, related_name="aliases")
    owner_field = "tag"
    scope_lookup, batch_lookup = "tag", "tag__batch"

    objects: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()

    class Meta(UniquelyNamedModel.Meta):
        verbose_name_plural = "tag aliases"


class ShippedName(models.Model):
    """The key of a default tag or alias that was installed, so that it is not installed again."""

    key = models.CharField(max_length=400, primary_key=True)

    def __str__(self) -> str:
        return self.key
