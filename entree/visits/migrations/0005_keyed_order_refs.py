"""Key the refs that imports derived from an order's content, which includes its customer's id."""

import hmac
from itertools import batched
from typing import Any

from django.conf import settings
from django.db import migrations

_DIGEST_LENGTH = 24
# A digest and a counter, before any suffix from a second day ("@") or from a merge ("~").
_DERIVED_REF = r"^[0-9a-f]{24}-[1-9][0-9]*([@~]|$)"
_BATCH_SIZE = 1000


def rekey_order_refs(apps: Any, schema_editor: Any) -> None:
    orders = apps.get_model("visits", "Order")._base_manager.using(schema_editor.connection.alias)
    rows = orders.filter(ref__regex=_DERIVED_REF).values_list("ref", "pk")
    for batch in batched(rows, _BATCH_SIZE, strict=False):
        secret, updates = str(settings.ENTREE_CUSTOMER_KEY).encode(), []
        for ref, pk in batch:
            digest = hmac.digest(secret, ref[:_DIGEST_LENGTH].encode(), "sha256").hex()
            updates.append((digest[:_DIGEST_LENGTH] + ref[_DIGEST_LENGTH:], pk))
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE visits_order SET ref = %s WHERE id = %s", updates)


class Migration(migrations.Migration):
    dependencies = [("visits", "0004_query_events")]

    operations = [migrations.RunPython(rekey_order_refs)]
