"""Curators' reviews, and the models that are fitted to a site's stated values."""

from django.db import models
from django.utils import timezone

from entree.catalogue.models import City, Restaurant


class Review(models.Model):
    """Takes a restaurant out of the review queue. The values chosen are on the restaurant."""

    class Verdict(models.IntegerChoices):
        POOR = -1, "poor"
        ORDINARY = 0, "ordinary"
        GOOD = 1, "good"
        OUTSTANDING = 2, "outstanding"

    restaurant = models.OneToOneField(Restaurant, models.CASCADE, related_name="review")
    verdict = models.SmallIntegerField(choices=Verdict, null=True, blank=True)
    reviewed_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Review of restaurant {self.restaurant_id}"


class AttributeModel(models.Model):
    """A linear correction to the lexicon's estimates on one axis, for cities of one source."""

    source = models.CharField(max_length=10, choices=City.Source)
    axis = models.CharField(max_length=12)
    label_digest = models.CharField(max_length=16)  # of the data that it was fitted to
    label_count = models.PositiveIntegerField()
    intercept = models.FloatField()
    weights = models.JSONField(default=dict)  # by feature
    # Cross-validated root mean squared errors, on the axis from 0 to 1.
    lexicon_error = models.FloatField()
    model_error = models.FloatField()
    # Whether it beats the lexicon, by the id of each city that it could be validated for.
    helps_by_city = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "axis"], name="one_model_an_axis")]

    def __str__(self) -> str:
        return f"{self.axis} model of {self.source} cities"

    def is_used_in(self, city_id: int) -> bool:
        return bool(self.helps_by_city.get(str(city_id), False))
