"""Stored model versions, and the state of each city's retraining."""

from django.db import models

from entree.catalogue.models import City


class ModelKind(models.TextChoices):
    RESTAURANTS = "restaurants"
    DISHES = "dishes"


class ModelVersion(models.Model):
    """The result of one retrain of one city. Its arrays hold no row for any person."""

    class Status(models.TextChoices):
        LIVE = "live"
        RETIRED = "retired"
        WAITING = "waiting", "Waiting for the rollback to be released"
        SUPERSEDED = "superseded", "Superseded before it served"
        REJECTED = "rejected", "Failed its checks"
        CORRUPT = "corrupt"

    city = models.ForeignKey(City, models.CASCADE, related_name="model_versions")
    kind = models.CharField(max_length=12, choices=ModelKind)
    status = models.CharField(max_length=10, choices=Status)
    held = models.BooleanField(default=False, help_text="Rolled back to; no retrain replaces it.")
    created_at = models.DateTimeField(auto_now_add=True)
    promoted_at = models.DateTimeField("last went live", null=True, blank=True)
    reason = models.TextField(blank=True, help_text="What its checks found.")
    figures = models.JSONField(default=dict, blank=True)
    arrays = models.BinaryField()
    # The part that other cities may start from, and the visitors behind it; see `sharing`.
    shared_arrays = models.BinaryField(null=True)
    visitor_count = models.PositiveIntegerField(default=0, db_default=0, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["city", "kind"], condition=models.Q(status="live"), name="one_live_model"
            )
        ]

    def __str__(self) -> str:
        return f"{self.city.name} {self.kind}, version {self.pk}"


class TrainingState(models.Model):
    """The progress and the tuned settings of one kind of model in one city."""

    class State(models.TextChoices):
        IDLE = "idle"
        QUEUED = "queued"
        RUNNING = "running"
        FAILED = "failed"

    city = models.ForeignKey(City, models.CASCADE, related_name="trainings")
    kind = models.CharField(max_length=12, choices=ModelKind)
    state = models.CharField(max_length=10, choices=State, default=State.IDLE, editable=False)
    message = models.TextField(blank=True, editable=False)
    changed_at = models.DateTimeField(auto_now=True)
    seconds = models.FloatField(default=0, editable=False, help_text="How long the last run took.")
    # The primary key of the newest event or order line when the last run started.
    seen_until = models.BigIntegerField(default=0, editable=False)
    settings = models.JSONField(
        default=dict, blank=True, help_text="Stored by `entree tune`; overrides the defaults."
    )
    # A `LearningCurve` as a dict, or {"error": message}; see `curves`.
    curve = models.JSONField(null=True, editable=False)
    curve_measured_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "model"
        constraints = [models.UniqueConstraint(fields=["city", "kind"], name="one_training")]

    def __str__(self) -> str:
        return f"{self.city.name} {self.kind}"
