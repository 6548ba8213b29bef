"""Site settings, data sources, editorial content and counts of outbound clicks.

Images are stored in the database, so every server has them and every backup includes them.
"""

from typing import ClassVar, Self

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse

from entree.catalogue.models import City, Restaurant
from entree.catalogue.models.restaurants import validate_http_url

DEFAULT_SITE_NAME = "Entrée"
_WORDMARK_MIN_WIDTH = 2  # in multiples of the height

validate_colour = RegexValidator(r"\A#[0-9a-fA-F]{6}\Z", "Give a colour such as #b3123c.")
validate_tile_url = RegexValidator(
    r"\A(https://[^/\s]+)?/(?!/)(?=.*\{z\})(?=.*\{x\})(?=.*\{-?y\})([^\s{}]|\{([xyzsr]|-y)\})+\Z",
    "Give an https address with {z}, {x} and {y}, such as "
    "https://tiles.example.org/{z}/{x}/{y}.png.",
)


class DeferringManager[Row: models.Model](models.Manager[Row]):
    """Loads the binary columns only when they are read."""

    def get_queryset(self) -> models.QuerySet[Row]:
        fields = self.model._meta.concrete_fields
        names = [field.name for field in fields if isinstance(field, models.BinaryField)]
        return super().get_queryset().defer(*names)


class SiteSettings(models.Model):
    """A single row, with the primary key 1."""

    name = models.CharField(max_length=60, default=DEFAULT_SITE_NAME)
    colour = models.CharField(
        max_length=7,
        blank=True,
        validators=[validate_colour],
        help_text="Such as #b3123c. It is darkened or lightened as far as legible text needs.",
    )
    home_city = models.ForeignKey(
        City,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The home page leads straight to this city.",
    )
    logo = models.BinaryField(default=b"")  # PNG
    logo_key = models.CharField(max_length=32, blank=True, editable=False)
    logo_width = models.PositiveIntegerField(default=0, editable=False)
    logo_height = models.PositiveIntegerField(default=0, editable=False)
    imprint = models.TextField(
        blank=True, max_length=20_000, help_text="Who publishes the site. Every page links to it."
    )
    privacy_text = models.TextField(
        blank=True,
        max_length=50_000,
        help_text="Shown on the About page, after the description of what is stored.",
    )
    tile_url = models.CharField(
        "tile server",
        max_length=500,
        blank=True,
        validators=[validate_tile_url],
        help_text="Such as https://tiles.example.org/{z}/{x}/{y}.png. Without one, maps show "
        "pins on a plain background.",
    )
    tile_attribution = models.CharField(
        max_length=200, blank=True, help_text="Such as © OpenStreetMap contributors."
    )

    objects: ClassVar[DeferringManager[Self]] = DeferringManager()

    class Meta:
        verbose_name = verbose_name_plural = "site settings"

    def __str__(self) -> str:
        return "Site settings"

    def clean(self) -> None:
        if self.tile_url and not self.tile_attribution:
            raise ValidationError({"tile_attribution": "Give the credit that the tiles require."})

    @property
    def logo_url(self) -> str:
        return self.logo_key and reverse("logo", args=[self.logo_key])

    @property
    def has_wordmark(self) -> bool:
        """Whether the logo is wide enough to stand in place of the name."""
        return bool(self.logo_key) and self.logo_width >= _WORDMARK_MIN_WIDTH * self.logo_height


class DataSource(models.Model):
    """A credit for catalogue data.

    It applies to the whole site, because merges, searches and small cities that list their
    neighbours' restaurants can put any row on any page.
    """

    name = models.CharField(max_length=100, unique=True)
    attribution = models.CharField(
        max_length=200, help_text="The wording that the source asks for."
    )
    url = models.CharField("link", max_length=500, blank=True, validators=[validate_http_url])
    licence = models.CharField(max_length=100, blank=True)
    licence_url = models.CharField(
        "link to the licence", max_length=500, blank=True, validators=[validate_http_url]
    )
    on_every_page = models.BooleanField(
        default=True, help_text="And on maps. Otherwise it is only on the About page."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class EditorialList(models.Model):
    city = models.ForeignKey(City, models.CASCADE, related_name="editorial_lists")
    title = models.CharField(max_length=120)
    slug = models.SlugField(max_length=140, unique=True)
    introduction = models.TextField(blank=True, max_length=4000)
    author = models.CharField(max_length=120, blank=True)
    is_published = models.BooleanField(
        "published", default=False, help_text="Until then, only its editors can open it."
    )

    class Meta:
        verbose_name = "list"
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("editorial_list", args=[self.city.slug, self.slug])


class ListEntry(models.Model):
    """A restaurant is not unique in its list, since a merge may join two entries' restaurants."""

    editorial_list = models.ForeignKey(EditorialList, models.CASCADE, related_name="entries")
    position = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="Entries without one come last, in the order added."
    )
    restaurant = models.ForeignKey(Restaurant, models.CASCADE, related_name="list_entries")
    blurb = models.TextField(blank=True, max_length=2000)

    class Meta:
        verbose_name_plural = "list entries"
        ordering = [models.F("position").asc(nulls_last=True), "pk"]

    def __str__(self) -> str:
        return str(self.restaurant)


class ReviewLink(models.Model):
    restaurant = models.ForeignKey(Restaurant, models.CASCADE, related_name="review_links")
    title = models.CharField(max_length=200)
    url = models.CharField("link", max_length=500, validators=[validate_http_url])
    author = models.CharField(max_length=120)
    published_on = models.DateField("date", null=True, blank=True)
    excerpt = models.TextField(blank=True, max_length=600)

    class Meta:
        verbose_name = "review link"
        ordering = [models.F("published_on").desc(nulls_last=True), "-pk"]

    def __str__(self) -> str:
        return self.title


class Photo(models.Model):
    """A restaurant's first photograph is its cover; see `Restaurant.photo_key`."""

    restaurant = models.ForeignKey(Restaurant, models.CASCADE, related_name="photos")
    position = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The lowest is shown on the restaurant's cards."
    )
    credit = models.CharField(max_length=200, help_text="The photographer or rights holder.")
    caption = models.CharField(max_length=200, blank=True, help_text="What it shows.")
    key = models.CharField(max_length=32, db_index=True, editable=False)  # a digest of `large`
    large = models.BinaryField()  # JPEG
    thumbnail = models.BinaryField()  # JPEG

    objects: ClassVar[DeferringManager[Self]] = DeferringManager()

    class Meta:
        verbose_name = "photograph"
        ordering = [models.F("position").asc(nulls_last=True), "pk"]

    def __str__(self) -> str:
        return self.caption or self.credit

    def get_absolute_url(self) -> str:
        return reverse("photo", args=[self.key])


class DailyClicks(models.Model):
    """The clicks on one outbound link on `day` (UTC). It is not linked to a visitor."""

    class Link(models.TextChoices):
        DIRECTIONS = "directions"
        BOOKING = "booking", "Book"
        WEBSITE = "website"

    restaurant = models.ForeignKey(Restaurant, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField(db_index=True)
    link = models.CharField(max_length=10, choices=Link)
    count = models.PositiveIntegerField(default=1)

    class Meta:
        verbose_name_plural = "daily counts of clicks"
        constraints = [
            models.UniqueConstraint(fields=["restaurant", "day", "link"], name="one_count_a_day")
        ]

    def __str__(self) -> str:
        return f"{self.link} on {self.day}: {self.count}"
