"""Inferred values with their evidence, and the form in which `Inference` stores them."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple


class Source(StrEnum):
    """Where a piece of evidence comes from. The values are stored."""

    # `Evidence.text` is a quotation, or a tag's name:
    NAME = "name"
    DESCRIPTION = "description"
    MENU = "menu"
    TAG = "tag"
    AWARD = "award"
    SETTING = "setting"  # a word or tag that shows how formal the restaurant is
    MODEL = "model"  # a word or tag that the site's own stated values give a weight
    # It is a number:
    ANSWERS = "answers"  # of diners who went
    CHOICES = "choices"  # of diners who chose it
    # It is empty:
    CURATOR = "curator"
    HIGH_MENU_PRICES = "high_menu_prices"
    USUAL_MENU_PRICES = "usual_menu_prices"
    LOW_MENU_PRICES = "low_menu_prices"
    LATE_HOURS = "late_hours"
    DAYTIME_HOURS = "daytime_hours"
    EVENING_HOURS = "evening_hours"


class Evidence(NamedTuple):
    source: Source
    text: str = ""


class Estimate(NamedTuple):
    value: float  # from 0 to 1. For quality, 0.5 is the city's median
    confidence: float  # from 0 to 1
    evidence: tuple[Evidence, ...]  # the strongest first

    @property
    def has_answers(self) -> bool:
        return any(evidence.source is Source.ANSWERS for evidence in self.evidence)


def serialize_estimates(estimates: Mapping[str, Estimate]) -> dict[str, Any]:
    return {
        key: {
            "value": round(estimate.value, 3),
            "confidence": round(estimate.confidence, 2),
            "evidence": [[source.value, text] for source, text in estimate.evidence],
        }
        for key, estimate in estimates.items()
    }


def deserialize_estimates(stored: Mapping[str, Any] | None) -> dict[str, Estimate]:
    return {
        key: Estimate(
            data["value"],
            data["confidence"],
            tuple(Evidence(Source(source), text) for source, text in data["evidence"]),
        )
        for key, data in (stored or {}).items()
    }
