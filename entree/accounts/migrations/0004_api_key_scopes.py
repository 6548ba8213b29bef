from typing import Any

from django.db import migrations, models


def grant_former_rights(apps: Any, schema_editor: Any) -> None:
    """Existing keys keep what they could do, and do not gain write access to the catalogue."""
    apps.get_model("accounts", "ApiKey").objects.update(scopes=["customers", "orders"])


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_keyed_customer_digests")]

    operations = [
        migrations.AddField("apikey", "scopes", models.JSONField(blank=True, default=list)),
        migrations.RunPython(grant_former_rights, migrations.RunPython.noop),
    ]
