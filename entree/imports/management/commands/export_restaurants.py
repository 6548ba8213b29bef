from argparse import ArgumentParser
from typing import Any

from entree.catalogue.selectors import get_city
from entree.common.commands import BackgroundCommand
from entree.imports.commands import set_utf8_output
from entree.imports.export import export_csv


class Command(BackgroundCommand):
    help = "Write restaurants as CSV on standard output, in columns that import again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--city", metavar="SLUG", help="Default: every city.")

    def handle(self, *args: Any, city: str | None, **options: Any) -> None:
        set_utf8_output(self)
        for text in export_csv(get_city(city) if city else None):
            self.stdout.write(text, ending="")
