from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("visits", "0003_event_forgotten_at"),
    ]

    operations = [
        migrations.AlterField(
            model_name="actionscore",
            name="action",
            field=models.CharField(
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
                    ("query", "Query"),
                ],
                max_length=12,
                unique=True,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="action",
            field=models.CharField(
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
                    ("clear", "Clear"),
                    ("price", "Price"),
                    ("open_now", "Open now"),
                    ("query", "Query"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="value",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                help_text="The action's argument, such as a price level or a query.",
            ),
        ),
    ]
