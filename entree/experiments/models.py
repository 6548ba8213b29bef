"""Experiments, their variants, and the visitors enrolled in them."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.models import City
from entree.catalogue.models.restaurants import validate_http_url
from entree.learning.models import ModelVersion

PARTICIPANT_PLACEHOLDER = "{participant}"


class Experiment(models.Model):
    name = models.SlugField(unique=True, help_text="Such as spring-test. The API reports it.")
    city = models.ForeignKey(City, models.CASCADE, related_name="experiments")
    min_effect = models.PositiveSmallIntegerField(
        "smallest effect of interest",
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="In percent of the control's value. It sets how many visitors are needed.",
    )
    consent_text = models.TextField(
        blank=True,
        max_length=20_000,
        help_text="Makes this a study: only those who open its link and agree take part.",
    )
    questionnaire_url = models.CharField(
        "questionnaire URL",
        max_length=500,
        blank=True,
        validators=[validate_http_url],
        help_text=f"Where a study's participant goes after choosing. {PARTICIPANT_PLACEHOLDER} "
        "stands for their code.",
    )
    started_at = models.DateTimeField(default=timezone.now, editable=False)
    ended_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["city"], condition=models.Q(ended_at=None), name="one_running_experiment"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_study(self) -> bool:
        return bool(self.consent_text)

    @property
    def study_path(self) -> str:
        return reverse("study", args=[self.name])


class Variant(models.Model):
    """One arm of an experiment. The first, by primary key, is the control."""

    class Kind(models.TextChoices):
        LIVE = "live", "The live ranking"
        POPULARITY = "popularity", "The most chosen restaurants, and the best-selling dishes"
        THESIS = "thesis", "The thesis's resta_sim, reranked by LightFM"
        NO_DISHES = "no_dishes", "The live ranking, with no dish suggestions"
        VERSION = "version", "Another model version"

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="variants")
    name = models.CharField(max_length=40)
    kind = models.CharField(max_length=12, choices=Kind)
    # Keeps the version from being pruned. Cleared when the experiment ends.
    model_version = models.ForeignKey(
        ModelVersion, models.SET_NULL, null=True, blank=True, related_name="variants"
    )

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Enrollment(models.Model):
    """The unit of assignment and analysis: a visitor, or else one anonymous visit to the API.

    Visits and dish recommendations refer to it by `enrollment_id`.
    """

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="enrollments")
    variant = models.ForeignKey(Variant, models.CASCADE, related_name="+")
    visitor = models.ForeignKey(Visitor, models.CASCADE, null=True, related_name="enrollments")
    participant_code = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=timezone.now)  # in a study, the time of consent

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["experiment", "visitor"], name="enrolled_once")
        ]

    def __str__(self) -> str:
        return f"Enrollment {self.pk}"
