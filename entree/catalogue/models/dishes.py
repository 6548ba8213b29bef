from typing import Any, ClassVar, Self

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models

from entree.catalogue.models.batches import CatalogueManager, InvalidatingManager, StagedModel
from entree.catalogue.models.names import AliasedModel, AliasModel, KeyedModel, UniquelyNamedModel
from entree.catalogue.models.restaurants import Restaurant
from entree.catalogue.models.revisions import (
    CacheScope,
    InvalidatingModel,
)
from entree.catalogue.models.tags import Tag
from entree.common.text import normalize_name

MAX_DISH_NAME_LENGTH, MAX_DISH_KEY_LENGTH = 200, 600


class Category(StagedModel, AliasedModel, InvalidatingModel):
    """A heading on menus, shared between restaurants."""

    objects: ClassVar[CatalogueManager[Self]] = CatalogueManager()
    with_staged: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()

    class Meta(UniquelyNamedModel.Meta):
        verbose_name_plural = "categories"


class CategoryAlias(AliasModel):
    category = models.ForeignKey(Category, models.CASCADE, related_name="aliases")
    owner_field = "category"

    class Meta(UniquelyNamedModel.Meta):
        verbose_name_plural = "category aliases"


class Dish(StagedModel, KeyedModel, InvalidatingModel):
    restaurant = models.ForeignKey(Restaurant, models.CASCADE, related_name="dishes")
    name = models.CharField(max_length=MAX_DISH_NAME_LENGTH)
    key = models.CharField(max_length=MAX_DISH_KEY_LENGTH, editable=False)
    category = models.ForeignKey(
        Category, models.SET_NULL, null=True, blank=True, related_name="dishes"
    )
    tags: models.ManyToManyField[Tag, Any] = models.ManyToManyField(
        Tag, through="DishTag", blank=True, related_name="dishes"
    )
    description = models.TextField(blank=True, max_length=2000)
    price = models.DecimalField(
        max_digits=12, decimal_places=2, null=True, blank=True, validators=[MinValueValidator(0)]
    )
    is_minimum_price = models.BooleanField(
        "price is a minimum",
        default=False,
        db_default=False,
        help_text="Shown as “from €9”, for a dish in several sizes.",
    )
    currency = models.CharField(max_length=8, blank=True)
    available = models.BooleanField(default=True)
    imported = models.JSONField(default=dict, editable=False)

    objects: ClassVar[CatalogueManager[Self]] = CatalogueManager()
    with_staged: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    cache_scope, scope_lookup = CacheScope.MENU, "restaurant"

    class Meta:
        verbose_name_plural = "dishes"
        constraints = [models.UniqueConstraint(fields=["restaurant", "key"], name="dish_once")]

    def clean(self) -> None:
        # Model forms do not validate `dish_once`, because `key` is not one of their fields.
        same_name = Dish.with_staged.filter(
            restaurant=self.restaurant_id, key=normalize_name(self.name)
        )
        if duplicate := same_name.exclude(pk=self.pk).first():
            raise ValidationError({"name": f"“{duplicate}” is already on this menu."})


class DishTag(InvalidatingModel):
    dish = models.ForeignKey(Dish, models.CASCADE, db_index=False)
    tag = models.ForeignKey(Tag, models.CASCADE)

    objects: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    with_staged: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    cache_scope, scope_lookup, batch_lookup = CacheScope.MENU, "dish__restaurant", "dish__batch"

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dish", "tag"], name="dish_tagged_once")]

    def __str__(self) -> str:
        return f"{self.dish}: {self.tag}"
