from typing import Any

from django.db import migrations


def close_parenthesis(apps: Any, schema_editor: Any) -> None:
    """Entrée's feature 122 is truncated in the source data. The tag's key does not change."""
    tags = apps.get_model("catalogue", "Tag")._base_manager.using(schema_editor.connection.alias)
    tags.filter(name="Italian (North").update(name="Italian (North)")


class Migration(migrations.Migration):
    dependencies = [("catalogue", "0004_aliases_of_renamed_refs")]

    operations = [migrations.RunPython(close_parenthesis, migrations.RunPython.noop)]
