"""The admin's counterparts of the commands' options."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.conf import settings

from entree.common.exceptions import ApplicationError
from entree.imports.models import ImportKind, Upload
from entree.imports.options import DATE_ORDERS, OPTIONS_BY_KIND
from entree.imports.profiles import NO_PROFILE, load_profiles
from entree.imports.readers.table import check_size
from entree.imports.schema import load_fields

_UNUSED, _UNDECIDED = "", "undecided"
_AUTOMATIC = ("", "Work it out")
_CITY_HELP = "Only if the file names none. Add the country if two share the name: Venice, Italy."
_RESTAURANT_HELP = "For menus and orders, if the file names none: its name or ref."


def _build_choice_field(label: str, choices: Iterable[tuple[str, str]]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, required=False, choices=[_AUTOMATIC, *choices])


class UploadForm(forms.Form):
    kind = forms.ChoiceField(label="What does it hold?", widget=forms.RadioSelect)
    file = forms.FileField()
    city = forms.CharField(max_length=200, required=False, help_text=_CITY_HELP)
    restaurant = forms.CharField(max_length=200, required=False, help_text=_RESTAURANT_HELP)

    def __init__(self, *args: Any, kinds: Iterable[ImportKind], **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)  # type: ignore[misc]
        self.fields["kind"].choices = [(kind.value, kind.label) for kind in kinds]  # type: ignore[attr-defined]
        limit = settings.ENTREE_IMPORT_MAX_MB
        self.fields["file"].help_text = f"CSV, XLSX, JSON Lines or GeoJSON, up to {limit} MB."

    def clean_file(self) -> Any:
        try:
            check_size(self.cleaned_data["file"].size)
        except ApplicationError as error:
            raise forms.ValidationError(str(error)) from error
        return self.cleaned_data["file"]

    def get_options(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("city", "restaurant")}


class ImportSettingsForm(forms.Form):
    """A field for each option that applies to `upload`, and a choice for each of its columns."""

    city = forms.CharField(max_length=200, required=False, help_text=_CITY_HELP)
    restaurant = forms.CharField(max_length=200, required=False, help_text=_RESTAURANT_HELP)
    time_zone = forms.CharField(
        max_length=60, required=False, help_text="For a city that has none: Europe/Vienna."
    )
    profile = forms.ChoiceField()
    price_scale = _build_choice_field(
        "Price scale", [("4", "Levels, 1 to 4"), ("5", "Levels, 1 to 5"), ("amount", "Amounts")]
    )
    rating_scale = forms.IntegerField(
        min_value=1, max_value=1000, required=False, help_text="The best possible rating."
    )
    decimal = _build_choice_field(
        "Decimal mark", [(".", "Point: 1,234.50"), (",", "Comma: 1.234,50")]
    )
    dates = _build_choice_field("Dates", [(order, order.capitalize()) for order in DATE_ORDERS])
    sheet = forms.CharField(max_length=100, required=False, help_text="Of a workbook.")
    encoding = forms.CharField(
        max_length=30, required=False, help_text="If accents look wrong: cp1250, shift_jis, …"
    )
    join = forms.BooleanField(required=False, label="Join an Entrée or sample city of that name")
    overwrite = forms.BooleanField(required=False, label="Overwrite curators’ edits")
    forget_mapping = forms.BooleanField(
        required=False, label="Forget mapping choices of earlier files"
    )

    def __init__(self, data: Any, *, upload: Upload) -> None:
        super().__init__(data, initial=upload.options, label_suffix="")
        self.upload = upload
        profiles = [(key, profile.name) for key, profile in load_profiles(upload.kind).items()]
        self.fields["profile"] = _build_choice_field("Source", [*profiles, (NO_PROFILE, "Another")])
        self._option_names = [name for name in self.fields if name in OPTIONS_BY_KIND[upload.kind]]
        self.fields = {name: self.fields[name] for name in self._option_names}
        choices = [(name, name.replace("_", " ").capitalize()) for name in load_fields(upload.kind)]
        for index, column in enumerate(upload.columns):
            undecided = [(_UNDECIDED, "Choose…")] if column.get("suggestion") else []
            self.fields[f"column_{index}"] = forms.ChoiceField(
                label=column["name"],
                required=False,
                choices=[*undecided, (_UNUSED, "Not used"), *choices],
                initial=_UNDECIDED if undecided else column["field"],
            )

    def get_option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._option_names]

    def get_columns(self) -> list[dict[str, Any]]:
        return [c | {"choice": self[f"column_{i}"]} for i, c in enumerate(self.upload.columns)]

    def has_doubtful_columns(self) -> bool:
        return any(column.get("suggestion") for column in self.upload.columns)

    def get_options(self) -> dict[str, Any]:
        """Return `ImportOptions` arguments. Columns that nobody chose are inferred again."""
        options = {name: self.cleaned_data[name] for name in self._option_names}
        if {"sheet", "encoding", "profile"} & set(self.changed_data):
            return options  # the columns may now differ
        changes = {
            column["name"]: self.cleaned_data[column["choice"].name]
            for column in self.get_columns()
            if column["choice"].name in self.changed_data
        }
        # A new choice for a field that takes one column replaces the former choice.
        specs = load_fields(self.upload.kind)
        replaced = {field for field in changes.values() if field and not specs[field].multiple}
        chosen = {c: f for f, c in self.upload.options.get("mapping", ()) if f not in replaced}
        chosen |= dict.fromkeys(self.upload.options.get("ignore", ()), _UNUSED) | changes
        return options | {
            "mapping": [(field, column) for column, field in chosen.items() if field],
            "ignore": [column for column, field in chosen.items() if not field],
        }
