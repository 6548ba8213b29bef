"""Many diners who click without a pause: throughput, and tail latency during other work."""

import random
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPException
from statistics import median, quantiles
from threading import Event

import psutil

from benchmarks.servers import RunningCommand, Site, connect_to_postgresql
from benchmarks.speed.clients import ApiDiner, ResponseError
from benchmarks.speed.context import BenchmarkContext, CityIndex
from benchmarks.speed.curator import Curator
from benchmarks.speed.workloads import (
    LARGE_CITY,
    get_cpu_seconds,
    serve_one_process,
    wait_until_idle,
    write_city,
)

DINER_COUNT = 32
_EDIT_INTERVAL_SECONDS = 1
_MAX_PHASE_FACTOR = 12  # the longest phase with jobs, in multiples of one without
_JOB_NAMES = ("edits", "export", "import", "retrain")


@dataclass
class LoadResult:
    latencies: list[float] = field(default_factory=list)  # of every request, in seconds
    errors: list[Exception] = field(default_factory=list)
    visit_count: int = 0
    seconds: float = 0

    @property
    def p99(self) -> float:
        return quantiles(self.latencies, n=100, method="inclusive")[-1]

    @property
    def click_count(self) -> int:
        return len(self.latencies) - self.visit_count

    def __str__(self) -> str:
        errors = f"{len(self.errors)} errors" + "".join(f", first {e!r}" for e in self.errors[:1])
        return (
            f"{self.click_count / self.seconds:.0f} clicks a second for {self.seconds:.0f} s; "
            f"median {1000 * median(self.latencies):.0f}, p99 {1000 * self.p99:.0f}, "
            f"max {1000 * max(self.latencies):.0f} ms; {errors}"
        )


def benchmark_capacity(context: BenchmarkContext) -> None:
    site = context.chicago_site
    city = context.get_cities(site)["chicago"]

    def measure_throughput(
        title: str, routes: list[list[str]], servers: list[RunningCommand]
    ) -> None:
        _warm_up(context, city, routes, servers)
        web_seconds, database_seconds = -get_cpu_seconds(*servers), -_get_database_cpu_seconds(site)
        result = apply_load(city, routes, partial(time.sleep, context.load_seconds))
        web_seconds += get_cpu_seconds(*servers)
        database_seconds += _get_database_cpu_seconds(site)
        print(f"{title}: {result}")
        print(f"  {result.click_count / web_seconds:.0f} clicks for each CPU second of the servers")
        if database_seconds:
            rate = result.click_count / (web_seconds + database_seconds)
            print(f"  {rate:.0f} including PostgreSQL's", flush=True)

    with site.serve("--no-worker") as server:
        measure_throughput("One server", [[server.url]], [server])
    if context.database_url:
        with serve_one_process(site) as first, serve_one_process(site) as second:
            servers = [first, second]
            measure_throughput("Two servers, sticky", [[first.url], [second.url]], servers)
            measure_throughput("Two servers, round robin", [[first.url, second.url]], servers)


def benchmark_all_jobs(context: BenchmarkContext) -> None:
    _benchmark_contention(context, [_JOB_NAMES])


def benchmark_each_job(context: BenchmarkContext) -> None:
    _benchmark_contention(context, [[name] for name in _JOB_NAMES])


def apply_load(
    city: CityIndex, routes: Sequence[Sequence[str]], block: Callable[[], object]
) -> LoadResult:
    """Run the diners until `block` returns. Each has one of `routes`, and alternates its URLs."""
    result, stop_event, started_at = LoadResult(), Event(), time.monotonic()

    def run_diner(urls: Sequence[str]) -> int:
        visit_count = 0
        while not stop_event.is_set():
            diner = ApiDiner(city, *urls, seed=random.getrandbits(32))
            try:
                while not stop_event.is_set():
                    result.latencies.append(diner.start_visit().seconds)
                    visit_count += 1
                    while diner.remaining_clicks > 1:
                        result.latencies.append(diner.take_random_step().seconds)
                    result.latencies.append(diner.take_step("choose").seconds)
            except (ResponseError, HTTPException, OSError) as error:
                result.errors.append(error)
        return visit_count

    with ThreadPoolExecutor(DINER_COUNT) as pool:
        visit_counts = pool.map(run_diner, (routes[n % len(routes)] for n in range(DINER_COUNT)))
        try:
            block()
        finally:
            stop_event.set()
        result.visit_count = sum(visit_counts)
    result.seconds = time.monotonic() - started_at
    return result


