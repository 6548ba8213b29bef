"""Times every list, map, menu, sitemap, admin page and export on a large invented site.

    python -m benchmarks.pages [--home DIRECTORY] [--match REGEX]

With DATABASE_URL, the site goes into a separate database, `entree_pages`, on that server.
Times are in milliseconds. CPU time includes SQLite's but not PostgreSQL's. The columns are:

    CPU, wall   medians of three requests
    first       CPU time of the page's first request in a process that has loaded the large city
    edited      CPU time of its first request after an edit to that city, and to the longest menu
    longest     wall time of its longest query
    worker      wall time of the report that it left to the worker
"""

import argparse
import gc
import logging
import os
import re
import statistics
import tempfile
import time
from importlib import import_module
from typing import Any, NamedTuple
from unittest import mock

import django
from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.db import connection
from django.test import Client
from tqdm import tqdm

COLUMNS = ("CPU", "wall", "first", "edited", "longest", "worker", "queries", "kB")
MAX_EXPORT_CHUNKS = 40


class RequestCost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    queries: list[tuple[str, Any]]
    byte_count: int


def measure_request(client: Client, url: str) -> RequestCost:
    queries = []

    def record_query(execute: Any, sql: str, parameters: Any, *rest: Any) -> Any:
        queries.append((sql, parameters))
        return execute(sql, parameters, *rest)

    cpu_start, wall_start = time.process_time(), time.perf_counter()
    with connection.execute_wrapper(record_query):
        response = client.get(url, follow=True)
    if response.status_code != 200:
        raise RuntimeError(f"{url} answered {response.status_code}.")
    cpu_seconds, wall_seconds = time.process_time() - cpu_start, time.perf_counter() - wall_start
    return RequestCost(cpu_seconds, wall_seconds, queries, len(response.content))


def time_query(sql: str, parameters: Any) -> float:
    """Run the query again, since SQLite does most of its work while rows are fetched."""
    start_time = time.perf_counter()
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        cursor.fetchall()
    return time.perf_counter() - start_time


def run_tasks() -> float:
    start_time = time.perf_counter()
    while import_module("entree.operations.task_queue").run_next_task():
        pass
    return time.perf_counter() - start_time


def delete_reports() -> None:
    for label in ("curation.StoredReport", "django_tasks_database.DBTaskResult"):
        apps.get_model(label).objects.all().delete()


def measure_page(client: Client, url: str) -> dict[str, float]:
    """Return all `COLUMNS` but "edited"."""
    first_run, worker_seconds = measure_request(client, url), run_tasks()
    runs = [measure_request(client, url) for _ in range(3)]
    reads = [query for query in runs[-1].queries if query[0].lstrip().startswith("SELECT")]
    return {
        "CPU": 1000 * statistics.median(run.cpu_seconds for run in runs),
        "wall": 1000 * statistics.median(run.wall_seconds for run in runs),
        "first": 1000 * first_run.cpu_seconds,
        "longest": 1000 * max((time_query(*query) for query in reads), default=0),
        "worker": 1000 * worker_seconds,
        "queries": len(runs[-1].queries),
        "kB": runs[-1].byte_count / 1000,
    }


def print_page_costs(client: Client, urls: list[str], restaurant: Any) -> None:
    recommenders = import_module("entree.dining.services.recommenders")
    recommenders.refresh_recommender(restaurant.city_id, precompute=True)
    gc.collect()
    gc.freeze()  # as a server does once it has loaded its cities
    costs = {url: measure_page(client, url) for url in tqdm(urls, leave=False, disable=None)}
    print(*(f"{name:>7}" for name in COLUMNS))
    # As in a server, where the background thread and not the request applies an edit.
    with mock.patch("entree.common.background.BackgroundThread.is_available", new=True):
        for index, (url, cost) in enumerate(costs.items()):
            restaurant.rating = 3 + index % 2
            restaurant.save(update_fields=["rating"])
            restaurant.dishes.filter(name="Babababa Babababa").update(price=5 + index)
            cost["edited"] = 1000 * measure_request(client, url).cpu_seconds
            print(*(f"{cost[name]:7.0f}" for name in COLUMNS), "", url, flush=True)


def print_export_costs(client: Client, url: str) -> None:
    """A diner on the same process waits for one chunk, as large as the gateway's buffer."""
    delete_reports()
    response = client.get(url)
    if not response.streaming:  # the worker prepares it
        run_tasks()
        response = client.get(url)
    chunks, durations = iter(response), []
    read_buffer = import_module("entree.operations.gateway")._read_buffer
    for _ in range(MAX_EXPORT_CHUNKS):
        start_time = time.process_time()
        if not read_buffer(chunks):
            break
        durations.append(1000 * (time.process_time() - start_time))
    median, longest = statistics.median(durations), max(durations)
    print(f"CPU per chunk: median {median:.0f}, longest {longest:.0f}  {url}")


def prepare_site(home: str) -> Client:
    """Build the site unless it exists, and return a client that is signed in as its superuser."""
    os.environ.update(
        ENTREE_HOME=home, ENTREE_RATE_LIMIT="off", DJANGO_SETTINGS_MODULE="entree.settings"
    )
    django.setup()
    logging.disable(logging.INFO)
    if connection.vendor == "postgresql":  # invented rows must never reach a real database
        connection.settings_dict["TEST"]["NAME"] = "entree_pages"
        connection.creation.create_test_db(verbosity=0, keepdb=True)
    call_command("migrate", verbosity=0)
    large_site, users = import_module("benchmarks.large_site"), get_user_model().objects
    if not users.exists():
        large_site.generate_site(large_site.SiteSize())
        _analyze_tables()
        large_site.count_recent_visits()
        _analyze_tables()
    delete_reports()
    client = Client(SERVER_NAME="localhost")
    client.force_login(users.get(username=large_site.USERNAME))
    return client


def _analyze_tables() -> None:
    """Do now what PostgreSQL's autovacuum does some time after a bulk load."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", help="keeps the SQLite site, which takes minutes to build")
    parser.add_argument("--match", default="", help="time only the URLs that match")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        client = prepare_site(arguments.home or temporary_directory)
        page_list, pattern = import_module("benchmarks.page_list"), re.compile(arguments.match)
        urls = list(filter(pattern.search, page_list.list_page_urls()))
        print_page_costs(client, urls, page_list.get_main_restaurant())
        for url in filter(pattern.search, page_list.EXPORT_URLS):
            print_export_costs(client, url)


if __name__ == "__main__":
    main()
