from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from entree.common.commands import BackgroundCommand
from entree.common.exceptions import ApplicationError
from entree.imports.datasets.entree.archives import UCI_URL
from entree.imports.datasets.entree.loading import import_entree


class Command(BackgroundCommand):
    help = "Load the eight cities of the Entrée guide, and the visits logged from 1996 to 1999."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "source",
            nargs="?",
            default=UCI_URL,
            help="A directory, an archive or a URL. Default: %(default)s",
        )
        parser.add_argument("--before", metavar="DATE", help="Only visits before it: 1999-01-01.")

    def handle(self, source: str, before: str | None, **_: Any) -> None:
        result = import_entree(source, None if before is None else _parse_date(before))
        if result.restaurant_count or result.visit_count:
            self.stdout.write(
                f"Added {result.restaurant_count:,} restaurants and {result.visit_count:,} visits. "
                f"Chicago is at {result.chicago.get_absolute_url()}."
            )
        else:
            self.stdout.write("Nothing was added: it is all here already.")


def _parse_date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        raise ApplicationError(f"--before takes a date such as 1999-01-01, not {text!r}.") from None
