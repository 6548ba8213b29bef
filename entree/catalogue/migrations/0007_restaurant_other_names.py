from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0006_synonym"),
    ]

    operations = [
        migrations.AddField(
            model_name="restaurant",
            name="other_names",
            field=models.CharField(
                blank=True,
                db_default="",
                help_text="Found by search, such as a translation.",
                max_length=400,
            ),
        ),
    ]
