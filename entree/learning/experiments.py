"""What the `evaluate` and `tune` commands share: their options, and loading a city's data."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import joblib
from django.db.models import Count

from entree.catalogue.models import City
from entree.catalogue.selectors import get_city
from entree.catalogue.snapshot import load_snapshot
from entree.common.exceptions import ApplicationError
from entree.learning.models import ModelKind, TrainingState
from entree.learning.sharing import load_shared_model
from entree.learning.training import TRAINING_SOURCES, build_training_settings
from entree.visits.history import load_history
from entree.visits.orders.selectors import load_orders_and_menus
from recommender.evaluation.city import City as CityData
from recommender.evaluation.running import Run
from recommender.training.validation import InsufficientDataError

_EVALUATE_EXTRA_MODULES = {"jinja2", "matplotlib", "optuna", "surprise"}
_MAX_DEFAULT_WORKERS = 4  # each holds its own copy of the data


def add_experiment_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--city", metavar="SLUG", help="Default: the one with the most history.")
    parser.add_argument("--quick", action="store_true", help="Less data, and wider intervals.")
    parser.add_argument(
        "--cut",
        type=_parse_date,
        metavar="DATE",
        help="Visits from this day on are for testing. Default: the newest fifth.",
    )
    parser.add_argument("--seed", type=make_integer_parser(0, 2**31 - 1), default=0)
    parser.add_argument(
        "--workers",
        type=make_integer_parser(1, 64),
        default=min(joblib.cpu_count(), _MAX_DEFAULT_WORKERS),
        help="Processes; results do not depend on it. Default: %(default)s",
    )


def make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    """Return an argparse type that accepts the integers from `minimum` to `maximum`."""

    def parse_integer(text: str) -> int:
        if not text.isdecimal() or not minimum <= int(text) <= maximum:
            raise ArgumentTypeError(f"must be from {minimum:,} to {maximum:,}, not {text!r}")
        return int(text)

    return parse_integer


def build_run(options: dict[str, Any]) -> Run:
    return Run(options["seed"], options["quick"], options["workers"], options["verbosity"] > 0)


def select_city(slug: str | None, kind: str) -> City:
    """Return the city with `slug`; by default the one with most history, or else the largest."""
    if slug is not None:
        return get_city(slug)
    source = TRAINING_SOURCES[kind]
    counts = source.parents.values_list(source.city_lookup).annotate(count=Count("pk"))
    if busiest := counts.order_by("-count", source.city_lookup).first():
        return City.objects.get(pk=busiest[0])
    if largest := City.objects.order_by("-size", "pk").first():
        return largest
    raise ApplicationError("There is no city yet. Import one, or run `entree sample load`.")


def get_tuned_settings(city: City, kind: str) -> dict[str, Any]:
    training = TrainingState.objects.filter(city=city, kind=kind).first()
    return training.settings if training else {}


def load_experiment_data(city: City, kind: str, cut: date | None) -> Any:
    """Return the input of the protocols and the tuning for models of `kind`."""
    tuned_settings = get_tuned_settings(city, kind)
    if kind == ModelKind.DISHES:
        if cut:
            raise ApplicationError("--cut is for visits. Orders are split by their own shares.")
        return (*load_orders_and_menus(city), tuned_settings)
    shared_factors = load_shared_model(city.pk).visit_factors
    return CityData(
        name=city.name,
        catalogue=load_snapshot(city).catalogue,
        history=load_history(city),
        settings=replace(build_training_settings(tuned_settings), shared_factors=shared_factors),
        cut=datetime.combine(cut, time(), ZoneInfo(city.time_zone or "UTC")) if cut else None,
    )


@contextmanager
def translate_experiment_errors(city: City) -> Iterator[None]:
    """Raise `ApplicationError` for insufficient data, or for a missing `evaluate` extra."""
    try:
        yield
    except InsufficientDataError as error:
        raise ApplicationError(f"{city.name} has too little data. {error}") from error
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EVALUATE_EXTRA_MODULES:
            raise
        raise ApplicationError(
            f'This needs {error.name}. In a clone of Entrée, run `pip install ".[evaluate]"`.'
        ) from error


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"takes a date such as 1999-01-01, not {text!r}") from None
