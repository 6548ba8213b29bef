"""Takes a step in a visit. A reload, a retry or a double tap stores no second event."""

from contextlib import suppress
from operator import attrgetter

from django.conf import settings
from django.db import IntegrityError
from django.utils.translation import gettext as _

from entree.common.exceptions import ApplicationError, ConflictError, NotFoundError
from entree.dining.services.city_recommender import CityRecommender
from entree.dining.services.events import StepInput, build_event
from entree.dining.services.presenter import ScreenPresenter
from entree.dining.services.queries import list_unparsed_phrases
from entree.dining.services.recommenders import load_visit
from entree.dining.services.screens import append_event
from entree.visits.models import Visit
from entree.visits.services import store_event
from entree.visits.state import VisitEvent, VisitNotFoundError, VisitState
from recommender.matching import Matching
from recommender.visit import Action, Position

_MAX_ATTEMPTS = 5
# Two events with equal values are the same click on the same screen.
_get_click_identity = attrgetter("after", "action", "restaurant_id", "tag_id", "removes", "value")


def get_screen(
    token: str,
    number: int | None = None,
    near: Position | None = None,
    owner_key: str | None = None,
) -> ScreenPresenter:
    """Return screen `number` of a visit, by default the latest.

    `owner_key` is the caller's `Visitor.key`. If it is None, only API visits are found.
    """
    recommender, state = _load_owned_visit(token, owner_key)
    return ScreenPresenter(recommender, state, _resolve_screen_number(state, number), near)


def take_step(token: str, step: StepInput, owner_key: str | None = None) -> ScreenPresenter:
    """Store `step` and return the screen that answers it. `owner_key` is as in `get_screen`."""
    for _attempt in range(_MAX_ATTEMPTS):
        recommender, state = _load_owned_visit(token, owner_key)
        # A concurrent request, possibly a duplicate, may take the event number first.
        with suppress(IntegrityError):
            return _apply_step(recommender, state, step)
    raise ConflictError(_("Several clicks arrived at once. Send this one again."))


def _load_owned_visit(token: str, owner_key: str | None) -> tuple[CityRecommender, VisitState]:
    recommender, state = load_visit(token)
    is_owner = (
        state.channel == Visit.Channel.API if owner_key is None else state.owner_key == owner_key
    )
    if not is_owner:
        raise VisitNotFoundError
    return recommender, state


def _resolve_screen_number(state: VisitState, number: int | None) -> int:
    if number is not None and not 0 <= number < len(state.events):
        raise NotFoundError("This visit has no such screen.")
    return len(state.events) - 1 if number is None else number


def _apply_step(
    recommender: CityRecommender, state: VisitState, step: StepInput
) -> ScreenPresenter:
    """Store `step` unless it is a duplicate or a no-op, and return its screen."""

    def present_screen(number: int, matching: Matching | None = None) -> ScreenPresenter:
        return ScreenPresenter(recommender, state, number, step.near, matching)

    if step.key and (retried := [event for event in state.events if event.key == step.key]):
        return present_screen(retried[0].number)
    clicked_screen = present_screen(_resolve_screen_number(state, step.after))
    if step.action is Action.UNDO and not clicked_screen.can_undo:
        return clicked_screen
    event = build_event(clicked_screen, step)
    if step.after is not None and (duplicate := _find_duplicate(state, event)):
        return present_screen(duplicate.number)
    if clicked_screen.ended and step.action is not Action.UNDO:
        if step.action is Action.CHOOSE:
            return clicked_screen
        raise ConflictError(_("This visit has ended with a choice. Undo it, or start a new visit."))
    # One choice is allowed beyond the limit, so that a long visit can still end.
    if event.number > settings.ENTREE_MAX_STEPS + (step.action is Action.CHOOSE):
        raise ApplicationError(
            _("A visit holds {count} clicks. Start a new one.").format(
                count=settings.ENTREE_MAX_STEPS
            )
        )
    matching = append_event(recommender, state, event, step.near)
    store_event(state, list_unparsed_phrases(event.value) if step.action is Action.QUERY else ())
    return present_screen(event.number, matching)


def _find_duplicate(state: VisitState, event: VisitEvent) -> VisitEvent | None:
    """Find the stored event that `event` repeats. An event that was undone does not match."""
    latest = state.events[-1]
    identity = _get_click_identity(event)
    candidates = (latest, *state.get_active_events(latest.number))
    return next((other for other in candidates if _get_click_identity(other) == identity), None)
