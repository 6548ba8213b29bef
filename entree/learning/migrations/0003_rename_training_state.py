from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0001_initial"),
        ("learning", "0002_first_timers"),
    ]

    operations = [
        migrations.RenameModel(
            old_name="Training",
            new_name="TrainingState",
        ),
    ]
