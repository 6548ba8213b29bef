"""Invented CSV files from a fixed seed. No row describes a real restaurant or person."""

import csv
import io
from datetime import datetime, timedelta
from random import Random

CUISINES = ["Italian", "Pizza", "Thai", "Japanese", "Indian", "French", "Mexican"]
ATMOSPHERES = ["Romantic", "Lively", "Quiet for Conversation", "Creative", "Traditional", "Casual"]
AMENITIES = ["Vegetarian", "Dining Outdoors", "Wheelchair Access", "Takeout Available"]
NAME_PREFIXES = ["Amber", "Blue", "Copper", "Golden", "Little", "Old", "Silver", "Café Zoë"]
NAME_SUFFIXES = ["Anchor", "Door", "Fig", "Heron", "Kettle", "Lantern", "Orchard", "Spoon"]
# City name: restaurant count, latitude, longitude.
CITIES = {"Testhaven": (52, 50.1, -5.2), "Mockford": (12, 52.3, -1.4)}
MENU_REFS = ["r0", "r1", "r2"]
# Name, category, tags.
DISHES = [
    ("Lentil Soup", "Starters", "Vegan"),
    ("Crab Cakes", "Starters", ""),
    ("Tomato Salad", "Starters", "Vegan"),
    ("Chicken Wings", "Starters", "Spicy"),
    ("Chicken Curry", "Mains", "Spicy"),
    ("Lamb Curry", "Mains", "Spicy"),
    ("Mushroom Risotto", "Mains", "Vegetarian"),
    ("Grilled Trout", "Mains", ""),
    ("Bean Stew", "Mains", "Vegan"),
    ("Steamed Rice", "Sides", "Vegan"),
    ("Garlic Bread", "Sides", "Vegetarian"),
    ("Crème Brûlée", "Desserts", "Vegetarian"),
    ("Lemon Tart", "Desserts", "Vegetarian"),
    ("Mint Tea", "Drinks", "Vegan"),
]
CUSTOMER_COUNT = 40


def format_csv(rows):
    output = io.StringIO()
    writer = csv.DictWriter(output, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()


def build_restaurants():
    random = Random(1)
    names = [f"{prefix} {suffix}" for prefix in NAME_PREFIXES for suffix in NAME_SUFFIXES]
    random.shuffle(names)
    return [
        {
            "ref": f"r{index}",
            "name": names.pop(),
            "city": city,
            "cuisines": random.choice(CUISINES),
            "tags": ", ".join(random.sample(ATMOSPHERES, 2) + random.sample(AMENITIES, 2)),
            "price": "$" * random.randint(1, 4) if index % 13 != 12 else "",
            "rating": round(random.uniform(2.5, 5), 1) if index % 11 != 10 else "",
            "address": f"{index + 1} Invented Street",
            "latitude": round(latitude + random.uniform(-0.03, 0.03), 5),
            "longitude": round(longitude + random.uniform(-0.03, 0.03), 5),
            "hours": "Mo-Sa 11:30-22:00",
            "description": "An invented restaurant.",
        }
        for city, (restaurant_count, latitude, longitude) in CITIES.items()
        for index in range(restaurant_count)
    ]


def build_menus():
    return [
        {
            "restaurant": ref,
            "city": city,
            "dish": name,
            "category": category,
            "tags": tags,
            "price": f"{4 + index}.50",
        }
        for city in CITIES
        for ref in MENU_REFS
        for index, (name, category, tags) in enumerate(DISHES)
    ]


def build_orders(city, order_count, seed):
    """Return order lines. Each customer weights the dishes differently."""
    random = Random(seed)
    weights = [[random.random() ** 4 for _ in DISHES] for _ in range(CUSTOMER_COUNT)]
    rows = []
    for index in range(order_count):
        customer, ref = random.randrange(CUSTOMER_COUNT), random.choice(MENU_REFS)
        basket = dict.fromkeys(random.choices(DISHES, weights[customer], k=3))
        rows += [
            {
                "order": f"{seed}-{index}",
                "time": (datetime(2025, seed, 1, 12) + timedelta(hours=index)).isoformat(),
                "restaurant": ref,
                "city": city,
                "customer": f"c{customer}",
                "dish": name,
                "quantity": random.randint(1, 2),
            }
            for name, _, _ in basket
        ]
    return rows
