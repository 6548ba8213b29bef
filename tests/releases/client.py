"""An HTTP client that uses only the documented pages and API, so it works on every release."""

import re
from random import Random

import httpx

from tests.releases.invented_data import CUISINES, CUSTOMER_COUNT

PASSWORD = "an invented password"
STAFF_USERNAME = "curator"
DINER_EMAIL = "diner@example.org"
ORDER = {
    "order": "api-1",
    "restaurant": "testhaven:r0",
    "customer": "c1",
    "time": "2025-06-01T19:05:00+01:00",
    "dishes": ["Lentil Soup", {"name": "Steamed Rice", "quantity": 2}],
}
CRITIQUES = ["cheaper", "nicer", "quieter", "livelier", "traditional", "creative", "closer"]


class SiteClient(httpx.Client):
    def __init__(self, server, api_key=None, cookies=None):
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        super().__init__(
            base_url=server.url, headers=headers, cookies=cookies, timeout=120, trust_env=False
        )

    def get_json(self, path, **parameters):
        return self.get(path, params=parameters).raise_for_status().json()

    def post_json(self, path, **body):
        return self.post(f"/api/v1/{path}", json=body).raise_for_status().json()

    def submit_form(self, page_path, action_path=None, files=None, **fields):
        """POST `fields` with the CSRF token of `page_path`, and return the redirect's target."""
        page = self.get(page_path).raise_for_status()
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]
        data = {"csrfmiddlewaretoken": token, **fields}
        response = self.post(action_path or page_path, data=data, files=files)
        assert response.status_code in (302, 303), response.text
        return response.headers["Location"]


def choose_entry(random, city):
    """Return the body of a `POST /visits`."""
    entry = random.choice(
        [
            {},
            {"like": f"{city}:r{random.randrange(12)}"},
            {"like": f"mockford:r{random.randrange(12)}"},
            {"wishes": {"cuisine": random.choice(CUISINES), "price": random.randint(1, 4)}},
            {"wishes": {"tags": ["Romantic"]}, "must": ["Vegetarian"]},
        ]
    )
    customer = {"customer": f"c{random.randrange(CUSTOMER_COUNT)}"}
    return {"city": city} | entry | random.choice([{}, customer, customer])


def choose_step(random, screen):
    """Return the body of a `POST /visits/{visit}/steps` that is valid on `screen`."""
    steps = [{"action": action} for action in [*CRITIQUES, "browse", "browse"]]
    steps += [{"action": "cuisine", "value": random.choice(CUISINES)}]
    steps += [{"action": "tag", "value": tag} for tag in screen["suggestions"][:2]]
    return random.choice(steps) | {"restaurant": random.choice(screen["results"][:2])["id"]}


def run_seeded_visit(client, city, seed, step_count):
    """Return `(request body, screen)` for the entry and each step of one visit."""
    random = Random(seed)
    entry = choose_entry(random, city)
    exchanges = [(entry, screen := client.post_json("visits", **entry))]
    for _ in range(step_count):
        step = choose_step(random, screen)
        screen = client.post_json(f"visits/{screen['visit']}/steps", **step)
        exchanges.append((step, screen))
    return exchanges
