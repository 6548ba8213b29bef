"""Optimistic locking for admin forms, by comparing field values.

A version column would miss `QuerySet.update()`, which actions, merges and imports use, and would
reject two edits to different fields of one row.
"""

from contextlib import suppress
from typing import Any, override

from django import forms
from django.forms.utils import ErrorDict


class MultilineField(forms.CharField):
    """Converts a browser's CRLF to LF, so that an untouched textarea counts as unchanged."""

    def to_python(self, value: Any) -> Any:
        text = super().to_python(value)
        return text and text.replace("\r\n", "\n")


class OptimisticLockingForm(forms.ModelForm):
    """Sends each field's loaded value back in a hidden input, and does a three-way merge.

    A field that the user left alone keeps its stored value. One that both the user and someone
    else changed is an error, once: submitting the form again overwrites the other change.
    """

    data: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.derived_columns: set[str] = set()  # those that `clean` sets from other fields
        self._locked_names: list[str] = []
        if self.is_bound:
            prefix = self.add_initial_prefix("")
            is_locked = self._has_row_id() and any(key.startswith(prefix) for key in self.data)
        else:
            is_locked = not self.instance._state.adding
        if is_locked:
            self._lock_fields()

    @override
    def full_clean(self) -> None:
        if not (self.is_bound and self._locked_names):
            return super().full_clean()
        edited_names = [name for name in self._locked_names if name in self.changed_data]
        if self.instance._state.adding:
            return self._clean_missing_row(is_edited=bool(edited_names))
        # Django cleans a disabled field from its stored value.
        untouched = [
            field
            for name, field in self.fields.items()
            if name in self._locked_names and name not in edited_names and not field.disabled
        ]
        for field in untouched:
            field.disabled = True
        super().full_clean()
        for field in untouched:
            field.disabled = False
        for name in edited_names:
            if name not in self.errors:
                self._check_conflict(self[name])
        return None

    @override
    def has_changed(self) -> bool:
        is_missing = self._locked_names and self.instance._state.adding
        return not is_missing and super().has_changed()

    @override
    def save(self, commit: bool = True) -> Any:
        instance = super().save(commit=False)
        if commit:
            self.save_changed_columns()
            self.save_m2m()
        return instance

    def save_changed_columns(self) -> None:
        """Insert a new instance, or update only the columns that this form changed."""
        if self.instance._state.adding:
            return self.instance.save()
        names = {*self.changed_data, *self.derived_columns}
        if "name" in names:
            names.add("key")  # derived by `KeyedModel.save`
        columns = [f.name for f in self.instance._meta.concrete_fields if f.name in names]
        return self.instance.save(update_fields=columns)

    def _has_row_id(self) -> bool:
        return not self.instance._state.adding or bool(self.data.get(self.add_prefix("id")))

    def _lock_fields(self) -> None:
        self._locked_names = [
            name
            for name, field in self.fields.items()
            if not (field.disabled or isinstance(field, forms.FileField))  # has no loaded value
        ]
        if self.is_bound:
            self.data = self.data.copy()
        for name in self._locked_names:
            self.fields[name].show_hidden_initial = True
            # After Back, a browser would put old values into a page with newer hidden inputs.
            self.fields[name].widget.attrs["autocomplete"] = "off"
            if self.is_bound:
                # An empty list sends no input. Without the key, Django would redisplay the
                # submitted value as the loaded one.
                self.data.setlistdefault(self.add_initial_prefix(name))

    def _clean_missing_row(self, is_edited: bool) -> None:
        """Handle a formset row that was deleted, or moved to another parent, since it loaded."""
        self._errors, self.cleaned_data = ErrorDict(renderer=self.renderer), {}
        if is_edited:
            self.add_error(
                None,
                "Someone has deleted or moved a row that you changed. Nothing was saved. "
                "Open this page again.",
            )

    def _check_conflict(self, bound_field: forms.BoundField) -> None:
        field, hidden_name = bound_field.field, bound_field.html_initial_name
        hidden_widget = field.hidden_widget()
        loaded = hidden_widget.value_from_datadict(self.data, self.files, hidden_name)
        stored = field.prepare_value(bound_field.initial)
        with suppress(forms.ValidationError):
            normalized = field.to_python(stored)
            if not all(
                field.has_changed(normalized, value) for value in (loaded, bound_field.data)
            ):
                return
            self.add_error(
                bound_field.name,
                f"Someone changed this to {_format_value(field, normalized)} while you were "
                "editing. Save again to overwrite that.",
            )
            widget = hidden_widget.get_context(hidden_name, stored, None)["widget"]
            self.data.setlist(hidden_name, [])
            for hidden_input in widget.get("subwidgets", [widget]):
                self.data.appendlist(hidden_input["name"], hidden_input["value"] or "")


def _format_value(field: forms.Field, value: Any) -> str:
    if value in field.empty_values:
        return "nothing"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(f"“{item}”" for item in (value if isinstance(value, list) else [value]))
