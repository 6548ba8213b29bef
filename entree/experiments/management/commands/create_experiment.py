from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from django.conf import settings

from entree.catalogue.selectors import get_city
from entree.common.commands import EntreeCommand
from entree.common.exceptions import ApplicationError
from entree.experiments.models import Experiment
from entree.experiments.services import VARIANT_SYNTAX, parse_variants, start_experiment


class Command(EntreeCommand):
    help = "Start an experiment that splits a city's visitors evenly between variants."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="such as spring-test")
        parser.add_argument("--city", required=True, metavar="SLUG")
        parser.add_argument(
            "--variants",
            required=True,
            help=f"separated by commas, the control first; each is {VARIANT_SYNTAX}",
        )
        parser.add_argument(
            "--min-effect",
            type=int,
            default=Experiment().min_effect,
            metavar="PERCENT",
            help="the smallest effect of interest (default: %(default)s)",
        )
        parser.add_argument(
            "--consent",
            type=Path,
            metavar="FILE",
            help="the text of a consent page; only those who agree to it take part",
        )
        parser.add_argument(
            "--questionnaire",
            default="",
            metavar="URL",
            help="where a participant goes after choosing",
        )

    def handle(self, *args: Any, name: str, consent: Path | None, **options: Any) -> None:
        experiment = Experiment(
            name=name,
            city=get_city(options["city"]),
            min_effect=options["min_effect"],
            consent_text=consent.read_text("utf-8-sig", "replace").strip() if consent else "",
            questionnaire_url=options["questionnaire"],
        )
        if consent and not experiment.is_study:
            raise ApplicationError(f"The consent file {consent} is empty.")
        variants = parse_variants(options["variants"], experiment.city)
        start_experiment(experiment, variants)
        names = ", ".join(map(str, variants))
        self.stdout.write(f"Started “{experiment}” in {experiment.city.name}: {names}.")
        if experiment.is_study:
            link = urljoin(settings.ENTREE_PUBLIC_URL, experiment.study_path)
            self.stdout.write(f"Send each participant to {link}?participant=CODE")
