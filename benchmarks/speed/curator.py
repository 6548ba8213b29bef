"""A client that changes the catalogue, through the admin and the API. Each method checks that."""

import re
import secrets

import httpx

from benchmarks.servers import Site
from benchmarks.speed.clients import ResponseError, find_csrf_token
from benchmarks.speed.context import CityIndex

_RESTAURANTS_PATH = "/admin/catalogue/restaurant/"


class Curator:
    def __init__(self, site: Site, city: CityIndex, url: str) -> None:
        self._city, name, password = city, f"curator-{secrets.token_hex(4)}", secrets.token_hex(16)
        site.with_variables(DJANGO_SUPERUSER_PASSWORD=password).run(
            "createsuperuser", "--no-input", "--username", name, "--email", f"{name}@example.com"
        )
        self._client = httpx.Client(
            base_url=url, headers=create_key_header(site), timeout=600, trust_env=False
        )
        self._csrf_token = find_csrf_token(self._client.get("/admin/login/").text)
        self._post_form("/admin/login/?next=/admin/", {"username": name, "password": password})
        self._csrf_token = find_csrf_token(self._client.get("/admin/").text)

    def close_restaurant(self, public_id: str) -> None:
        primary_key = self._city.primary_keys[public_id]
        self._post_form(_RESTAURANTS_PATH, {"action": "close", "_selected_action": primary_key})

    def change_price(self, public_id: str) -> None:
        """Save the change form with another price. Fields that it omits stay as they are."""
        path = f"{_RESTAURANTS_PATH}{self._city.primary_keys[public_id]}/change/"
        form = self._client.get(path).raise_for_status().text
        self._csrf_token = find_csrf_token(form)
        old_price = re.findall(r'name="initial-price"(?: value="([^"]*)")?', form)[0]
        formset_sizes = dict.fromkeys(re.findall(r'name="([\w-]+_FORMS)"', form), 0)
        new_price = int(float(old_price or 0)) % 4 + 1
        self._post_form(path, {"initial-price": old_price, "price": new_price, **formset_sizes})

    def order_new_dish(self, public_id: str) -> None:
        name = secrets.token_hex(6)
        order = {"order": name, "restaurant": public_id, "dishes": [f"Invented dish {name}"]}
        response = self._client.post("/api/v1/orders", json={"orders": [order]})
        if response.raise_for_status().json()["stored"] != 1:
            raise ResponseError(f"The order at {public_id} was not stored: {response.text}")

    def update_restaurant(self, public_id: str) -> None:
        self._put_restaurant(public_id, expected_outcome="changed")

    def create_restaurant(self) -> None:
        self._put_restaurant(f"{self._city.slug}:{secrets.token_hex(6)}", "created")

    def export_city(self) -> None:
        path = f"/admin/imports/upload/export/?city={self._city.slug}"
        with self._client.stream("GET", path) as response:
            line_count = sum(chunk.count(b"\n") for chunk in response.iter_bytes())
        if line_count < len(self._city.primary_keys):
            raise ResponseError(f"{path} answered {response.status_code} with {line_count} lines.")

    def _put_restaurant(self, public_id: str, expected_outcome: str) -> None:
        fields = {"name": f"Invented {secrets.token_hex(6)}", "cuisines": ["Thai"], "rating": 4}
        response = self._client.put(f"/api/v1/restaurants/{public_id}", json=fields)
        if response.raise_for_status().json()["outcome"] != expected_outcome:
            raise ResponseError(f"{public_id} was not {expected_outcome}: {response.text}")

    def _post_form(self, path: str, fields: dict[str, object]) -> None:
        response = self._client.post(path, data={"csrfmiddlewaretoken": self._csrf_token, **fields})
        if response.status_code != 302:
            raise ResponseError(f"{path} answered {response.status_code}, and did not redirect.")


def create_key_header(site: Site) -> dict[str, str]:
    key = site.run("create_api_key", f"benchmark-{secrets.token_hex(4)}").stdout.strip()
    return {"Authorization": f"Bearer {key}"}
