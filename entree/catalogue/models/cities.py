from typing import ClassVar, Self
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.db import models
from django.urls import get_script_prefix

from entree.catalogue.models.batches import CatalogueManager, InvalidatingManager, StagedModel
from entree.catalogue.models.revisions import (
    CacheScope,
    InvalidatingModel,
    generate_revision,
)

# First path segments of the site's own URLs, which a city's slug must not shadow.
RESERVED_SLUGS = frozenset(
    [
        "about",
        "account",
        "admin",
        "api",
        "cities",
        "embed",
        "healthz",
        "me",
        "search",
        "setup",
        "static",
        "study",
        "visits",
    ]
)


def validate_city_slug(slug: str) -> None:
    if slug in RESERVED_SLUGS:
        raise ValidationError(f"The site itself uses /{slug}/. Choose another slug.")


def validate_time_zone(name: str) -> None:
    if name not in available_timezones():
        raise ValidationError("Give a time zone such as Europe/Vienna.")


class City(StagedModel, InvalidatingModel):
    class Source(models.TextChoices):
        OWN = "own", "Your own data"
        ENTREE = "entree", "The Entrée guide of the 1990s"
        SAMPLE = "sample", "Invented sample"

    name = models.CharField(max_length=120)
    slug = models.SlugField(max_length=140, unique=True, validators=[validate_city_slug])
    region = models.CharField(max_length=80, blank=True, help_text="State or province.")
    country = models.CharField(max_length=80, blank=True)
    source = models.CharField(max_length=10, choices=Source, default=Source.OWN)
    time_zone = models.CharField(max_length=60, blank=True, validators=[validate_time_zone])
    # The median price by currency. Imports convert amounts to price levels relative to it.
    usual_prices = models.JSONField(default=dict, editable=False)

    # Recomputed from the city's open restaurants on every change to them.
    size = models.PositiveIntegerField(default=0, editable=False)
    latitude = models.FloatField(null=True, editable=False)
    longitude = models.FloatField(null=True, editable=False)

    # Cache key of the city's snapshot. Replaced on every write to its restaurants or to a tag.
    revision = models.IntegerField(default=generate_revision, editable=False)
    # Cache key of the tags, categories and synonyms. Cities with the same value share one copy.
    vocabulary_revision = models.IntegerField(default=generate_revision, editable=False)
    # Cache key of the city's models. Replaced when they or the event scores change.
    model_revision = models.IntegerField(default=generate_revision, editable=False)
    # Replaced on every write that inference reads, menus included. The city's inferences are
    # current while `inferred_revision` equals it and `inference_rules` names the installed lexicon.
    content_revision = models.IntegerField(default=generate_revision, editable=False)
    inferred_revision = models.IntegerField(null=True, editable=False)
    inference_rules = models.CharField(max_length=16, blank=True, editable=False)

    objects: ClassVar[CatalogueManager[Self]] = CatalogueManager()
    with_staged: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    cache_scope = CacheScope.CITY

    class Meta:
        verbose_name_plural = "cities"
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return f"{self.name}, {self.country}" if self.country else self.name

    def get_absolute_url(self) -> str:
        return f"{get_script_prefix()}{self.slug}/"


class CityAlias(InvalidatingModel):
    """Another name for a city, or its identity before a merge or an edit."""

    city = models.ForeignKey(City, models.CASCADE, related_name="aliases")
    name = models.CharField(max_length=120)
    slug = models.SlugField(max_length=140, blank=True)
    region = models.CharField(max_length=80, blank=True)
    country = models.CharField(max_length=80, blank=True)
    latitude = models.FloatField(null=True, editable=False)
    longitude = models.FloatField(null=True, editable=False)

    objects: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    cache_scope, scope_lookup, batch_lookup = CacheScope.CITY, "city", "city__batch"

    class Meta:
        verbose_name_plural = "city aliases"

    def __str__(self) -> str:
        return self.name

    @classmethod
    def from_city(cls, former: City, city_id: int) -> Self:
        """Return an unsaved alias that leads from the identity of `former` to `city_id`."""
        fields = ("name", "slug", "region", "country", "latitude", "longitude")
        return cls(city_id=city_id, **{name: getattr(former, name) for name in fields})
