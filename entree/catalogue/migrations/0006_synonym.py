from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0005_balance_tag_name"),
    ]

    operations = [
        migrations.CreateModel(
            name="Synonym",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "phrase",
                    models.CharField(help_text="What diners type.", max_length=80, unique=True),
                ),
                (
                    "meaning",
                    models.CharField(
                        help_text="A phrase that is already understood, such as a tag or “cheap”.",
                        max_length=80,
                    ),
                ),
            ],
            options={
                "ordering": ["phrase"],
            },
        ),
    ]
