from argparse import ArgumentParser
from typing import Any

from entree.common.commands import EntreeCommand
from entree.experiments.outcomes import load_outcomes
from entree.experiments.report import build_report
from entree.experiments.services import get_experiment


class Command(EntreeCommand):
    help = "Compare an experiment's variants. The report stays valid however often it is read."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        experiment = get_experiment(name)
        for line in build_report(load_outcomes(experiment), experiment.min_effect).format_lines():
            self.stdout.write(line)
