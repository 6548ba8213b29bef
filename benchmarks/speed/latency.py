"""The latency of one client's requests, on a server that does nothing else."""

import random
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from urllib.parse import urlencode

from benchmarks.servers import RunningCommand
from benchmarks.speed.clients import ApiDiner, Client, PageDiner, Timing
from benchmarks.speed.context import BenchmarkContext, CityIndex, load_entree
from benchmarks.speed.curator import create_key_header
from benchmarks.speed.reporting import compare_requests, compare_with_floor, print_ratio
from benchmarks.speed.workloads import (
    LARGE_CITY,
    generate_name,
    multiply_visits,
    serve_one_process,
    serve_with_floor,
)

_TOWN_COUNT, _BASELINE_TOWN_COUNT = 400, 20


def benchmark_chicago(context: BenchmarkContext) -> None:
    site = context.chicago_site
    with serve_with_floor(site) as (server, floor):
        _benchmark_steps(context, context.get_cities(site)["chicago"], server, floor)
        memory = max(process.memory_info().rss for process in server.list_processes())
        print(f"Resident memory of the web process, after all of these: {memory / 2**20:.0f} MB")


def benchmark_large_city(context: BenchmarkContext) -> None:
    site, rng = context.full_site, random.Random(2)
    cities = context.get_cities(site)
    with serve_with_floor(site) as (server, floor):
        _benchmark_steps(context, cities[LARGE_CITY], server, floor)
        client = Client(server.url)

        def search_by_prefix() -> Timing:
            query = urlencode({"city": LARGE_CITY, "q": generate_name(rng)[: rng.randint(2, 14)]})
            return client.send_request(f"/search/?{query}", None, {"HX-Request": "true"})

        total = sum(len(city.primary_keys) for city in cities.values())
        compare_with_floor(f"Search among {total:,}", search_by_prefix, floor, context.sample_count)


def benchmark_dishes(context: BenchmarkContext) -> None:
    site, rng = context.full_site, random.Random(0)
    headers = create_key_header(site)
    with serve_with_floor(site) as (server, floor):
        client = Client(server.url)

        def request_dishes() -> Timing:
            path = f"/api/v1/restaurants/delhi:swaad/dishes?customer=c{rng.randrange(1, 5000)}"
            return client.send_request(path, None, headers)

        title = "Dishes for a known customer"
        compare_with_floor(title, request_dishes, floor, context.sample_count)


def benchmark_towns(context: BenchmarkContext) -> None:
    """Click in the largest real cities in turn. The baseline has a sample of their sizes."""
    site = context.full_site
    cities = [city for city in context.get_cities(site).values() if city.slug != LARGE_CITY]
    towns = sorted(cities, key=lambda city: -len(city.primary_keys))[:_TOWN_COUNT]
    stride = _TOWN_COUNT // _BASELINE_TOWN_COUNT
    # Each has its own server, so that neither evicts the other's cities from a cache.
    with serve_one_process(site) as server, serve_one_process(site) as baseline_server:
        clicks = _generate_clicks(towns, server)
        baseline_clicks = _generate_clicks(towns[stride // 2 :: stride], baseline_server)
        compare_requests(
            f"Click over {len(towns)} towns",
            lambda: next(clicks),
            f"one over {_BASELINE_TOWN_COUNT}",
            lambda _: next(baseline_clicks).seconds,
            2 * context.sample_count,
        )


def benchmark_startup(context: BenchmarkContext) -> None:
    """Time the first requests after /healthz answers, each against later ones of its kind."""
    site = context.full_site
    for slug in ("chicago", LARGE_CITY):
        city, started_at = context.get_cities(site)[slug], time.monotonic()
        with serve_one_process(site) as server:
            print(f"Healthy after {time.monotonic() - started_at:.1f} s")
            _benchmark_first_requests(context, city, server)


def benchmark_tenfold_history(context: BenchmarkContext) -> None:
    source, copies = context.data_directory / "entree", context.scratch_directory / "copies"
    template = context.prepare_template(
        "tenfold", lambda site: load_entree(site, multiply_visits(source, copies, 10))
    )
    city = context.get_cities(context.chicago_site)["chicago"]
    with (
        serve_one_process(context.copy_template(template)) as server,
        serve_one_process(context.chicago_site) as baseline_server,
    ):
        baseline = ApiDiner(city, baseline_server.url)
        compare_requests(
            "Click with ten times the visits",
            ApiDiner(city, server.url).take_random_step,
            "an ordinary one",
            lambda _: baseline.take_random_step().seconds,
            context.sample_count,
        )


def _benchmark_steps(
    context: BenchmarkContext, city: CityIndex, server: RunningCommand, floor: RunningCommand
) -> None:
    def benchmark_interface(name: str, diner: ApiDiner, long_visit_diner: ApiDiner) -> None:
        requests: dict[str, Callable[[], Timing]] = {
            "Click": diner.take_random_step,
            "Typed query on a screen": lambda: diner.refine_new_visit(context.queries),
            "Typed query to start": lambda: diner.start_visit(query=next(context.queries)),
        }
        for title, send in requests.items():
            compare_with_floor(f"{title}, {name}", send, floor, context.sample_count)
        diner.start_visit()
        compare_requests(
            f"30th click, {name}",
            long_visit_diner.take_last_step,
            "an ordinary one",
            lambda _: diner.take_random_step().seconds,
            max(context.sample_count // 20, 1),
        )

    print(f"{city.slug}: {len(city.primary_keys):,} restaurants")
    # The seeds differ, so that no visit repeats one that the server has cached.
    for seed, (name, diner_class) in enumerate({"API": ApiDiner, "page": PageDiner}.items()):
        benchmark_interface(
            name,
            diner_class(city, server.url, seed=seed),
            diner_class(city, server.url, seed=seed + 2, click_count=30),
        )


def _generate_clicks(cities: list[CityIndex], server: RunningCommand) -> Iterator[Timing]:
    """Click in each city in turn. A visit starts a whole round before its first click."""
    diner, visits = ApiDiner(cities[0], server.url), {}
    for diner.city in cities:
        diner.start_visit()
        visits[diner.city.slug] = diner.visit, diner.rng.randint(1, diner.click_count)
    for diner.city in cycle(cities):
        diner.visit, diner.remaining_clicks = visits[diner.city.slug]
        yield diner.take_random_step()
        if not diner.remaining_clicks:
            diner.start_visit()
        visits[diner.city.slug] = diner.visit, diner.remaining_clicks


def _benchmark_first_requests(
    context: BenchmarkContext, city: CityIndex, server: RunningCommand
) -> None:
    api, page = ApiDiner(city, server.url), PageDiner(city, server.url, seed=1)
    requests: dict[str, Callable[[], Timing]] = {
        "request (a visit's start, API)": api.start_visit,
        "click, API": api.take_random_step,
        "typed query, API": lambda: api.take_query_step(context.queries),
        "city page": page.open_city_page,
        "start, page": page.start_visit,
        "click, page": page.take_random_step,
    }
    rounds = [[send().seconds for send in requests.values()] for _ in range(21)]
    for name, (first, *later) in zip(requests, zip(*rounds, strict=True), strict=True):
        print_ratio(f"First {name}, in {city.slug}", [first], "a later one", later)
