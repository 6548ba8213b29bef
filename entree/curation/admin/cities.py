from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse

from entree.catalogue.models import City, CityAlias, Restaurant
from entree.curation.admin.actions import (
    get_confirmation_data,
    make_merge_action,
    render_confirmation,
)
from entree.curation.admin.base import (
    EntreeAdmin,
    ObjectTool,
    get_changelist_url,
    render_link,
    report_errors_as_messages,
)
from entree.curation.admin.locking import OptimisticLockingForm
from entree.curation.admin.training import MAY_TRAIN, queue_retrains, retrain_city
from entree.curation.background import has_many_references, run_action
from entree.curation.edit_tasks import remove_sample
from entree.curation.gaps import get_disabled_axes
from entree.imports.datasets.sample import describe_sample_removal
from entree.imports.slugs import make_slug
from entree.learning.models import TrainingState

_MAX_INLINE_RETRAINS = 20
_IDENTITY_FIELDS = {"name", "slug", "region", "country"}

merge_selected = make_merge_action(
    lambda city: f"/{city.slug}/ · restaurants: {city.size:,} · {city.get_source_display()}",
    "The one that stays takes the others’ restaurants and visits. Their names become other names "
    "for it, so old links and later imports find it.",
    ordering=["-size"],
)


class CityAliasInline(admin.TabularInline):
    model = CityAlias
    form = OptimisticLockingForm
    extra = 0
    verbose_name = "name"
    verbose_name_plural = "Other names"


@admin.register(City)
class CityAdmin(EntreeAdmin):
    list_display = ["name", "region", "country", "restaurant_count", "source"]
    list_filter = ["source"]
    search_fields = ["name", "slug", "region", "country", "aliases__name"]
    ordering = ["-size", "name", "pk"]
    prepopulated_fields = {"slug": ["name"]}
    inlines = [CityAliasInline]
    actions = [merge_selected, "retrain_selected"]
    protected_advice = "Merge it into another city, or move or delete its restaurants first."

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # If `source` were editable, removing the sample could delete a real city.
        return ["source", "disabled_axes"] if obj else ["source"]

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        matches, _ = super().get_search_results(request, queryset, search_term)
        # The slug matches "sao paulo" to São Paulo.
        slug_matches = Q(slug__startswith=make_slug(search_term, "/"))
        return queryset.filter(Q(pk__in=matches.values("pk")) | slug_matches), False

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.remove_sample_view)
        return [
            path("remove-sample/", view, name="catalogue_city_remove_sample"),
            self.make_button_route("retrain", retrain_city, MAY_TRAIN, TrainingState),
            *super().get_urls(),
        ]

    def get_list_tools(self, request: HttpRequest) -> list[ObjectTool]:
        if not City.objects.filter(source=City.Source.SAMPLE).exists():
            return []
        url = reverse("admin:catalogue_city_remove_sample")
        return [ObjectTool("Remove the sample", url, "catalogue.delete_city")]

    def get_object_tools(self, obj: City) -> list[ObjectTool]:
        restaurants_url = get_changelist_url(Restaurant, city__id__exact=obj.pk)
        dashboard_url = reverse("admin:dashboard", query={"city": obj.pk})
        retrain_url = reverse("admin:catalogue_city_retrain", args=[obj.pk])
        return [
            ObjectTool("Restaurants", restaurants_url, "catalogue.view_restaurant"),
            ObjectTool("Dashboard", dashboard_url, "curation.view_dashboard"),
            ObjectTool("Retrain now", retrain_url, MAY_TRAIN, posts=True),
        ]

    def save_model(self, request: HttpRequest, obj: City, form: Any, change: bool) -> None:
        if change and _IDENTITY_FIELDS & set(form.changed_data):
            # Old links, and files that describe the city as it was, resolve through the alias.
            alias = CityAlias.from_city(City.objects.get(pk=obj.pk), city_id=obj.pk)
            identity = {name: getattr(alias, name) for name in _IDENTITY_FIELDS}
            if not obj.aliases.filter(**identity).exists():
                alias.save()
        super().save_model(request, obj, form, change)

    def remove_sample_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_delete_permission(request):
            raise PermissionDenied
        if get_confirmation_data(request) is None:
            return render_confirmation(
                self,
                request,
                forms.Form(),
                title="Remove the sample?",
                about="The invented towns go, with their restaurants, menus, visits and orders. "
                + describe_sample_removal(),
                button="Remove it",
            )
        ids = list(City.objects.filter(source=City.Source.SAMPLE).values_list("pk", flat=True))
        with report_errors_as_messages(request):
            is_long = has_many_references(City, ids)
            run_action(request, "Removing the sample", remove_sample, is_long=is_long)
        return redirect(get_changelist_url(City))

    @admin.action(description="Retrain now", permissions=["retrain"])
    def retrain_selected(self, request: HttpRequest, cities: QuerySet[City]) -> HttpResponse:
        ids = list(cities.values_list("pk", flat=True))
        is_long = len(ids) > _MAX_INLINE_RETRAINS
        run_action(request, "Queuing the retrains", queue_retrains, ids, is_long=is_long)
        return redirect(get_changelist_url(TrainingState))

    def has_retrain_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(MAY_TRAIN)

    @admin.display(description="open restaurants", ordering="size")
    def restaurant_count(self, city: City) -> str:
        url = get_changelist_url(Restaurant, city__id__exact=city.pk)
        return render_link(f"{city.size:,}", url)

    @admin.display(description="Axes switched off")
    def disabled_axes(self, city: City) -> str:
        labels = ", ".join(axis.label for axis in get_disabled_axes(city))
        return f"{labels}: known for too few of its restaurants." if labels else "None."
