"""Autocomplete widgets and fields, for choosing among thousands of rows."""

from collections.abc import Iterable, Sequence
from typing import Any, override

from django import forms
from django.contrib import admin
from django.contrib.admin.views.autocomplete import AutocompleteJsonView
from django.contrib.admin.widgets import AutocompleteSelect
from django.db import models

from entree.catalogue.models import RestaurantTag, Tag
from entree.curation.admin.locking import OptimisticLockingForm


def is_id(text: str) -> bool:
    """Return whether `text` is a number that fits a 64-bit primary key."""
    return text.isascii() and text.isdigit() and len(text) <= 18


class AutocompleteWidget(AutocompleteSelect):
    """Needs no query for selected rows in `preloaded_rows`, which matters in an inline."""

    preloaded_rows: Iterable[models.Model | None] = ()

    def __init__(self, field: Any, **kwargs: Any) -> None:
        super().__init__(field, admin.site, **kwargs)

    @override
    def build_attrs(self, base_attrs: Any, extra_attrs: Any = None) -> dict[str, Any]:
        attrs = super().build_attrs(base_attrs, extra_attrs)
        return attrs | {"data-placeholder": self.attrs.get("placeholder", "")}

    @override
    def optgroups(self, name: str, value: Sequence[str], attr: Any = None) -> Any:
        selected_ids = [int(pk) for pk in value if is_id(pk)]
        rows = {row.pk: row for row in self.preloaded_rows if row}
        rows |= self.field.related_model._default_manager.in_bulk(set(selected_ids) - rows.keys())
        choices = [] if self.allow_multiple_selected else [("", "", False)]
        choices += [(str(pk), str(rows[pk]), True) for pk in selected_ids if pk in rows]
        options = [self.create_option(name, *choice, index) for index, choice in enumerate(choices)]
        return [(None, options, 0)]


class MultipleAutocompleteWidget(AutocompleteWidget, forms.SelectMultiple):
    pass


def get_autocomplete_media() -> forms.Media:
    scripts = ["admin/js/jquery.init.js", "curation/controls.js", "admin/js/autocomplete.js"]
    return AutocompleteWidget(None).media + forms.Media(js=scripts)


class TagsField(forms.ModelMultipleChoiceField):
    """Stands in for a many-to-many field with an explicit link model, which the admin omits."""

    def __init__(self, **kwargs: Any) -> None:
        widget = MultipleAutocompleteWidget(RestaurantTag._meta.get_field("tag"))
        super().__init__(Tag.objects.all(), label="Tags", widget=widget, **kwargs)

    def _check_values(self, value: Any) -> Any:
        if not all(is_id(str(pk)) for pk in value):
            raise forms.ValidationError("Choose among the tags offered.")
        return super()._check_values(value)  # type: ignore[misc]


class TaggedForm(OptimisticLockingForm):
    """For a model with a `tags` relation."""

    chosen_tags = TagsField(required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and "chosen_tags" in self.fields:
            tags = list(self.instance.tags.all())
            self.initial["chosen_tags"] = self.fields["chosen_tags"].widget.preloaded_rows = tags

    def _save_m2m(self) -> None:
        super()._save_m2m()  # type: ignore[misc]
        if "chosen_tags" in self.changed_data:
            self.instance.tags.set(self.cleaned_data["chosen_tags"])


class AutocompleteView(AutocompleteJsonView):
    """Labels each result with the model admin's `format_autocomplete_label`, if it has one."""

    def serialize_result(self, obj: models.Model, to_field_name: str) -> dict[str, Any]:
        format_label = getattr(self.model_admin, "format_autocomplete_label", str)
        return {"id": str(obj.pk), "text": format_label(obj)}
