"""Converts typed amounts of money to a city's price levels."""

import re
from collections import defaultdict
from statistics import median

from entree.catalogue.snapshot import CitySnapshot
from entree.dining.cache import cache_per_snapshot
from entree.dining.presenters.cards import get_price_level
from entree.dining.queries.terms import PriceRange

# What a meal costs at each level, in dollars, euros or pounds, where no label states an amount.
_DEFAULT_AMOUNTS = {1: 10.0, 2: 20.0, 3: 40.0, 4: 75.0}
_AMOUNT = re.compile(r"\d+(?:[.,]\d{3})*")
_OPEN_BOUND_FACTORS = {"under": 2 / 3, "below": 2 / 3, "over": 1.5, "above": 1.5}


def find_price_levels(snapshot: CitySnapshot, request: PriceRange) -> tuple[int, int]:
    """Return the lowest and highest level whose typical amount fits `request`, or the nearest."""
    minimum, maximum = request.minimum or 0, request.maximum or float("inf")
    gaps = {
        level: max(minimum - amount, amount - maximum, 0)
        for level, amount in _get_typical_amounts(snapshot).items()
    }
    levels = [level for level, gap in gaps.items() if gap == min(gaps.values())]
    return 1 if request.minimum is None else min(levels), max(levels)


@cache_per_snapshot
def _get_typical_amounts(snapshot: CitySnapshot) -> dict[int, float]:
    amounts = defaultdict(list)
    labels = {(listing.price, listing.price_label) for listing in snapshot.listings.values()}
    for price, label in labels:
        numbers = [float(re.sub(r"\D", "", text)) for text in _AMOUNT.findall(label)]
        if price is not None and numbers and max(numbers) > len(_DEFAULT_AMOUNTS):
            factor = _OPEN_BOUND_FACTORS.get(label.split()[0].lower(), 1)
            amounts[get_price_level(price)].append(median(numbers) * factor)
    typical = {level: median(values) for level, values in amounts.items()}
    return typical if len(typical) > 1 else _DEFAULT_AMOUNTS
