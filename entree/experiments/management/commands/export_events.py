from argparse import ArgumentParser
from datetime import date
from typing import Any

from entree.catalogue.selectors import get_city
from entree.common.commands import BackgroundCommand
from entree.experiments.export import export_events, select_visits
from entree.experiments.services import get_experiment


class Command(BackgroundCommand):
    help = "Write CSV to standard output, with one row for each event of each visit."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--city", metavar="SLUG")
        parser.add_argument("--experiment", metavar="NAME")
        parser.add_argument("--since", type=date.fromisoformat, metavar="YYYY-MM-DD")

    def handle(self, *args: Any, city: str | None, experiment: str | None, **options: Any) -> None:
        visits = select_visits(
            get_city(city) if city else None,
            get_experiment(experiment) if experiment else None,
            options["since"],
        )
        for chunk in export_events(visits):
            self.stdout.write(chunk, ending="")
