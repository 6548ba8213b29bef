"""Starts a visit."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.db import IntegrityError
from django.db.models import Q
from django.utils.translation import gettext as _

from entree.accounts.models import Visitor
from entree.catalogue.models import City, Inference, Restaurant, Tag
from entree.catalogue.selectors import get_restaurant
from entree.catalogue.snapshot import normalize_price, normalize_rating
from entree.common.exceptions import ApplicationError
from entree.dining.services.city_recommender import CityRecommender
from entree.dining.services.presenter import ScreenPresenter
from entree.dining.services.queries import InterpretedQuery, interpret_query, list_unparsed_phrases
from entree.dining.services.recommenders import get_city_recommender, load_visit
from entree.dining.services.screens import append_event
from entree.dining.services.variants import enroll_visit
from entree.visits.models import Visit
from entree.visits.selectors import load_profile
from entree.visits.services import store_visit
from entree.visits.state import VisitEvent, VisitState
from recommender.scope import Scope
from recommender.visit import Action, Entry, Position

MAX_TAGS = 20


@dataclass(frozen=True)
class VisitInput:
    like: str | None = None  # a restaurant's public id, from any city
    wishes: Sequence[str] = ()  # tag names, cuisines included
    price: float | None = None  # a level from 1 ($) to 4 ($$$$)
    must: Sequence[str] = ()  # tag names
    open_now: bool = False
    surprise: bool = False
    query: str = ""  # typed text; if it names another city, the visit takes place there
    near: Position | None = None  # applies to the first screen only, and is not stored
    scope: Scope = field(default_factory=Scope)
    interpretation: InterpretedQuery | None = None  # of `query`; see `interpret_input`


def start_visit(
    city: City,
    visit_input: VisitInput,
    visitor: Visitor | None = None,
    channel: str = Visit.Channel.API,
    token: str | None = None,
    *,
    was_previewed: bool = False,
) -> ScreenPresenter:
    """Store a new visit and return its first screen. Calls with the same `token` store one.

    If `was_previewed`, that screen is the one of `preview_visit`, whatever the visit's variant.
    """
    recommender, state = _build_state(city, visit_input, visitor)
    state.token, state.channel = token or secrets.token_hex(16), channel
    if not was_previewed:
        enroll_visit(state, visitor)
    screen = _append_entry(recommender, state, visit_input.near)
    if was_previewed:
        enroll_visit(state, visitor)
    try:
        store_visit(state, visitor, list_unparsed_phrases(state.entry.query))
    except IntegrityError:
        return ScreenPresenter(*load_visit(state.token), 0, visit_input.near)
    return screen


def preview_visit(city: City, visit_input: VisitInput, visitor: Visitor | None) -> ScreenPresenter:
    """Return the first screen of the live ranking, and store nothing. It has no token."""
    return _append_entry(*_build_state(city, visit_input, visitor), visit_input.near)


def _build_state(
    city: City, visit_input: VisitInput, visitor: Visitor | None
) -> tuple[CityRecommender, VisitState]:
    recommender = get_city_recommender(city)
    visit_input = interpret_input(recommender, visit_input)
    if visit_input.interpretation and (city_id := visit_input.interpretation.other_city_id):
        city = City.objects.get(pk=city_id)
        recommender = get_city_recommender(city)
        visit_input = replace(visit_input, interpretation=None)
    state = VisitState(
        pk=0,
        token="",
        city_id=city.pk,
        revisions=recommender.revisions,
        entry=build_entry(recommender, visit_input),
        profile=load_profile(visitor),
        open_now=visit_input.open_now,
        channel=Visit.Channel.SITE,
        owner_key=visitor.key if visitor else None,
        scope=visit_input.scope,
    )
    return recommender, state


def _append_entry(
    recommender: CityRecommender, state: VisitState, near: Position | None
) -> ScreenPresenter:
    event = VisitEvent(number=0, action=Action.ENTRY.value, restaurant_id=state.entry.like)
    matching = append_event(recommender, state, event, near)
    return ScreenPresenter(recommender, state, 0, near, matching)


def add_like_attributes(entry: Entry, like: Restaurant) -> Entry:
    """Copy the attributes of `like` into `entry`, for a restaurant outside the catalogue."""
    inferred_keys = Inference.objects.filter(pk=like.pk).values_list("tags", flat=True).first()
    tags = Tag.objects.filter(Q(pk__in=like.tags.values("pk")) | Q(key__in=inferred_keys or ()))
    return replace(
        entry,
        like=like.pk,
        like_tags=tuple(tags.order_by("pk").values_list("pk", flat=True)),
        like_price=normalize_price(like.price),
        like_quality=normalize_rating(like.rating),
    )


def interpret_input(recommender: CityRecommender, visit_input: VisitInput) -> VisitInput:
    """Return `visit_input` with the `interpretation` of its query, which later calls then reuse."""
    if visit_input.interpretation or not visit_input.query.strip():
        return visit_input
    like_id = _build_like_entry(recommender, visit_input.like).like
    query = interpret_query(recommender, visit_input.query, like_id, visit_input.near)
    return replace(visit_input, interpretation=query)


def build_entry(recommender: CityRecommender, visit_input: VisitInput) -> Entry:
    """Resolve the names in `visit_input` to ids, or raise `ApplicationError`. Stores nothing."""
    if max(len(visit_input.wishes), len(visit_input.must)) > MAX_TAGS:
        raise ApplicationError(
            _("Give at most {count} wishes and {count} must-haves.").format(count=MAX_TAGS)
        )
    entry = replace(
        _build_like_entry(recommender, visit_input.like),
        wishes=tuple(dict.fromkeys(map(recommender.resolve_tag, visit_input.wishes))),
        price=normalize_price(visit_input.price),
        must=tuple(dict.fromkeys(map(recommender.resolve_tag, visit_input.must))),
        surprise=secrets.randbits(31) if visit_input.surprise else None,
    )
    query = interpret_input(recommender, visit_input).interpretation
    if query is None:
        return entry
    return replace(entry, like=query.like_id or entry.like, query=query.serialize(is_entry=True))


def _build_like_entry(recommender: CityRecommender, public_id: str | None) -> Entry:
    if listing := recommender.snapshot.listings_by_public_id.get(public_id or ""):
        return Entry(like=listing.id)
    return add_like_attributes(Entry(), get_restaurant(public_id)) if public_id else Entry()
