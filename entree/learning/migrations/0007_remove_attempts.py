"""The task queue now counts the attempts of every task."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("learning", "0006_dish_model_format")]

    operations = [migrations.RemoveField("trainingstate", "attempts")]
