from django.db import migrations, models

import entree.catalogue.models.revisions


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0009_restaurant_photo_key"),
    ]

    operations = [
        migrations.CreateModel(
            name="CityChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("city_id", models.BigIntegerField()),
                ("previous_revision", models.IntegerField()),
                ("revision", models.IntegerField()),
                ("restaurant_ids", models.JSONField()),
            ],
        ),
        migrations.AddField(
            model_name="city",
            name="vocabulary_revision",
            field=models.IntegerField(
                default=entree.catalogue.models.revisions.generate_revision, editable=False
            ),
        ),
        migrations.AddIndex(
            model_name="restaurant",
            index=models.Index(fields=["latitude"], name="restaurant_latitude"),
        ),
    ]
