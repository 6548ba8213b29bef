"""Computes the screen that answers an event."""

from entree.common.exceptions import ApplicationError
from entree.dining.services.city_recommender import CityRecommender
from entree.dining.services.variants import select_variant_screen
from entree.visits.state import VisitEvent, VisitState
from recommender.matching import Matching
from recommender.ranking import Screen
from recommender.visit import Action, Position


def append_event(
    recommender: CityRecommender, state: VisitState, event: VisitEvent, near: Position | None
) -> Matching | None:
    """Append the unsaved `event` and its screen to `state`, and set its score and model version.

    Return the matching from which the screen was selected, or None if nothing was ranked.
    """
    state.events.append(event)
    event.score = recommender.scores[Action(event.action)] if event.restaurant_id else 0.0
    event.model_version = recommender.model_version
    matching = None
    if event.action == Action.CHOOSE and event.restaurant_id is not None:
        screen = Screen((event.restaurant_id,))
    elif event.action == Action.UNDO:
        restored_event = state.get_active_events(event.number)[-1]
        screen = state.screens[restored_event.number]
        event.model_version = restored_event.model_version
    elif state.scope.radius_km and near is None:
        raise ApplicationError("This visit has a radius_km, so send near with each step.")
    else:
        visit = state.build_visit(state.get_step_events(event.number))
        matching = recommender.match_constraints(visit, near, state.scope)
        screen, event.model_version = select_variant_screen(recommender, state, matching)
    state.screens.append(screen)
    return matching
