from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0010_change_journal"),
    ]

    operations = [
        migrations.AddField(
            model_name="dish",
            name="is_minimum_price",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Shown as “from €9”, for a dish in several sizes.",
                verbose_name="price is a minimum",
            ),
        ),
    ]
