"""The web server, and the supervision of the worker beside it."""

import errno
import logging
import multiprocessing
import os
import resource
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from ipaddress import ip_address
from multiprocessing.process import BaseProcess
from typing import Any

import psutil
from django.conf import settings
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mp import MPServer

from entree.common.exceptions import ApplicationError
from entree.operations.processes import (
    SHUTDOWN_TIMEOUT_SECONDS,
    load_web_application,
    run_worker_process,
)
from entree.operations.rate_limiter import RateLimiter

logger = logging.getLogger(__name__)
RESTART_SECONDS = 2
# For each web process. Slow clients count too, and granian answers 503 to any more.
MAX_CONCURRENT_REQUESTS = 4096


class WebServer(MPServer):
    interrupt_signal: bool

    def signal_handler_interrupt(self, *args: Any, **kwargs: Any) -> None:
        """granian's handler takes a lock, and deadlocks if a second signal interrupts it."""
        if not self.interrupt_signal:
            self.interrupt_signal = True
            threading.Thread(target=self._stop_with_deadline, daemon=True).start()

    def _stop_with_deadline(self) -> None:
        self.main_loop_interrupt.set()
        time.sleep(3 * SHUTDOWN_TIMEOUT_SECONDS)
        logger.error("The shutdown timed out.")
        os._exit(1)


@contextmanager
def reserve_address(host: str, port: int) -> Iterator[str]:
    """Bind `port`, which granian would share with another granian, and yield the IP of `host`."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = f"Port {port} is already in use. Choose another with --port."
            raise ApplicationError(message) from error
        raise ApplicationError(f"Cannot listen on {host}:{port}: {error}") from error
    with listener:
        yield str(address[0])


def format_url_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def configure_child_processes(address: str) -> None:
    allowed_hosts = [*settings.ALLOWED_HOSTS, *_list_local_hosts(address)]
    os.environ["ENTREE_ALLOWED_HOSTS"] = ",".join(allowed_hosts)
    # A fork would inherit whatever loading the sample imported, training libraries included.
    multiprocessing.set_start_method("spawn", force=True)
    # The arrays of one click are too small for threads, and training must leave cores for clicks.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # With an arena for each thread, glibc cannot reuse for requests what loading has freed.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    # Each request can hold a socket and a temporary file. The usual soft limit is 1,024.
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    file_limit = 4 * MAX_CONCURRENT_REQUESTS
    if hard_limit != resource.RLIM_INFINITY:
        file_limit = min(file_limit, hard_limit)
    with suppress(ValueError):  # macOS has a lower limit than it reports
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, file_limit), hard_limit))


def _list_local_hosts(address: str) -> list[str]:
    """Return the hosts by which a phone on the network, or a load balancer, reaches `address`."""
    if not ip_address(address).is_unspecified:
        return [format_url_host(address)]
    local_addresses = [
        entry.address
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return [format_url_host(host) for host in (address, *local_addresses)]


def run_web_server(address: str, port: int, greeting: str) -> None:
    """Print `greeting` when ready, and serve until SIGINT or SIGTERM. Active requests finish."""
    server = WebServer(
        "entree",
        address=address,
        port=port,
        interface=Interfaces.RSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=settings.ENTREE_WEB_WORKERS,
        backpressure=MAX_CONCURRENT_REQUESTS,
        respawn_failed_workers=True,
        workers_kill_timeout=SHUTDOWN_TIMEOUT_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig=deepcopy(settings.LOGGING),
    )
    loader = partial(load_web_application, RateLimiter(), greeting, multiprocessing.Semaphore())
    server.serve(target_loader=loader, wrap_loader=False)


@contextmanager
def supervise_worker() -> Iterator[None]:
    """Run a worker process during the block, and restart it whenever it exits."""
    stop_event = threading.Event()

    def start_worker() -> BaseProcess:
        worker = multiprocessing.Process(target=run_worker_process)
        worker.start()
        return worker

    def run_supervisor() -> None:
        worker = start_worker()
        while not stop_event.wait(RESTART_SECONDS):
            if not worker.is_alive():
                logger.error("The worker ended with code %s; restarting it.", worker.exitcode)
                worker = start_worker()
        worker.terminate()  # it puts its task back in the queue
        worker.join(SHUTDOWN_TIMEOUT_SECONDS)
        worker.kill()
        worker.join()

    supervisor = threading.Thread(target=run_supervisor)
    supervisor.start()
    try:
        yield
    finally:
        stop_event.set()
        supervisor.join()
