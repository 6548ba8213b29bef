"""What "My taste" and the account pages display of a visitor's history."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import Prefetch
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from entree.accounts.models import Visitor
from entree.accounts.preferences import find_unmet_must_haves, get_must_haves
from entree.catalogue.labels import quote_text, translate_tag_name
from entree.catalogue.models import Tag
from entree.dining.presenters.cards import build_cards, get_visible_restaurants
from entree.dining.wording import get_action_label
from entree.visits.models import Event, OrderLine, Visit
from entree.visits.orders.marks import list_marks
from entree.visits.references import ReferenceResolver
from entree.visits.selectors import load_profile
from recommender.axes import CRITIQUES
from recommender.queries import deserialize_query
from recommender.visit import Action
from recommender.vocabulary import HIDDEN_FACETS

_RECENT_VISIT_COUNT = 5
_RECENT_MARK_COUNT = 50
_MAX_REQUEST_LABELS = 4
_MAX_QUERY_LENGTH = 60


class CritiqueHabit(NamedTuple):
    use_count: int
    action: Action
    label: str


class VisitSummary(NamedTuple):
    visit: Visit
    requests: str  # such as "Thai, Cheaper"
    chosen_name: str


def build_taste_context(visitor: Visitor) -> dict[str, Any]:
    """Return the template context of dining/me/taste.html for `visitor`."""
    profile, must_haves = load_profile(visitor), get_must_haves(visitor)
    liked = get_visible_restaurants(profile.liked)
    habits = [
        CritiqueHabit(count, action, get_action_label(action))
        for action, count in zip(CRITIQUES, profile.critiques, strict=False)
        if count
    ]
    # The profile holds a limited number of tags, but every stored taste must be removable.
    tag_ids = {*profile.tags, *visitor.tastes.values_list("pk", flat=True)}
    tags = Tag.objects.filter(pk__in=tag_ids).exclude(facet__in=HIDDEN_FACETS)
    return {
        "must_haves": must_haves,
        "tastes": dict(tags.values_list("pk", "name")),
        "habits": sorted(habits, reverse=True),
        "liked": build_cards(liked, find_unmet_must_haves(must_haves, profile.liked)),
        "marks": list_marks(visitor, max_count=_RECENT_MARK_COUNT),
        "visits": _summarize_recent_visits(visitor),
    }


def summarize_history(visitor: Visitor | None) -> list[str]:
    """Return one phrase for each kind of data that `visitor` holds, such as "2 visits"."""
    if visitor is None:
        return []
    visit_count, saved_count = visitor.visits.count(), visitor.saved_places.count()
    mark_count = OrderLine.objects.filter(order__visitor=visitor).count()
    counts = {
        ngettext("{count} visit", "{count} visits", visit_count): visit_count,
        ngettext("{count} saved place", "{count} saved places", saved_count): saved_count,
        ngettext("{count} marked dish", "{count} marked dishes", mark_count): mark_count,
    }
    tag_names = {
        _("Must-haves"): _list_tag_names(visitor.must_haves.all()),
        _("Tastes"): _list_tag_names(visitor.tastes.all()),
    }
    return [
        *(template.format(count=count) for template, count in counts.items() if count),
        *(f"{heading}: {', '.join(names)}" for heading, names in tag_names.items() if names),
    ]


def _list_tag_names(tags: Iterable[Tag]) -> list[str]:
    return [translate_tag_name(tag.name) for tag in tags]


def _summarize_recent_visits(visitor: Visitor) -> list[VisitSummary]:
    events = Event.objects.filter(undone=False).select_related("restaurant", "tag")
    visits = visitor.visits.select_related("city").order_by("-started_at")
    visits = visits.prefetch_related(Prefetch("events", events.order_by("number")))
    return [_summarize_visit(visit) for visit in visits[:_RECENT_VISIT_COUNT]]


def _summarize_visit(visit: Visit) -> VisitSummary:
    entry = ReferenceResolver({}).load_entry(visit.entry)
    labels = _list_tag_names(Tag.objects.filter(pk__in=entry.wishes))
    if entry.query:
        labels.insert(0, _quote_query(entry.query))
    chosen_name = ""
    for event in visit.events.all():
        if event.action == Action.ENTRY and event.restaurant:
            labels.insert(0, _("Like {name}").format(name=event.restaurant.name))
        elif event.action == Action.CHOOSE and event.restaurant:
            chosen_name = event.restaurant.name
        elif event.action == Action.QUERY:
            labels.append(_quote_query(event.value))
        elif event.tag:
            labels.append(translate_tag_name(event.tag.name))
        elif event.action in CRITIQUES:
            labels.append(get_action_label(Action(event.action)))
    requests = ", ".join(list(dict.fromkeys(labels))[:_MAX_REQUEST_LABELS])
    default = _("Anything") if entry.surprise is None else _("A surprise")
    return VisitSummary(visit, requests or default, chosen_name)


def _quote_query(serialized_query: str) -> str:
    return quote_text(Truncator(deserialize_query(serialized_query).text).chars(_MAX_QUERY_LENGTH))
