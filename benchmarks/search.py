"""Search among 100,000 invented restaurants, on SQLite: `python -m benchmarks.search`.

Each figure is CPU time. The floor is `icontains` on the same table, with no typo tolerance.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from random import Random
from typing import Any

import django
import psutil
from django.core.management import call_command

RESTAURANTS, CITIES, WORDS = 100_000, 2_500, 40_000


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(
            ENTREE_HOME=home, DATABASE_URL="", DJANGO_SETTINGS_MODULE="entree.settings"
        )
        django.setup()
        call_command("migrate", verbosity=0)
        models = import_module("entree.catalogue.models")
        names = _generate_catalogue(models, Random(0))
        city = models.City.objects.order_by("-size").first()
        search = partial(
            import_module("entree.catalogue.search.restaurants").search_restaurants, city=city
        )

        def scan_table(words: str) -> None:
            list(models.Restaurant.objects.filter(name__icontains=words).order_by("name")[:8])

        before = psutil.Process().memory_info().rss
        _report_times("first search", search, ["a"])
        print(f"memory: {(psutil.Process().memory_info().rss - before) / 2**20:.0f} MB")
        _report_times("floor", scan_table, [name[:6] for name in names])
        _report_times("prefixes", search, [name[:size] for name in names for size in (1, 3, 6, 12)])
        _report_times("typos", search, [name[:2] + name[3:] for name in names])
        _report_times(
            "cities", import_module("entree.catalogue.search.cities").search_cities, names
        )
        models.Restaurant.objects.filter(city__size__range=(100, 1000)).first().save()
        _report_times("first search after an edit", search, ["a"])


def _generate_catalogue(models: Any, random: Random) -> list[str]:
    """Insert restaurants whose words and cities follow Zipf's law, and return 100 names."""
    syllables = [start + end for start in "bcdfghklmnprstvz" for end in ("a", "e", "i", "on", "ur")]
    words = ["".join(random.choices(syllables, k=random.randint(2, 4))) for _ in range(WORDS)]
    sampled_words = iter(
        random.choices(words, [1 / (10 + n) for n in range(WORDS)], k=4 * RESTAURANTS)
    )
    cities = models.City.with_staged.bulk_create(
        models.City(name=word, slug=f"city-{n}") for n, word in enumerate(words[-CITIES:])
    )
    restaurant_cities = random.choices(cities, [1 / (1 + n) for n in range(CITIES)], k=RESTAURANTS)
    names = [
        " ".join(next(sampled_words) for _ in range(random.randint(1, 4)))
        for _ in restaurant_cities
    ]
    models.Restaurant.with_staged.bulk_create(
        models.Restaurant(city=city, ref=str(n), name=names[n])
        for n, city in enumerate(restaurant_cities)
    )
    return random.sample(names, 100)


def _report_times(label: str, search: Callable[[str], object], queries: list[str]) -> None:
    times = []
    for words in queries:
        start = time.process_time()
        search(words)
        times.append(1000 * (time.process_time() - start))
    p95 = sorted(times)[int(0.95 * len(times))]
    print(f"{label}: median {statistics.median(times):.1f} ms, 95th percentile {p95:.1f} ms")


if __name__ == "__main__":
    main()
