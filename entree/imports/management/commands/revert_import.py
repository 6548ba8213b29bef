from argparse import ArgumentParser
from typing import Any

from entree.common.commands import BackgroundCommand
from entree.common.exceptions import NotFoundError
from entree.imports.commands import set_utf8_output
from entree.imports.reverting import get_import_runs, revert_import


class Command(BackgroundCommand):
    help = "Undo an import of restaurants, menus or orders. Without an id, list the latest imports."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run_id", metavar="ID", type=int, nargs="?")

    def handle(self, *args: Any, run_id: int | None, **options: Any) -> None:
        set_utf8_output(self)
        if run_id is None:
            lines = [
                f"{run.pk}  {run.imported_at:%Y-%m-%d %H:%M}  {run.state}  {run}  {run.summary}"
                for run in get_import_runs()[:50]
            ]
            self.stdout.write("\n".join(lines) or "There is no import to revert.")
        elif run := get_import_runs().filter(pk=run_id).first():
            revert_import(run)
            self.stdout.write(f"Reverted the import of {run}.")
        else:
            raise NotFoundError(f"There is no import {run_id}. `entree revert_import` lists them.")
