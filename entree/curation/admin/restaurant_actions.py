from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Case, When
from django.http import HttpRequest

from entree.catalogue.models import City, Restaurant
from entree.curation.admin.actions import (
    apply_bulk_edit,
    format_row_count,
    get_confirmation_data,
    make_merge_action,
    make_update_action,
    render_confirmation,
)
from entree.curation.admin.pagination import count_capped, format_capped_count
from entree.curation.admin.restaurant_form import describe_axis_scale, describe_disabled_axis
from entree.curation.gaps import get_disabled_axes
from recommender.axes import TAG_AXES, Axis

Status = Restaurant.Status

_MAX_CHECKED_CITIES = 5  # each check loads a city
_AXES_BY_KEY = {axis.key: axis for axis in TAG_AXES}

# A merged duplicate stays hidden, since its history belongs to another restaurant.
STATUS_ACTIONS = [
    make_update_action(name, description, {"status": status}, summary, merged_into=None)
    for name, description, status, summary in [
        ("hide", "Hide", Status.HIDDEN, "Hidden"),
        ("close", "Mark as closed for good", Status.CLOSED, "Closed"),
        ("reopen", "Reopen", Status.OPEN, "Reopened"),
    ]
]


class OverrideForm(forms.Form):
    axis = forms.ChoiceField(
        choices={axis.key: f"{axis.label}: {describe_axis_scale(axis)}" for axis in TAG_AXES},
        initial=TAG_AXES[0].key,
        widget=forms.RadioSelect,
    )
    value = forms.FloatField(
        min_value=0, max_value=1, required=False, help_text="Left empty, the tags decide again."
    )


@admin.action(description="Override an axis…", permissions=["change"])
def override_axis(model_admin: admin.ModelAdmin, request: HttpRequest, queryset: Any) -> Any:
    form = OverrideForm(get_confirmation_data(request))
    if not form.is_valid():
        title = f"Override an axis for {format_row_count(queryset, queryset.count())}"
        return render_confirmation(model_admin, request, form, title=title, button="Override")
    axis, value = _AXES_BY_KEY[form.cleaned_data["axis"]], form.cleaned_data["value"]
    summary = f"{axis.label} {'left to the tags' if value is None else f'set to {value:g}'}"
    cities = list(City.objects.filter(pk__in=queryset.values("city"))[:_MAX_CHECKED_CITIES])
    is_applied = apply_bulk_edit(request, queryset, "update", {axis.key: value}, summary)
    if is_applied and value is not None:
        for city in cities:
            warn_about_disabled_axes(request, city, [axis])
    return None


def warn_about_disabled_axes(request: HttpRequest, city: City, axes: Iterable[Axis]) -> None:
    """Add a warning for each of `axes` that is still disabled in `city` after an override."""
    city.refresh_from_db()
    for axis in sorted(set(axes).intersection(get_disabled_axes(city))):
        messages.warning(request, describe_disabled_axis(axis, city))


def _describe_restaurant(restaurant: Restaurant) -> str:
    history = {
        "clicks": restaurant.events.all(),
        "orders": restaurant.orders.all(),
        "dishes": restaurant.dishes.all(),
    }
    counts = [
        f"{name}: {format_capped_count(count_capped(rows))}" for name, rows in history.items()
    ]
    details = [restaurant.address, restaurant.public_id, restaurant.status, *counts]
    return " · ".join(filter(None, details))


merge_selected = make_merge_action(
    _describe_restaurant,
    "The one that stays takes the others’ clicks, orders, dishes, saves and tags, and any details "
    "that it lacks. The others are hidden, and their links lead to it.",
    ordering=[
        Case(When(status=Status.OPEN, then=0), When(status=Status.CLOSED, then=1), default=2)
    ],
)
