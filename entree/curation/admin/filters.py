from collections.abc import Iterator
from datetime import date
from typing import Any, override

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db import models
from django.db.models import Count, F, QuerySet, Window
from django.db.models.functions import Lower
from django.http import HttpRequest

from entree.catalogue.models import Restaurant
from entree.curation.admin.widgets import AutocompleteWidget, is_id
from entree.curation.gaps import GAPS, build_not_shown_filter
from recommender.axes import TAG_AXES


class AutocompleteFilter(admin.FieldListFilter):
    """Filters by a related row, chosen with an autocomplete widget."""

    template = "admin/filter.html#autocomplete"

    def __init__(
        self, field: Any, request: HttpRequest, params: Any, *args: Any, **kwargs: Any
    ) -> None:
        self.parameter = f"{kwargs['field_path']}__id__exact"
        super().__init__(field, request, params, *args, **kwargs)
        self.title = field.related_model._meta.verbose_name
        self.value = request.GET.get(self.parameter, "")

    @override
    def expected_parameters(self) -> list[str | None]:
        return [self.parameter]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value and not is_id(self.value):
            raise IncorrectLookupParameters
        return queryset.filter(**{self.parameter: self.value}) if self.value else queryset

    def choices(self, changelist: Any) -> Iterator[Any]:
        foreign_key = self.field
        if isinstance(foreign_key, models.ManyToManyField):
            link_model: Any = foreign_key.remote_field.through
            foreign_key = link_model._meta.get_field(foreign_key.m2m_reverse_field_name())
        attrs = {"aria-label": f"Filter by {self.title}", "placeholder": f"Any {self.title}"}
        widget = AutocompleteWidget(foreign_key, attrs=attrs)
        yield {
            "widget": widget.render(self.parameter, self.value),
            "other_parameters": [
                (name, value) for name, value in changelist.params.items() if name != self.parameter
            ],
        }


class DataQualityFilter(admin.SimpleListFilter):
    """Finds restaurants with missing data, a duplicate name, an override or no impressions."""

    title = "to look at"
    parameter_name = "gap"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        lookups = [("twins", "Same name twice in a city"), ("overridden", "Overridden axis")]
        lookups += [(name, gap.label) for name, gap in GAPS.items()]
        if since := self._parse_unshown_date():
            lookups.append((f"unshown-{since}", f"Not shown since {since:%-d %b %Y}"))
        return [*lookups, ("unshown", "Never shown")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value = self.value() or ""
        if value in GAPS:
            return queryset.filter(GAPS[value].condition)
        if value.startswith("unshown"):
            return queryset.filter(build_not_shown_filter(self._parse_unshown_date()))
        if value == "overridden":
            return queryset.exclude(**dict.fromkeys(axis.key for axis in TAG_AXES))
        if value == "twins":
            name_count = Window(Count("pk"), partition_by=[F("city"), Lower("name")])
            unmerged = Restaurant.objects.filter(merged_into=None).annotate(name_count=name_count)
            return queryset.filter(pk__in=unmerged.filter(name_count__gt=1).values("pk"))
        return queryset

    def _parse_unshown_date(self) -> date | None:
        try:
            return date.fromisoformat((self.value() or "").removeprefix("unshown-"))
        except ValueError:
            return None
