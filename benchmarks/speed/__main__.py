"""Time a running server. With DATABASE_URL set, it uses scratch databases on that PostgreSQL."""

import tempfile
import time
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import changes, latency, load
from benchmarks.speed.context import BenchmarkContext

DEFAULT_SCENARIOS = {
    "chicago": latency.benchmark_chicago,
    "large": latency.benchmark_large_city,
    "dishes": latency.benchmark_dishes,
    "towns": latency.benchmark_towns,
    "startup": latency.benchmark_startup,
    "changes-delhi": changes.benchmark_new_delhi,
    "changes-large": changes.benchmark_large_city,
    "capacity": load.benchmark_capacity,
    "contention": load.benchmark_all_jobs,
}
SCENARIOS = DEFAULT_SCENARIOS | {
    "contention-by-job": load.benchmark_each_job,
    "tenfold": latency.benchmark_tenfold_history,
    "prepare": BenchmarkContext.prepare_templates,
}


def parse_arguments() -> Namespace:
    parser = ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument(
        "data", type=Path, help="holds entree/, catalogues/, orders/ and queries/ (see the manual)"
    )
    parser.add_argument(
        "scenarios",
        nargs="*",
        choices=SCENARIOS,
        metavar="SCENARIO",
        help=f"any of {', '.join(SCENARIOS)}; default: the first {len(DEFAULT_SCENARIOS)}",
    )
    parser.add_argument("--cache", type=Path, help="keeps the prepared sites for later runs")
    parser.add_argument("--size", type=int, default=50_000, help="restaurants in the large city")
    parser.add_argument("--samples", type=int, default=400, help="requests for each median")
    parser.add_argument("--seconds", type=float, default=10, help="of each concurrent load")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as directory, ExitStack() as cleanup:
        context = BenchmarkContext(
            data_directory=arguments.data.resolve(),
            cache_directory=(arguments.cache or Path(directory) / "cache").resolve(),
            scratch_directory=Path(directory),
            cleanup=cleanup,
            large_city_size=arguments.size,
            sample_count=arguments.samples,
            load_seconds=arguments.seconds,
        )
        for name in arguments.scenarios or DEFAULT_SCENARIOS:
            print(f"\n== {name}, on {'PostgreSQL' if context.database_url else 'SQLite'}")
            started_at = time.monotonic()
            SCENARIOS[name](context)
            print(f"({time.monotonic() - started_at:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
