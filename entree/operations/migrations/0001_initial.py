from django.db import migrations, models

import entree.operations.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Secret",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("value", models.TextField(default=entree.operations.models.generate_secret)),
            ],
        ),
    ]
