"""The critique loop, which the pages and the API both call.

`start_visit` and `take_step` each store one event and return a `ScreenPresenter`;
`get_screen` only reads. All three raise `ApplicationError`, whose message can be shown to a diner.
"""

from entree.dining.services.city_recommender import CityRecommender
from entree.dining.services.events import StepInput
from entree.dining.services.presenter import (
    Button,
    ConstraintChip,
    ScreenPresenter,
    ScreenResult,
    TradeOffOption,
)
from entree.dining.services.queries import InterpretedQuery, interpret_query
from entree.dining.services.recommenders import (
    get_city_recommender,
    wait_for_restaurants,
)
from entree.dining.services.replay import replay_visit
from entree.dining.services.start import VisitInput, build_entry, interpret_input, start_visit
from entree.dining.services.steps import get_screen, take_step

__all__ = [
    "Button",
    "CityRecommender",
    "ConstraintChip",
    "InterpretedQuery",
    "ScreenPresenter",
    "ScreenResult",
    "StepInput",
    "TradeOffOption",
    "VisitInput",
    "build_entry",
    "get_city_recommender",
    "get_screen",
    "interpret_input",
    "interpret_query",
    "replay_visit",
    "start_visit",
    "take_step",
    "wait_for_restaurants",
]
