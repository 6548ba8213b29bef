from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="restaurant",
            name="menu_revision",
            field=models.IntegerField(db_default=0, default=0, editable=False),
        ),
    ]
