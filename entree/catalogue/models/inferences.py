from django.db import models

from entree.catalogue.models.restaurants import Restaurant


class Inference(models.Model):
    """What `entree.inference` has derived about a restaurant. It can always be recomputed."""

    restaurant = models.OneToOneField(
        Restaurant, models.CASCADE, primary_key=True, related_name="inference"
    )
    input_digest = models.CharField(max_length=16)
    # Serialized by `entree.catalogue.estimates`: by `Axis.key`, and by normalized tag name.
    axes = models.JSONField(default=dict)
    tags = models.JSONField(default=dict)
    # The space-separated content words of the description and the menu.
    terms = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Inference for restaurant {self.pk}"
