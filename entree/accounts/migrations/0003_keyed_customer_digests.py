"""Replace each customer's unkeyed SHA-256 digest by its HMAC under the customer key."""

import hmac
from itertools import batched
from typing import Any

from django.conf import settings
from django.db import migrations

_BATCH_SIZE = 1000


def rekey_customers(apps: Any, schema_editor: Any) -> None:
    visitors = apps.get_model("accounts", "Visitor")._base_manager
    rows = visitors.using(schema_editor.connection.alias).filter(kind="customer")
    for batch in batched(rows.values_list("key", "pk"), _BATCH_SIZE, strict=False):
        secret = str(settings.ENTREE_CUSTOMER_KEY).encode()
        updates = [(hmac.digest(secret, key.encode(), "sha256").hex(), pk) for key, pk in batch]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany('UPDATE accounts_visitor SET "key" = %s WHERE id = %s', updates)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_erasures_and_confirmation")]

    operations = [migrations.RunPython(rekey_customers)]
