import pytest

from entree.catalogue.invalidation import defer_invalidation
from entree.catalogue.models import Dish
from tests.factories import make_city, make_restaurant

DINNER, DAYTIME = "Tu-Su 18:00-23:00", "Mo-Sa 08:00-17:00"
# Invented restaurants: name, tags, price level, rating, liveliness, hours and address.
ROWS = [
    ("Blue Door", ["Italian"], 3, 4.6, 0.2, DINNER, "4 Elm Street"),
    ("Gufo", ["Italian", "Pizza", "Dining Outdoors"], 1, 3.9, 0.8, DINNER, "9 Elm St"),
    ("Nonna Quill", ["Italian", "Vegan"], 2, 4.2, 0.1, DAYTIME, "2 Farnweg"),
    ("Heron Sushi", [], 2, 4.0, 0.3, DINNER, "3 Farnweg"),
    ("Reiher", ["Sushi"], 4, 4.9, 0.2, DINNER, "5 Quay Road"),
    ("Thai Lantern", ["Thai", "Dining Outdoors"], 1, 4.4, 0.3, "24/7", "6 Quay Road"),
    ("Marl", ["Thai"], 2, 3.1, 0.9, "", "7 Quay Road"),
    ("Felsenkeller", ["Austrian"], 2, 3.5, 0.7, DAYTIME, "8 Hill Lane"),
]


@pytest.fixture
def city(db):
    city = make_city(time_zone="UTC")
    with defer_invalidation():
        for index, (name, tags, price, rating, liveliness, hours, address) in enumerate(ROWS):
            values = {"price": price, "rating": rating, "liveliness": liveliness, "hours": hours}
            position = {"latitude": 48 + index / 50, "longitude": 13}
            restaurant = make_restaurant(city, name, tags, address=address, **values, **position)
        Dish.objects.create(restaurant=restaurant, name="Venison Dumplings with Quince")
        make_restaurant(make_city("Port Wren"), "Otter", ["Thai"])
    city.refresh_from_db()
    return city
