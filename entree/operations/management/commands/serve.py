from argparse import ArgumentParser
from contextlib import nullcontext, suppress
from typing import Any
from urllib.parse import urljoin

from django.conf import settings
from django.db import Error, connections

from entree.common.commands import EntreeCommand
from entree.common.db import truncate_wal
from entree.common.exceptions import ApplicationError
from entree.operations import server
from entree.operations.first_staff import get_first_staff_path
from entree.operations.startup import prepare_site


class Command(EntreeCommand):
    help = "Bring the database up to date, then run the site and the background worker."
    requires_migrated_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--no-worker", action="store_true", help="run no background tasks")

    def handle(self, *args: Any, host: str, port: int, no_worker: bool, **options: Any) -> None:
        if not 0 < port < 2**16:
            raise ApplicationError("The port must be between 1 and 65535.")
        with server.reserve_address(host, port) as address:
            prepare_site()
            greeting = _format_urls(address, port)
        connections.close_all()
        server.configure_child_processes(address)
        with nullcontext() if no_worker else server.supervise_worker():
            server.run_web_server(address, port, greeting)
        with suppress(Error):
            truncate_wal()  # leaves the whole database in one file


def _format_urls(address: str, port: int) -> str:
    host = "127.0.0.1" if address == "0.0.0.0" else server.format_url_host(address)
    url = settings.ENTREE_PUBLIC_URL or f"http://{host.replace('[::]', '[::1]')}:{port}"
    lines = [f"Entrée is at {url}/"]
    if path := get_first_staff_path():
        lines.append(f"Create the first staff account at {urljoin(url, path)}")
    return "\n".join(lines)
