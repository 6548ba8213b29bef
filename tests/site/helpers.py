"""An invented city, and functions that use its pages through the test client."""

import re

from entree.catalogue.invalidation import defer_invalidation
from tests.factories import make_city, make_restaurant, make_tag

CENTRE = (48.2, 16.37)
CUISINES = ("Thai", "Italian", "Greek")
MOODS = ("Hushed", "Bustling", "Classic", "Inventive")


def create_sample_city(name="Testville", size=24):
    """Price rises with `ref`. Every fourth restaurant is vegetarian; even ones are open 24/7."""
    city = make_city(name, time_zone="Europe/Vienna")
    with defer_invalidation():
        cuisines = [make_tag(cuisine, facet="cuisine") for cuisine in CUISINES]
        weights = [(-1, 0), (1, 0), (0, -1), (0, 1)]
        moods = [
            make_tag(mood, facet="atmosphere", liveliness=lively, creativity=creative)
            for mood, (lively, creative) in zip(MOODS, weights, strict=True)
        ]
        vegetarian = make_tag("Vegetarian", facet="diet")
        for n in range(size):
            tags = [cuisines[n % 3], moods[n % 2], moods[2 + n // 2 % 2]]
            make_restaurant(
                city,
                "Café Zoë" if n == 12 else f"{name} Table {n}",
                tags + [vegetarian] * (n % 4 == 0),
                ref=str(n),
                price=1 + n / 8,
                price_label=("under $15", "$15-$30", "over $30")[n // 8],
                rating=3 + n * 7 % 20 / 10,
                address=f"{n} Quay Street",
                latitude=CENTRE[0] + n / 500,
                longitude=CENTRE[1],
                hours="" if n % 2 else "24/7",
                phone=f"+1 555 01{n:02}",
                website="https://example.com/",
                booking_url="https://example.com/book",
            )
    city.refresh_from_db()
    return city


def post_start(client, **form):
    """Submit the start form and return the URL of the first screen."""
    response = client.post("/visits/", {"city": "testville", **form})
    assert response.status_code == 302, response.text
    return response.url


def post_step(client, screen_url, do, **form):
    """Post a step on the screen at `screen_url`, as htmx does."""
    visit, number = re.fullmatch(r"(.*/)(\d+)/", screen_url).groups()
    return client.post(visit, {"do": do, "after": number, **form}, headers={"HX-Request": "true"})


def parse_result_refs(response):
    """Return the refs of a screen's results as integers, the large card first."""
    pattern = r'(?:name="restaurant" value="|href="\?on=)\w+:(\d+)"'
    return [int(ref) for ref in re.findall(pattern, response.text)]
