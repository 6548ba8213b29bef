from functools import partial
from typing import Any

from django.contrib import admin
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from entree.catalogue.models import City, Dish, Restaurant
from entree.curation.admin.actions import add_tags, remove_tags
from entree.curation.admin.base import EntreeAdmin, ObjectTool, get_changelist_url, render_badge
from entree.curation.admin.deletion import DeletionImpact
from entree.curation.admin.dishes import MenuInline
from entree.curation.admin.editorial import PhotoInline, ReviewLinkInline
from entree.curation.admin.filters import AutocompleteFilter, DataQualityFilter
from entree.curation.admin.pagination import count_capped
from entree.curation.admin.restaurant_actions import (
    STATUS_ACTIONS,
    merge_selected,
    override_axis,
    warn_about_disabled_axes,
)
from entree.curation.admin.restaurant_form import RestaurantForm
from entree.curation.admin.widgets import is_id
from entree.curation.models import Merge
from entree.visits.models import Event, Order
from recommender.axes import TAG_AXES
from recommender.vocabulary import HIDDEN_FACETS, Facet

_MAX_LISTED_TAGS = 4
_BADGE_CLASSES = {"open": "good", "hidden": "", "closed": "bad"}
_AXIS_FIELDS = ("price", "price_label", "rating", "rating_label", *(a.key for a in TAG_AXES))


@admin.register(Restaurant)
class RestaurantAdmin(EntreeAdmin):
    form = RestaurantForm
    inlines = [PhotoInline, ReviewLinkInline, MenuInline]
    list_display = [
        *("name_and_address", "city", "main_tags"),
        *("price_text", "rating_text", "status_badge"),
    ]
    list_filter = [
        ("city", AutocompleteFilter),
        ("tags", AutocompleteFilter),
        "status",
        DataQualityFilter,
    ]
    search_fields = ["name", "other_names", "address", "chain", "=ref"]
    search_help_text = "A name, address, chain or ref"
    ordering = ["name", "pk"]
    actions = [add_tags, remove_tags, *STATUS_ACTIONS, override_axis, merge_selected]
    protected_advice = (
        "Visits, orders and redirects are never deleted with a restaurant. Hide it, close it or "
        "merge it instead: it is then no longer suggested, and its history stays."
    )
    alternative_actions = {"hide": "Hide", "close": "Mark as closed"}
    deletion_note = "No import brings it back, until you allow that under Deleted items."
    fieldsets = [
        (None, {"fields": ["name", "other_names", "city", "status", "chosen_tags", "description"]}),
        ("Where it stands", {"fields": _AXIS_FIELDS}),
        ("Finding it", {"fields": ["address", "latitude", "longitude", "hours", "phone"]}),
        ("Links", {"fields": ["website", "booking_url", "photo_url", "chain", "ref"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Restaurant]:
        return super().get_queryset(request).prefetch_related("tags")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if request.path.endswith("/autocomplete/"):
            queryset = queryset.filter(merged_into=None)
        return super().get_search_results(request, queryset, search_term)

    def format_autocomplete_label(self, restaurant: Restaurant) -> str:
        return ", ".join(filter(None, [restaurant.name, restaurant.address, restaurant.city.name]))

    def get_list_tools(self, request: HttpRequest) -> list[ObjectTool]:
        city_id = request.GET.get("city__id__exact", "")
        city = City.objects.filter(pk=city_id).first() if is_id(city_id) else None
        export_query = {"city": city.slug} if city else {}
        export_url = reverse("admin:imports_upload_export", query=export_query)
        export_label = f"Export {city.name if city else 'all'}"
        return [
            ObjectTool("Import", reverse("admin:imports_upload_add"), "imports.add_upload"),
            ObjectTool(export_label, export_url, "catalogue.view_restaurant"),
        ]

    def get_object_tools(self, obj: Restaurant) -> list[ObjectTool]:
        if obj.merged_into:
            kept_url = reverse("admin:catalogue_restaurant_change", args=[obj.merged_into_id])
            merges_url = get_changelist_url(Merge, q=f'"{obj.name}"')
            return [
                ObjectTool(f"Merged into {obj.merged_into}", kept_url, "catalogue.view_restaurant"),
                ObjectTool("Undo the merge…", merges_url, "curation.change_merge"),
            ]
        filters = {"restaurant__id__exact": obj.pk}
        return [
            ObjectTool("Whole menu", get_changelist_url(Dish, **filters), "catalogue.view_dish"),
            ObjectTool("Clicks", get_changelist_url(Event, **filters), "visits.view_event"),
            ObjectTool("Orders", get_changelist_url(Order, **filters), "visits.view_order"),
        ]

    def save_model(self, request: HttpRequest, obj: Restaurant, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        overridden_axes = [
            axis
            for axis in TAG_AXES
            if axis.key in form.changed_data and getattr(obj, axis.key) is not None
        ]
        if overridden_axes:  # the check loads the city, which is too slow for this transaction
            transaction.on_commit(
                partial(warn_about_disabled_axes, request, obj.city, overridden_axes)
            )

    def compute_deletion_impact(self, queryset: QuerySet[Any]) -> DeletionImpact:
        impact = super().compute_deletion_impact(queryset)
        merged = queryset.exclude(merged_into=None)
        impact.protecting["links that redirect after a merge"] += count_capped(merged)
        return impact

    @admin.display(description="name", ordering="name")
    def name_and_address(self, restaurant: Restaurant) -> str:
        return format_html('{} <span class="aside">{}</span>', restaurant.name, restaurant.address)

    @admin.display(description="tags")
    def main_tags(self, restaurant: Restaurant) -> str:
        tags = [tag for tag in restaurant.tags.all() if tag.facet not in HIDDEN_FACETS]
        tags.sort(key=lambda tag: tag.facet != Facet.CUISINE)
        omitted_count = len(tags) - _MAX_LISTED_TAGS
        names = ", ".join(tag.name for tag in tags[:_MAX_LISTED_TAGS])
        return f"{names} and {omitted_count} more" if omitted_count > 0 else names

    @admin.display(description="price", ordering="price")
    def price_text(self, restaurant: Restaurant) -> str | None:
        return restaurant.price_label or (f"{restaurant.price:.2g}" if restaurant.price else None)

    @admin.display(description="rating", ordering="rating")
    def rating_text(self, restaurant: Restaurant) -> str | None:
        return None if restaurant.rating is None else f"{restaurant.rating:.1f}"

    @admin.display(description="status", ordering="status")
    def status_badge(self, restaurant: Restaurant) -> str:
        label = "merged" if restaurant.merged_into_id else restaurant.status
        return render_badge(label.title(), _BADGE_CLASSES[restaurant.status])
