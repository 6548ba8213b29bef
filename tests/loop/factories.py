"""An invented city in the database, and a client of the visit API."""

from entree.catalogue.invalidation import defer_invalidation
from tests.factories import make_restaurant, make_tag

ATMOSPHERES = ["Quiet for Conversation", "Dancing", "Creative", "Traditional", "Dining Outdoors"]
WEIGHTS = [{"liveliness": -1}, {"liveliness": 1}, {"creativity": 1}, {"creativity": -1}, {}]
CUISINES = ["Thai", "Italian", "Greek"]


def populate_city(city, size=40):
    with defer_invalidation():
        cuisines = [make_tag(name, facet="cuisine") for name in CUISINES]
        atmospheres = [
            make_tag(n, facet="atmosphere", **w) for n, w in zip(ATMOSPHERES, WEIGHTS, strict=True)
        ]
        vegan = make_tag("Vegan", facet="diet")
        for n in range(size):
            tags = [cuisines[n % 3], atmospheres[n % 5], *([vegan] if n % 8 == 0 else [])]
            values = {
                "price": 1 + n % 7 / 2,
                "rating": 2.5 + n % 11 / 4,
                "price_label": "$" * (1 + n % 7 // 2),
            }
            make_restaurant(
                city, f"Place {n}", tags, ref=str(n), latitude=48 + n / 500, longitude=13, **values
            )
    city.refresh_from_db()
    return city


class ApiDiner:
    def __init__(self, client, headers=None, **start):
        self.client, self.headers = client, headers
        self.post_json("/api/v1/visits", {"city": "testville", **start})

    def post_json(self, path, body):
        self.response = self.client.post(path, body, "application/json", headers=self.headers)
        if self.response.status_code == 200:
            self.screen = self.response.json()
        return self.response.json()

    def take_step(self, action, **fields):
        return self.post_json(
            f"/api/v1/visits/{self.screen['visit']}/steps", {"action": action, **fields}
        )

    @property
    def ids(self):
        return [result["id"] for result in self.screen["results"]]
