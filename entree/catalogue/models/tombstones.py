from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from entree.catalogue.models.cities import City
from entree.catalogue.models.restaurants import Restaurant


class Tombstone(models.Model):
    """Records a deliberate deletion, so that neither an import nor a restore reverts it."""

    class Kind(models.TextChoices):
        """Each value is the `model_name` of a catalogue model."""

        CITY = "city"
        RESTAURANT = "restaurant"
        DISH = "dish"
        TAG = "tag"
        CATEGORY = "category", "Menu category"

    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200)
    # A city's slug, a restaurant's ref, or the normalized name of any other row.
    key = models.CharField(max_length=600)
    # The parent row: `city` for a restaurant, `restaurant` for a dish.
    city = models.ForeignKey(City, models.SET_NULL, null=True, related_name="+")
    restaurant = models.ForeignKey(Restaurant, models.CASCADE, null=True, related_name="+")
    # The deleted row's columns, plus "city_slug" (restaurants) or "alias_keys" (tags, categories).
    values = models.JSONField(encoder=DjangoJSONEncoder)
    deleted_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = "deleted item"

    def __str__(self) -> str:
        return self.name
