import hashlib
from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from entree.visits.models import Order

MIGRATION = import_module("entree.visits.migrations.0005_keyed_order_refs")
ORDERS = "time,customer,restaurant,dish\n2024-01-13 20:00,c1,k1,Dal\n"
UNKEYED_REF = hashlib.sha256(b"2024-01-13 20:00:00 c1 [('dal', 1)]").hexdigest()[:24] + "-1"


def test_derived_ref_is_keyed_and_matches_a_migrated_one(run_import, restaurant):
    run_import("orders", ORDERS)
    keyed_ref = Order.objects.get().ref
    assert keyed_ref != UNKEYED_REF

    Order.objects.update(ref=UNKEYED_REF)
    Order.objects.create(restaurant=restaurant, ref="A-1042")
    MIGRATION.rekey_order_refs(apps, SimpleNamespace(connection=connection))
    run_import("orders", ORDERS)
    assert sorted(Order.objects.values_list("ref", flat=True)) == sorted([keyed_ref, "A-1042"])
