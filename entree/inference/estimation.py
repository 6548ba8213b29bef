"""Combines the observations of one restaurant into estimates of its axes and its tags."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from entree.catalogue.estimates import Estimate, Evidence, Source
from entree.common.text import normalize_name
from entree.inference.lexicon import Concept, Section, load_lexicon
from entree.inference.mentions import Text
from entree.inference.observations import Observation, list_observations
from entree.inference.opinions import Opinions
from entree.inference.records import Record
from recommender.axes import TAG_AXES, Axis
from recommender.config import PRICE_LEVEL_COUNT, TAG_WEIGHT_SCALE
from recommender.term_index import VENUE_TERM_PREFIX
from recommender.vocabulary import MUST_HAVE_FACETS, Facet

MAX_EVIDENCE_COUNT = 3
USUAL_PRICE_LEVEL = 2.0
USUAL_PRICE = (USUAL_PRICE_LEVEL - 0.5) / PRICE_LEVEL_COUNT  # on the axis
_PRIOR_PRICE_WEIGHT = 0.2
_VENUE_PRICE_WEIGHT = 1.5  # relative to a cuisine's
_MENU_PRICE_WEIGHT = 6.0
_LEVELS_PER_DOUBLING = 1.3  # of a menu's prices
_USUAL_MENU_RATIOS = (0.87, 1.15)
_REPEAT_DECAY = 0.6  # per earlier observation of the same concept
_HALF_CONFIDENCE_WEIGHT = 2.0
_MIN_QUALITY_WEIGHT = 0.1
_FORMALITY_WEIGHT = 0.5  # on quality, relative to acclaim
_VERDICT_WEIGHT = 1.2  # per step of `Review.Verdict`
_CHOICE_WEIGHT = 0.15  # per doubling of the number of diners
_MIN_TAG_STRENGTH = 0.6
_MIN_CUISINE_SHARE = 0.6  # of the strongest cuisine's strength
_MAX_CUISINES = 2
_MAX_TERMS = 60
_NO_OPINIONS = Opinions()
_NO_TEXT = Text("")

type Vote = tuple[float, Evidence]  # a signed weight on one axis, and the reason for it


@dataclass(slots=True)
class Attributes:
    axes: dict[str, Estimate]  # by `Axis.key`
    tags: dict[str, Estimate]  # by normalized name
    terms: list[str]


def infer_attributes(
    record: Record, dish_names: Sequence[str] = (), axes: Iterable[Axis] = Axis
) -> Attributes:
    """Return an estimate for each of `axes` that has evidence, whether or not it is stated."""
    description = Text(record.description, is_prose=True) if record.description else _NO_TEXT
    observations = list_observations(record, description, dish_names)
    tags = _estimate_tags(record, observations)
    observations = _discount_repeats(observations)
    estimates = {}
    for axis in axes:
        if axis in TAG_AXES:
            estimate = _estimate_tag_axis(record, observations, axis)
        elif axis is Axis.PRICE:
            estimate = _estimate_price(record, observations, tags)
        else:
            estimate = _estimate_quality(record, observations)
        if estimate:
            estimates[axis.key] = estimate
    return Attributes(estimates, tags, _select_terms(observations, description, dish_names))


def _discount_repeats(observations: Iterable[Observation]) -> list[Observation]:
    counts: dict[Concept, int] = defaultdict(int)
    discounted = []
    for observation in observations:
        # A menu's observations are shares of the menu, and are meant to add up.
        if observation.evidence.source is not Source.MENU:
            if count := counts[observation.concept]:
                strength = observation.strength * _REPEAT_DECAY**count
                observation = observation._replace(strength=strength)
            counts[observation.concept] += 1
        discounted.append(observation)
    return discounted


def _estimate_tag_axis(
    record: Record, observations: Sequence[Observation], axis: Axis
) -> Estimate | None:
    """Return None if only tags bear on `axis`: `recommender.attributes` computes that case."""
    key = axis.key
    votes = [
        (weight * strength, evidence)
        for concept, _, strength, evidence in observations
        if (weight := getattr(concept, key))
    ]
    weighted_names = [tag.name for tag in record.tags if getattr(tag, key)]
    if all(source is Source.TAG and text in weighted_names for _, (source, text) in votes):
        return None
    price_offset = record.stated.get(Axis.PRICE.key, USUAL_PRICE) - USUAL_PRICE
    return _sum_votes(votes, axis.definition.price_coefficient * price_offset)


def _estimate_price(
    record: Record, observations: Sequence[Observation], tags: dict[str, Estimate]
) -> Estimate | None:
    """Return the weighted mean of the price levels that the evidence suggests."""
    levels: list[tuple[float, float, Evidence]] = []
    for concept, section, strength, evidence in observations:
        if concept.price is not None:
            weight = abs(strength) * (_VENUE_PRICE_WEIGHT if section is Section.VENUES else 1)
            offset = (concept.price - USUAL_PRICE_LEVEL) * (1 if strength > 0 else -0.5)
            levels.append((offset, weight, evidence))
    for key, estimate in tags.items():
        if level := load_lexicon().tag_prices.get(key):
            levels.append((level - USUAL_PRICE_LEVEL, estimate.confidence, estimate.evidence[0]))
    if ratio := record.menu_price_ratio:
        offset = _LEVELS_PER_DOUBLING * math.log2(ratio)
        levels.append((offset, _MENU_PRICE_WEIGHT, Evidence(_classify_menu_prices(ratio))))
    if not levels:
        return None
    total_weight = sum(weight for _, weight, _ in levels)
    votes = [(offset * weight, evidence) for offset, weight, evidence in levels]
    mean_offset = sum(vote for vote, _ in votes) / (total_weight + _PRIOR_PRICE_WEIGHT)
    level = min(max(USUAL_PRICE_LEVEL + mean_offset, 0.6), PRICE_LEVEL_COUNT + 0.4)
    confidence = total_weight / (total_weight + _HALF_CONFIDENCE_WEIGHT)
    value = USUAL_PRICE + (level - USUAL_PRICE_LEVEL) / PRICE_LEVEL_COUNT
    return Estimate(value, confidence, select_evidence(votes, mean_offset))


def _estimate_quality(record: Record, observations: Sequence[Observation]) -> Estimate | None:
    """Use awards, the curator's verdict, diners' choices and formality, but never a cuisine."""
    votes: list[Vote] = []
    for concept, _, strength, (source, text) in observations:
        if concept.acclaim and strength > 0:
            votes.append((concept.acclaim * strength, Evidence(Source.AWARD, text)))
        if concept.formality:
            evidence = Evidence(Source.SETTING, text) if text else Evidence(source)
            votes.append((_FORMALITY_WEIGHT * concept.formality * strength, evidence))
    opinions = record.opinions or _NO_OPINIONS
    if opinions.chooser_count:
        evidence = Evidence(Source.CHOICES, str(opinions.chooser_count))
        votes.append((_CHOICE_WEIGHT * math.log2(opinions.chooser_count), evidence))
    if opinions.verdict is not None:  # someone who knows the restaurant outweighs the rest
        estimate = _sum_votes([(_VERDICT_WEIGHT * opinions.verdict, Evidence(Source.CURATOR))])
        return estimate._replace(confidence=1.0)
    if sum(abs(weight) for weight, _ in votes) < _MIN_QUALITY_WEIGHT:
        return None
    return _sum_votes(votes)


def _estimate_tags(record: Record, observations: Sequence[Observation]) -> dict[str, Estimate]:
    """Return the occasions, and the cuisines and styles unless the restaurant states its own."""
    votes: dict[Section, dict[str, list[Vote]]] = defaultdict(lambda: defaultdict(list))
    for concept, section, strength, evidence in observations:
        if concept.tag:
            votes[section][concept.tag].append((strength, evidence))
    tags = {}
    for section, votes_by_name in votes.items():
        if _is_stated(record, section):
            continue
        totals = Counter({name: sum(w for w, _ in found) for name, found in votes_by_name.items()})
        threshold, limit = _MIN_TAG_STRENGTH, None
        if section is not Section.OCCASIONS:
            threshold = max(threshold, _MIN_CUISINE_SHARE * max(totals.values()))
            limit = _MAX_CUISINES
        for name, total in totals.most_common(limit):
            if total >= threshold:
                reasons = select_evidence(votes_by_name[name], total)
                tags[normalize_name(name)] = Estimate(1.0, total / (total + 1), reasons)
    for tag in record.tags if tags else ():
        tags.pop(normalize_name(tag.name), None)
    return tags


def _is_stated(record: Record, section: Section) -> bool:
    if section is Section.CUISINES:
        return any(tag.facet is Facet.CUISINE for tag in record.tags)
    if section is Section.VENUES:
        return any(tag.is_cuisine and tag.facet not in MUST_HAVE_FACETS for tag in record.tags)
    return False


def _select_terms(
    observations: Sequence[Observation], description: Text, dish_names: Sequence[str]
) -> list[str]:
    """Return the kinds of venue, in any language, and the most frequent words of the texts."""
    venues = {
        normalize_name(concept.tag).replace(" ", "-")
        for concept, section, strength, _ in observations
        if section is Section.VENUES and concept.tag and strength > 0
    }
    words = description.list_content_words()
    if dish_names:
        words += Text(". ".join(dish_names), is_prose=True).list_content_words()
    frequent = [word for word, _ in Counter(words).most_common(_MAX_TERMS)] if words else []
    return [VENUE_TERM_PREFIX + venue for venue in sorted(venues)] + frequent


def convert_weight(weight: float) -> float:
    """Map `weight`, on the scale of a sum of tag weights, to an axis."""
    return 0.5 + math.atan(weight / TAG_WEIGHT_SCALE) / math.pi


def _sum_votes(votes: Sequence[Vote], offset: float = 0.0) -> Estimate:
    """Return the estimate for the sum of `votes` and `offset`."""
    total = sum(weight for weight, _ in votes)
    # Votes that cancel out give no confidence.
    confidence = abs(total) / (sum(abs(weight) for weight, _ in votes) + 1)
    return Estimate(convert_weight(total + offset), confidence, select_evidence(votes, total))


def select_evidence(votes: Iterable[Vote], direction: float) -> tuple[Evidence, ...]:
    """Return the evidence of the strongest `votes` that agree with the sign of `direction`."""
    ordered = sorted(votes, key=lambda vote: -abs(vote[0]))
    agreeing = [vote for vote in ordered if vote[0] * direction > 0] or ordered
    by_text: dict[str, Evidence] = {}
    for _, evidence in agreeing:
        by_text.setdefault(evidence.text.casefold() or evidence.source, evidence)
    return tuple(by_text.values())[:MAX_EVIDENCE_COUNT]


def _classify_menu_prices(ratio: float) -> Source:
    low, high = _USUAL_MENU_RATIOS
    if ratio < low:
        return Source.LOW_MENU_PRICES
    return Source.HIGH_MENU_PRICES if ratio > high else Source.USUAL_MENU_PRICES
