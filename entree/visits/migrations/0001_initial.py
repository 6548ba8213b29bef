import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("catalogue", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ActionScore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("entry", "Entry"),
                            ("choose", "Choose"),
                            ("browse", "Browse"),
                            ("cheaper", "Cheaper"),
                            ("nicer", "Nicer"),
                            ("quieter", "Quieter"),
                            ("livelier", "Livelier"),
                            ("traditional", "Traditional"),
                            ("creative", "Creative"),
                            ("cuisine", "Cuisine"),
                            ("tag", "Tag"),
                            ("closer", "Closer"),
                        ],
                        max_length=12,
                        unique=True,
                    ),
                ),
                (
                    "score",
                    models.FloatField(
                        validators=[
                            django.core.validators.MinValueValidator(-1),
                            django.core.validators.MaxValueValidator(1),
                        ]
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "ref",
                    models.CharField(help_text="Stops a second import or a retry.", max_length=100),
                ),
                ("placed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "suggestions",
                    models.PositiveSmallIntegerField(
                        editable=False,
                        help_text="How many dishes were suggested before it. Unknown for past orders.",
                        null=True,
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalogue.batch",
                    ),
                ),
                (
                    "restaurant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="orders",
                        to="catalogue.restaurant",
                    ),
                ),
                (
                    "visitor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="orders",
                        to="accounts.visitor",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OrderLine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("quantity", models.PositiveIntegerField(default=1)),
                ("suggested", models.BooleanField(db_default=False, default=False, editable=False)),
                (
                    "dish",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="lines",
                        to="catalogue.dish",
                    ),
                ),
                (
                    "order",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lines",
                        to="visits.order",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Visit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "channel",
                    models.CharField(
                        choices=[("site", "Site"), ("api", "API"), ("log", "Imported log")],
                        max_length=4,
                    ),
                ),
                (
                    "started_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("token", models.CharField(editable=False, max_length=32, unique=True)),
                ("entry", models.JSONField(blank=True, default=dict)),
                ("profile", models.JSONField(blank=True, default=dict)),
                ("open_now", models.BooleanField(default=False)),
                ("trains", models.BooleanField(default=True)),
                (
                    "batch",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalogue.batch",
                    ),
                ),
                (
                    "city",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="visits",
                        to="catalogue.city",
                    ),
                ),
                (
                    "visitor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="visits",
                        to="accounts.visitor",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "number",
                    models.PositiveSmallIntegerField(help_text="Counts from 0 within the visit."),
                ),
                (
                    "after",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="The event on whose screen this click was made.",
                        null=True,
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("cheaper", "Cheaper"),
                            ("nicer", "Nicer"),
                            ("quieter", "Quieter"),
                            ("livelier", "Livelier"),
                            ("traditional", "Traditional"),
                            ("creative", "Creative"),
                            ("browse", "Browse"),
                            ("cuisine", "Cuisine"),
                            ("tag", "Tag"),
                            ("closer", "Closer"),
                            ("entry", "Entry"),
                            ("choose", "Choose"),
                            ("undo", "Undo"),
                            ("remove", "Remove"),
                        ],
                        max_length=12,
                    ),
                ),
                ("removes", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("score", models.FloatField()),
                ("undone", models.BooleanField(default=False)),
                (
                    "key",
                    models.CharField(blank=True, help_text="Makes a retry safe.", max_length=100),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("screen", models.JSONField(blank=True, null=True)),
                ("model_version", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "restaurant",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="catalogue.restaurant",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="catalogue.tag",
                    ),
                ),
                (
                    "visit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="visits.visit",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FailedSearch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("words", models.CharField(max_length=100)),
                ("count", models.PositiveIntegerField(default=1)),
                (
                    "city",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalogue.city",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "failed searches",
                "indexes": [
                    models.Index(fields=["day", "words"], name="visits_fail_day_5fc3f7_idx")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="order",
            index=models.Index(
                condition=models.Q(("suggestions__isnull", False)),
                fields=["placed_at"],
                name="orders_after_suggestions",
            ),
        ),
        migrations.AddConstraint(
            model_name="order",
            constraint=models.UniqueConstraint(fields=("restaurant", "ref"), name="ordered_once"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("tag__isnull", False)), fields=["tag"], name="by_tag"
            ),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("visit", "number"), name="one_click_a_turn"),
        ),
    ]
