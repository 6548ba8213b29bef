"""Moves estimates toward the answers of diners who went."""

from entree.catalogue.estimates import Estimate, Evidence, Source
from entree.inference.estimation import MAX_EVIDENCE_COUNT, convert_weight
from entree.inference.records import Record
from recommender.axes import Axis

_PRIOR_ANSWER_COUNT = 3  # how many answers all other evidence is worth
_LOW_VALUE, _HIGH_VALUE = 0.15, 0.85


def apply_answers(record: Record, estimates: dict[str, Estimate]) -> None:
    """Update `estimates` in place, on each unstated axis that has answers."""
    for key, answers in record.opinions.answers.items() if record.opinions else ():
        if key in record.stated:
            continue
        tag_weight = sum(tag.liveliness for tag in record.tags) if key == Axis.LIVELINESS.key else 0
        prior = estimates.get(key) or Estimate(convert_weight(tag_weight), 0, ())
        mean = sum(_HIGH_VALUE if is_high else _LOW_VALUE for is_high in answers) / len(answers)
        share = len(answers) / (len(answers) + _PRIOR_ANSWER_COUNT)
        value = prior.value + share * (mean - prior.value)
        agreeing = prior.evidence if (prior.value - 0.5) * (value - 0.5) > 0 else ()
        evidence = (Evidence(Source.ANSWERS, str(len(answers))), *agreeing)
        estimates[key] = Estimate(
            value, max(share, prior.confidence), evidence[:MAX_EVIDENCE_COUNT]
        )
