from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from entree.catalogue.models import City, Restaurant


class DailyStatistics(models.Model):
    """One count over the visits that began on `day` (UTC). Derived; a day is replaced whole."""

    class Metric(models.TextChoices):
        # Each visit counts under exactly one of the first three, by `screen_count`.
        CHOSE = "chose"  # also by the chosen `restaurant`
        LEFT = "left"
        IN_PROGRESS = "in_progress"
        LEFT_AT = "left_at"  # visits, by the top `restaurant` of the last screen
        SHOWN = "shown"  # visits on this site, by each `restaurant` on their screens
        DEAD_END = "dead_end"  # events, by `action`

    day = models.DateField(db_index=True)
    city = models.ForeignKey(City, models.CASCADE, related_name="+")
    is_logged = models.BooleanField(help_text="The visits come from an imported log.")
    model_version = models.PositiveIntegerField(help_text="Of the first screen; 0 for no model.")
    metric = models.CharField(max_length=11, choices=Metric)
    screen_count = models.PositiveIntegerField(default=0)
    action = models.CharField(max_length=20, blank=True)
    # No constraint: a stored screen may name a restaurant that has since been deleted.
    restaurant = models.ForeignKey(
        Restaurant,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )
    count = models.PositiveIntegerField()

    class Meta:
        verbose_name_plural = "daily statistics"
        permissions = [("view_dashboard", "Can view the dashboard")]
        indexes = [
            models.Index(fields=["metric", "is_logged", "city", "day"]),
            models.Index(fields=["restaurant", "metric", "day"]),
        ]

    def __str__(self) -> str:
        return f"{self.metric} on {self.day}: {self.count}"


class StaleDay(models.Model):
    """Marks a day whose `DailyStatistics` must be recomputed. A day may have several marks."""

    day = models.DateField(db_index=True)

    def __str__(self) -> str:
        return str(self.day)


class Watermark(models.Model):
    """A single row. Events up to `event_id` are counted, or their days are marked stale."""

    event_id = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Event {self.event_id}"


class Proposal(models.Model):
    """A set of similar names. A dismissed set is kept, so that it is not proposed again."""

    class Subject(models.TextChoices):
        TAGS = "tags"
        CATEGORIES = "categories", "Menu categories"

    class Kind(models.IntegerChoices):
        MERGE = 1, "Probably the same"
        GROUP = 2, "Alike"
        SPELLING = 3, "Spelling"

    subject = models.CharField(max_length=10, choices=Subject)
    kind = models.PositiveSmallIntegerField(choices=Kind)
    name = models.CharField(max_length=120, help_text="Proposed for them all.")
    members = models.JSONField(help_text="Ids, the leader first.")
    dismissed = models.BooleanField(default=False)

    class Meta:
        ordering = ["kind", "pk"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()}: {self.name}"


class Merge(models.Model):
    """A merge of catalogue rows. Its `changes` are the undo log."""

    class Kind(models.TextChoices):
        """Each value is the `model_name` of a catalogue model."""

        RESTAURANT = "restaurant", "Restaurants"
        CITY = "city", "Cities"
        TAG = "tag", "Tags"
        CATEGORY = "category", "Menu categories"

    class Status(models.TextChoices):
        INCOMPLETE = "incomplete"  # running, or interrupted while merging or undoing
        MERGED = "merged"
        UNDONE = "undone"

    kind = models.CharField(max_length=10, choices=Kind)
    # Not foreign keys: `kind` selects the table, and most duplicates are deleted.
    kept_id = models.BigIntegerField()
    duplicate_ids = models.JSONField()
    summary = models.TextField()
    status = models.CharField(max_length=10, choices=Status, default=Status.INCOMPLETE)
    merged_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.summary


class MergeChange(models.Model):
    """One write of a merge, to a batch of rows of one model."""

    class Operation(models.TextChoices):
        CREATE = "create"  # data: {"ids"}
        UPDATE = "update"  # data: {"ids", "old", "new"}
        DELETE = "delete"  # data: {"rows"}, from Django's "python" serializer

    merge = models.ForeignKey(Merge, models.CASCADE, related_name="changes")
    model_label = models.CharField(max_length=100)
    operation = models.CharField(max_length=6, choices=Operation)
    data = models.JSONField(encoder=DjangoJSONEncoder)

    def __str__(self) -> str:
        return f"{self.operation} {self.model_label}"


class FormSubmission(models.Model):
    """The idempotency key of a saved admin form. Kept for a week."""

    digest = models.CharField(max_length=64, primary_key=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.digest


class StoredReport(models.Model):
    """A cached report that is too large for a request to compute; see `reports`."""

    call = models.CharField(max_length=500, unique=True)  # the function's path and its arguments
    data = models.JSONField()
    computed_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.call
