from argparse import ArgumentParser
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.db import transaction

from entree.catalogue.models import City
from entree.common.commands import BackgroundCommand
from entree.common.exceptions import ApplicationError
from entree.learning import experiments
from entree.learning.models import ModelKind, TrainingState

if TYPE_CHECKING:
    from recommender.evaluation.tuning import TuningTrial

_MAX_TRIALS = 1_000
_DEFAULT_GRID_DIMENSIONS = 2


class Command(BackgroundCommand):
    help = "Search for training settings on validation data, and optionally store the best."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--kind", choices=ModelKind.values, default=ModelKind.RESTAURANTS)
        parser.add_argument("--search", choices=("random", "grid", "optuna"), default="optuna")
        parser.add_argument(
            "--trials",
            type=experiments.make_integer_parser(1, _MAX_TRIALS),
            default=20,
            help="Default: %(default)s. A grid has as many as it needs.",
        )
        parser.add_argument(
            "--vary",
            action="append",
            default=[],
            metavar="SETTING[=A,B,...]",
            help="Repeatable. Default: every usual setting, or the first two for a grid.",
        )
        parser.add_argument("--store", action="store_true", help="Use the best in later retrains.")
        experiments.add_experiment_arguments(parser)

    def handle(self, kind: str, search: str, trials: int, vary: list[str], **options: Any) -> None:
        city, run = experiments.select_city(options["city"], kind), experiments.build_run(options)
        with experiments.translate_experiment_errors(city):
            # Imported here because it needs the `evaluate` extra.
            from recommender.evaluation import tuning  # noqa: PLC0415

            problem, is_grid = tuning.TUNING_PROBLEMS[kind], search == "grid"
            defaults = list(problem.default_space)[: _DEFAULT_GRID_DIMENSIONS if is_grid else None]
            try:
                space = tuning.parse_search_space(vary or defaults, problem)
            except ValueError as error:
                raise ApplicationError(f"--vary: {error}") from error
            if is_grid and (size := tuning.count_combinations(space)) > _MAX_TRIALS:
                raise ApplicationError(
                    f"That grid has {size:,} points, and the limit is {_MAX_TRIALS:,}."
                )
            data = experiments.load_experiment_data(city, kind, options["cut"])
            validate = problem.build_validator(data, run)
            results = tuning.search_settings(validate, space, search, trials, run)
        self._print_trials(results, problem.metric_name)
        if not results[0].overrides:
            self.stdout.write("Nothing beat the settings in force.")
        elif options["store"]:
            _store_overrides(city, kind, results[0].overrides)
            self.stdout.write(f"Stored the best. `entree retrain --city {city.slug}` will use it.")
        else:
            self.stdout.write("Nothing was stored. Add --store to keep the best.")

    def _print_trials(self, trials: Sequence[TuningTrial], metric_name: str) -> None:
        best = trials[0]
        self.stdout.write(f"{metric_name} on {best.score.cases:,} validation cases, and its gain:")
        for trial in trials:
            settings = " ".join(f"{name}={value}" for name, value in trial.overrides.items())
            gain = f"{trial.gain.value:+.4f} ±{trial.gain.high - trial.gain.value:.4f}"
            result = f"{trial.score.value:.4f}  {gain}" if trial.score.cases else "diverged"
            self.stdout.write(f"{result}  {settings or '(in force)'}")
        if best.overrides and best.gain.low <= 0:
            self.stdout.write("The best one's gain is within the noise.")


@transaction.atomic
def _store_overrides(city: City, kind: str, overrides: dict[str, Any]) -> None:
    training, _ = TrainingState.objects.select_for_update().get_or_create(city=city, kind=kind)
    training.settings |= overrides
    training.save(update_fields=["settings"])
