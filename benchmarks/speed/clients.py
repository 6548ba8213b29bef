"""Diners that click at random. They use `http.client`, whose own cost hardly dilutes a ratio."""

import json
import random
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from itertools import cycle, islice
from typing import NamedTuple
from urllib.parse import urlencode

from benchmarks.speed.context import CityIndex

ACTIONS = ["cheaper", "nicer", "quieter", "livelier", "traditional", "creative", "browse"]
_MAX_REFUSED_QUERIES = 5


class Timing(NamedTuple):
    seconds: float
    response_sizes: tuple[int, ...]  # in bytes, one for each request


class ResponseError(Exception):
    """The response was not the expected one."""


class InvalidInputError(ResponseError):
    """The response had status 422."""


class Client:
    """Sends requests to each of `urls` in turn, and keeps the last response."""

    def __init__(self, *urls: str) -> None:
        hosts = (url.removeprefix("http://") for url in urls)
        self._connections = cycle([HTTPConnection(host, timeout=120) for host in hosts])
        self._cookies = SimpleCookie()
        self.content, self.location = b"", ""

    def send_request(
        self, path: str, body: str | None = None, headers: dict[str, str] | None = None
    ) -> Timing:
        cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in self._cookies.items())
        method, data = ("GET", None) if body is None else ("POST", body.encode())
        connection = next(self._connections)
        started_at = time.perf_counter()
        connection.request(method, path, data, {"Cookie": cookies, **(headers or {})})
        response = connection.getresponse()
        self.content = response.read()
        seconds = time.perf_counter() - started_at
        if response.status >= 400:
            error_class = InvalidInputError if response.status == 422 else ResponseError
            raise error_class(f"{path} answered {response.status}: {self.content[:200]!r}")
        for cookie in response.headers.get_all("Set-Cookie", []):
            self._cookies.load(cookie)
        self.location = response.headers.get("Location") or response.headers.get("HX-Push-Url", "")
        return Timing(seconds, (len(self.content),))


class FloorClient(Client):
    def time_responses(self, sizes: tuple[int, ...]) -> float:
        return sum(self.send_request(f"/floor/{size}", "").seconds for size in sizes)


class ApiDiner(Client):
    """Makes visits of `click_count` clicks, each from a random restaurant of `city`."""

    def __init__(self, city: CityIndex, *urls: str, seed: int = 0, click_count: int = 5) -> None:
        super().__init__(*urls)
        self.city, self.rng, self.click_count = city, random.Random(seed), click_count
        self.remaining_clicks, self.visit = 0, ""

    def start_visit(self, *, like: str = "", query: str = "") -> Timing:
        """Start from `query`, or else from the restaurant `like`, by default a random one."""
        entry = {"query": query} if query else {"like": like or self.draw_restaurant()}
        timing = self._post_entry({"city": self.city.slug, **entry})
        self.remaining_clicks = self.click_count
        return timing

    def draw_restaurant(self) -> str:
        return self.rng.choice(self.city.public_ids)

    def take_random_step(self) -> Timing:
        if not self.remaining_clicks:
            self.start_visit()
        self.remaining_clicks -= 1
        return self.take_step(self.rng.choice(ACTIONS))

    def take_last_step(self) -> Timing:
        """Make a whole visit, and return the timing of its last click."""
        self.start_visit()
        return [self.take_random_step() for _ in range(self.click_count)][-1]

    def take_query_step(self, queries: Iterator[str]) -> Timing:
        """Type the next of `queries`, skipping any that is refused because it asks for nothing."""
        for query in islice(queries, _MAX_REFUSED_QUERIES):
            with suppress(InvalidInputError):
                return self.take_step("query", query)
        raise ResponseError(f"{_MAX_REFUSED_QUERIES} consecutive queries were refused.")

    def refine_new_visit(self, queries: Iterator[str]) -> Timing:
        self.start_visit()
        return self.take_query_step(queries)

    def take_step(self, action: str, value: str = "") -> Timing:
        body = {"action": action, "value": value} if value else {"action": action}
        return self._post_json(f"/api/v1/visits/{self.visit}/steps", body)

    def get_result_ids(self) -> list[str]:
        return [result["id"] for result in json.loads(self.content)["results"]]

    def _post_entry(self, entry: dict[str, str]) -> Timing:
        timing = self._post_json("/api/v1/visits", entry)
        self.visit = json.loads(self.content)["visit"]
        return timing

    def _post_json(self, path: str, body: dict[str, str]) -> Timing:
        return self.send_request(path, json.dumps(body), {"Content-Type": "application/json"})


class PageDiner(ApiDiner):
    """Sends the requests that a browser sends, with htmx for a step."""

    def take_step(self, action: str, value: str = "") -> Timing:
        visit_path, number = re.findall(r"(.*/)(\d+)/", self.location)[0]
        fields = {"do": action, "after": number} | ({action: value} if value else {})
        return self._post_form(visit_path, fields, {"HX-Request": "true"})

    def open_city_page(self) -> Timing:
        return self.send_request(f"/{self.city.slug}/")

    def _post_entry(self, entry: dict[str, str]) -> Timing:
        """Return the timing of two requests: the form's POST, and the GET that it redirects to."""
        self.open_city_page()
        self._csrf_token = find_csrf_token(self.content.decode())
        fields = {"q" if name == "query" else name: value for name, value in entry.items()}
        post = self._post_form("/visits/", fields, {})
        screen_path = self.location
        get = self.send_request(screen_path)
        self.location = screen_path
        return Timing(post.seconds + get.seconds, post.response_sizes + get.response_sizes)

    def _post_form(self, path: str, fields: dict[str, str], headers: dict[str, str]) -> Timing:
        body = urlencode({"csrfmiddlewaretoken": self._csrf_token, **fields})
        content_type = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.send_request(path, body, content_type | headers)


def find_csrf_token(html: str) -> str:
    return re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', html)[0]
