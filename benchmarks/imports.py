"""Import invented restaurants: `python -m benchmarks.imports [ROWS]`.

It uses the empty PostgreSQL database of DATABASE_URL if that is set, and otherwise SQLite. The
floor reads the same file with `csv` and inserts it into SQLite, unchecked, in one transaction.
During each import, another connection takes the locks of a diner's click, and its waits are timed.
"""

import csv
import os
import random
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import psycopg

from benchmarks.servers import Site

CITIES = 100
CUISINES = ["Italian", "Thai", "French", "Indian", "Sushi", "Mexican", "Greek", "Seafood", "Pizza"]
TAGS = ["Terrace", "Cocktail bar", "Fine dining", "Romantic", "Live music", "Car park", "Brunch"]


def write_restaurants(path: Path, count: int, *, is_changed: Callable[[int], bool]) -> None:
    """Write `count` rows without ids. `is_changed(number)` gives a row another rating and tag."""
    rng = random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        header = "name city cuisines price rating tags address latitude longitude phone website"
        writer.writerow(header.split())
        for number in range(count):
            city = number % CITIES
            edition = int(is_changed(number))
            name = f"Chain {number % 7}" if rng.random() < 0.1 else f"Invented Place {number}"
            cuisines, price = ", ".join(rng.sample(CUISINES, 2)), "$" * rng.randint(1, 4)
            rating = round(rng.uniform(2, 4.8) + edition / 10, 1)
            tags = ", ".join(rng.sample(TAGS, 4)[edition : edition + 3])
            location = [
                f"{number} High Street",
                40 + city / 10 + rng.random() / 10,
                rng.random(),
            ]
            contact = [f"+44 20 7946 {number % 1000:04}", f"https://example.com/{number}"]
            writer.writerow(
                [name, f"Town {city}", cuisines, price, rating, tags, *location, *contact]
            )


def time_floor(path: Path) -> float:
    started = time.perf_counter()
    with closing(sqlite3.connect(path.with_suffix(".sqlite3"))) as database, path.open() as file:
        rows = csv.reader(file)
        columns = next(rows)
        with database:
            database.execute(f"CREATE TABLE restaurants ({', '.join(columns)})")
            database.executemany(
                f"INSERT INTO restaurants VALUES ({','.join('?' * len(columns))})", rows
            )
    return time.perf_counter() - started


@contextmanager
def connect_clicks(site: Site) -> Iterator[Callable[[], object]]:
    """Yield a function that takes and releases the locks that a click needs."""
    if url := site.environment.get("DATABASE_URL"):
        # A click inserts rows with foreign keys to a city and a restaurant.
        statement = "; ".join(
            f"SELECT FROM catalogue_{table} ORDER BY id LIMIT 1 FOR KEY SHARE"
            for table in ("city", "restaurant")
        )
        with psycopg.connect(url, autocommit=True) as server:
            yield partial(server.execute, statement)
    else:
        path = site.home / "entree.sqlite3"
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            yield partial(database.executescript, "BEGIN IMMEDIATE; COMMIT")


def time_import(site: Site, title: str, path: Path, floor: float) -> None:
    waits, peak_bytes = [], 0
    before, started = os.times(), time.perf_counter()
    with connect_clicks(site) as click, site.start("import_restaurants", path, "-v0") as command:
        while command.process.poll() is None:
            requested_at = time.perf_counter()
            click()
            waits.append(time.perf_counter() - requested_at)
            with suppress(psutil.NoSuchProcess):
                peak_bytes = max(peak_bytes, command.process.memory_info().rss)
            time.sleep(0.02)
    seconds, after = time.perf_counter() - started, os.times()
    if command.process.returncode:
        raise RuntimeError(f"The import failed:\n{command.output}")
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    print(f"{title}: {command.output.strip()}")
    print(
        f"  {seconds:.1f} s ({cpu:.1f} s of CPU), {seconds / floor:.0f} times the floor; "
        f"peak {peak_bytes / 2**20:.0f} MB; a click waited at most {max(waits):.2f} s"
    )


def main(count: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        first, some, every = (directory / f"{stem}.csv" for stem in ("first", "some", "every"))
        write_restaurants(first, count, is_changed=lambda _: False)
        write_restaurants(every, count, is_changed=lambda _: True)
        write_restaurants(some, count, is_changed=lambda number: number // CITIES % 20 > 0)
        url = os.environ.get("DATABASE_URL")
        site = Site(directory / "home", **({"DATABASE_URL": url} if url else {}))
        site.run("migrate")
        floor = time_floor(first)
        print(f"Floor for {count:,} rows: {floor:.2f} s")
        time_import(site, "First import", first, floor)
        time_import(site, "The same file again", first, floor)
        time_import(site, "Every row changed", every, floor)
        time_import(site, "One row in 20 changed back", some, floor)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
