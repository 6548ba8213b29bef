import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("catalogue", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("event", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="LastShown",
            fields=[
                (
                    "restaurant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="catalogue.restaurant",
                    ),
                ),
                ("day", models.DateField()),
            ],
            options={
                "verbose_name": "last showing",
            },
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        choices=[("tags", "Tags"), ("categories", "Menu categories")], max_length=10
                    ),
                ),
                (
                    "kind",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "Probably the same"), (2, "Alike"), (3, "Spelling")]
                    ),
                ),
                ("name", models.CharField(help_text="Proposed for them all.", max_length=120)),
                ("members", models.JSONField(help_text="Ids, the leader first.")),
                ("dismissed", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["kind", "pk"],
            },
        ),
        migrations.CreateModel(
            name="StaleBlock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("block", models.BigIntegerField()),
                (
                    "batch",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="catalogue.batch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("block", models.BigIntegerField(db_index=True)),
                ("day", models.DateField()),
                (
                    "version",
                    models.IntegerField(help_text="0: no model. −1: an imported log.", null=True),
                ),
                ("visits", models.PositiveIntegerField()),
                ("choices", models.PositiveIntegerField()),
                (
                    "screens",
                    models.PositiveIntegerField(
                        help_text="Summed over the visits that end in a choice."
                    ),
                ),
                ("details", models.BinaryField()),
                (
                    "city",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Empty: all.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="catalogue.city",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "tallies",
                "permissions": [("view_dashboard", "Can view the dashboard")],
                "indexes": [
                    models.Index(
                        fields=["city", "day", "block", "visits", "choices", "screens"],
                        name="curation_ta_city_id_b76a60_idx",
                    )
                ],
            },
        ),
    ]
