from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("learning", "0007_remove_attempts")]

    operations = [migrations.AlterModelOptions("trainingstate", {"verbose_name": "model"})]
