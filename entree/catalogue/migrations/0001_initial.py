import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import entree.catalogue.models.cities
import entree.catalogue.models.revisions


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=200)),
                ("started_at", models.DateTimeField(auto_now_add=True)),
                ("published_at", models.DateTimeField(blank=True, db_index=True, null=True)),
            ],
            options={
                "verbose_name_plural": "batches",
            },
        ),
        migrations.CreateModel(
            name="ShippedName",
            fields=[
                ("key", models.CharField(max_length=400, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Category",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("key", models.CharField(editable=False, max_length=400, unique=True)),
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
            ],
            options={
                "verbose_name_plural": "categories",
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CategoryAlias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("key", models.CharField(editable=False, max_length=400, unique=True)),
                (
                    "category",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="catalogue.category",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "category aliases",
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="City",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                (
                    "slug",
                    models.SlugField(
                        max_length=140,
                        unique=True,
                        validators=[entree.catalogue.models.cities.validate_city_slug],
                    ),
                ),
                (
                    "region",
                    models.CharField(blank=True, help_text="State or province.", max_length=80),
                ),
                ("country", models.CharField(blank=True, max_length=80)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("own", "Your own data"),
                            ("entree", "The Entrée guide of the 1990s"),
                            ("sample", "Invented sample"),
                        ],
                        default="own",
                        max_length=10,
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        blank=True,
                        max_length=60,
                        validators=[entree.catalogue.models.cities.validate_time_zone],
                    ),
                ),
                ("usual_prices", models.JSONField(default=dict, editable=False)),
                ("size", models.PositiveIntegerField(default=0, editable=False)),
                ("latitude", models.FloatField(editable=False, null=True)),
                ("longitude", models.FloatField(editable=False, null=True)),
                (
                    "revision",
                    models.IntegerField(
                        default=entree.catalogue.models.revisions.generate_revision, editable=False
                    ),
                ),
                (
                    "model_revision",
                    models.IntegerField(
                        default=entree.catalogue.models.revisions.generate_revision, editable=False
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
            ],
            options={
                "verbose_name_plural": "cities",
                "ordering": ["name", "pk"],
            },
        ),
        migrations.CreateModel(
            name="CityAlias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("slug", models.SlugField(blank=True, max_length=140)),
                (
                    "city",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="catalogue.city",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "city aliases",
            },
        ),
        migrations.CreateModel(
            name="Restaurant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        max_length=120,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.~-]*\\Z", "Use letters, digits, dots and hyphens."
                            )
                        ],
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "chain",
                    models.CharField(
                        blank=True,
                        help_text="Left empty, places of one name are one chain.",
                        max_length=200,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("hidden", "Hidden"),
                            ("closed", "Closed for good"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("description", models.TextField(blank=True, max_length=2000)),
                (
                    "price",
                    models.FloatField(
                        blank=True,
                        help_text="1 is $ and 4 is $$$$; 1.7 is the lower end of $$.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.5),
                            django.core.validators.MaxValueValidator(4.5),
                        ],
                    ),
                ),
                (
                    "price_label",
                    models.CharField(blank=True, help_text="As diners see it.", max_length=40),
                ),
                (
                    "rating",
                    models.FloatField(
                        blank=True,
                        help_text="Out of 5.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(5),
                        ],
                    ),
                ),
                (
                    "rating_label",
                    models.CharField(blank=True, help_text="Such as an award.", max_length=60),
                ),
                (
                    "liveliness",
                    models.FloatField(
                        blank=True,
                        help_text="0 to 1. Overrides what the tags say.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "creativity",
                    models.FloatField(
                        blank=True,
                        help_text="0 to 1. Overrides what the tags say.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                ("address", models.CharField(blank=True, max_length=300)),
                (
                    "latitude",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-90),
                            django.core.validators.MaxValueValidator(90),
                        ],
                    ),
                ),
                (
                    "longitude",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-180),
                            django.core.validators.MaxValueValidator(180),
                        ],
                    ),
                ),
                (
                    "hours",
                    models.CharField(
                        blank=True,
                        help_text="As in OpenStreetMap: Mo-Fr 11:30-22:00; Su off",
                        max_length=500,
                    ),
                ),
                ("phone", models.CharField(blank=True, max_length=60)),
                (
                    "website",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                    ),
                ),
                (
                    "booking_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                    ),
                ),
                (
                    "photo_url",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[django.core.validators.URLValidator(schemes=["http", "https"])],
                    ),
                ),
                ("imported", models.JSONField(default=dict, editable=False)),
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
                        related_name="restaurants",
                        to="catalogue.city",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="catalogue.restaurant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dish",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("key", models.CharField(editable=False, max_length=600)),
                ("description", models.TextField(blank=True, max_length=2000)),
                (
                    "price",
                    models.DecimalField(
                        blank=True,
                        decimal_places=2,
                        max_digits=12,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                ("currency", models.CharField(blank=True, max_length=8)),
                ("available", models.BooleanField(default=True)),
                ("imported", models.JSONField(default=dict, editable=False)),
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
                    "category",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="dishes",
                        to="catalogue.category",
                    ),
                ),
                (
                    "restaurant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dishes",
                        to="catalogue.restaurant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "dishes",
            },
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("key", models.CharField(editable=False, max_length=400, unique=True)),
                (
                    "facet",
                    models.CharField(
                        choices=[
                            ("cuisine", "Cuisine"),
                            ("style", "Style"),
                            ("atmosphere", "Atmosphere"),
                            ("occasion", "Occasion"),
                            ("diet", "Diet"),
                            ("access", "Access"),
                            ("amenity", "Amenity"),
                            ("drinks", "Drinks"),
                            ("hours", "Hours"),
                            ("location", "Location"),
                            ("caveat", "Caveat"),
                            ("other", "Other"),
                            ("grade", "Grade"),
                            ("noise", "Noise"),
                        ],
                        default="other",
                        max_length=12,
                    ),
                ),
                (
                    "names_a_cuisine",
                    models.BooleanField(
                        default=False,
                        help_text="For a tag of another facet that also says what a place serves.",
                    ),
                ),
                (
                    "liveliness",
                    models.FloatField(
                        default=0,
                        help_text="From −1 (hushed) to 1 (loud).",
                        validators=[
                            django.core.validators.MinValueValidator(-1),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "creativity",
                    models.FloatField(
                        default=0,
                        help_text="From −1 (classic) to 1 (inventive).",
                        validators=[
                            django.core.validators.MinValueValidator(-1),
                            django.core.validators.MaxValueValidator(1),
                        ],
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
                    "related",
                    models.ManyToManyField(
                        blank=True, to="catalogue.tag", verbose_name="related cuisines"
                    ),
                ),
            ],
            options={
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RestaurantTag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "restaurant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="catalogue.restaurant",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="catalogue.tag"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="restaurant",
            name="tags",
            field=models.ManyToManyField(
                blank=True,
                related_name="restaurants",
                through="catalogue.RestaurantTag",
                to="catalogue.tag",
            ),
        ),
        migrations.CreateModel(
            name="DishTag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "dish",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="catalogue.dish",
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="catalogue.tag"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="dish",
            name="tags",
            field=models.ManyToManyField(
                blank=True, related_name="dishes", through="catalogue.DishTag", to="catalogue.tag"
            ),
        ),
        migrations.CreateModel(
            name="TagAlias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                ("key", models.CharField(editable=False, max_length=400, unique=True)),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="catalogue.tag",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "tag aliases",
                "ordering": ["key"],
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="restauranttag",
            constraint=models.UniqueConstraint(fields=("restaurant", "tag"), name="tagged_once"),
        ),
        migrations.AddConstraint(
            model_name="restaurant",
            constraint=models.UniqueConstraint(fields=("city", "ref"), name="one_ref_per_city"),
        ),
        migrations.AddConstraint(
            model_name="dishtag",
            constraint=models.UniqueConstraint(fields=("dish", "tag"), name="dish_tagged_once"),
        ),
        migrations.AddConstraint(
            model_name="dish",
            constraint=models.UniqueConstraint(fields=("restaurant", "key"), name="dish_once"),
        ),
    ]
