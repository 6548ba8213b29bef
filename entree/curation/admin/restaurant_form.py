import re
from typing import Any

import numpy as np
from django import forms

from entree.catalogue.hours import normalize_hours
from entree.catalogue.models import City, Restaurant, RestaurantAlias
from entree.curation.admin.widgets import TaggedForm
from entree.dining.services import get_city_recommender
from entree.imports.slugs import SlugAllocator, make_slug
from recommender.axes import TAG_AXES, Axis
from recommender.config import MIN_KNOWN_SHARE

# One symbol, repeated to show a price level: "££££".
_SYMBOL_LABEL = re.compile(r"([^\w\s])\1{0,4}")
# Restates the rating, as in "4.5" or "4 of 5". An award stays true whatever the rating.
_NUMERIC_RATING_LABEL = re.compile(r"\d[.,]\d|\d\s*(/|of|out of)\s*\d")


class RestaurantForm(TaggedForm):
    class Meta:
        widgets = {"description": forms.Textarea({"rows": 3})}
        labels = {"booking_url": "Booking link", "photo_url": "Photo link"}
        help_texts = {
            "ref": "Its part of the link. Left empty, it is made from the name.",
            "status": "Only open places are suggested. A closed one keeps its page.",
            "price_label": "As diners see it. It follows the price, unless you change both.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "ref" not in self.fields:  # the user has only the view permission
            return
        self.fields["ref"].required = False
        # Loading a city is too slow for the transaction in which Django saves a form.
        is_displayed = self.instance.pk and not self.is_bound
        descriptions = _describe_inferred_axes(self.instance) if is_displayed else {}
        for axis in TAG_AXES:
            description = descriptions.get(axis, "Left empty, it follows from the tags.")
            self.fields[axis.key].help_text = f"{describe_axis_scale(axis)}. {description}"

    def clean_city(self) -> City:
        city = self.cleaned_data["city"]
        if self.instance.pk:
            sources = {city.source, self.instance.city.source}
            if len(sources) > 1 and City.Source.SAMPLE in sources:
                raise forms.ValidationError("Invented and real restaurants are kept apart.")
        return city

    def clean_hours(self) -> str:
        hours = self.cleaned_data["hours"]
        # Unparsable imported hours must not block an edit to another field.
        if not hours or "hours" not in self.changed_data:
            return hours
        try:
            hours = normalize_hours(hours)
        except ValueError as error:
            raise forms.ValidationError(f"These hours cannot be read. {error}") from error
        if (city := self.cleaned_data.get("city")) and not city.time_zone:
            raise forms.ValidationError(
                f"Give {city.name} a time zone first, under Cities. Without one, nothing can tell "
                "whether this place is open now."
            )
        return hours

    def clean_photo_url(self) -> str:
        url = self.cleaned_data["photo_url"]
        if "photo_url" in self.changed_data and url.lower().startswith("http:"):
            raise forms.ValidationError("Give an https:// link. Browsers block any other photo.")
        return url

    def clean(self) -> Any:
        data = self.cleaned_data
        if self.instance.merged_into_id and self.has_changed():
            raise forms.ValidationError(
                f"This restaurant has been merged into {self.instance.merged_into}. "
                "Make your changes there, or undo the merge."
            )
        if data.get("ref") == "" and "name" in data and "city" in data:
            data["ref"] = self.instance.ref or _generate_ref(data["name"], data["city"])
        missing = [name for name in ("latitude", "longitude") if data.get(name, 0) is None]
        if len(missing) == 1:
            self.add_error(missing[0], "Give both a latitude and a longitude, or neither.")
        if self.instance.pk:
            self._update_labels()
        return super().clean()

    def _update_labels(self) -> None:
        """Replace a label that describes the old value of a field, unless it was edited too."""
        edited = set(self.changed_data) & self.cleaned_data.keys()
        labels = {}
        if edited & {"price", "price_label"} == {"price"}:
            price = self.cleaned_data["price"]
            labels["price_label"] = make_price_label(self.instance.price_label, price)
        is_numeric = _NUMERIC_RATING_LABEL.search(self.instance.rating_label)
        if edited & {"rating", "rating_label"} == {"rating"} and is_numeric:
            labels["rating_label"] = ""
        self.cleaned_data.update(labels)
        self.derived_columns.update(labels)


def describe_axis_scale(axis: Axis) -> str:
    labels = axis.definition.level_labels
    return f"0 is {labels[0]} and 1 is {labels[-1]}"


def make_price_label(old_label: str, price: float | None) -> str:
    """Return `old_label`'s symbol repeated for `price`, or "" if it was an amount or a word."""
    match = _SYMBOL_LABEL.fullmatch(old_label)
    return match[1] * min(int(price + 0.5), 4) if match and price else ""


def _describe_inferred_axes(restaurant: Restaurant) -> dict[Axis, str]:
    """Return, by axis in `TAG_AXES`, a sentence on the value that the restaurant's tags give."""
    catalogue = get_city_recommender(restaurant.city).snapshot.catalogue
    if (row := catalogue.row.get(restaurant.pk)) is None:
        return {}
    no_overrides = np.full((len(catalogue), len(Axis)), np.nan)
    axes = catalogue.complete_axis_values(no_overrides)
    descriptions = {}
    for axis in TAG_AXES:
        value, median = axes.values[axis, row], axes.medians[axis]
        source = "inferred" if axes.inferred[axis, row] else "from its tags"
        if not catalogue.axes.enabled[axis]:
            descriptions[axis] = describe_disabled_axis(axis, restaurant.city)
        elif np.isnan(value):
            descriptions[axis] = "Left empty, it is unknown: its tags say too little."
        else:
            descriptions[axis] = (
                f"Left empty, it is {value:.2f}, {source}; the city’s median is {median:.2f}."
            )
    return descriptions


def describe_disabled_axis(axis: Axis, city: City) -> str:
    return (
        f"{axis.label} is switched off in {city.name}, so a value has no effect until "
        f"{MIN_KNOWN_SHARE:.0%} of its restaurants have one, or have tags that give one."
    )


def _generate_ref(name: str, city: City) -> str:
    ref, refs = make_slug(name, "place"), SlugAllocator()
    similar = Restaurant.with_staged.filter(city=city, ref__startswith=ref)
    former = RestaurantAlias.objects.filter(city_slug=city.slug, ref__startswith=ref)
    refs.taken = {*similar.values_list("ref", flat=True), *former.values_list("ref", flat=True)}
    return refs.allocate_slug(ref)
