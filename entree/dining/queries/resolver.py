"""Resolves the terms of a query to constraints in one city."""

import math
from dataclasses import dataclass
from datetime import datetime
from zlib import crc32

import numpy as np
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from entree.catalogue.hours.schedule import to_local_time
from entree.catalogue.labels import format_number, join_tag_names, quote_text, translate_tag_name
from entree.catalogue.models import City
from entree.catalogue.search.tokenizer import tokenize_phrase
from entree.catalogue.snapshot import CitySnapshot, get_cuisine_names, normalize_rating
from entree.dining.presenters.options import get_city_options
from entree.dining.queries import terms
from entree.dining.queries.lexicon import find_meal_tag
from entree.dining.queries.prices import find_price_levels
from entree.dining.queries.terms import Degree, Term
from entree.dining.queries.times import resolve_time
from entree.dining.wording import format_price_band
from recommender.axes import NEUTRAL_LEVEL_RADIUS, Axis
from recommender.conditions import Context, PriceBand
from recommender.config import PRICE_LEVEL_COUNT
from recommender.constraints import (
    AREA_KEY,
    CUISINE_KEY,
    OPEN_NOW_KEY,
    REFERENCE_KEY,
    ConstraintKind,
    make_tag_key,
)
from recommender.matching import narrow_mask
from recommender.queries import ConditionData, ConstraintData, load_condition
from recommender.vocabulary import MUST_HAVE_FACETS, Facet

# "Good", "quiet" and "best" admit this share of the restaurants that fit the rest of the query.
_DEGREE_SHARE, _SUPERLATIVE_SHARE = 0.3, 0.1
_NEARBY_COUNT, _MIN_NEARBY_KM = 5, 1.0  # "nearby" includes at least this many, and this far
_TOLERANCE = 0.0005  # makes a strict bound include its limit; axis values have three decimals
_TIME_KEY = "time"
_NEVER: ConditionData = {"type": "any", "conditions": []}
_KINDS_BY_FACET = {
    Facet.ATMOSPHERE: ConstraintKind.AMBIENCE,
    Facet.HOURS: ConstraintKind.TIME,
    Facet.LOCATION: ConstraintKind.LOCATION,
}


@dataclass(frozen=True)
class ResolvedTerm:
    term: Term
    constraint: ConstraintData
    has_match: bool = True  # some restaurant of the city satisfies it


