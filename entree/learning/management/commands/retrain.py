from argparse import ArgumentParser
from typing import Any

from django.core.management import call_command

from entree.catalogue.selectors import get_city
from entree.common.commands import BackgroundCommand
from entree.common.exceptions import ApplicationError
from entree.learning.models import ModelVersion
from entree.learning.training import TRAINING_SOURCES, describe_version, retrain_model
from recommender.training.validation import InsufficientDataError

_MAX_LISTED_SKIPS = 3


class Command(BackgroundCommand):
    help = "Train each city that has history, and put each model live if it passes its checks."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--city", metavar="SLUG", help="only this city")

    def handle(self, *args: Any, city: str | None, verbosity: int, **options: Any) -> None:
        city_filter = {"pk": get_city(city).pk} if city else {}
        call_command("infer_attributes", stdout=self.stdout)
        models = [
            (city_with_history, kind)
            for kind, source in TRAINING_SOURCES.items()
            for city_with_history in source.get_cities_with_history().filter(**city_filter)
        ]
        if not models:
            self.stdout.write("There is no history to learn from yet. Tags alone rank the places.")
        rejected, skipped = [], []
        for model_city, kind in models:
            try:
                version = retrain_model(model_city, kind, wait=True)
            except InsufficientDataError as error:
                skipped.append(f"{model_city.name}, {kind}: not trained. {error}")
                continue
            self.stdout.write(f"{model_city.name}, {kind}. {describe_version(version)}")
            if version.status == ModelVersion.Status.REJECTED:
                rejected.append(f"{model_city.name} ({kind})")
        self._report_skipped(skipped, verbosity)
        if rejected:
            raise ApplicationError(f"The new model failed its checks in {', '.join(rejected)}.")

    def _report_skipped(self, messages: list[str], verbosity: int) -> None:
        if len(messages) > _MAX_LISTED_SKIPS and verbosity < 2:
            messages = [
                f"{len(messages):,} models had too little history, and "
                "were not trained. Add `-v 2` to list them."
            ]
        for message in messages:
            self.stdout.write(message)
