from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict
from django.urls import reverse

from entree.catalogue.models import Dish
from entree.catalogue.tombstones import delete_with_tombstones
from entree.common.text import normalize_name
from entree.curation.admin.actions import add_tags, make_update_action, remove_tags
from entree.curation.admin.base import EntreeAdmin, ObjectTool
from entree.curation.admin.filters import AutocompleteFilter
from entree.curation.admin.widgets import AutocompleteWidget, TaggedForm, is_id

# Django rejects a form of more than 1,000 fields, and a long menu is easier to edit as a list.
MAX_INLINE_DISHES = 25
_PROTECTED_ADVICE = "Orders are never deleted with a dish. Mark it as unavailable instead."


def _get_menu_currency(restaurant_id: int) -> str:
    """Return the currency of the restaurant's newest dish that has one, or ""."""
    dishes = Dish.objects.filter(restaurant=restaurant_id).exclude(currency="")
    return dishes.order_by("-pk").values_list("currency", flat=True).first() or ""


class MenuRowForm(TaggedForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "category" in self.fields:
            self.fields["category"].widget.preloaded_rows = [self.instance.category]


class MenuFormSet(forms.BaseInlineFormSet):
    def get_queryset(self) -> Any:
        dishes = super().get_queryset()
        if not self.is_bound and not hasattr(self, "_first_dishes"):
            self._first_dishes = list(dishes[:MAX_INLINE_DISHES])
        return dishes if self.is_bound else self._first_dishes

    def clean(self) -> None:
        super().clean()
        names = [form.cleaned_data.get("name") for form in self.forms if form.is_valid()]
        keys = [normalize_name(name) for name in names if name]
        if len(set(keys)) < len(keys):
            raise forms.ValidationError("Two dishes have the same name.")
        for form in self.initial_forms:
            if form.cleaned_data.get("DELETE") and form.instance.lines.exists():
                raise forms.ValidationError(
                    f"{form.instance} has been ordered. {_PROTECTED_ADVICE}"
                )

    def delete_existing(self, obj: Dish, commit: bool = True) -> None:
        if commit:
            delete_with_tombstones(Dish.objects.filter(pk=obj.pk))


class MenuInline(admin.TabularInline):
    model = Dish
    form = MenuRowForm
    formset = MenuFormSet
    fields = ["name", "category", "chosen_tags", "price", "currency", "available"]
    extra = 0
    verbose_name_plural = "Menu"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Dish]:
        dishes = super().get_queryset(request).select_related("category").prefetch_related("tags")
        return dishes.order_by("pk")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "category":  # without the add and change icons, which crowd a row
            return db_field.formfield(widget=AutocompleteWidget(db_field))
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        formset: Any = super().get_formset(request, obj, **kwargs)
        # Django's check would name each order of the dish. `MenuFormSet.clean` replaces it.
        formset.form.hand_clean_DELETE = lambda form: None
        if obj and (currency_field := formset.form.base_fields.get("currency")):
            currency_field.initial = _get_menu_currency(obj.pk)
        return formset


@admin.register(Dish)
class DishAdmin(EntreeAdmin):
    form = TaggedForm
    list_display = ["name", "restaurant", "category", "tag_names", "price", "currency", "available"]
    list_editable = ["price", "available"]
    list_filter = [
        ("restaurant__city", AutocompleteFilter),
        ("restaurant", AutocompleteFilter),
        ("category", AutocompleteFilter),
        ("tags", AutocompleteFilter),
        "available",
    ]
    search_fields = ["name"]
    ordering = ["restaurant_id", "key"]
    sortable_by = ["name", "price"]
    fields = [
        *("name", "restaurant", "category", "chosen_tags"),
        *("description", "price", "is_minimum_price", "currency", "available"),
    ]
    actions = [
        add_tags,
        remove_tags,
        make_update_action("withdraw", "Mark as unavailable", {"available": False}, "Unavailable"),
        make_update_action("offer", "Mark as available", {"available": True}, "Available"),
    ]
    protected_advice = _PROTECTED_ADVICE
    alternative_actions = {"withdraw": "Mark as unavailable"}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Dish]:
        # A merged duplicate keeps its dishes only for imports and for an undo.
        dishes = super().get_queryset(request).filter(restaurant__merged_into=None)
        return dishes.prefetch_related("tags")

    def get_list_tools(self, request: HttpRequest) -> list[ObjectTool]:
        url = reverse("admin:imports_upload_add", query={"kind": "menus"})
        return [ObjectTool("Import menus", url, "imports.add_upload")]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["restaurant"] if obj else []  # its orders belong to that restaurant

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        """Prefill the restaurant that the list was filtered by, and its menu's currency."""
        initial = super().get_changeform_initial_data(request)
        list_filters = QueryDict(request.GET.get("_changelist_filters", ""))
        restaurant_id = list_filters.get("restaurant__id__exact", "")
        if not is_id(restaurant_id):
            return initial
        return {
            "restaurant": restaurant_id,
            "currency": _get_menu_currency(int(restaurant_id)),
        } | initial

    @admin.display(description="tags")
    def tag_names(self, dish: Dish) -> str:
        return ", ".join(tag.name for tag in dish.tags.all())
