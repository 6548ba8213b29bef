from typing import Any

from django.db import migrations


def create_aliases(apps: Any, schema_editor: Any) -> None:
    """Earlier releases renamed a ref to `ref~former-slug` in a city merge, and stored no alias."""
    database = schema_editor.connection.alias
    restaurants = apps.get_model("catalogue", "Restaurant")._base_manager.using(database)
    city_aliases = apps.get_model("catalogue", "CityAlias")._base_manager.using(database)
    aliases = apps.get_model("catalogue", "RestaurantAlias")._base_manager.using(database)
    former_slugs = set(city_aliases.values_list("city", "slug"))
    for pk, city_id, ref in restaurants.filter(ref__contains="~").values_list("pk", "city", "ref"):
        ref, _, slug = ref.rpartition("~")
        while ref and (city_id, slug) in former_slugs:
            aliases.get_or_create(city_slug=slug, ref=ref, defaults={"restaurant_id": pk})
            ref, _, slug = ref.rpartition("~")


class Migration(migrations.Migration):
    dependencies = [("catalogue", "0003_tombstones_and_aliases")]

    operations = [migrations.RunPython(create_aliases, migrations.RunPython.noop)]
