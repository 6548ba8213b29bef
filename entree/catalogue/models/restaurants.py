from typing import Any, ClassVar, Self

from django.core.validators import (
    MaxValueValidator,
    MinValueValidator,
    RegexValidator,
    URLValidator,
)
from django.db import models, transaction
from django.urls import get_script_prefix

from entree.catalogue.models.batches import CatalogueManager, InvalidatingManager, StagedModel
from entree.catalogue.models.cities import City
from entree.catalogue.models.revisions import (
    CacheScope,
    InvalidatingModel,
)
from entree.catalogue.models.tags import Tag

# A ref is used in URLs without escaping.
validate_ref = RegexValidator(r"\A\w[\w.~-]*\Z", "Use letters, digits, dots and hyphens.")
validate_http_url = URLValidator(schemes=["http", "https"])


def _make_number_field(minimum: float, maximum: float, help_text: str = "") -> Any:
    validators = [MinValueValidator(minimum), MaxValueValidator(maximum)]
    return models.FloatField(null=True, blank=True, validators=validators, help_text=help_text)


def _make_url_field() -> Any:
    return models.CharField(max_length=500, blank=True, validators=[validate_http_url])


class Restaurant(StagedModel, InvalidatingModel):
    class Status(models.TextChoices):
        OPEN = "open"
        HIDDEN = "hidden"
        CLOSED = "closed", "Closed for good"

    city = models.ForeignKey(City, models.PROTECT, related_name="restaurants")
    ref = models.CharField(max_length=120, validators=[validate_ref])
    name = models.CharField(max_length=200)
    other_names = models.CharField(
        max_length=400,
        blank=True,
        default="",
        db_default="",
        help_text="Found by search, such as a translation.",
    )
    chain = models.CharField(
        max_length=200, blank=True, help_text="Left empty, places of one name are one chain."
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    merged_into = models.ForeignKey(
        "self", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    description = models.TextField(blank=True, max_length=2000)
    tags: models.ManyToManyField[Tag, Any] = models.ManyToManyField(
        Tag, through="RestaurantTag", blank=True, related_name="restaurants"
    )

    price: float | None = _make_number_field(
        0.5, 4.5, "1 is $ and 4 is $$$$; 1.7 is the lower end of $$."
    )
    price_label = models.CharField(max_length=40, blank=True, help_text="As diners see it.")
    rating: float | None = _make_number_field(0, 5, "Out of 5.")
    rating_label = models.CharField(max_length=60, blank=True, help_text="Such as an award.")
    liveliness: float | None = _make_number_field(0, 1, "0 to 1. Overrides what the tags say.")
    creativity: float | None = _make_number_field(0, 1, "0 to 1. Overrides what the tags say.")

    address = models.CharField(max_length=300, blank=True)
    latitude: float | None = _make_number_field(-90, 90)
    longitude: float | None = _make_number_field(-180, 180)
    hours = models.CharField(
        max_length=500, blank=True, help_text="As in OpenStreetMap: Mo-Fr 11:30-22:00; Su off"
    )
    phone = models.CharField(max_length=60, blank=True)
    website: str = _make_url_field()
    booking_url: str = _make_url_field()
    photo_url: str = _make_url_field()

    # The key of the uploaded photograph that cards show in place of `photo_url`, if there is one.
    photo_key = models.CharField(max_length=32, default="", db_default="", editable=False)

    # Each field's value in the last import. A field that differs from it was edited by a curator.
    imported = models.JSONField(default=dict, editable=False)
    # Cache key of the menu, together with `City.revision`. Replaced on every write to a dish.
    menu_revision = models.IntegerField(default=0, db_default=0, editable=False)

    objects: ClassVar[CatalogueManager[Self]] = CatalogueManager()
    with_staged: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    cache_scope, scope_lookup = CacheScope.CITY, "city"
    restaurant_lookups = ("pk", "latitude")

    # The fields that a source or a curator sets.
    CONTENT_FIELDS: ClassVar[tuple[str, ...]] = (
        "name",
        "other_names",
        "chain",
        "status",
        "description",
        "price",
        "price_label",
        "rating",
        "rating_label",
        "liveliness",
        "creativity",
        "address",
        "latitude",
        "longitude",
        "hours",
        "phone",
        "website",
        "booking_url",
        "photo_url",
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["city", "ref"], name="one_ref_per_city")]
        # A small city borrows the restaurants around it.
        indexes = [models.Index(fields=["latitude"], name="restaurant_latitude")]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Keep the former public id as an alias if `ref` or `city` changes."""
        with transaction.atomic():
            stored = Restaurant.with_staged.filter(pk=self.pk).select_related("city")
            former = stored.exclude(ref=self.ref, city=self.city_id).first() if self.pk else None
            super().save(*args, **kwargs)
            if former:
                aliases = RestaurantAlias.objects
                aliases.filter(city_slug=former.city.slug, ref=former.ref).delete()
                aliases.bulk_create(RestaurantAlias.build_missing(self.pk, former.city, former.ref))

    def get_absolute_url(self) -> str:
        return f"{get_script_prefix()}{self.city.slug}/{self.ref}/"

    @property
    def public_id(self) -> str:
        return f"{self.city.slug}:{self.ref}"


class RestaurantAlias(models.Model):
    """A former public id of a restaurant, which keeps old links working."""

    restaurant = models.ForeignKey(Restaurant, models.CASCADE, related_name="aliases")
    city_slug = models.SlugField(max_length=140, db_index=False)
    ref = models.CharField(max_length=120)

    class Meta:
        verbose_name_plural = "old links"
        constraints = [
            models.UniqueConstraint(fields=["city_slug", "ref"], name="one_alias_per_id")
        ]

    def __str__(self) -> str:
        return f"{self.city_slug}:{self.ref}"

    @classmethod
    def build_missing(cls, restaurant_id: int, city: City, ref: str) -> list[Self]:
        """Return unsaved aliases for `ref` under each slug of `city` that has none yet."""
        slugs = {city.slug, *city.aliases.exclude(slug="").values_list("slug", flat=True)}
        existing = cls.objects.filter(city_slug__in=slugs, ref=ref)
        slugs -= set(existing.values_list("city_slug", flat=True))
        return [cls(restaurant_id=restaurant_id, city_slug=slug, ref=ref) for slug in sorted(slugs)]


class RestaurantTag(InvalidatingModel):
    """An explicit through model, so that tagging invalidates caches like any other write."""

    restaurant = models.ForeignKey(Restaurant, models.CASCADE, db_index=False)
    tag = models.ForeignKey(Tag, models.CASCADE)

    objects: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    with_staged: ClassVar[InvalidatingManager[Self]] = InvalidatingManager()
    cache_scope, scope_lookup = CacheScope.CITY, "restaurant__city"
    restaurant_lookups = ("restaurant", "restaurant__latitude")
    batch_lookup = "restaurant__batch"

    class Meta:
        constraints = [models.UniqueConstraint(fields=["restaurant", "tag"], name="tagged_once")]

    def __str__(self) -> str:
        return f"{self.restaurant}: {self.tag}"
