"""Data and servers for the speed benchmarks."""

import csv
import random
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from shutil import copytree

import psutil

from benchmarks.imports import CUISINES, TAGS
from benchmarks.servers import RunningCommand, Site

LARGE_CITY = "vast"
_POLL_SECONDS = 0.05
_SYLLABLES = "ba be lo ri ka mun tor sel vin dra po gu len fi har os".split()  # noqa: SIM905


def measure_command(site: Site, *command: object) -> tuple[float, float]:
    """Run `command`, and return its seconds and its peak memory in MB."""
    started_at, peak = time.perf_counter(), 0
    with site.start(*command) as running:
        while running.process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, running.process.memory_info().rss)
            time.sleep(_POLL_SECONDS)
    if running.process.returncode:
        raise RuntimeError(running.output)
    return time.perf_counter() - started_at, peak / 2**20


def get_cpu_seconds(*servers: RunningCommand) -> float:
    processes = (process for server in servers for process in server.list_processes())
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def wait_until_idle(*servers: RunningCommand) -> None:
    """Wait until `servers` use no CPU time for a whole polling interval."""
    while True:
        cpu_seconds = get_cpu_seconds(*servers)
        time.sleep(_POLL_SECONDS)
        if get_cpu_seconds(*servers) == cpu_seconds:
            return


def serve_one_process(site: Site) -> AbstractContextManager[RunningCommand]:
    return site.with_variables(ENTREE_WEB_WORKERS="1").serve("--no-worker")


@contextmanager
def serve_with_floor(site: Site) -> Iterator[tuple[RunningCommand, RunningCommand]]:
    """Serve the product, and the bare view on the same database."""
    floor_site = site.with_variables(DJANGO_SETTINGS_MODULE="benchmarks.floor.settings")
    with serve_one_process(site) as server, serve_one_process(floor_site) as floor:
        yield server, floor


def multiply_visits(entree_directory: Path, output_directory: Path, factor: int) -> Path:
    """Copy the Entrée data, with each visit repeated by `factor` invented hosts."""
    copytree(
        entree_directory / "data",
        output_directory / "data",
        copy_function=lambda a, b: Path(b).symlink_to(Path(a).resolve()),
    )
    (output_directory / "session").mkdir()
    for log in (entree_directory / "session").glob("session.*"):
        lines = [line.split("\t", 1) for line in log.read_text().splitlines()]
        visits = (f"{when}\t{host}.{rest}\n" for when, rest in lines for host in range(factor))
        (output_directory / "session" / log.name).write_text("".join(visits))
    return output_directory


def generate_name(rng: random.Random) -> str:
    words = ("".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))) for _ in range(2))
    return " ".join(words).title()


def write_city(path: Path, city: str, size: int, rating_seed: int = 0) -> Path:
    """Write `size` invented restaurants. Another `rating_seed` changes only their ratings."""
    rng, rating_rng = random.Random(1), random.Random(rating_seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["ref", "name", "city", "cuisines", "price", "rating", "tags", "latitude", "longitude"]
        )
        for ref in range(size):
            cuisines, tags = ", ".join(rng.sample(CUISINES, 2)), ", ".join(rng.sample(TAGS, 3))
            price, rating = "$" * rng.randint(1, 4), round(rating_rng.uniform(2, 5), 1)
            position = [40 + rng.random() / 4, rng.random() / 4]
            writer.writerow(
                [ref, generate_name(rng), city, cuisines, price, rating, tags, *position]
            )
    return path
