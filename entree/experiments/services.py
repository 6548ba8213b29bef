"""Starts and stops experiments."""

from collections import Counter
from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from entree.catalogue.invalidation import invalidate_city_models
from entree.catalogue.models import City
from entree.common.exceptions import ApplicationError, ConflictError, NotFoundError
from entree.experiments.models import Experiment, Variant
from entree.learning.models import ModelVersion

MAX_VARIANTS = 6
VARIANT_SYNTAX = "live, popularity, thesis, no_dishes or version:NUMBER"
_UNUSABLE_STATUSES = (ModelVersion.Status.REJECTED, ModelVersion.Status.CORRUPT)


def get_experiment(name: str) -> Experiment:
    if experiment := name.isprintable() and Experiment.objects.filter(name=name).first():
        return experiment
    raise NotFoundError(f"There is no experiment called “{name[:100]}”.")


def parse_variants(text: str, city: City) -> list[Variant]:
    """Return unsaved variants for `text`, such as "live,popularity". A repeat gets a suffix."""
    names = [name.strip() for name in text.split(",")]
    if not 2 <= len(names) <= MAX_VARIANTS:
        raise ApplicationError(f"Give 2 to {MAX_VARIANTS} variants, separated by commas.")
    variants, counts = [_parse_variant(name, city) for name in names], Counter[str]()
    for variant in variants:
        counts[variant.name] += 1
        if counts[variant.name] > 1:
            variant.name += f"-{counts[variant.name]}"
    return variants


def check_experiment(experiment: Experiment) -> None:
    """Raise `ApplicationError` unless the unsaved `experiment` can start now."""
    if experiment.questionnaire_url and not experiment.is_study:
        raise ApplicationError("A questionnaire needs a consent text.")
    if running := Experiment.objects.filter(city=experiment.city_id, ended_at=None).first():
        raise ConflictError(f"“{running}” is running in this city. Stop it first.")


@transaction.atomic
def start_experiment(experiment: Experiment, variants: Sequence[Variant]) -> None:
    """Save `experiment` with `variants`. Every server splits visitors from its next request."""
    invalidate_city_models([experiment.city_id])  # its row lock serializes concurrent starts
    check_experiment(experiment)
    try:
        experiment.full_clean()
    except ValidationError as error:
        problems = (f"{field}: {texts[0]}" for field, texts in error.message_dict.items())
        raise ApplicationError(" ".join(problems)) from error
    experiment.save()
    for variant in variants:
        experiment.variants.add(variant, bulk=False)


@transaction.atomic
def stop_experiment(experiment: Experiment) -> None:
    """End `experiment` unless it has ended. Visits in progress continue with the live ranking."""
    invalidate_city_models([experiment.city_id])
    Experiment.objects.filter(pk=experiment.pk, ended_at=None).update(ended_at=timezone.now())
    experiment.variants.update(model_version=None)
    experiment.refresh_from_db()


def _parse_variant(name: str, city: City) -> Variant:
    kind, _, number = name.partition(":")
    if name in Variant.Kind.values and kind != Variant.Kind.VERSION:
        return Variant(name=name, kind=name)
    if kind != Variant.Kind.VERSION or not (number.isdecimal() and len(number) < 19):
        raise ApplicationError(f"“{name[:100]}” is not a variant. Give {VARIANT_SYNTAX}.")
    versions = city.model_versions.exclude(status__in=_UNUSABLE_STATUSES).defer("arrays")
    if not (version := versions.filter(pk=number).first()):
        raise ApplicationError(f"{city.name} has no usable model version {number}.")
    return Variant(name=f"{kind}:{version.pk}", kind=kind, model_version=version)
