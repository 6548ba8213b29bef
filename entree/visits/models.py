"""Visits, dish recommendations, orders, action scores and failed searches."""

from typing import ClassVar

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.models import City, Dish, Restaurant, StagedModel, Tag
from entree.catalogue.models.batches import PublishedManager
from recommender.config import THESIS_SCORES
from recommender.visit import Action


def _index_non_null(field: str, name: str) -> models.Index:
    """Return a partial index, for a column that is NULL in most rows."""
    return models.Index(fields=[field], condition=models.Q((f"{field}__isnull", False)), name=name)


class Visit(StagedModel):
    class Channel(models.TextChoices):
        SITE = "site"
        API = "api", "API"
        LOG = "log", "Imported log"

    city = models.ForeignKey(City, models.PROTECT, related_name="visits")
    visitor = models.ForeignKey(Visitor, models.SET_NULL, null=True, related_name="visits")
    channel = models.CharField(max_length=4, choices=Channel)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Random for a live visit. For a logged visit, a content hash that deduplicates imports.
    token = models.CharField(max_length=32, unique=True, editable=False)
    # The `Entry` and `Profile` at the start of the visit; see `entree.visits.references`.
    entry = models.JSONField(default=dict, blank=True)
    profile = models.JSONField(default=dict, blank=True)
    open_now = models.BooleanField(default=False)
    trains = models.BooleanField(default=True)
    # The caller's `Scope`; see `entree.visits.references`. NULL for the default.
    scope = models.JSONField(null=True, blank=True)
    # Of an `Enrollment` and a `Variant`. Not foreign keys, since their app is in a higher layer.
    enrollment_id = models.BigIntegerField(null=True, editable=False)
    variant_id = models.BigIntegerField(null=True, editable=False)

    objects: ClassVar[models.Manager[Visit]] = PublishedManager()
    with_staged: ClassVar[models.Manager[Visit]] = models.Manager()

    class Meta:
        indexes = [_index_non_null("enrollment_id", "visits_by_enrollment")]

    def __str__(self) -> str:
        return f"Visit {self.pk}"


class Event(models.Model):
    """One click and the screen that answered it. Events are append-only."""

    visit = models.ForeignKey(Visit, models.CASCADE, related_name="events", db_index=False)
    number = models.PositiveSmallIntegerField(help_text="Counts from 0 within the visit.")
    after = models.PositiveSmallIntegerField(
        null=True, blank=True, help_text="The event on whose screen this click was made."
    )
    action = models.CharField(
        max_length=12, choices=[(a.value, a.replace("_", " ").capitalize()) for a in Action]
    )
    restaurant = models.ForeignKey(
        Restaurant, models.PROTECT, null=True, blank=True, related_name="events"
    )
    tag = models.ForeignKey(
        Tag, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    removes = models.PositiveSmallIntegerField(null=True, blank=True)
    value = models.TextField(
        blank=True,
        default="",
        db_default="",
        help_text="The action's argument, such as a price level or a query.",
    )
    score = models.FloatField()
    undone = models.BooleanField(default=False)
    # Set when the visitor removes what this event taught. Their profile then ignores it.
    forgotten_at = models.DateTimeField(null=True, editable=False)
    key = models.CharField(max_length=100, blank=True, help_text="Makes a retry safe.")
    created_at = models.DateTimeField(default=timezone.now)

    # A serialized `Screen`; see `entree.visits.references`. NULL in an imported log.
    screen = models.JSONField(null=True, blank=True)
    # Not a foreign key: the value must survive the pruning of the `ModelVersion`.
    model_version = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["visit", "number"], name="one_click_a_turn")]
        indexes = [_index_non_null("tag", "by_tag")]

    def __str__(self) -> str:
        return f"{self.action} in visit {self.visit_id}"


class Feedback(models.Model):
    """A diner's later answer about the restaurant of `choice`. It is erased with the visit."""

    class Outcome(models.TextChoices):
        ENJOYED = "enjoyed"
        DISLIKED = "disliked"
        ABSENT = "absent", "Did not go"
        DISMISSED = "dismissed"

    ATTENDED = (Outcome.ENJOYED, Outcome.DISLIKED)

    choice = models.OneToOneField(Event, models.CASCADE, related_name="feedback")
    outcome = models.CharField(max_length=9, choices=Outcome)
    was_quiet = models.BooleanField(null=True, blank=True)
    answered_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.outcome} after event {self.choice_id}"


