"""Applies an `AttributeModel`, which needs no numerical library."""

from collections.abc import Sequence

from entree.catalogue.estimates import Estimate, Evidence, Source
from entree.common.text import normalize_name
from entree.inference.estimation import MAX_EVIDENCE_COUNT, USUAL_PRICE, select_evidence
from entree.inference.models import AttributeModel
from entree.inference.records import Record
from recommender.axes import Axis
from recommender.term_index import VENUE_TERM_PREFIX

# Quality is absent, because a model would learn it from cuisines.
MODEL_AXES = (Axis.PRICE, Axis.LIVELINESS, Axis.CREATIVITY)
# The feature whose value is the lexicon's estimate, relative to `get_neutral_value`.
LEXICON_FEATURE = "lexicon"
_MIN_EVIDENT_WEIGHT = 0.02  # on the axis
_MODEL_CONFIDENCE = 0.4


def get_neutral_value(axis: Axis) -> float:
    return USUAL_PRICE if axis is Axis.PRICE else 0.5


def extract_features(record: Record, terms: Sequence[str]) -> dict[str, float]:
    """Return features named `kind:text`. The words of one text together have unit length."""
    features = {f"tag:{tag.name}": 1.0 for tag in record.tags}
    words = [term for term in terms if not term.startswith(VENUE_TERM_PREFIX)]
    for kind, found in (("name", set(normalize_name(record.name).split())), ("term", words)):
        features |= {f"{kind}:{word}": len(found) ** -0.5 for word in found}
    return features


def correct_estimate(
    model: AttributeModel, features: dict[str, float], estimate: Estimate | None
) -> Estimate | None:
    """Return the model's estimate, given the lexicon's `estimate`, or None without evidence."""
    votes = [
        (value * weight, Evidence(Source.MODEL, name.partition(":")[2]))
        for name, value in sorted(features.items())
        if (weight := model.weights.get(name))
    ]
    if not votes and estimate is None:
        return None
    neutral = get_neutral_value(Axis[model.axis.upper()])
    offset = estimate.value - neutral if estimate else 0.0
    learned = sum(weight for weight, _ in votes)
    value = neutral + model.intercept + offset * (1 + model.weights[LEXICON_FEATURE]) + learned
    evidence = estimate.evidence if estimate else ()
    if abs(learned) >= _MIN_EVIDENT_WEIGHT or not evidence:
        reasons = select_evidence(votes, learned)[:1]
        is_reversed = offset * (value - neutral) < 0
        evidence = reasons if is_reversed else evidence[: MAX_EVIDENCE_COUNT - 1] + reasons
    confidence = max(estimate.confidence if estimate else 0, _MODEL_CONFIDENCE)
    return Estimate(min(max(value, 0.02), 0.98), confidence, evidence)
