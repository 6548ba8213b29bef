import logging
import multiprocessing
import os
import signal
import sys
from typing import Any, NoReturn

from entree.common.commands import EntreeCommand
from entree.operations.schedule import PERIODIC_TASKS
from entree.operations.worker import run_worker

logger = logging.getLogger(__name__)
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Command(EntreeCommand):
    help = "Run retraining, uploads, mail and cleanup. `serve` starts one; add more on any machine."

    def handle(self, *args: Any, **options: Any) -> None:
        os.nice(10)  # web processes have priority
        # With any other start method, the semaphores of libraries outlive a killed process.
        multiprocessing.set_start_method("fork", force=True)
        for signal_number in _STOP_SIGNALS:
            signal.signal(signal_number, _handle_stop_signal)
        logger.info("The worker is ready.")
        run_worker(PERIODIC_TASKS)


def _handle_stop_signal(*_: Any) -> NoReturn:
    """Raise SystemExit, which requeues the running task. A second signal must not prevent that."""
    for signal_number in _STOP_SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)
    sys.exit()