class ActionScore(models.Model):
    """Overrides `ENTREE_SCORES`. The next retrain applies it to the whole history."""

    action = models.CharField(
        max_length=12, unique=True, choices=[(a.value, a.title()) for a in THESIS_SCORES]
    )
    score = models.FloatField(validators=[MinValueValidator(-1), MaxValueValidator(1)])

    def __str__(self) -> str:
        return f"{self.action}: {self.score}"


class FailedSearch(models.Model):
    """A daily count of a search query with no result. It is not linked to a visitor."""

    city = models.ForeignKey(City, models.CASCADE, null=True, blank=True, related_name="+")
    day = models.DateField()
    words = models.CharField(max_length=100)
    count = models.PositiveIntegerField(default=1)

    class Meta:
        verbose_name_plural = "failed searches"
        indexes = [models.Index(fields=["day", "words"])]

    def __str__(self) -> str:
        return self.words


class DishRecommendation(models.Model):
    """The dishes that the API or a page suggested. `token` is its `recommendation_id`."""

    token = models.CharField(max_length=32, unique=True)
    restaurant = models.ForeignKey(Restaurant, models.CASCADE, related_name="+")
    # Each `Dish.key`, in the order shown. Unlike an id, a key survives a merge of restaurants.
    dish_keys = models.JSONField()
    visitor = models.ForeignKey(
        Visitor, models.CASCADE, null=True, related_name="dish_recommendations"
    )
    enrollment_id = models.BigIntegerField(null=True)  # as in `Visit`
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Dish recommendation {self.token}"


class Order(StagedModel):
    MARKED = "site-"  # the `ref` prefix of an order created by "I had this"

    restaurant = models.ForeignKey(Restaurant, models.PROTECT, related_name="orders")
    ref = models.CharField(max_length=100, help_text="Stops a second import or a retry.")
    visitor = models.ForeignKey(
        Visitor, models.SET_NULL, null=True, blank=True, related_name="orders"
    )
    placed_at = models.DateTimeField(default=timezone.now)
    suggestions = models.PositiveSmallIntegerField(
        null=True,
        editable=False,
        help_text="How many dishes were suggested before it. Unknown for past orders.",
    )
    total = models.DecimalField(max_digits=12, decimal_places=2, null=True, blank=True)
    cancelled_at = models.DateTimeField(null=True, blank=True)  # a cancelled order has no lines
    # What its `recommendation_id` names: a screen of a visit, or a list of dishes.
    visit = models.ForeignKey(
        Visit, models.SET_NULL, null=True, blank=True, related_name="orders", db_index=False
    )
    screen_number = models.PositiveSmallIntegerField(null=True, blank=True)
    dish_recommendation = models.ForeignKey(
        DishRecommendation, models.SET_NULL, null=True, blank=True, related_name="+", db_index=False
    )
    was_shown = models.BooleanField(
        null=True,
        help_text="Whether that recommendation held its restaurant, or any of its dishes.",
    )

    objects: ClassVar[models.Manager[Order]] = PublishedManager()
    with_staged: ClassVar[models.Manager[Order]] = models.Manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["restaurant", "ref"], name="ordered_once")]
        indexes = [
            models.Index(
                fields=["placed_at"],
                condition=models.Q(suggestions__isnull=False),
                name="orders_after_suggestions",
            ),
            _index_non_null("visit", "orders_by_visit"),
            _index_non_null("dish_recommendation", "orders_by_recommendation"),
        ]

    def __str__(self) -> str:
        return f"Order {self.ref}"


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    dish = models.ForeignKey(Dish, models.PROTECT, related_name="lines")
    quantity = models.PositiveIntegerField(default=1)
    suggested = models.BooleanField(default=False, db_default=False, editable=False)

    def __str__(self) -> str:
        return f"{self.quantity} × {self.dish}"
