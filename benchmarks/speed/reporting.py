"""Timings as ratios within one run."""

from collections.abc import Callable, Sequence
from statistics import fmean, median

from benchmarks.servers import RunningCommand
from benchmarks.speed.clients import FloorClient, Timing


def print_ratio(
    title: str, seconds: Sequence[float], baseline_name: str, baseline_seconds: Sequence[float]
) -> None:
    """Print the ratio of the medians, and then the mean and the maximum, which show a tail."""
    own, baseline = 1000 * median(seconds), 1000 * median(baseline_seconds)
    tail = f"; mean {1000 * fmean(seconds):.1f}, max {1000 * max(seconds):.0f} ms"
    print(
        f"{title}: {own:.2f} ms, {own / baseline:.2f} times {baseline_name} ({baseline:.2f} ms)"
        f"{tail if len(seconds) > 1 else ''}",
        flush=True,
    )


def compare_requests(
    title: str,
    send: Callable[[], Timing],
    baseline_name: str,
    time_baseline: Callable[[Timing], float],
    sample_count: int,
) -> None:
    """Alternate `send` with its baseline, so that both run under one load, after a warm-up."""
    timings = (send() for _ in range(sample_count + sample_count // 10))
    pairs = [(timing.seconds, time_baseline(timing)) for timing in timings][-sample_count:]
    seconds, baseline_seconds = zip(*pairs, strict=True)
    print_ratio(title, seconds, baseline_name, baseline_seconds)


def compare_with_floor(
    title: str, send: Callable[[], Timing], floor: RunningCommand, sample_count: int
) -> None:
    client = FloorClient(floor.url)

    def time_floor(timing: Timing) -> float:
        return client.time_responses(timing.response_sizes)

    compare_requests(title, send, "the floor", time_floor, sample_count)
