"""Stage three months of simulated visits and orders."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from random import Random

import numpy as np
from django.utils import timezone

from entree.accounts.models import Visitor
from entree.catalogue.models import Batch
from entree.common.db import insert_rows
from entree.imports.datasets.sample.generation import SampleRestaurant
from entree.imports.datasets.sample.simulation import CitySimulator, SampleDiner
from entree.imports.datasets.visit_logs import LoggedVisit, stage_visitors, stage_visits
from entree.visits.models import Order, OrderLine

_DINER_COUNT, _VISIT_COUNT, _ORDER_COUNT, _DAY_COUNT = 400, 2400, 4000, 90


def stage_history(
    batch: Batch,
    samples: Sequence[SampleRestaurant],
    z_scores: np.ndarray,
    dish_ids: dict[tuple[int, str], int],
    random: Random,
) -> None:
    """Write visits and orders for `samples`, the restaurants of one city, into `batch`.

    `dish_ids` is keyed by `(restaurant_id, dish_name)`.
    """
    simulator = CitySimulator(samples, z_scores, random)
    restaurant_ids = [sample.restaurant.pk for sample in samples]
    # No cookie, customer id or host name hashes to these keys, so no real visitor inherits one.
    keys = [
        hashlib.sha256(f"sample:{batch.pk}:{n}".encode()).hexdigest() for n in range(_DINER_COUNT)
    ]
    visitor_ids = stage_visitors(batch, Visitor.Kind.CUSTOMER, keys)
    diners = [(visitor_ids[key], simulator.create_diner()) for key in keys]

    visits = []
    for time, visitor_id, diner in _generate_arrivals(diners, _VISIT_COUNT, random):
        clicks = [(action, restaurant_ids[i]) for action, i in simulator.simulate_visit(diner)]
        visits.append(LoggedVisit(secrets.token_hex(16), visitor_id, time, clicks))
    stage_visits(batch, samples[0].restaurant.city, visits)

    orders: list[Order] = []
    lines = []
    for time, visitor_id, diner in _generate_arrivals(diners, _ORDER_COUNT, random):
        index, basket = simulator.simulate_order(diner)
        order = Order(
            batch=batch,
            restaurant_id=restaurant_ids[index],
            ref=f"sample-{len(orders) + 1}",
            visitor_id=visitor_id,
            placed_at=time,
        )
        orders.append(order)
        lines += [(order, dish_ids[order.restaurant_id, name], n) for name, n in basket.items()]
    Order.with_staged.bulk_create(orders)
    rows = ((order.pk, dish_id, quantity) for order, dish_id, quantity in lines)
    insert_rows(OrderLine, ("order_id", "dish_id", "quantity"), rows)


def _generate_arrivals(
    diners: list[tuple[int, SampleDiner]], count: int, random: Random
) -> Iterator[tuple[datetime, int, SampleDiner]]:
    """Yield `count` tuples `(time, visitor_id, diner)` in time order, around lunch and dinner.

    A diner's frequency falls with the index in `diners`.
    """
    today = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    times = sorted(
        today
        - timedelta(days=random.randint(1, _DAY_COUNT))
        + timedelta(hours=random.choice([11.5, 17.5, 18.5]) + random.uniform(0, 2.5))
        for _ in range(count)
    )
    weights = [1 / (10 + rank) for rank in range(len(diners))]
    for time, (visitor_id, diner) in zip(
        times, random.choices(diners, weights, k=count), strict=True
    ):
        yield time, visitor_id, diner
