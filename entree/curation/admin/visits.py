"""Visits, events, orders, failed searches and event scores."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse

from entree.curation.admin.base import EntreeAdmin, ObjectTool, ReadOnlyAdmin, render_link
from entree.curation.admin.filters import AutocompleteFilter
from entree.curation.admin.widgets import is_id
from entree.curation.score_tables import build_score_tables
from entree.visits.models import ActionScore, Event, FailedSearch, Order, OrderLine, Visit
from entree.visits.services import invalidate_action_scores
from recommender.config import THESIS_SCORES
from recommender.visit import Action

_REPLAY_TITLE = "Why this order?"


def _get_replay_url(visit_id: int) -> str:
    return reverse("admin:visits_visit_why", args=[visit_id])


class ReadOnlyInline(admin.TabularInline):
    can_delete = False
    max_num = 0

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class EventInline(ReadOnlyInline):
    model = Event
    fields = ["number", "action", "restaurant", "tag", "score", "undone", "model_version"]
    ordering = ["number"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        return super().get_queryset(request).select_related("restaurant", "tag")


class OrderLineInline(ReadOnlyInline):
    model = OrderLine
    fields = readonly_fields = ("dish", "quantity", "suggested")

    def get_queryset(self, request: HttpRequest) -> QuerySet[OrderLine]:
        return super().get_queryset(request).select_related("dish")


@admin.register(Visit)
class VisitAdmin(ReadOnlyAdmin):
    list_display = [
        *("__str__", "started_at", "city", "channel"),
        *("click_count", "choice_name", "replay_link"),
    ]
    list_filter = [("city", AutocompleteFilter), "channel"]
    search_fields = ["token"]
    search_help_text = "A visit’s number, API id or page address"
    inlines = [EventInline]
    deletable = True

    def get_queryset(self, request: HttpRequest) -> QuerySet[Visit]:
        events = Event.objects.filter(visit=OuterRef("pk"))
        choices = events.filter(action=Action.CHOOSE, undone=False)
        clicks = events.exclude(action=Action.ENTRY).values("visit").annotate(count=Count("pk"))
        visits = super().get_queryset(request)
        return visits.annotate(
            click_count=Subquery(clicks.values("count")),
            choice_name=Subquery(choices.values("restaurant__name")[:1]),
        )

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if not (term := search_term.strip()):
            return queryset, False
        if is_id(term):
            return queryset.filter(pk=term), False
        return queryset.filter(token__in=term.split("/")[:20]), False

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.replay_view)
        return [path("<int:pk>/why/", view, name="visits_visit_why"), *super().get_urls()]

    def get_object_tools(self, obj: Visit) -> list[ObjectTool]:
        return [ObjectTool(_REPLAY_TITLE, _get_replay_url(obj.pk), "visits.view_visit")]

    def replay_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        visit = get_object_or_404(Visit.objects.select_related("city"), pk=pk)
        context = {"title": _REPLAY_TITLE, "visit": visit, "tables": build_score_tables(visit)}
        context |= self.admin_site.each_context(request)
        return TemplateResponse(request, "admin/curation/replay.html", context)

    @admin.display(description="clicks")
    def click_count(self, visit: Any) -> int:
        return visit.click_count or 0

    @admin.display(description="choice")
    def choice_name(self, visit: Any) -> str | None:
        return visit.choice_name

    @admin.display(description="replay")
    def replay_link(self, visit: Visit) -> str:
        return render_link(_REPLAY_TITLE, _get_replay_url(visit.pk))


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "created_at", "restaurant", "tag", "score", "undone", "replay_link"]
    # Only indexed columns: any other filter would scan every event.
    list_filter = [("restaurant", AutocompleteFilter)]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Event]:
        is_published = Exists(Visit.objects.filter(pk=OuterRef("visit")))
        return super().get_queryset(request).filter(is_published)

    @admin.display(description="replay")
    def replay_link(self, event: Event) -> str:
        url = f"{_get_replay_url(event.visit_id)}#screen-{event.number}"
        return render_link(_REPLAY_TITLE, url)


@admin.register(Order)
class OrderAdmin(ReadOnlyAdmin):
    list_display = ["ref", "placed_at", "restaurant", "dish_names", "total", "visitor"]
    list_filter = [("restaurant", AutocompleteFilter)]
    search_fields = ["ref__exact"]
    search_help_text = "An order’s whole ref"
    inlines = [OrderLineInline]
    deletable = True

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        return super().get_queryset(request).prefetch_related("lines__dish")

    @admin.display(description="dishes")
    def dish_names(self, order: Order) -> str:
        return "(cancelled)" if order.cancelled_at else ", ".join(map(str, order.lines.all()))


@admin.register(FailedSearch)
class FailedSearchAdmin(ReadOnlyAdmin):
    about = "Add a missing restaurant, or give a tag another name, and these will find something."
    list_display = ["words", "count", "day", "city"]
    list_filter = [("city", AutocompleteFilter)]
    search_fields = ["words"]
    deletable = True


@admin.register(ActionScore)
class ActionScoreAdmin(EntreeAdmin):
    about = (
        "What a click says of the restaurant it was made on, from −1 to 1. New clicks take a "
        "change at once; the next retrain applies it to the whole history."
    )
    list_display = ["action", "score", "default_score"]
    list_editable = ["score"]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        overridden = set(ActionScore.objects.values_list("action", flat=True))
        defaults = {
            action.value: settings.ENTREE_SCORES[action.value]
            for action in THESIS_SCORES
            if action not in overridden
        }
        return super().changelist_view(request, {"title": "Event scores", "defaults": defaults})

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        invalidate_action_scores()

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        super().delete_queryset(request, queryset)
        invalidate_action_scores()

    @admin.display(description="default")
    def default_score(self, action_score: ActionScore) -> float:
        return settings.ENTREE_SCORES[action_score.action]
