"""Fits an `AttributeModel` to the values that a site states, where there are enough."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from itertools import batched

from django.db import transaction
from django.template.defaultfilters import pluralize

from entree.catalogue.invalidation import request_inference
from entree.catalogue.models import City
from entree.catalogue.snapshot import load_recommender_tags
from entree.common.db import MAX_QUERY_PARAMETERS
from entree.common.locks import Lock, acquire_lock
from entree.common.text import normalize_name
from entree.inference.correction import (
    LEXICON_FEATURE,
    MODEL_AXES,
    extract_features,
    get_neutral_value,
)
from entree.inference.estimation import infer_attributes
from entree.inference.models import AttributeModel
from entree.inference.records import Record, iter_record_batches, load_dish_names
from entree.inference.refresh import compute_rules_digest, refresh_inferences
from recommender.axes import Axis

MIN_LABELLED_CHAINS = 30
_MAX_EXAMPLES = 20_000
_FITTING_LOCK = Lock("attribute-models", "A fit of the attribute models")


def retrain_attributes() -> None:
    """Refit the models, and count diners' opinions again. It only reads if nothing has changed."""
    fit_attribute_models()
    refresh_inferences(include_visited=True)


def fit_attribute_models() -> list[AttributeModel]:
    """Refit each model whose labels have changed, and return those. Their cities become stale."""
    fitted = []
    with acquire_lock(_FITTING_LOCK, wait=True):
        for source in (City.Source.OWN, City.Source.SAMPLE):
            cities = City.objects.filter(source=source)
            for axis, records in _load_labelled_records(list(cities.values_list("pk", flat=True))):
                stored = AttributeModel.objects.filter(source=source, axis=axis.key)
                digest = _compute_label_digest(records)
                if stored.filter(label_digest=digest).exists():
                    continue
                model = None
                if len(set(map(_get_chain_key, records))) >= MIN_LABELLED_CHAINS:
                    model = _fit_model(axis, records)
                    model.source, model.label_digest = source, digest
                elif not stored.exists():
                    continue
                with transaction.atomic():
                    stored.delete()
                    if model:
                        model.save()
                        fitted.append(model)
                    request_inference(cities)
    return fitted


def describe_model(model: AttributeModel) -> str:
    city_count = sum(model.helps_by_city.values())
    return (
        f"Inferred {model.axis}: fitted to {model.label_count:,} stated values. The error is "
        f"{model.model_error:.3f}, against {model.lexicon_error:.3f} for the lexicon alone. "
        f"It is used in {city_count:,} cit{pluralize(city_count, 'y,ies')}."
    )


def _load_labelled_records(city_ids: list[int]) -> Iterator[tuple[Axis, list[Record]]]:
    """Yield each of `MODEL_AXES` with the records that state a value on it."""
    vocabulary = load_recommender_tags()
    records_by_axis: dict[Axis, list[Record]] = defaultdict(list)
    for some_ids in batched(city_ids, MAX_QUERY_PARAMETERS, strict=False):
        for records in iter_record_batches(some_ids, vocabulary):
            for axis in MODEL_AXES:
                records_by_axis[axis] += (record for record in records if axis.key in record.stated)
    for axis in MODEL_AXES:
        yield axis, records_by_axis[axis]


def _fit_model(axis: Axis, records: list[Record]) -> AttributeModel:
    from entree.inference.regression import Example, fit_regression  # noqa: PLC0415

    examples, neutral = [], get_neutral_value(axis)
    stride = len(records) // _MAX_EXAMPLES + 1
    city_sizes = {pk: size / stride for pk, size in City.objects.values_list("pk", "size")}
    for batch in batched(records[::stride], MAX_QUERY_PARAMETERS, strict=False):
        dish_names = load_dish_names([record.id for record in batch])
        for record in batch:
            attributes = infer_attributes(record, dish_names[record.id], [axis])
            estimate = attributes.axes.get(axis.key)
            value = estimate.value if estimate else neutral
            features = extract_features(record, attributes.terms)
            features[LEXICON_FEATURE] = value - neutral
            residual = record.stated[axis.key] - value
            examples.append(Example(record.city_id, _get_chain_key(record), features, residual))
    fields = fit_regression(examples, city_sizes)
    return AttributeModel(axis=axis.key, label_count=len(examples), **fields)


def _get_chain_key(record: Record) -> str:
    return normalize_name(record.chain or record.name)


def _compute_label_digest(records: list[Record]) -> str:
    digest = blake2b(compute_rules_digest().encode(), digest_size=8)
    for record in records:
        digest.update(record.compute_digest("").encode())
    return digest.hexdigest()
