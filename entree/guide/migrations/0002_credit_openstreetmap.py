from typing import Any

from django.db import migrations


def credit_openstreetmap(apps: Any, schema_editor: Any) -> None:
    """Earlier releases did not record an import's source, but OpenStreetMap's ids identify it."""
    restaurants = apps.get_model("catalogue", "Restaurant")._base_manager
    if restaurants.filter(ref__regex=r"^(node|way|relation)-?[0-9]+$").exists():
        apps.get_model("guide", "DataSource")._base_manager.create(
            name="OpenStreetMap",
            attribution="© OpenStreetMap contributors",
            url="https://www.openstreetmap.org/copyright",
            licence="ODbL",
            licence_url="https://opendatacommons.org/licenses/odbl/",
        )


class Migration(migrations.Migration):
    dependencies = [("guide", "0001_initial")]
    operations = [migrations.RunPython(credit_openstreetmap, migrations.RunPython.noop)]
