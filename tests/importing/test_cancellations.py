from io import StringIO

import pytest
from django.core.management import call_command

from entree.imports.models import ImportRun
from entree.visits.models import Order
from tests.importing.helpers import list_baskets

HEADER = "order,time,dish,qty,status\n"
SALES = "1,2024-01-13 20:00,Dal,2,paid\n1,2024-01-13 20:00,Naan,1,paid\n"
OTHER_SALE = "2,2024-01-13 21:00,Dal,1,paid\n"
BASKETS = [[("Dal", 2), ("Naan", 1)], [("Dal", 1)]]


@pytest.fixture
def import_orders(run_import, restaurant):
    return lambda rows, header=HEADER: run_import("orders", header + rows, "--restaurant", "Kai")


@pytest.mark.parametrize(
    ("rows", "expected_basket"),
    [
        (SALES.replace("paid", "cancelled") + OTHER_SALE, []),
        ("1,2024-01-13 20:30,,,cancelled\n", []),
        (SALES.replace("1,paid", "1,voided"), [("Dal", 2)]),
        ("1,2024-01-13 20:30,Dal,-2,refunded\n", [("Naan", 1)]),
    ],
    ids=["every line", "no dish", "one line", "refund"],
)
def test_later_file_cancels_stored_lines(import_orders, restaurant, rows, expected_basket):
    import_orders(SALES + OTHER_SALE)
    restaurant.refresh_from_db()
    menu_revision = restaurant.menu_revision
    assert "0 created, 1 changed" in import_orders(rows)
    assert "0 created, 0 changed" in import_orders(rows)
    assert "0 created, 0 changed" in import_orders(SALES)
    assert list_baskets() == [expected_basket, [("Dal", 1)]]
    assert bool(Order.objects.get(ref="1").cancelled_at) == (not expected_basket)
    restaurant.refresh_from_db()
    assert restaurant.menu_revision != menu_revision


def test_revert_restores_cancelled_order(import_orders):
    import_orders(SALES + OTHER_SALE)
    import_orders(SALES.replace("paid", "cancelled"))
    call_command("revert_import", ImportRun.objects.first().pk, stdout=StringIO())
    assert list_baskets() == BASKETS
    assert not Order.objects.exclude(cancelled_at=None).exists()


def test_cancelled_order_with_reused_number_leaves_stored_order(import_orders):
    import_orders(SALES + OTHER_SALE)
    import_orders("1,2024-01-14 20:00,Dal,2,cancelled\n" + OTHER_SALE)
    assert list_baskets() == BASKETS


def test_later_file_cancels_order_without_id(import_orders):
    header, sales = "time,dish,qty,status\n", SALES.replace("1,2024", "2024")
    import_orders(sales, header)
    import_orders(sales.replace("paid", "cancelled"), header)
    assert list_baskets() == [[]]