class TermResolver:
    """Resolves the terms of the query `text`. Comparatives refer to the restaurant `reference_id`.

    `context.near` is the diner's position, which is used and not stored.
    """

    def __init__(
        self,
        snapshot: CitySnapshot,
        context: Context,
        text: str,
        reference_id: int | None,
        now: datetime,
    ) -> None:
        self._snapshot, self._catalogue, self._context = snapshot, snapshot.catalogue, context
        self._text, self._now = text, now
        self._reference = snapshot.listings.get(reference_id or 0)
        self._options = get_city_options(snapshot)
        self._matches = np.ones(len(self._catalogue), dtype=bool)  # of the terms resolved so far
        self._has_cuisine = False

    def resolve_terms(self, query_terms: list[Term]) -> list[ResolvedTerm]:
        """Return one result for each of `query_terms`, in their order."""
        resolved = {}
        # "Best" and "nearby" are relative to what fits the other terms, so they come last.
        relative = (terms.AxisDegree, terms.Proximity)
        for term in sorted(query_terms, key=lambda term: isinstance(term.meaning, relative)):
            constraint = self._resolve_term(term)
            condition = load_condition(self._context, constraint["condition"])
            satisfied = condition.compute_mask(self._context)
            if (self._matches & satisfied).any():
                self._matches &= satisfied
            resolved[term] = ResolvedTerm(term, constraint, bool(satisfied.any()))
        return [resolved[term] for term in query_terms]

    def _resolve_term(self, term: Term) -> ConstraintData:
        typed = self._text[slice(*term.span)]
        match meaning := term.meaning:
            case terms.AnyTag(ids):
                return self._resolve_tags(ids, typed, negated=term.negated)
            case terms.AxisDegree(axis, degree):
                return self._resolve_degree(axis, degree, typed, negated=term.negated)
            case terms.PriceRange():
                constraint = self._make_band(*find_price_levels(self._snapshot, meaning))
                if self._options.prices and not any(map(str.isdigit, constraint["label"])):
                    constraint["label"] = f"{capfirst(typed)} ({constraint['label']})"
            case terms.PriceLevel(level):
                constraint = self._make_band(level, level)
            case terms.MinimumRating(stars):
                # Nothing is rated above 5, so "five stars" admits what rounds to it.
                stars = min(stars, 4.5)
                label = _("Rated {stars} or more").format(stars=format_number(stars))
                limit = (normalize_rating(stars) or 0) - _TOLERANCE
                constraint = self._make_bound(Axis.QUALITY, 1, limit, label)
            case terms.Proximity():
                constraint = self._resolve_proximity(meaning)
            case terms.OpenAt():
                constraint = self._resolve_time(meaning, typed)
            case terms.LikeRestaurant(restaurant_id):
                constraint = self._resolve_reference(restaurant_id)
            case terms.InCity(city_id):
                city = City.objects.filter(pk=city_id).first() if city_id else self._snapshot.city
                label = _("In {city}").format(city=city.name if city else typed)
                condition = _NEVER if city_id else _negate(_NEVER)
                constraint = _make_constraint(ConstraintKind.LOCATION, label, condition)
            case terms.Area(words):
                condition = {"type": "words", "words": words}
                constraint = _make_constraint(ConstraintKind.LOCATION, capfirst(typed), condition)
            case terms.Keywords(words, feature_label):
                is_dish = self._snapshot.lookup.match_menus(words).any()
                kind = ConstraintKind.DISH if is_dish else ConstraintKind.KEYWORD
                constraint = _make_constraint(
                    ConstraintKind.TAG if feature_label else kind,
                    translate_tag_name(feature_label) if feature_label else quote_text(typed),
                    {"type": "words", "words": words},
                )
        if term.negated:
            kind = ConstraintKind(constraint["kind"])
            return _make_constraint(kind, capfirst(typed), _negate(constraint["condition"]))
        return constraint

    def _resolve_tags(self, ids: tuple[int, ...], typed: str, *, negated: bool) -> ConstraintData:
        tags = [self._catalogue.vocabulary[tag_id] for tag_id in dict.fromkeys(ids)]
        names = [tag.name for tag in tags]
        label = join_tag_names(names, _("or"))
        condition: ConditionData = {"type": "tags", "names": names}
        is_must_have = all(tag.facet in MUST_HAVE_FACETS for tag in tags)
        is_cuisine = all(tag.is_cuisine or tag.facet is Facet.DIET for tag in tags)
        kind = _KINDS_BY_FACET.get(tags[0].facet, ConstraintKind.TAG)
        kind = ConstraintKind.CUISINE if is_cuisine else kind
        if negated:  # a restaurant may say only in its name what it serves
            named = [{"type": "words", "words": tokenize_phrase(n), "in_name": True} for n in names]
            condition = _negate({"type": "any", "conditions": [condition, *named]})
            return _make_constraint(kind, _("No {label}").format(label=label), condition)
        is_used = any(tag.id in self._catalogue.column for tag in tags)
        if not (is_used or is_must_have):
            phrases = map(tokenize_phrase, (typed, *names))
            mentions = [{"type": "words", "words": words} for words in dict.fromkeys(phrases)]
            condition = {"type": "any", "conditions": [condition, *mentions]}
        key = make_tag_key(ids[0]) if len(tags) == 1 else None
        if is_cuisine and not is_must_have and not self._has_cuisine:
            key, self._has_cuisine = CUISINE_KEY, True
        return _make_constraint(kind, label, condition, key) | {"must": is_must_have}

    def _resolve_degree(
        self, axis: Axis, degree: Degree, typed: str, *, negated: bool
    ) -> ConstraintData:
        axes = self._catalogue.axes
        sign, label = degree.sign, capfirst(typed)
        if degree in (Degree.LOWER, Degree.HIGHER) and self._reference:
            row = self._catalogue.row[self._reference.id]
            limit = float(axes.values[axis, row])
            if not math.isnan(limit):
                if negated:  # "no pricier" includes an equal price
                    return self._make_bound(axis, -sign, limit + sign * _TOLERANCE, label)
                comparative = capfirst(_(axis.get_pole(sign).comparative))
                label = _("{comparative} than {reference}").format(
                    comparative=comparative, reference=self._reference.name
                )
                constraint = self._make_bound(axis, sign, limit, label)
                is_inferred = bool(axes.inferred[axis, row])
                constraint["condition"] |= {"reference": self._reference.id}
                constraint["condition"] |= {"is_inferred": is_inferred}
                return constraint
        if axis is Axis.PRICE:
            return self._resolve_price_degree(degree, label, negated=negated)
        if not axes.enabled[axis]:
            return self._make_bound(axis, sign, math.nan, label)
        if negated:  # "not loud" excludes only the loud end
            limit = self._find_limit(axis, sign, _DEGREE_SHARE, np.ones_like(self._matches))
            return self._make_bound(axis, -sign, limit, label)
        is_superlative = degree in (Degree.LOWEST, Degree.HIGHEST)
        share = _SUPERLATIVE_SHARE if is_superlative else _DEGREE_SHARE
        limit = self._find_limit(axis, sign, share, self._matches)
        if not is_superlative:
            # However the others compare, "good" is never below the city's median, and a value
            # that cards call "quiet" always counts.
            median = sign * float(axes.medians[axis])
            if axis.definition.from_tags:
                limit = sign * min(max(sign * limit, median), sign * 0.5 + NEUTRAL_LEVEL_RADIUS)
            else:
                limit = max(limit, median - _TOLERANCE)
        return self._make_bound(axis, sign, limit, label)

    def _resolve_price_degree(self, degree: Degree, label: str, *, negated: bool) -> ConstraintData:
        levels = [level for level, _label in self._options.prices] or [1, PRICE_LEVEL_COUNT]
        if degree in (Degree.LOWEST, Degree.HIGHEST) and self._options.prices and not negated:
            limit = self._find_limit(Axis.PRICE, degree.sign, _SUPERLATIVE_SHARE, self._matches)
            return self._make_bound(Axis.PRICE, degree.sign, limit, label)
        cheap, expensive = levels[0], max(min(3, levels[-1]), levels[1])
        match degree.sign, negated:
            case -1, False:
                band = (1, cheap)
            case -1, True:
                band = (cheap + 1, PRICE_LEVEL_COUNT)
            case 1, False:
                band = (expensive, PRICE_LEVEL_COUNT)
            case _:  # "moderate" and "not expensive"
                band = (1, expensive - 1)
        return self._make_band(*band) | {"label": label}

    def _find_limit(self, axis: Axis, sign: int, share: float, mask: np.ndarray) -> float:
        """Return the limit that admits `share` of the known values in `mask` at the end `sign`."""
        values = sign * self._catalogue.axes.values[axis]
        known = values[np.flatnonzero(narrow_mask(~np.isnan(values), mask))]
        index = math.ceil((len(known) - 1) * (1 - share))  # the higher of two nearest quantiles
        return sign * (float(np.partition(known, index)[index]) - _TOLERANCE)

    def _resolve_proximity(self, request: terms.Proximity) -> ConstraintData:
        near, reference = self._context.near, self._reference
        position = reference.position if reference else None
        centre = near or (position if request.is_comparative else None)
        if centre is None or not self._options.has_positions:
            label = _("Near you (position unknown)")
            return _make_constraint(ConstraintKind.LOCATION, label, _NEVER, AREA_KEY)
        distances = self._context.tag_index.get_distances_km(centre)
        nearest = np.sort(distances[self._matches & ~np.isnan(distances)])[:_NEARBY_COUNT]
        radius_km = request.radius_km or max([*np.ceil(nearest * 2 + 1e-6) / 2, _MIN_NEARBY_KM])
        label = _("Within {distance} km").format(distance=format_number(round(radius_km, 1)))
        if reference and position and request.is_comparative:
            radius_km = distances[self._catalogue.row[reference.id]] if near else radius_km
            template = _("Closer than {name}") if near else _("Near {name}")
            label = template.format(name=reference.name)
        condition: ConditionData = {"type": "near", "centre": None if near else centre}
        condition |= {"radius_km": float(radius_km)}
        return _make_constraint(ConstraintKind.LOCATION, label, condition, AREA_KEY)

    def _resolve_time(self, request: terms.OpenAt, typed: str) -> ConstraintData:
        if not self._options.has_hours:
            tag_id = self._snapshot.lookup.find_tag_id(find_meal_tag(request))
            if tag_id in self._catalogue.column:
                return self._resolve_tags((tag_id,), typed, negated=False)
            # A meal excludes only what is known to be closed.
            condition = _negate(_NEVER) if request.is_meal else _NEVER
            label = _("{time} (hours unknown)").format(time=capfirst(typed))
            return _make_constraint(ConstraintKind.TIME, label, condition, _TIME_KEY)
        if request == terms.OpenAt():
            condition = {"type": "open_now"}
            constraint = _make_constraint(
                ConstraintKind.TIME, _("Open now"), condition, OPEN_NOW_KEY
            )
            return constraint | {"must": True}
        times, label = resolve_time(
            request, to_local_time(self._now, self._snapshot.city.time_zone)
        )
        condition = {"type": "open_at", "times": [time.isoformat() for time in times]}
        condition |= {"allow_unknown": request.is_meal}
        return _make_constraint(ConstraintKind.TIME, label, condition, _TIME_KEY)

    def _resolve_reference(self, restaurant_id: int) -> ConstraintData:
        """Within a visit, "like" means the restaurant's cuisines. An entry ranks by similarity."""
        catalogue = self._snapshot.catalogue
        place = catalogue.places[catalogue.row[restaurant_id]]  # it may have no listing by now
        cuisines = get_cuisine_names(catalogue.vocabulary[tag] for tag in place.stated_tags)
        condition = {"type": "tags", "names": cuisines} if cuisines else None
        label = _("Like {name}").format(name=place.name)
        kind = ConstraintKind.REFERENCE
        return _make_constraint(kind, label, condition or _negate(_NEVER), REFERENCE_KEY)

    def _make_band(self, min_level: int, max_level: int) -> ConstraintData:
        label = capfirst(format_price_band(self._snapshot, PriceBand(min_level, max_level)))
        condition = {"type": "price", "levels": [min_level, max_level]}
        return _make_constraint(ConstraintKind.PRICE, label, condition, Axis.PRICE.key)

    def _make_bound(self, axis: Axis, sign: int, limit: float, label: str) -> ConstraintData:
        condition = {"type": "bound", "axis": axis.key, "sign": sign, "limit": limit}
        kind = ConstraintKind(axis.definition.constraint_kind)
        return _make_constraint(kind, label, _NEVER if math.isnan(limit) else condition, axis.key)


def _make_constraint(
    kind: ConstraintKind, label: str, condition: ConditionData, key: str | None = None
) -> ConstraintData:
    """Without a `key`, only an equal condition replaces the constraint."""
    key = key or f"{kind}:{crc32(ascii(condition).encode()):x}"
    return {"key": key, "kind": kind.value, "label": label, "condition": condition}


def _negate(condition: ConditionData) -> ConditionData:
    return {"type": "not", "condition": condition}
