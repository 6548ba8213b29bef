"""A plain-Python statement of the constraint rules, which shares no logic with the recommender."""

import math

from recommender.axes import CRITIQUES, Axis
from recommender.config import MIN_INFERRED_DIFFERENCE
from recommender.visit import Action
from tests.ranking.factories import GREEK, ITALIAN, LAO, THAI, VEGAN

CUISINES = {THAI, LAO, ITALIAN, GREEK}


class BruteForceFilter:
    """Tracks a visit as predicates over restaurant ids, by constraint key."""

    def __init__(self, catalogue, entry):
        self.catalogue = catalogue
        self.places = {place.id: place for place in catalogue.places}
        self.predicates, self.must_have_keys, self.rejected_ids = {}, set(), set()
        self.bounds = {}  # axis key -> (sign, limit)
        self.newest_key = None
        if entry.like is not None:
            self.predicates["like"] = lambda id_: True
            self.reject_chain(entry.like)
        if cuisines := CUISINES & set(entry.wishes):
            self.require_tags("cuisine", cuisines)
        if entry.price is not None:
            self.require_price_level(round(4 * entry.price + 0.5))
        for tag in (*(set(entry.wishes) - CUISINES), *entry.must):
            self.require_tags(f"tag:{tag}", {tag})
        self.must_have_keys |= {f"tag:{tag}" for tag in entry.must}

    def apply_step(self, step):
        if step.action is Action.BROWSE:
            for id_ in step.screen:
                self.reject_chain(id_)
        elif step.restaurant and step.tag not in self.places[step.restaurant].tags:
            self.reject_chain(step.restaurant)

        if step.action in CRITIQUES:
            self.newest_key = self.require_bound(*CRITIQUES[step.action], step.restaurant)
        elif step.action is Action.PRICE:
            self.newest_key = self.require_price_level(int(step.value))
        elif step.action is Action.CUISINE:
            self.newest_key = self.require_tags("cuisine", {step.tag})
        elif step.action is Action.TAG:
            self.newest_key = self.require_tags(f"tag:{step.tag}", {step.tag})
        elif step.action is Action.CLEAR:
            self.predicates.pop(step.value, None)
            self.bounds.pop(step.value, None)
            self.must_have_keys.discard(step.value)

    def find_violations(self, id_):
        return {key for key, predicate in self.predicates.items() if not predicate(id_)}

    def list_unrejected(self):
        return [id_ for id_ in self.places if id_ not in self.rejected_ids]

    def list_candidates(self):
        return [
            i for i in self.list_unrejected() if not self.find_violations(i) & self.must_have_keys
        ]

    def get_value(self, axis, id_):
        return self.catalogue.axes.values[axis, self.catalogue.row[id_]]

    def is_inferred(self, axis, id_):
        return self.catalogue.axes.inferred[axis, self.catalogue.row[id_]]

    def reject_chain(self, id_):
        chain = self.places[id_].chain
        self.rejected_ids |= {id_} | {
            p.id for p in self.places.values() if chain and p.chain == chain
        }

    def require_tags(self, key, tags):
        self.predicates[key] = lambda id_: bool(tags & set(self.places[id_].tags))
        if tags == {VEGAN}:
            self.must_have_keys.add(key)
        return key

    def require_price_level(self, level):
        low, high = (level - 1) / 4, math.inf if level == 4 else level / 4
        self.predicates["price"] = lambda id_: low <= self.get_value(Axis.PRICE, id_) < high
        self.bounds["price"] = (-1, high)
        return "price"

    def require_bound(self, axis, sign, reference_id):
        limit, is_limit_inferred = self.get_value(axis, reference_id), False
        if math.isnan(limit):
            limit = self.catalogue.axes.medians[axis]
        else:
            is_limit_inferred = self.is_inferred(axis, reference_id)
        previous_sign, previous_limit = self.bounds.get(axis.key, (0, math.nan))
        if previous_sign == sign and sign * (previous_limit - limit) >= 0:
            if axis is not Axis.PRICE:
                return axis.key
            limit = previous_limit  # a price band loses its lower bound

        def is_beyond(id_):
            margin = MIN_INFERRED_DIFFERENCE * (is_limit_inferred or self.is_inferred(axis, id_))
            return sign * (self.get_value(axis, id_) - limit) > margin

        self.predicates[axis.key], self.bounds[axis.key] = is_beyond, (sign, limit)
        return axis.key
