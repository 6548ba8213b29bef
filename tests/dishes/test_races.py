"""Two requests at the same moment, each on a connection of its own."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from entree.accounts.services import ensure_visitor
from entree.dining.menu.services import OrderInput, mark_dish, record_orders
from entree.visits.models import OrderLine

pytestmark = pytest.mark.django_db(transaction=True)


def run_concurrently(work):
    barrier = Barrier(2)

    def run_in_thread(_):
        barrier.wait()
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run_in_thread, range(2)))


def test_record_orders_stores_concurrent_retry_once(restaurant):
    batch = [
        OrderInput(str(n), restaurant.public_id, timezone.now(), "ann", [("Dosa", 1)])
        for n in range(20)
    ]
    assert sorted(run_concurrently(lambda: record_orders(batch).stored)) == [0, 20]
    assert OrderLine.objects.count() == 20


def test_mark_dish_stores_concurrent_double_tap_once(restaurant):
    visitor, dish = ensure_visitor("browser", "cookie"), restaurant.dishes.first()
    run_concurrently(lambda: mark_dish(visitor, restaurant, dish.pk, ()))
    assert OrderLine.objects.count() == 1
