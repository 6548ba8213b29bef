from argparse import ArgumentParser
from typing import Any

from entree.common.commands import EntreeCommand
from entree.experiments.services import get_experiment, stop_experiment


class Command(EntreeCommand):
    help = "End an experiment. Every visitor gets the live ranking again, and the report stays."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        stop_experiment(experiment := get_experiment(name))
        self.stdout.write(f"“{experiment}” ended at {experiment.ended_at:%Y-%m-%d %H:%M} UTC.")
