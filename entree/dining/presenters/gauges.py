"""Gauges: a restaurant's value on each axis, relative to its city's range."""

import math
from bisect import bisect
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from django.utils.translation import gettext as _

from entree.catalogue.labels import format_number, translate_price_label
from entree.catalogue.snapshot import CitySnapshot, Listing
from entree.dining.cache import cache_per_snapshot
from entree.dining.presenters.cards import format_price
from entree.dining.presenters.inferences import describe_inferred_axis
from recommender.axes import Axis


class Gauge(NamedTuple):
    name: str
    label: str
    repeats_facts: bool  # whether `label` restates the price or rating that a card shows
    evidence: str  # the strongest for an inferred value; empty for a stated one
    offset: str  # an SVG length: "0%" is the city's minimum and "100%" its maximum
    previous_offset: str  # of the reference restaurant; empty if unknown or equal to `offset`


def build_gauges(
    snapshot: CitySnapshot, listing: Listing, reference: Listing | None = None
) -> list[Gauge]:
    """Return a gauge for each axis on which `listing` has an informative value.

    Unknown values are omitted, and so are inferred values at the middle level of their axis.
    """
    catalogue, gauges = snapshot.catalogue, []
    row = catalogue.row[listing.id]
    reference_row = catalogue.row[reference.id] if reference else row
    for axis, value_range in _compute_axis_ranges(snapshot).items():
        value, previous = catalogue.axes.values[axis, [row, reference_row]].tolist()
        if math.isnan(value):
            continue
        inferred = describe_inferred_axis(snapshot, listing, axis)
        if inferred and inferred.is_neutral:
            continue
        offset = _format_offset(value, *value_range)
        previous_offset = "" if math.isnan(previous) else _format_offset(previous, *value_range)
        gauges.append(
            Gauge(
                name=_(axis.label),
                label=inferred.label
                if inferred
                else _describe_value(snapshot, listing, axis, value),
                repeats_facts=not (inferred or axis.definition.from_tags),
                evidence=inferred.evidence[0] if inferred else "",
                offset=offset,
                previous_offset="" if previous_offset == offset else previous_offset,
            )
        )
    return gauges


def _format_offset(value: float, minimum: float, maximum: float) -> str:
    return f"{(value - minimum) / (maximum - minimum):.0%}"


def _describe_value(snapshot: CitySnapshot, listing: Listing, axis: Axis, value: float) -> str:
    if axis is Axis.PRICE:
        return _describe_price(snapshot, listing)
    if axis is Axis.QUALITY:
        return listing.rating_label or _("{rating} out of 5").format(
            rating=format_number(listing.rating or 0, 1)
        )
    return _(axis.get_level_label(value))


def _describe_price(snapshot: CitySnapshot, listing: Listing) -> str:
    """Return the price label, qualified if restaurants with that label differ in price."""
    minimum, maximum = _compute_price_ranges(snapshot)[format_price(listing)]
    label = translate_price_label(format_price(listing))
    if listing.price is None or minimum == maximum:
        return label
    tercile = bisect((1 / 3, 2 / 3), (listing.price - minimum) / (maximum - minimum))
    if label[0].isalpha():  # avoids "lower end of under $15"
        templates = (_("{price}, low end"), _("{price}, mid-range"), _("{price}, high end"))
    else:
        templates = (_("lower end of {price}"), _("middle of {price}"), _("upper end of {price}"))
    return templates[tercile].format(price=label)


@cache_per_snapshot
def _compute_axis_ranges(snapshot: CitySnapshot) -> dict[Axis, tuple[float, float]]:
    """Return `(minimum, maximum)` for each enabled axis on which the restaurants differ."""
    axes = snapshot.catalogue.axes
    ranges = {
        axis: (float(np.nanmin(axes.values[axis])), float(np.nanmax(axes.values[axis])))
        for axis in Axis
        if axes.enabled[axis]
    }
    return {axis: (low, high) for axis, (low, high) in ranges.items() if low < high}


@cache_per_snapshot
def _compute_price_ranges(snapshot: CitySnapshot) -> dict[str, tuple[float, float]]:
    """Return `(minimum, maximum)` of the prices under each price label."""
    prices_by_label = defaultdict(list)
    for listing in snapshot.listings.values():
        if listing.price is not None:
            prices_by_label[format_price(listing)].append(listing.price)
    return {label: (min(prices), max(prices)) for label, prices in prices_by_label.items()}
