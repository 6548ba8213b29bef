from django.db import models


class CityChange(models.Model):
    """The restaurants that differ between two consecutive revisions of a city.

    See `entree.catalogue.journal`. It has no foreign keys, because it must outlive a deletion.
    """

    city_id = models.BigIntegerField()
    previous_revision = models.IntegerField()
    revision = models.IntegerField()
    restaurant_ids = models.JSONField()

    def __str__(self) -> str:
        return f"City {self.city_id}: {self.previous_revision} to {self.revision}"
