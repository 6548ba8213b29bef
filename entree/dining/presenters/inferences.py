"""Words a restaurant's inferred values as such, each with its evidence."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from entree.catalogue.estimates import Evidence, Source
from entree.catalogue.labels import translate_tag_name
from entree.catalogue.snapshot import CitySnapshot, Listing
from recommender.axes import Axis
from recommender.config import MIN_INFERRED_DIFFERENCE, PRICE_LEVEL_COUNT

_MAX_TAGS_AS_EVIDENCE = 2
# Each completes "Going by ...".
_EVIDENCE_TEMPLATES = {
    Source.NAME: gettext_noop("“{text}” in its name"),
    Source.DESCRIPTION: gettext_noop("“{text}”"),
    Source.MENU: gettext_noop("“{text}” on its menu"),
    Source.TAG: gettext_noop("the tag {text}"),
    Source.AWARD: gettext_noop("an award (“{text}”)"),
    Source.SETTING: gettext_noop("the setting (“{text}”)"),
    Source.MODEL: gettext_noop("other places with “{text}”"),
    Source.ANSWERS: gettext_noop("{text} diners who went"),
    Source.CHOICES: gettext_noop("{text} diners who chose it"),
    Source.CURATOR: gettext_noop("a curator’s verdict"),
    Source.HIGH_MENU_PRICES: gettext_noop("high prices on its menu"),
    Source.USUAL_MENU_PRICES: gettext_noop("the prices on its menu"),
    Source.LOW_MENU_PRICES: gettext_noop("low prices on its menu"),
    Source.LATE_HOURS: gettext_noop("its late hours"),
    Source.DAYTIME_HOURS: gettext_noop("its daytime hours"),
    Source.EVENING_HOURS: gettext_noop("its evening-only hours"),
}


class InferredValue(NamedTuple):
    attribute: str  # an `Axis.key`, "cuisine" or "tag"
    label: str  # such as "probably quiet"
    evidence: list[str]  # the strongest first
    is_neutral: bool = False  # it says no more than that the restaurant is average

    @property
    def explanation(self) -> str:
        return _("going by {evidence}").format(evidence=get_text_list(self.evidence, _("and")))


def list_inferred_values(snapshot: CitySnapshot, listing: Listing) -> list[InferredValue]:
    """Return the inferred cuisines and other tags of `listing`, and then its inferred axes."""
    values = [
        InferredValue(
            "cuisine" if tag.is_cuisine else "tag",
            _mark_inferred(translate_tag_name(tag.name)),
            _describe_evidence(evidence),
        )
        for tag, evidence in listing.inferred_tags
    ]
    return values + [
        value for axis in Axis if (value := describe_inferred_axis(snapshot, listing, axis))
    ]


def describe_inferred_axis(
    snapshot: CitySnapshot, listing: Listing, axis: Axis
) -> InferredValue | None:
    """Return None if the value of `listing` on `axis` is stated or unknown."""
    axes, row = snapshot.catalogue.axes, snapshot.catalogue.row[listing.id]
    if not axes.inferred[axis, row] or math.isnan(value := float(axes.values[axis, row])):
        return None
    estimate, is_neutral = listing.estimates.get(axis.key), False
    if axis is Axis.PRICE:
        label = "$" * min(int(value * PRICE_LEVEL_COUNT) + 1, PRICE_LEVEL_COUNT)
    elif axis is Axis.QUALITY and estimate:
        offset = value - axes.medians[axis]
        label = _("nicer than most") if offset > 0 else _("plainer than most")
        # Evidence of a fine setting must not explain "plainer", even where most are finer still.
        if abs(offset) <= MIN_INFERRED_DIFFERENCE or offset * (estimate.value - 0.5) < 0:
            label = _("as nice as most")
    else:
        label = _(axis.get_level_label(value))
        is_neutral = axis.get_level_label(value) == axis.get_level_label(0.5)
    evidence = estimate.evidence if estimate else _list_tag_evidence(snapshot, row, axis, value)
    phrases = _describe_evidence(evidence) or [_("similar places")]
    return InferredValue(axis.key, _mark_inferred(label), phrases, is_neutral)


def _list_tag_evidence(
    snapshot: CitySnapshot, row: int, axis: Axis, value: float
) -> list[Evidence]:
    """Return the tags of `row` that pull its `value` on `axis` furthest from the middle."""
    catalogue, sign = snapshot.catalogue, 1 if value > 0.5 else -1
    tags = (catalogue.vocabulary[id_] for id_ in catalogue.places[row].stated_tags)
    pulls = sorted(((sign * getattr(tag, axis.key), tag.name) for tag in tags), reverse=True)
    return [Evidence(Source.TAG, name) for pull, name in pulls[:_MAX_TAGS_AS_EVIDENCE] if pull > 0]


def _describe_evidence(evidence: Iterable[Evidence]) -> list[str]:
    return [
        _(_EVIDENCE_TEMPLATES[source]).format(
            text=translate_tag_name(text) if source is Source.TAG else text
        )
        for source, text in evidence
    ]


def _mark_inferred(label: str) -> str:
    return _("probably {label}").format(label=label)
