from argparse import ArgumentParser
from dataclasses import replace
from datetime import date
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryFile
from typing import Any

from entree.catalogue.models import City
from entree.common.commands import BackgroundCommand
from entree.common.exceptions import ApplicationError
from entree.learning import experiments
from entree.learning.models import ModelKind
from recommender.evaluation.report import EvaluationReport
from recommender.evaluation.running import Run

# Imported by name at run time, because they need the `evaluate` extra.
_PROTOCOLS = {
    "thesis": "recommender.evaluation.protocols.thesis.protocol:evaluate_thesis",
    "replay": "recommender.evaluation.protocols.replay:evaluate_replay",
    "learning": "recommender.evaluation.protocols.learning:evaluate_learning",
    "diners": "recommender.evaluation.protocols.diners:evaluate_diners",
    "dishes": "recommender.evaluation.dishes.protocol:evaluate_dishes",
}
_WRITER = "recommender.evaluation.report.writing:write_report"


class Command(BackgroundCommand):
    help = "Compare the served ranking with other methods, in report.html and results.json."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("protocol", choices=_PROTOCOLS)
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")
        experiments.add_experiment_arguments(parser)

    def handle(self, protocol: str, out: Path, cut: date | None, **options: Any) -> None:
        if cut and protocol == "thesis":
            raise ApplicationError(
                "--cut is for replay, learning and diners. The thesis splits ratings at random."
            )
        kind = ModelKind.DISHES if protocol == "dishes" else ModelKind.RESTAURANTS
        city, run = experiments.select_city(options["city"], kind), experiments.build_run(options)
        with experiments.translate_experiment_errors(city):
            evaluate, write_report = resolve_name(_PROTOCOLS[protocol]), resolve_name(_WRITER)
            _check_writable(Path(out))
            report = evaluate(experiments.load_experiment_data(city, kind, cut), run)
        page_path = write_report(_add_provenance(report, city, run), Path(out))
        self.stdout.write(
            f"{report.summary}\nThe report is {page_path}, with results.json beside it."
        )


def _check_writable(directory: Path) -> None:
    """Fail before the run, and not minutes later."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=directory).close()
    except OSError as error:
        raise ApplicationError(
            f"Cannot write to the output directory {directory}: {error.strerror}."
        ) from error


def _add_provenance(report: EvaluationReport, city: City, run: Run) -> EvaluationReport:
    sample_facts = {"data": "the invented sample"} if city.source == City.Source.SAMPLE else {}
    run_facts = {"run": "quick" if run.quick else "full", "seed": str(run.seed)}
    return replace(report, facts={"city": city.slug, **sample_facts, **report.facts, **run_facts})
