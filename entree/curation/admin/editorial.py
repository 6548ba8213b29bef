"""The admin of editorial lists, and the reviews and photographs on a restaurant's form."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import models
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from entree.curation.admin.base import EntreeAdmin
from entree.curation.admin.locking import MultilineField, OptimisticLockingForm
from entree.curation.admin.widgets import AutocompleteWidget
from entree.guide.images import convert_photo
from entree.guide.models import EditorialList, ListEntry, Photo, ReviewLink

IMAGE_INPUT = forms.FileInput({"accept": "image/jpeg,image/png,image/webp,image/avif"})


class ColumnSettingForm(OptimisticLockingForm):
    def set_columns(self, values: dict[str, Any]) -> None:
        """Set `values` on the instance, and have them saved although they are not form fields."""
        for name, value in values.items():
            setattr(self.instance, name, value)
        self.derived_columns.update(values)


class PhotoForm(ColumnSettingForm):
    file = forms.FileField(
        required=False,
        widget=IMAGE_INPUT,
        help_text="It is resized, and its metadata, such as where it was taken, is removed.",
    )

    def clean_file(self) -> Any:
        if file := self.cleaned_data["file"]:
            self.set_columns(convert_photo(file))
        elif not self.instance.key:
            raise forms.ValidationError("Choose an image.")
        return file


class _EditorialInline(admin.StackedInline):
    form = OptimisticLockingForm
    formfield_overrides = {
        models.TextField: {"form_class": MultilineField, "widget": forms.Textarea({"rows": 3})}
    }
    extra = 0


class PhotoInline(_EditorialInline):
    model = Photo
    form = PhotoForm
    fields = ["preview", "file", "credit", "caption", "position"]
    readonly_fields = ["preview"]
    view_on_site = False

    @admin.display(description="preview")
    def preview(self, photo: Photo) -> str | None:
        if not photo.key:
            return None
        url = reverse("thumbnail", args=[photo.key])
        return format_html('<img src="{}" alt="" width="108" height="108">', url)


class ReviewLinkInline(_EditorialInline):
    model = ReviewLink


class ListEntryForm(OptimisticLockingForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and "restaurant" in self.fields:
            self.fields["restaurant"].widget.preloaded_rows = [self.instance.restaurant]


class ListEntryInline(_EditorialInline):
    model = ListEntry
    form = ListEntryForm
    fields = ["restaurant", "blurb", "position"]
    verbose_name, verbose_name_plural = "restaurant", "restaurants"

    def get_extra(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> int:
        return 1 if obj else 3

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[ListEntry]:
        return super().get_queryset(request).select_related("restaurant")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "restaurant":  # without the icons that add or delete a restaurant
            return db_field.formfield(widget=AutocompleteWidget(db_field))
        return super().formfield_for_dbfield(db_field, request, **kwargs)


@admin.register(EditorialList)
class EditorialListAdmin(EntreeAdmin):
    about = "Such as “Ten for a first date”. A published list appears on its city’s page."
    list_display = ["title", "city", "author", "is_published"]
    list_filter = ["is_published"]
    search_fields = ["title", "author"]
    fields = ["title", "slug", "city", "author", "introduction", "is_published"]
    prepopulated_fields = {"slug": ["title"]}
    inlines = [ListEntryInline]
