"""Brings the stored inferences of stale cities up to date. Imports and the worker call this."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from pydantic_core import from_json

from entree.catalogue.estimates import serialize_estimates
from entree.catalogue.invalidation import coalesce_invalidation, publish_inferences
from entree.catalogue.models import City, Inference
from entree.catalogue.snapshot import load_recommender_tags
from entree.common.db import (
    MAX_QUERY_PARAMETERS,
    encode_json,
    inline_ids,
    insert_rows,
    select_json_text,
    yield_to_writers,
)
from entree.common.locks import Lock, acquire_lock
from entree.inference.answers import apply_answers
from entree.inference.correction import correct_estimate, extract_features
from entree.inference.estimation import infer_attributes
from entree.inference.lexicon import LEXICON_DIRECTORY
from entree.inference.models import AttributeModel
from entree.inference.records import Record, iter_record_batches, load_dish_names
from entree.visits.models import Visit
from recommender.axes import Axis
from recommender.vocabulary import Tag

# Increment it when the code of inference changes its results, so that every site recomputes them.
_RULES_VERSION = 1
_RESTAURANTS_PER_GROUP = 5000
_INFERENCE_LOCK = Lock("inference", "An inference of attributes")


class _Output(NamedTuple):
    """The fields of an `Inference` that a snapshot loads."""

    axes: dict[str, Any]
    tags: dict[str, Any]
    terms: str


_EMPTY_OUTPUT = _Output({}, {}, "")


@cache
def compute_rules_digest() -> str:
    """Return a digest of the lexicon and `_RULES_VERSION`."""
    digest = blake2b(str(_RULES_VERSION).encode(), digest_size=8)
    for path in sorted(LEXICON_DIRECTORY.glob("*.toml")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def get_stale_cities() -> QuerySet[City]:
    is_current = Q(inferred_revision=F("content_revision"), inference_rules=compute_rules_digest())
    return City.objects.exclude(is_current)


def refresh_inferences(
    report_progress: Callable[[int, int], None] | None = None, *, include_visited: bool = False
) -> int:
    """Infer again what has changed in each stale city, and return the number of restaurants.

    `report_progress` receives the numbers of restaurants examined and to examine. With
    `include_visited`, each city with visits is examined too: choices and erasures do not mark a
    city as stale, since a click must not write to it.
    """
    selected = get_stale_cities()
    if include_visited:
        selected |= City.objects.filter(Exists(Visit.objects.filter(city=OuterRef("pk"))))
    if not selected.exists():
        return 0
    with acquire_lock(_INFERENCE_LOCK, wait=True):
        # Read before the inputs: a write during the run then leaves its city stale.
        cities = list(selected.all())
        vocabulary, models = load_recommender_tags(), list(AttributeModel.objects.order_by("axis"))
        examined_count, written_count, total_count = 0, 0, sum(city.size for city in cities)
        for group in _iter_city_groups(cities):
            if report_progress:
                report_progress(examined_count, total_count)
            with coalesce_invalidation():
                written_count += _refresh_cities(group, vocabulary, models)
            _mark_current(group)
            examined_count += sum(city.size for city in group)
    return written_count


def _iter_city_groups(cities: Sequence[City]) -> Iterator[list[City]]:
    """Group small cities, so that thousands of them do not take thousands of queries."""
    group: list[City] = []
    size = 0
    for city in cities:
        group.append(city)
        size += city.size
        if size >= _RESTAURANTS_PER_GROUP or len(group) == MAX_QUERY_PARAMETERS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _refresh_cities(
    cities: Sequence[City], vocabulary: dict[int, Tag], models: Sequence[AttributeModel]
) -> int:
    models_by_city = {
        city.pk: [m for m in models if m.source == city.source and m.is_used_in(city.pk)]
        for city in cities
    }
    salts = {
        city_id: compute_rules_digest() + "".join(model.label_digest for model in used)
        for city_id, used in models_by_city.items()
    }
    # Entrée's own cities stay as published, so that results on them can be compared with papers.
    published_ids = {city.pk for city in cities if city.source == City.Source.ENTREE}
    written_count = 0
    for records in iter_record_batches(list(salts), vocabulary):
        digests = {record.id: record.compute_digest(salts[record.city_id]) for record in records}
        stored = dict(
            Inference.objects.filter(pk__in=inline_ids(digests)).values_list("pk", "input_digest")
        )
        changed = [record for record in records if stored.get(record.id) != digests[record.id]]
        if not changed:
            continue
        dish_names = load_dish_names([record.id for record in changed])
        outputs = {
            record.id: _infer_output(record, dish_names[record.id], models_by_city[record.city_id])
            if record.opinions or record.city_id not in published_ids
            else _EMPTY_OUTPUT
            for record in changed
        }
        old_ids = outputs.keys() & stored.keys()
        old_outputs = _load_outputs(old_ids)
        rows = [
            (pk, digests[pk], encode_json(axes), encode_json(tags), terms)
            for pk, (axes, tags, terms) in outputs.items()
        ]
        with transaction.atomic():
            Inference.objects.filter(pk__in=inline_ids(old_ids)).delete()
            insert_rows(Inference, ("restaurant_id", "input_digest", *_Output._fields), rows)
        publish_inferences(
            pk for pk, output in outputs.items() if output != old_outputs.get(pk, _EMPTY_OUTPUT)
        )
        written_count += len(changed)
        yield_to_writers()
    return written_count


def _infer_output(
    record: Record, dish_names: Sequence[str], models: Sequence[AttributeModel]
) -> _Output:
    unstated = [axis for axis in Axis if axis.key not in record.stated]
    attributes = infer_attributes(record, dish_names, unstated)
    estimates = attributes.axes
    for model in models:
        if model.axis not in record.stated:
            features = extract_features(record, attributes.terms)
            if estimate := correct_estimate(model, features, estimates.get(model.axis)):
                estimates[model.axis] = estimate
    apply_answers(record, estimates)
    terms = " ".join(attributes.terms)
    return _Output(serialize_estimates(estimates), serialize_estimates(attributes.tags), terms)


def _load_outputs(restaurant_ids: Collection[int]) -> dict[int, _Output]:
    rows = Inference.objects.filter(pk__in=inline_ids(restaurant_ids)).values_list(
        "pk", select_json_text("axes"), select_json_text("tags"), "terms"
    )
    return {pk: _Output(from_json(axes), from_json(tags), terms) for pk, axes, tags, terms in rows}


def _mark_current(cities: Sequence[City]) -> None:
    ids_by_revision: dict[int, list[int]] = {}
    for city in cities:
        is_current = city.inferred_revision == city.content_revision
        if not is_current or city.inference_rules != compute_rules_digest():
            ids_by_revision.setdefault(city.content_revision, []).append(city.pk)
    for revision, ids in ids_by_revision.items():
        # The base manager sends no signal, which would make the cities stale again.
        City._base_manager.filter(pk__in=ids).update(
            inferred_revision=revision, inference_rules=compute_rules_digest()
        )
