"""Users, visitors, saved places and API keys."""

from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

from entree.catalogue.models import Restaurant, StagedModel, Tag
from entree.catalogue.models.batches import PublishedManager


class User(AbstractUser):
    # True from sign-up until the mailed link is used. Such an account cannot sign in.
    awaits_confirmation = models.BooleanField(default=False, db_default=False, editable=False)


class Visitor(StagedModel):
    """The owner of a history, with or without an account."""

    class Kind(models.TextChoices):
        BROWSER = "browser"
        ACCOUNT = "account"
        CUSTOMER = "customer", "Customer of an ordering platform"
        HOST = "host", "Machine in an imported log"

    kind = models.CharField(max_length=10, choices=Kind)
    # A hash of the cookie token, user id, customer id or host name; see `make_visitor_key`.
    key = models.CharField(max_length=64, unique=True, editable=False)
    user = models.OneToOneField(User, models.SET_NULL, null=True, blank=True)
    learns = models.BooleanField(
        default=True, help_text="Off: this person's visits shape neither a profile nor a model."
    )
    tastes = models.ManyToManyField(
        Tag, blank=True, related_name="+", help_text="From the taste survey and searches."
    )
    must_haves: models.ManyToManyField[Tag, Any] = models.ManyToManyField(
        Tag, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects: ClassVar[models.Manager[Visitor]] = PublishedManager()
    with_staged: ClassVar[models.Manager[Visitor]] = models.Manager()

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"


class VisitorAlias(models.Model):
    """The key of a browser whose history moved to `visitor`. Older backups hold it under `key`."""

    visitor = models.ForeignKey(Visitor, models.CASCADE, related_name="aliases")
    key = models.CharField(max_length=64)
    transferred_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "visitor aliases"

    def __str__(self) -> str:
        return f"Alias of visitor {self.visitor_id}"


class Erasure(models.Model):
    """A tombstone: no restore or import may bring back what `key` held before `erased_at`."""

    key = models.CharField(max_length=64, unique=True)  # a hash, as in `Visitor.key`
    erased_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Erasure at {self.erased_at:%Y-%m-%d %H:%M}"


class SavedPlace(models.Model):
    visitor = models.ForeignKey(Visitor, models.CASCADE, related_name="saved_places")
    restaurant = models.ForeignKey(Restaurant, models.PROTECT, related_name="+")
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["visitor", "restaurant"], name="saved_once")]

    def __str__(self) -> str:
        return f"{self.restaurant}, saved by {self.visitor}"


class ApiKey(models.Model):
    class Scope(models.TextChoices):
        CATALOGUE = "catalogue", "Catalogue: write restaurants and menus"
        CUSTOMERS = "customers", "Customers: recommend for a named customer, and erase one"
        ORDERS = "orders", "Orders: report and cancel orders"

    name = models.CharField(max_length=100)
    scopes = models.JSONField(default=list, blank=True)  # values of `Scope`
    prefix = models.CharField(max_length=12, editable=False, help_text="How the key begins.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name


class StoredRedirect(models.Model):
    """The response to a recent POST of an account form, which a duplicate POST receives too."""

    request_digest = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(blank=True)  # empty while the first request is in progress
    cookies = models.JSONField(default=list)  # `Set-Cookie` header values
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Redirect to {self.location}"
