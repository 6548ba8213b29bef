import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalogue", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("restaurants", "Restaurants"), ("dishes", "Dishes")],
                        max_length=12,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("live", "Live"),
                            ("retired", "Retired"),
                            ("waiting", "Waiting for the rollback to be released"),
                            ("rejected", "Failed its checks"),
                            ("corrupt", "Corrupt"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "held",
                    models.BooleanField(
                        default=False, help_text="Rolled back to; no retrain replaces it."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("reason", models.TextField(blank=True, help_text="What its checks found.")),
                ("figures", models.JSONField(blank=True, default=dict)),
                ("arrays", models.BinaryField()),
                (
                    "city",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_versions",
                        to="catalogue.city",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("status", "live")),
                        fields=("city", "kind"),
                        name="one_live_model",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Training",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("restaurants", "Restaurants"), ("dishes", "Dishes")],
                        max_length=12,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("idle", "Idle"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("failed", "Failed"),
                        ],
                        default="idle",
                        editable=False,
                        max_length=10,
                    ),
                ),
                ("message", models.TextField(blank=True, editable=False)),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "seconds",
                    models.FloatField(
                        default=0, editable=False, help_text="How long the last run took."
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0, editable=False)),
                ("seen_until", models.BigIntegerField(default=0, editable=False)),
                (
                    "settings",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text="Stored by `entree tune`; overrides the defaults.",
                    ),
                ),
                (
                    "city",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trainings",
                        to="catalogue.city",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("city", "kind"), name="one_training")
                ],
            },
        ),
    ]
