"""Turns a restaurant's name, tags, description, menu and hours into weighted observations."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from entree.catalogue.estimates import Evidence, Source
from entree.common.text import normalize_name
from entree.inference.lexicon import Concept, Section, load_lexicon
from entree.inference.mentions import Text
from entree.inference.records import Record
from recommender.vocabulary import HIDDEN_FACETS, Facet, Tag

# How far a phrase is trusted, by where it was found. Other combinations are ignored.
_STRENGTHS = {
    Source.NAME: {Section.VENUES: 1.0, Section.DESCRIPTORS: 0.5, Section.CUISINES: 1.0},
    Source.TAG: {Section.VENUES: 1.0, Section.DESCRIPTORS: 1.0},
    Source.AWARD: {Section.DESCRIPTORS: 1.0},
    Source.DESCRIPTION: {
        Section.VENUES: 0.3,
        Section.DESCRIPTORS: 1.0,
        Section.INGREDIENTS: 0.5,
        Section.CUISINES: 0.6,
        Section.OCCASIONS: 1.0,
    },
    # Of a whole menu with the phrase in every dish:
    Source.MENU: {Section.INGREDIENTS: 4.0, Section.CUISINES: 4.0},
}
_NEGATION_FACTOR = -0.6  # "not loud" says less than "quiet"
# A longer text names dishes and influences in passing, so one mention of a cuisine is not enough.
_MAX_SUMMARY_WORDS, _PASSING_MENTION_FACTOR = 30, 0.6
_MIN_MENU_SIZE = 10  # a shorter menu counts as this long, so that one dish decides nothing

_TIME_RANGE = re.compile(r"(\d\d):\d\d-(\d\d):\d\d")
_LATE_HOURS = Concept(liveliness=0.3)
_DAYTIME_HOURS = Concept(price=1.4, formality=-0.2, liveliness=-0.15)
_EVENING_HOURS = Concept(price=2.7, formality=0.3)
_HOURS_STRENGTH = 0.6


class Observation(NamedTuple):
    concept: Concept
    section: Section
    strength: float  # negative if the phrase is negated
    evidence: Evidence


def list_observations(
    record: Record, description: Text, dish_names: Sequence[str]
) -> list[Observation]:
    """`description` is the tokenized `record.description`."""
    observations = [
        *_observe_phrase(record.name, Source.NAME),
        *_observe_phrase(record.rating_label, Source.AWARD),
        *_iter_observations(description, Source.DESCRIPTION),
        *_observe_hours(record.hours),
    ]
    for tag in record.tags:
        observations += _observe_tag(tag)
    dish_share = 1 / max(len(dish_names), _MIN_MENU_SIZE)
    for name in dish_names:
        observations += (
            observation._replace(strength=observation.strength * dish_share)
            for observation in _observe_phrase(name, Source.MENU)
        )
    return observations


def _iter_observations(text: Text, source: Source) -> Iterator[Observation]:
    strengths = _STRENGTHS[source]
    for section, concept, is_negated, quote in text.iter_mentions():
        if strength := strengths.get(section):
            if section is Section.CUISINES and len(text.words) > _MAX_SUMMARY_WORDS:
                strength *= _PASSING_MENTION_FACTOR
            strength *= _NEGATION_FACTOR if is_negated else 1
            yield Observation(concept, section, strength, Evidence(source, quote))


@lru_cache(50_000)
def _observe_phrase(phrase: str, source: Source) -> tuple[Observation, ...]:
    return tuple(_iter_observations(Text(phrase), source))


@lru_cache(10_000)
def _observe_tag(tag: Tag) -> tuple[Observation, ...]:
    """The tag's own weights replace the lexicon's, since a curator may have set them."""
    if tag.facet in HIDDEN_FACETS:
        return ()
    evidence = Evidence(Source.TAG, tag.name)
    has_weights = bool(tag.liveliness or tag.creativity)
    level = load_lexicon().tag_prices.get(normalize_name(tag.name))
    concept = Concept(price=level, liveliness=tag.liveliness, creativity=tag.creativity)
    observations = [Observation(concept, Section.CUISINES, 1.0, evidence)]
    for found, section, strength, _ in _iter_observations(Text(tag.name), Source.TAG):
        concept = Concept(
            price=found.price if level is None else None,
            # Quality is not guessed from a cuisine, and formality is evidence of quality.
            formality=0 if tag.facet is Facet.CUISINE else found.formality,
            liveliness=0 if has_weights else found.liveliness,
            creativity=0 if has_weights else found.creativity,
            acclaim=found.acclaim,
        )
        observations.append(Observation(concept, section, strength, evidence))
    return tuple(observations)


def _observe_hours(hours: str) -> list[Observation]:
    """Classify `hours`, in OpenStreetMap's syntax, by the earliest and latest hour of the week."""
    ranges = [(int(start), int(end)) for start, end in _TIME_RANGE.findall(hours)]
    if not ranges:
        return []
    earliest = min(start for start, _ in ranges)
    latest = max(end + 24 * (end <= start) for start, end in ranges)
    if latest > 24:
        concept, source = _LATE_HOURS, Source.LATE_HOURS
    elif latest <= 19:
        concept, source = _DAYTIME_HOURS, Source.DAYTIME_HOURS
    elif earliest >= 17:
        concept, source = _EVENING_HOURS, Source.EVENING_HOURS
    else:
        return []
    return [Observation(concept, Section.DESCRIPTORS, _HOURS_STRENGTH, Evidence(source))]
