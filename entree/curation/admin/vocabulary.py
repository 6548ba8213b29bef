"""Tags and menu categories, with their aliases."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, When
from django.http import HttpRequest
from django.urls import reverse

from entree.accounts.models import Visitor
from entree.catalogue.models import (
    Category,
    CategoryAlias,
    Dish,
    Restaurant,
    RestaurantTag,
    Tag,
    TagAlias,
)
from entree.common.text import normalize_name
from entree.curation.admin.actions import make_merge_action
from entree.curation.admin.base import EntreeAdmin, ObjectTool, get_changelist_url, render_link
from entree.curation.admin.deletion import DeletionImpact
from entree.curation.admin.locking import OptimisticLockingForm
from entree.curation.admin.pagination import count_capped

_MAX_LISTED_ALIASES = 3
_MERGE_DESCRIPTION = "The others become other names for the one that stays."


class AliasFormSet(forms.BaseInlineFormSet):
    def clean(self) -> None:
        super().clean()
        new_names = [
            form.cleaned_data.get("name")
            for form in self.forms
            if form.is_valid() and "name" in form.changed_data
        ]
        keys = [normalize_name(name) for name in (self.instance.name, *new_names) if name]
        if len(set(keys)) < len(keys):
            raise forms.ValidationError("The same name is given twice.")


class AliasInline(admin.TabularInline):
    form = OptimisticLockingForm
    formset = AliasFormSet
    extra = 0
    verbose_name = "name"
    verbose_name_plural = "Other names"


class TagAliasInline(AliasInline):
    model = TagAlias


class CategoryAliasInline(AliasInline):
    model = CategoryAlias


class VocabularyAdmin(EntreeAdmin):
    search_fields = ["key"]
    search_help_text = "Any of its names"
    usage_model: Any  # each of its rows that references a name counts as one use

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        foreign_key = str(self.opts.model_name)
        uses = self.usage_model.objects.filter(**{foreign_key: OuterRef("pk")}).values(foreign_key)
        use_count = Subquery(uses.annotate(count=Count("pk")).values("count"))
        queryset = super().get_queryset(request).prefetch_related("aliases")
        return queryset.annotate(use_count=use_count)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        """Rank an exact name or alias first, then prefix matches, then substring matches."""
        if not (key := normalize_name(search_term)):
            return queryset, False
        alias_field = self.model.aliases.field

        def match_any_name(**lookup: str) -> Q:
            aliases = alias_field.model.objects.filter(**lookup)
            return Q(**lookup) | Q(pk__in=aliases.values(alias_field.name))

        rank = Case(
            When(match_any_name(key=key), then=0),
            When(key__startswith=key, then=1),
            When(match_any_name(key__startswith=key), then=2),
            default=3,
        )
        return queryset.filter(match_any_name(key__contains=key)).order_by(rank, "key"), False

    def format_autocomplete_label(self, obj: Any) -> str:
        aliases = self.alias_names(obj)
        return f"{obj} (also {aliases})" if aliases else str(obj)

    @admin.display(description="other names")
    def alias_names(self, obj: Any) -> str:
        names = [alias.name for alias in obj.aliases.all()]
        ellipsis = "…" if len(names) > _MAX_LISTED_ALIASES else ""
        return ", ".join(names[:_MAX_LISTED_ALIASES]) + ellipsis


@admin.register(Tag)
class TagAdmin(VocabularyAdmin):
    about = (
        "Weights run from −1 to 1: hushed to loud, and classic to inventive. "
        "They decide what “Quieter” or “More creative” finds."
    )
    list_display = ["name", "facet", "liveliness", "creativity", "restaurant_count", "alias_names"]
    list_editable = ["facet", "liveliness", "creativity"]
    list_filter = ["facet", "names_a_cuisine"]
    autocomplete_fields = ["related"]
    inlines = [TagAliasInline]
    actions = [make_merge_action(Tag.get_facet_display, _MERGE_DESCRIPTION)]
    usage_model = RestaurantTag
    protected_advice = (
        "Diners have asked for it. Merge it into another tag, or give it the facet Noise, "
        "which hides it from them."
    )

    def get_list_tools(self, request: HttpRequest) -> list[ObjectTool]:
        return [ObjectTool("Tidy", reverse("admin:tidy_tags"), "catalogue.delete_tag")]

    def compute_deletion_impact(self, queryset: QuerySet[Any]) -> DeletionImpact:
        impact = super().compute_deletion_impact(queryset)
        must_haves = Visitor.must_haves.through.objects.filter(tag__in=queryset.values("pk"))
        impact.protecting["diners’ must-haves"] += count_capped(must_haves)
        return impact

    @admin.display(description="restaurants")
    def restaurant_count(self, tag: Any) -> str:
        url = get_changelist_url(Restaurant, tags__id__exact=tag.pk)
        return render_link(f"{tag.use_count or 0:,}", url)


@admin.register(Category)
class CategoryAdmin(VocabularyAdmin):
    list_display = ["name", "dish_count", "alias_names"]
    inlines = [CategoryAliasInline]
    actions = [make_merge_action(lambda row: f"Dishes: {row.use_count or 0:,}", _MERGE_DESCRIPTION)]
    usage_model = Dish

    def get_list_tools(self, request: HttpRequest) -> list[ObjectTool]:
        return [ObjectTool("Tidy", reverse("admin:tidy_categories"), "catalogue.delete_category")]

    @admin.display(description="dishes")
    def dish_count(self, category: Any) -> str:
        url = get_changelist_url(Dish, category__id__exact=category.pk)
        return render_link(f"{category.use_count or 0:,}", url)
