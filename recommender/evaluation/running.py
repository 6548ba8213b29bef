"""Running an experiment's jobs in parallel, with results independent of the process count."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm


@dataclass(frozen=True)
class Run:
    """The options common to all protocols. Each job must derive its randomness from `seed`."""

    seed: int = 0
    quick: bool = False
    workers: int = 2
    progress: bool = False  # show progress bars, if stderr is a terminal

    @property
    def max_training_visits(self) -> int:
        return 10_000 if self.quick else 200_000

    def execute_jobs[Key: Hashable, Result](
        self, label: str, jobs: Mapping[Key, Callable[[], Result]]
    ) -> dict[Key, Result]:
        """Return each job's result under its key. Jobs start in order, so put the slowest first."""
        parallel = joblib.Parallel(self.workers, return_as="generator", batch_size=1)
        results = parallel(joblib.delayed(_run_single_threaded)(job) for job in jobs.values())
        results = tqdm(results, label, total=len(jobs), disable=None if self.progress else True)
        return dict(zip(jobs, results, strict=True))


def _run_single_threaded[Result](job: Callable[[], Result]) -> Result:
    # BLAS threads would compete with the other workers, and would sum floats in another order.
    with threadpool_limits(1):
        return job()
