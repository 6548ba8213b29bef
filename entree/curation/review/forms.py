"""The review of one restaurant: a level on each axis, and a verdict where it has no rating."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.db import transaction
from django.utils import timezone

from entree.catalogue.invalidation import request_inference
from entree.catalogue.models import City, Restaurant
from entree.catalogue.snapshot import CitySnapshot
from entree.curation.admin.restaurant_form import make_price_label
from entree.dining.presenters.cards import get_price_level
from entree.dining.presenters.inferences import describe_inferred_axis
from entree.inference.models import Review
from recommender.axes import TAG_AXES, Axis
from recommender.config import PRICE_LEVEL_COUNT

_AXES = (Axis.PRICE, *TAG_AXES)
_LEVEL_VALUES = (0.15, 0.35, 0.5, 0.65, 0.85)  # one inside each level of an axis in `TAG_AXES`
_UNSURE = ("", "not sure")


class ReviewRow(NamedTuple):
    field: forms.BoundField
    hint: str  # where the preselected level comes from


class ReviewForm(forms.Form):
    """The choices are values of the restaurant's fields.

    The hidden fields `shown_*` and `guess_*` carry the preselected level and the inferred value,
    so that a level left alone never overwrites what someone else has stated meanwhile.
    """

    def __init__(self, restaurant: Restaurant, snapshot: CitySnapshot, data: Any = None) -> None:
        super().__init__(data)
        self.restaurant, self._snapshot, self._hints = restaurant, snapshot, dict[str, str]()
        for axis in _AXES:
            self._add_axis_fields(axis)
        if restaurant.rating is None:
            review = Review.objects.filter(restaurant=restaurant).first()
            choices = list(Review.Verdict.choices)
            self._add_choice_field(
                "verdict", "Verdict", choices, review.verdict if review else None
            )
            self._hints["verdict"] = "It has no rating, so Nicer follows your verdict."

    def iter_rows(self) -> Iterator[ReviewRow]:
        return (ReviewRow(self[name], hint) for name, hint in self._hints.items())

    @transaction.atomic
    def save(self) -> list[str]:
        """Store the review, and return the names of the restaurant's fields that it set."""
        data = self.cleaned_data
        restaurant = Restaurant.objects.select_for_update().get(pk=self.restaurant.pk)
        values = {}
        for key in (axis.key for axis in _AXES):
            chosen, guess, stored = data[key], data[f"guess_{key}"], getattr(restaurant, key)
            if chosen != data[f"shown_{key}"]:
                value = chosen if chosen is not None or guess is None else stored
            else:
                value = guess if stored is None else stored
            if value != stored:
                values[key] = value
        if "price" in values:
            values["price_label"] = make_price_label(restaurant.price_label, values["price"])
        if values:
            Restaurant.objects.filter(pk=restaurant.pk).update(**values)
        review = {"verdict": data["verdict"]} if "verdict" in data else {}
        review["reviewed_at"] = timezone.now()
        Review.objects.update_or_create(restaurant=restaurant, defaults=review)
        request_inference(City.objects.filter(pk=restaurant.city_id))
        return list(values)

    def _add_axis_fields(self, axis: Axis) -> None:
        key, guess = axis.key, None
        value, self._hints[key] = getattr(self.restaurant, key), "Stated."
        if value is None:
            value, guess, self._hints[key] = self._find_unstated_value(axis)
        if axis is Axis.PRICE:
            choices = [(float(level), "$" * level) for level in range(1, PRICE_LEVEL_COUNT + 1)]
            level = None if value is None else float(get_price_level(value))
            guess = guess and level  # a price is stated as a whole level
        else:
            labels = axis.definition.level_labels
            choices = list(zip(_LEVEL_VALUES, labels, strict=True))
            index = None if value is None else labels.index(axis.get_level_label(value))
            level = None if index is None else _LEVEL_VALUES[index]
        self._add_choice_field(key, axis.label, choices, level)
        bounds = (1, PRICE_LEVEL_COUNT) if axis is Axis.PRICE else (0, 1)
        for prefix, initial in (("shown", level), ("guess", guess)):
            self.fields[f"{prefix}_{key}"] = forms.FloatField(
                min_value=bounds[0],
                max_value=bounds[1],
                initial=initial,
                required=False,
                widget=forms.HiddenInput,
            )

    def _find_unstated_value(self, axis: Axis) -> tuple[float | None, float | None, str]:
        """Return the value in the field's units, the same if it is inferred, and a hint."""
        catalogue, listing = (
            self._snapshot.catalogue,
            self._snapshot.listings.get(self.restaurant.pk),
        )
        if (
            listing is None
            or getattr(catalogue.places[catalogue.row[listing.id]], axis.key) is not None
        ):
            return None, None, "Nothing to go by."
        value = float(catalogue.axes.values[axis, catalogue.row[listing.id]])
        if math.isnan(value):
            return None, None, "Nothing to go by."
        if axis is Axis.PRICE:
            value = value * PRICE_LEVEL_COUNT + 0.5
        if inferred := describe_inferred_axis(self._snapshot, listing, axis):
            return value, value, f"A guess, {inferred.explanation}."
        return value, None, "From its tags."

    def _add_choice_field(
        self, name: str, label: str, choices: list[Any], initial: float | None
    ) -> None:
        self.fields[name] = forms.TypedChoiceField(
            label=label,
            choices=[*((str(value), text) for value, text in choices), _UNSURE],
            coerce=int if name == "verdict" else float,
            empty_value=None,
            required=False,
            initial="" if initial is None else str(initial),
            widget=forms.RadioSelect,
        )
