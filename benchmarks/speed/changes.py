"""The first click that a process serves after a change to its city.

Changes go through a second server, so the measured process gets no request between a change and
the timed click. That server also plays each visit in advance, to find the restaurant that the
click would show first. The change is made to that restaurant.
"""

from collections.abc import Callable

from benchmarks.speed.clients import ACTIONS, ApiDiner
from benchmarks.speed.context import BenchmarkContext
from benchmarks.speed.curator import Curator
from benchmarks.speed.reporting import print_ratio
from benchmarks.speed.workloads import LARGE_CITY, serve_one_process, wait_until_idle


def benchmark_new_delhi(context: BenchmarkContext) -> None:
    _benchmark_changes(context, "new-delhi")


def benchmark_large_city(context: BenchmarkContext) -> None:
    _benchmark_changes(context, LARGE_CITY)


def _benchmark_changes(context: BenchmarkContext, slug: str) -> None:
    site = context.full_site
    city = context.get_cities(site)[slug]
    print(f"{slug}: {len(city.primary_keys):,} restaurants")
    with serve_one_process(site) as server, serve_one_process(site) as other_server:
        curator = Curator(site, city, other_server.url)
        diner, predictor = ApiDiner(city, server.url), ApiDiner(city, other_server.url)

        def time_click_after(change: Callable[[str], None]) -> float:
            wait_until_idle(server, other_server)  # until both have applied earlier changes
            action, public_id = diner.rng.choice(ACTIONS), ""
            while public_id not in city.primary_keys:  # a created restaurant is not in the index
                like = diner.draw_restaurant()
                predictor.start_visit(like=like)
                predictor.take_step(action)
                public_id = predictor.get_result_ids()[0]
            diner.start_visit(like=like)
            change(public_id)
            seconds = diner.take_step(action).seconds
            is_shown = public_id in diner.get_result_ids()
            if change == curator.close_restaurant and is_shown:
                raise RuntimeError(f"{public_id} was shown after it had been closed.")
            if change is _change_nothing and not is_shown:
                raise RuntimeError(f"{public_id} was predicted, but was not shown.")
            return seconds

        changes: dict[str, Callable[[str], None]] = {
            "closing a restaurant": curator.close_restaurant,
            "changing a price": curator.change_price,
            "an order of a new dish": curator.order_new_dish,
            "an upsert that updates": curator.update_restaurant,
            "an upsert that creates": lambda _: curator.create_restaurant(),
        }
        for _ in range(context.sample_count // 10):
            diner.take_random_step()
        for name, change in changes.items():
            pairs = [
                (time_click_after(change), time_click_after(_change_nothing))
                for _ in range(max(context.sample_count // 40, 1))
            ]
            seconds, baseline_seconds = zip(*pairs, strict=True)
            print_ratio(f"First click after {name}", seconds, "an ordinary one", baseline_seconds)


def _change_nothing(public_id: str) -> None:
    pass