def _warm_up(
    context: BenchmarkContext,
    city: CityIndex,
    routes: Sequence[Sequence[str]],
    servers: Sequence[RunningCommand],
) -> None:
    wait_until_idle(*servers)  # /healthz answers as soon as one web process has started
    apply_load(city, routes, partial(time.sleep, context.load_seconds / 5))


def _benchmark_contention(context: BenchmarkContext, phases: Iterable[Sequence[str]]) -> None:
    """Compare each phase, in which the named jobs run at once, with a phase that has none."""
    site = context.full_site
    city = context.get_cities(site)[LARGE_CITY]
    size, seed = context.large_city_size // 5, random.getrandbits(32)
    upload = write_city(site.home / "upload.csv", LARGE_CITY, size, rating_seed=seed)
    with site.serve("--no-worker") as server:
        routes = [[server.url]]
        editor, exporter = (Curator(site, city, server.url) for _ in range(2))
        jobs: dict[str, Callable[[], object]] = {
            "edits": partial(time.sleep, context.load_seconds),
            "export": exporter.export_city,
            "import": partial(site.run, "import_restaurants", upload),
            "retrain": partial(_retrain_all_cities, site),
        }

        def measure_phase(names: Sequence[str]) -> LoadResult:
            """A job has low priority, and so may outlast the diners. It then ends without them."""
            stop_event = Event()
            if "edits" not in names:
                stop_event.set()
            with ThreadPoolExecutor(len(names) + 1) as pool:
                edits = pool.submit(_repeat_edits, editor, city, stop_event)
                futures = {name: pool.submit(jobs[name]) for name in names}
                timeout = _MAX_PHASE_FACTOR * context.load_seconds
                try:
                    result = apply_load(city, routes, partial(wait, futures.values(), timeout))
                finally:
                    stop_event.set()
                if unfinished := [name for name, future in futures.items() if not future.done()]:
                    print(f"Still running when the diners stopped: {', '.join(unfinished)}")
                edits.result()
                for future in futures.values():
                    future.result()
            return result

        _warm_up(context, city, routes, [server])
        baseline = apply_load(city, routes, partial(time.sleep, context.load_seconds))
        print(f"{DINER_COUNT} diners among {len(city.primary_keys):,}: {baseline}", flush=True)
        for names in phases:
            result = measure_phase(names)
            print(f"During {', '.join(names)}: {result}")
            print(f"  p99 is {result.p99 / baseline.p99:.2f} times that with no job", flush=True)


def _repeat_edits(curator: Curator, city: CityIndex, stop_event: Event) -> None:
    edits = [
        curator.close_restaurant,
        curator.change_price,
        curator.order_new_dish,
        curator.update_restaurant,
    ]
    while not stop_event.is_set():
        edits[0](random.choice(city.public_ids))
        edits.append(edits.pop(0))
        stop_event.wait(_EDIT_INTERVAL_SECONDS)


def _retrain_all_cities(site: Site) -> None:
    result = site.run("retrain", check=False)
    # The diners choose at random, so validation may reject a model that was trained on them.
    if result.returncode and "failed its checks" not in result.stderr:
        raise RuntimeError(f"retrain failed:\n{result.stderr}")
    print("".join(f"  {line[:100]}\n" for line in result.stdout.splitlines()), end="")


def _get_database_cpu_seconds(site: Site) -> float:
    """Return the CPU time of PostgreSQL's processes, or 0 unless it runs on this machine."""
    if not (url := site.environment.get("DATABASE_URL")):
        return 0
    with connect_to_postgresql(url) as connection:
        query = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        process_ids = [pid for (pid,) in connection.execute(query)]
    seconds = 0.0
    for pid in process_ids:
        with suppress(psutil.NoSuchProcess):
            if (process := psutil.Process(pid)).name() == "postgres":
                seconds += sum(process.cpu_times()[:2])
    return seconds
