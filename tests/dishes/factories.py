"""An invented Indian restaurant with two groups of customers."""

import numpy as np

from recommender.dishes.data import ANONYMOUS, Menu, MenuItem, OrderHistory, OrderLog

NAMES = [
    *["Chicken Korma", "Chicken Tikka", "Chicken Madras", "Lamb Bhuna", "Lamb Chops", "Keema Naan"],
    *["Paneer Tikka", "Saag Paneer", "Chana Masala", "Tarka Dal", "Aloo Gobi", "Pilau Rice"],
    *["Mango Lassi", "Kulfi"],
]
DISH_IDS = {name: dish_id for dish_id, name in enumerate(NAMES, 1)}
MEAT_IDS, VEGETARIAN_IDS = list(range(1, 6)), list(range(7, 12))
RESTAURANT_ID = 1
MENU = Menu(MenuItem(dish_id, name) for name, dish_id in DISH_IDS.items())
MENUS = {RESTAURANT_ID: MENU}


def make_orders(*baskets, customers=None):
    """Return a log with one order per list of dish names, oldest first."""
    return OrderLog.from_lines(
        (
            index,
            index * 60.0,
            customers[index] if customers else ANONYMOUS,
            RESTAURANT_ID,
            DISH_IDS[name],
        )
        for index, basket in enumerate(baskets)
        for name in basket
    )


def make_history(*baskets):
    """Return a history with one order per list of dish names, newest first."""
    return OrderHistory.from_lines(
        (index, DISH_IDS[name], name) for index, basket in enumerate(baskets) for name in basket
    )


def simulate_orders(count=600, seed=0):
    """Even customer ids order meat, often with naan; odd ones vegetables, often with rice."""
    rng, baskets, customers = np.random.default_rng(seed), [], []
    for _ in range(count):
        customer = int(rng.integers(count // 4))
        main_ids, side = (
            (VEGETARIAN_IDS, "Pilau Rice") if customer % 2 else (MEAT_IDS, "Keema Naan")
        )
        main_id = main_ids[customer % 5] if rng.random() < 0.4 else rng.choice(main_ids)
        extra = side if rng.random() < 0.7 else rng.choice(["Mango Lassi", "Kulfi"])
        baskets.append([NAMES[main_id - 1], extra])
        customers.append(customer)
    return make_orders(*baskets, customers=customers)
