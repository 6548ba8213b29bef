"""The admin of the site settings and of the data sources' credits."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html

from entree.curation.admin.base import EntreeAdmin
from entree.curation.admin.editorial import IMAGE_INPUT, ColumnSettingForm
from entree.guide.images import convert_logo
from entree.guide.models import DataSource, SiteSettings


class SiteSettingsForm(ColumnSettingForm):
    new_logo = forms.FileField(
        required=False,
        widget=IMAGE_INPUT,
        help_text="PNG, JPEG, WebP or AVIF. One at least twice as wide as high replaces the name "
        "in the header. A squarer one stands beside it, and is also the browser’s icon.",
    )
    remove_logo = forms.BooleanField(required=False)

    def clean_new_logo(self) -> Any:
        if file := self.cleaned_data["new_logo"]:
            self.set_columns(convert_logo(file))
        return file

    def clean_remove_logo(self) -> bool:
        if self.cleaned_data["remove_logo"] and not self.cleaned_data.get("new_logo"):
            self.set_columns({"logo": b"", "logo_key": ""})
        return self.cleaned_data["remove_logo"]


@admin.register(SiteSettings)
class SiteSettingsAdmin(EntreeAdmin):
    form = SiteSettingsForm
    readonly_fields = ["current_logo"]
    fieldsets = [
        (None, {"fields": ["name", "colour", "home_city"]}),
        ("Logo", {"fields": ["current_logo", "new_logo", "remove_logo"]}),
        ("Legal texts", {"fields": ["imprint", "privacy_text"]}),
        ("Maps", {"fields": ["tile_url", "tile_attribution"]}),
    ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Show the form of the only row in place of a list."""
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied
        site_settings, _ = SiteSettings.objects.get_or_create(pk=1)
        return self.change_view(request, str(site_settings.pk))

    def response_post_save_change(self, request: HttpRequest, obj: Any) -> HttpResponseRedirect:
        return HttpResponseRedirect(request.path)

    @admin.display(description="current logo")
    def current_logo(self, site_settings: SiteSettings) -> str:
        if not site_settings.logo_key:
            return "None"
        return format_html('<img src="{}" alt="The logo" height="48">', site_settings.logo_url)


@admin.register(DataSource)
class DataSourceAdmin(EntreeAdmin):
    about = (
        "The credits shown to diners. An import adds one for each source that it recognizes, such "
        "as OpenStreetMap. Add those of other files yourself."
    )
    list_display = ["name", "attribution", "licence", "on_every_page"]
