"""Exports everything stored about one person, with names in place of internal ids."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import batched

from django.db.models import Prefetch

from entree.accounts.models import Visitor
from entree.catalogue.models import Restaurant, Tag
from entree.common.db import MAX_QUERY_PARAMETERS
from entree.visits.models import Event, Feedback, Order, Visit
from entree.visits.references import JsonObject, ReferenceResolver, load_successors
from recommender.axes import CRITIQUES
from recommender.queries import deserialize_query
from recommender.visit import Action

_DELETED_NAME = "(deleted)"


def export_visitor(visitor: Visitor) -> JsonObject:
    """Return the data of `visitor`, serializable by `DjangoJSONEncoder`."""
    events = Prefetch("events", Event.objects.order_by("number"))
    visits = list(
        visitor.visits.select_related("city").prefetch_related(events).order_by("started_at")
    )
    orders = visitor.orders.select_related("restaurant__city").order_by("placed_at")
    saved_places = visitor.saved_places.select_related("restaurant__city").order_by("saved_at")
    feedback = Feedback.objects.filter(choice__visit__visitor=visitor).order_by("pk")
    user, serializer = visitor.user, _VisitSerializer(visits)
    return {
        "account": user
        and {"email": user.email, "joined_at": user.date_joined, "last_sign_in": user.last_login},
        "first_seen_at": visitor.created_at,
        "learning": visitor.learns,
        "tastes": [tag.name for tag in visitor.tastes.all()],
        "must_haves": [tag.name for tag in visitor.must_haves.all()],
        "saved_places": [
            _serialize_restaurant(place.restaurant) | {"saved_at": place.saved_at}
            for place in saved_places
        ],
        "visits": [serializer.serialize_visit(visit) for visit in visits],
        "orders": [_serialize_order(order) for order in orders.prefetch_related("lines__dish")],
        "feedback": [
            {
                "restaurant": _serialize_restaurant(row.choice.restaurant),
                "outcome": row.outcome,
                "was_quiet": row.was_quiet,
                "at": row.answered_at,
            }
            for row in feedback.select_related("choice__restaurant__city")
            if row.choice.restaurant
        ],
        "dish_recommendations": [
            {
                "restaurant": _serialize_restaurant(row.restaurant),
                "dishes": row.dish_keys,
                "at": row.created_at,
            }
            for row in visitor.dish_recommendations.select_related("restaurant__city")
        ],
        "experiments": [
            {"name": name, "participant_code": code, "enrolled_at": enrolled_at}
            for name, code, enrolled_at in visitor.enrollments.values_list(
                "experiment__name", "participant_code", "created_at"
            )
        ],
    }


class _VisitSerializer:
    """Serializes `visits`, having loaded every restaurant that they refer to."""

    def __init__(self, visits: list[Visit]) -> None:
        successors = load_successors({id_ for visit in visits for id_ in _list_ids(visit)})
        self._resolver = ReferenceResolver(successors)
        self._restaurants = dict(_iter_serialized_restaurants(set(successors.values())))
        self._get_tag_name = cache(_load_tag_name)

    def serialize_visit(self, visit: Visit) -> JsonObject:
        entry = self._resolver.load_entry(visit.entry)
        profile = self._resolver.load_profile(visit.profile)
        return {
            "city": visit.city.name,
            "started_at": visit.started_at,
            "entry": {
                "like": self._describe_restaurant(entry.like),
                "wishes": self._list_tag_names(entry.wishes),
                # The inverse of `normalize_price`: a level from 1 ($) to 4 ($$$$).
                "price": None if entry.price is None else round(entry.price * 4 + 0.5, 2),
                "must": self._list_tag_names(entry.must),
                "query": deserialize_query(entry.query).text,
                "open_now": visit.open_now,
                "surprise": entry.surprise is not None,
            },
            "profile": {
                "liked": [self._describe_restaurant(id_) for id_ in profile.liked],
                "ordered": [self._describe_restaurant(id_) for id_ in profile.ordered],
                "tags": self._list_tag_names(profile.tags),
                "critiques": dict(zip(CRITIQUES, profile.critiques, strict=False)),
            },
            "trains": visit.trains,
            "clicks": [self._serialize_event(event) for event in visit.events.all()],
        }

    def _serialize_event(self, event: Event) -> JsonObject:
        screen = self._resolver.load_screen(event.screen)
        return {
            "action": event.action,
            "restaurant": self._describe_restaurant(event.restaurant_id),
            "tag": event.tag_id and self._get_tag_name(event.tag_id),
            "value": deserialize_query(event.value).text
            if event.action == Action.QUERY
            else event.value,
            "undone": event.undone,
            "at": event.created_at,
            "removed_from_taste_at": event.forgotten_at,
            "screen": {
                "results": [self._describe_restaurant(id_) for id_ in screen.results],
                "suggestions": self._list_tag_names(screen.suggestions),
            },
        }

    def _describe_restaurant(self, restaurant_id: int | None) -> JsonObject | None:
        if restaurant_id is None:
            return None
        restaurant = self._restaurants.get(self._resolver.resolve_id(restaurant_id))
        return restaurant or {"name": _DELETED_NAME}

    def _list_tag_names(self, tag_ids: Iterable[int]) -> list[str]:
        return [self._get_tag_name(tag_id) for tag_id in tag_ids]


def _list_ids(visit: Visit) -> list[int]:
    """Return the unresolved ids of the restaurants that `visit` and its events refer to."""
    resolver = ReferenceResolver({})
    profile = resolver.load_profile(visit.profile)
    ids = [resolver.load_entry(visit.entry).like, *profile.liked, *profile.ordered]
    for event in visit.events.all():
        ids += [event.restaurant_id, *resolver.load_screen(event.screen).results]
    return [id_ for id_ in ids if id_ is not None]


def _iter_serialized_restaurants(ids: Iterable[int]) -> Iterator[tuple[int, JsonObject]]:
    """Like `_serialize_restaurant`, without the cost of a model instance for each of `ids`."""
    for batch in batched(ids, MAX_QUERY_PARAMETERS, strict=False):
        rows = Restaurant.with_staged.filter(pk__in=batch)
        for pk, city_slug, ref, name in rows.values_list("pk", "city__slug", "ref", "name"):
            yield pk, {"id": f"{city_slug}:{ref}", "name": name}


def _load_tag_name(tag_id: int) -> str:
    return Tag.objects.filter(pk=tag_id).values_list("name", flat=True).first() or _DELETED_NAME


def _serialize_restaurant(restaurant: Restaurant) -> JsonObject:
    return {"id": restaurant.public_id, "name": restaurant.name}


def _serialize_order(order: Order) -> JsonObject:
    return {
        "restaurant": _serialize_restaurant(order.restaurant),
        "placed_at": order.placed_at,
        "total": order.total,
        "cancelled_at": order.cancelled_at,
        "dishes": [
            {"name": line.dish.name, "quantity": line.quantity} for line in order.lines.all()
        ],
    }
