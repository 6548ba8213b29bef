"""Validates a step against the screen that it was taken on, and builds its event."""

import math
from contextlib import suppress
from dataclasses import dataclass

from django.utils.translation import gettext as _

from entree.catalogue.models import Restaurant
from entree.catalogue.selectors import get_restaurant
from entree.catalogue.snapshot import normalize_price, normalize_rating
from entree.common.exceptions import ApplicationError, ConflictError, NotFoundError
from entree.dining.services.presenter import ScreenPresenter
from entree.dining.services.queries import EMPTY_QUERY_MESSAGE, interpret_query
from entree.visits.state import VisitEvent
from recommender.axes import CRITIQUES, Axis
from recommender.catalogue import Catalogue, Place
from recommender.constraints import AROUND_DINER, AROUND_RESTAURANT, KEY_SEPARATOR
from recommender.queries import load_condition
from recommender.visit import EDIT_ACTIONS, Action, Position


@dataclass(frozen=True)
class StepInput:
    action: Action
    restaurant: str | None = None  # a public id on the screen; defaults to the top result
    # A tag name, a price or a query. For `remove`: constraint keys, or a step's number or key.
    value: str | None = None
    key: str = ""  # an idempotency key
    after: int | None = None  # the number of the screen clicked on; defaults to the latest
    near: Position | None = None


def build_event(screen: ScreenPresenter, step: StepInput) -> VisitEvent:
    """Return the unsaved event for `step` on `screen`, or raise `ApplicationError`."""
    recommender, number = screen.recommender, len(screen.state.events)
    event = VisitEvent(number=number, after=screen.number, action=step.action.value, key=step.key)
    if step.action not in (Action.ENTRY, Action.UNDO, Action.REMOVE, *EDIT_ACTIONS):
        event.restaurant_id = _resolve_restaurant_id(screen, step)
    match step.action:
        case Action.ENTRY:
            raise ApplicationError("A visit has one entry point. Start a new visit instead.")
        case Action.REMOVE if removed_event := _find_removed_event(screen, step):
            event.removes = removed_event.number
        case Action.REMOVE | Action.CLEAR:
            event.action, event.value = Action.CLEAR.value, _validate_keys(screen, step.value or "")
        case Action.CUISINE | Action.TAG:
            event.tag_id = recommender.resolve_tag(_require_value(step, "a tag's name"))
        case Action.PRICE:
            event.value = str(recommender.parse_price(_require_value(step, "a price")))
        case Action.QUERY:
            _add_query(screen, step, event)
        case Action.CLOSER:
            event.value = AROUND_DINER if step.near else AROUND_RESTAURANT
        case critique if critique in CRITIQUES and event.restaurant_id is not None:
            axis, _sign = CRITIQUES[critique]
            value = _get_axis_value(recommender.snapshot.catalogue, event.restaurant_id, axis)
            event.value = "" if math.isnan(value) else str(value)
    return event


def _add_query(screen: ScreenPresenter, step: StepInput, event: VisitEvent) -> None:
    """Store the query of `step` in `event`. It rejects the shown restaurant if that fails it."""
    text = _require_value(step, "a text")
    shown_id = _resolve_restaurant_id(screen, step)
    query = interpret_query(screen.recommender, text, shown_id, step.near)
    if not query.terms:
        raise ApplicationError(_(EMPTY_QUERY_MESSAGE))
    event.value = query.serialize(is_entry=False)
    catalogue, context = screen.recommender.snapshot.catalogue, screen.matching.context
    if (row := catalogue.find_row(shown_id)) is not None:
        conditions = (
            load_condition(context, resolved.constraint["condition"])
            for resolved in query.terms
            if resolved.has_match
        )
        if not all(condition.compute_mask(context)[row] for condition in conditions):
            event.restaurant_id = shown_id


def _require_value(step: StepInput, description: str) -> str:
    if not (step.value and step.value.strip()):
        raise ApplicationError(f"The action “{step.action}” needs a value: {description}.")
    return step.value


def _resolve_restaurant_id(screen: ScreenPresenter, step: StepInput) -> int | None:
    """Return the id of the restaurant on `screen` that `step` applies to."""
    if not step.restaurant:
        if not screen.visible_ids and step.action is Action.CHOOSE:
            raise ApplicationError(_("There is nothing on this screen to choose."))
        return next(iter(screen.visible_ids), None)
    restaurant_id = _find_shown_id(screen, step.restaurant)
    if step.action is Action.CHOOSE and restaurant_id not in screen.visible_ids:
        raise ConflictError(
            _("{cause} Choose another place.").format(
                cause=screen.describe_withdrawal(restaurant_id)
            )
        )
    return restaurant_id


def _find_shown_id(screen: ScreenPresenter, public_id: str) -> int:
    listing = screen.recommender.snapshot.listings_by_public_id.get(public_id)
    if listing and listing.id in screen.screen.results:
        return listing.id
    # The restaurant may have been hidden, closed, merged or moved since the screen was shown.
    with suppress(NotFoundError):
        restaurant = get_restaurant(public_id, include_hidden=True)
        if restaurant.pk in screen.screen.results:
            return restaurant.pk
    raise ApplicationError(_("“{id}” is not on this visit's screen.").format(id=public_id[:260]))


def _find_removed_event(screen: ScreenPresenter, step: StepInput) -> VisitEvent | None:
    """Return the earlier event that `step` names by key, number or restaurant."""
    events = screen.step_events
    if step.value:
        matches = [event for event in events if event.key == step.value]
        matches = matches or [event for event in events if str(event.number) == step.value]
    else:
        listing = screen.recommender.snapshot.listings_by_public_id.get(step.restaurant or "")
        matches = [event for event in events if listing and event.restaurant_id == listing.id]
    return matches[-1] if matches else None


def _validate_keys(screen: ScreenPresenter, value: str) -> str:
    """Return `value` without repeats, if it lists only keys of the constraints on `screen`."""
    keys = dict.fromkeys(value.split(KEY_SEPARATOR))
    if not keys.keys() <= screen.matching.constraints_by_key.keys():
        raise ApplicationError(
            "To remove something, give the value of one of this screen's constraints, or a step's "
            "number or key."
        )
    return KEY_SEPARATOR.join(keys)


def _get_axis_value(catalogue: Catalogue, restaurant_id: int, axis: Axis) -> float:
    """Return the value of `restaurant_id` on `axis`, or NaN, even if it has left `catalogue`."""
    if (row := catalogue.find_row(restaurant_id)) is not None:
        return float(catalogue.axes.values[axis, row])
    restaurant = Restaurant.objects.get(pk=restaurant_id)
    tag_ids = restaurant.tags.values_list("pk", flat=True)
    place = Place(
        id=restaurant.pk,
        name=restaurant.name,
        tags=tuple(tag_id for tag_id in tag_ids if tag_id in catalogue.vocabulary),
        price=normalize_price(restaurant.price),
        quality=normalize_rating(restaurant.rating),
        liveliness=restaurant.liveliness,
        creativity=restaurant.creativity,
    )
    return catalogue.compute_axis_value(place, axis)
