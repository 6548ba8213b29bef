"""A visit and its steps. Restaurants and tags are referred to by their stable ids."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Action(StrEnum):
    """The values are stored in events and models, and most are also names in the API."""

    CHEAPER = "cheaper"
    NICER = "nicer"
    QUIETER = "quieter"
    LIVELIER = "livelier"
    TRADITIONAL = "traditional"
    CREATIVE = "creative"
    BROWSE = "browse"
    CUISINE = "cuisine"
    TAG = "tag"
    CLOSER = "closer"
    ENTRY = "entry"
    CHOOSE = "choose"
    UNDO = "undo"
    REMOVE = "remove"  # retracts one earlier step
    CLEAR = "clear"  # removes constraints by key
    PRICE = "price"
    OPEN_NOW = "open_now"
    QUERY = "query"
    # Never a step: a later answer, which is the `Step.value` of the CHOOSE whose score it replaces.
    ENJOYED = "enjoyed"
    DISLIKED = "disliked"


ACTION_CODES = {action: code for code, action in enumerate(Action)}
# These change the constraints. Only a QUERY that the shown restaurant fails judges a restaurant.
EDIT_ACTIONS = frozenset({Action.CLEAR, Action.PRICE, Action.OPEN_NOW, Action.QUERY})

Position = tuple[float, float]  # latitude and longitude, in degrees


class Step(NamedTuple):
    """One click, with the results and suggestions of the screen on which it was made."""

    action: Action
    restaurant: int | None
    tag: int | None = None
    screen: tuple[int, ...] = ()
    suggestions: tuple[int, ...] = ()
    value: str = ""  # the action's argument; see `recommender.constraints.derive_constraints`


@dataclass(frozen=True, slots=True)
class Entry:
    """The start of a visit: a reference restaurant, wishes, must-haves, or none of them."""

    like: int | None = None
    # The attributes of `like`, which may be in another city and so absent from the catalogue.
    like_tags: tuple[int, ...] = ()
    like_price: float | None = None
    like_quality: float | None = None
    wishes: tuple[int, ...] = ()
    price: float | None = None  # on the price axis, 0 to 1
    must: tuple[int, ...] = ()
    surprise: int | None = None  # the seed of the noise added to the prior
    open_now: bool = False
    query: str = ""  # see `recommender.queries`


@dataclass(frozen=True, slots=True)
class Profile:
    """A summary of a visitor's earlier visits, newest first. No model stores any of it."""

    liked: tuple[int, ...] = ()
    tags: tuple[int, ...] = ()
    critiques: tuple[int, ...] = ()  # the count of each of `CRITIQUES`; empty if all are 0
    ordered: tuple[int, ...] = ()  # restaurants ordered from, the likeliest next order first


@dataclass(frozen=True, slots=True)
class Visit:
    entry: Entry = field(default_factory=Entry)
    steps: tuple[Step, ...] = ()
    profile: Profile = field(default_factory=Profile)
