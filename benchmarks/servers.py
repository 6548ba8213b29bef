"""A real `entree serve` on a free loopback port, for tests and benchmarks."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py")]


class Site:
    """A home directory and an environment that inherits none of the caller's Entrée settings."""

    command = MANAGE

    def __init__(self, home: Path, **variables: str) -> None:
        prefixes = ("ENTREE_", "DJANGO_", "DATABASE_URL")
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(prefixes)
        }
        self.home = home
        self.environment = inherited | {"ENTREE_HOME": str(home), "ENTREE_RATE_LIMIT": "off"}
        self.environment |= variables

    def with_variables(self, **variables: str) -> Self:
        site = copy(self)
        site.environment = self.environment | variables
        return site

    def run(self, *arguments: object, check: bool = True) -> subprocess.CompletedProcess[str]:
        command = [*self.command, *map(str, arguments)]
        result = subprocess.run(
            command, env=self.environment, input="", capture_output=True, text=True, timeout=1800
        )
        if check and result.returncode:
            raise RuntimeError(f"{arguments} failed:\n{result.stderr}")
        return result

    def run_python(self, code: str) -> str:
        return self.run("shell", "--no-imports", "--command", code).stdout.strip()

    @contextmanager
    def start(self, *arguments: object, **options: Any) -> Iterator[RunningCommand]:
        """Run a command in the background. `options` are passed to `subprocess.Popen`."""
        self.home.mkdir(parents=True, exist_ok=True)
        log = self.home / f"{arguments[0]}-{time.monotonic_ns()}.log"
        command = [*self.command, *map(str, arguments)]
        with log.open("w") as out:
            process = psutil.Popen(command, env=self.environment, stdout=out, stderr=out, **options)
        running = RunningCommand(process, log)
        try:
            yield running
        finally:
            running.kill()

    @contextmanager
    def serve(self, *arguments: str, port: int = 0, **options: Any) -> Iterator[RunningCommand]:
        port = port or find_free_port()
        with self.start("serve", "--port", port, *arguments, **options) as server:
            server.url = f"http://127.0.0.1:{port}"
            wait_for(server.is_healthy, seconds=300)
            yield server


class RunningCommand:
    def __init__(self, process: psutil.Popen, log: Path) -> None:
        self.process = process
        self.url = ""
        self._log = log

    @property
    def output(self) -> str:
        return self._log.read_text()

    def is_healthy(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The server ended:\n{self.output}")
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", verify=False, trust_env=False).is_success
        return False

    def list_processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def stop(self) -> int:
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self) -> None:
        """Send SIGKILL to the command and all its descendants."""
        if self.process.poll() is None:
            for process in self.list_processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.wait()


def connect_to_postgresql(url: str) -> psycopg.Connection:
    return psycopg.connect(url, autocommit=True)


@contextmanager
def create_postgresql_database(
    server_url: str, name: str, template: str | None = None
) -> Iterator[str]:
    """Yield the URL of a new database on the server of `server_url`, and then drop it."""
    with connect_to_postgresql(server_url) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template or 'DEFAULT'}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with connect_to_postgresql(server_url) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for[T](get_result: Callable[[], T], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (result := get_result()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"The condition was still false after {seconds} s.")
        time.sleep(0.2)
    return result
