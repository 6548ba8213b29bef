"""The constants of restaurant ranking. Default feature weights are in `recommender.weights`.

Axis values run from 0 to 1. "Standard deviations" are those of one axis within one city.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from recommender.axes import CRITIQUES
from recommender.visit import Action

# Feng, table 3.2. The original Entrée had no CLOSER, TAG or QUERY, and asked no later question.
THESIS_SCORES: Mapping[Action, float] = {
    Action.ENTRY: 1.0,
    Action.CHOOSE: 0.8,
    Action.BROWSE: -0.5,
    **dict.fromkeys([*CRITIQUES, Action.CUISINE, Action.TAG, Action.CLOSER, Action.QUERY], -1.0),
    Action.ENJOYED: 1.0,
    Action.DISLIKED: -1.0,
}


@dataclass(frozen=True)
class ClickModelConfig:
    """Parameters of the click model. Differences are in standard deviations."""

    noticeable_difference: float = 0.3  # a smaller difference rarely causes a critique
    cuisine_weight: float = 0.9  # choice weight of requesting the target's cuisine
    tag_weight: float = 0.8  # choice weight of requesting a suggested tag of the target
    browse_weight: float = 0.1  # choice weight of BROWSE
    request_probability: float = 0.95  # that a diner ever requests a cuisine or a tag
    error_probability: float = 0.1  # that a click is a random critique
    browse_probability: float = 0.1  # that a click is BROWSE regardless of the target
    target_change_probability: float = 0.02  # at each click
    transition_probability: float = 0.2  # prior of the transition model
    empty_entry_transition_probability: float = 0.85  # the same, if the entry states nothing
    uniform_share: float = 0.35  # share of the prior that is uniform


# Axis values (attributes.py)
MIN_KNOWN_SHARE = 0.2  # an axis known for a smaller share of a city is disabled
MIN_EVIDENT_TAG_WEIGHT = 0.3  # a value that rests only on weaker tags counts as inferred
FULL_AGREEMENT_TAG_WEIGHT = 0.7  # the click model discounts weaker tags
TAG_WEIGHT_SCALE = 1.6  # the sum of tag weights halfway from the middle to the end of an axis
TAG_NEIGHBOUR_WEIGHT = 0.5  # of the mean over restaurants that share a tag, lacking evidence
TAG_NEIGHBOUR_SMOOTHING = 5  # pseudo-count of restaurants in that mean
MIN_STANDARD_DEVIATION = 0.02
MIN_INFERRED_DIFFERENCE = 0.025  # the smallest difference of inferred values that counts
MIN_RATING_COUNT = 5  # for a city's ratings to set the scale of inferred quality
UNRATED_MEDIAN_QUALITY = 0.6
INFERRED_QUALITY_DEVIATION = 0.2  # the estimate's offset that equals one standard deviation

# Words of descriptions and menus (term_index.py, scoring.py)
VENUE_TERM_WEIGHT = 2.0  # relative to a word
TERM_NORM_SMOOTHING = 4.0  # added to a squared norm, so that one common word is no close match
TERM_SIMILARITY_WEIGHT = 2.5  # log weight of the restaurant whose words are most similar
MIN_FULL_TERM_SIMILARITY = 0.15  # a less similar one gets only part of that weight

# Tags (tag_index.py)
RELATED_CUISINE_SIMILARITY = 0.4
MAX_SUGGESTIBLE_TAGS = 128

# Features (features.py) and profiles (profiles.py)
RECENCY_DECAY = 0.8  # per earlier liked restaurant or click
CRITIQUE_HABIT_SMOOTHING = 3  # pseudo-count of critiques in a profile
TRANSITION_SMOOTHING = 20  # pseudo-count of visits when backing off to broader counts
TRAIL_LENGTH = 4  # earlier clicks whose transition counts are features
MAX_PROFILE_EVENTS = 200
MAX_PROFILE_RESTAURANTS = 10
MAX_PROFILE_TAGS = 20

# Click model (click_model.py)
UNKNOWN_VALUE_VARIANCE = 1.0  # added to an axis's perception variance where a value is unknown
NON_REQUESTER_RATE = 0.02  # relative rate of requests by diners who do not normally make them
SECOND_CUISINE_WEIGHT = 0.3  # relative weight of requesting another cuisine of the target

# Belief (belief.py). Each `_WEIGHT` multiplies the probability of a restaurant.
SHOWN_WEIGHT = 1e-4  # it was on an earlier screen
MISSING_REQUEST_WEIGHT = 1e-3  # it lacks a requested cuisine or tag
MISSING_WISH_WEIGHT = 0.05  # it lacks a wished tag or price
PRICE_WISH_TOLERANCE = 0.09  # on the price axis, where one price level spans 0.25
ALTERNATIVE_CRITIQUE_BOOST = 2.0  # log weight of similarity to a critiqued alternative
MIN_PROBABILITY = 1e-20  # prevents float32 underflow in long visits

# Belief cache (belief_cache.py). Sizes are in restaurants.
BELIEF_CACHE_SIZE = 200_000  # about 5 MB, or more in a city of over 5,000
BELIEF_OVERHEAD = 200  # the size of one belief without its arrays
MIN_CACHED_BELIEFS = 40  # however large the city

# Constraints (conditions.py, constraints.py, matching.py). A shortfall of 1 spans an axis.
PRICE_LEVEL_COUNT = 4
NEIGHBOURHOOD_SHARE = 0.1  # the share of a city that counts as near one of its restaurants
MIN_NEIGHBOURHOOD_SIZE = 12
MIN_SHORTFALL = 0.01  # of a value that equals a strict limit
UNKNOWN_SHORTFALL = 0.3  # of an unknown value
TAG_SHORTFALL = 0.5
CLOSED_SHORTFALL = 3.0  # of a restaurant that is closed at the requested time
EXCLUSION_SHORTFALL = 3.0  # of a restaurant with something that the diner ruled out
KEYWORD_SHORTFALL = 0.2  # low, because a typed word that was not understood may be a stray one
CUISINE_SHORTFALL = 2.0  # less for a related cuisine
OUTER_LIMIT_SHORTFALL = 3.0  # added beyond a limit that the diner has stated and then tightened
SHORTFALL_PER_KM = 0.1
SHORTFALL_TOLERANCE = 0.05  # relaxations within this of the smallest are equally good
MAX_TRADE_OFFS = 3

# Order (scoring.py)
VIOLATION_PENALTY = 0.5  # subtracted from a log probability, per violated constraint
SHORTFALL_PENALTY = 30.0  # the same, per unit of shortfall
OTHER_CATEGORY_WEIGHT = 0.02  # on a first screen, outside the cuisine or style of the reference
DINER_DISTANCE_SCALE_KM = 1.0  # the distance from the diner that quarters a probability
IMPLIED_DISTANCE_SCALE_KM = 2.5  # the same, from the reference restaurant
MIN_NEARBY_PROXIMITY = (
    0.06  # about 3 of those scales; after a click, a lower weight counts as distant
)
DISTANT_WEIGHT = 0.02
UNKNOWN_DISTANCE_SCALES = 10  # the distance assumed without a position, in those scales

# Screens (selection.py, information_gain.py)
RESULT_COUNT = 5
SUGGESTION_COUNT = 5
TARGET_SAMPLE_COUNT = 128  # samples of the posterior that estimate information gain
SHOWN_TOP_RESULT_WEIGHT = 0.3  # replaces SHOWN_WEIGHT for the top result
MAX_ENTRY_PRICE_DIFFERENCE = 0.25  # between the first top result and the entry's reference
MIN_TOP_WEIGHT_SHARE = 0.02  # of the best weight, for a restaurant to be the top result
MIN_FIRST_TOP_WEIGHT_SHARE = 0.7  # the same on a first screen with no cuisine to keep
MIN_TOP_TERM_WEIGHT_SHARE = 0.3  # of the best weight for sharing words with the reference
MIN_TOP_PROXIMITY_SHARE = 0.5
SHORTLIST_SIZE = 8  # candidates for the top result, by each of three criteria
CLEAR_MARGIN = 1.0  # standard deviations beyond a bound at which a critique is clearly met
UNKNOWN_AXIS_DISCOUNT = 0.8  # of a top result's information, per unknown value
# The value of a top result, in units of the probability that the target is on the screen:
INFORMATION_VALUE = 0.25  # per nat that the next click reveals
MARGIN_UTILITY = 0.04  # per bound that it clearly meets
TAG_COVERAGE_UTILITY = 0.1  # for having all the tags of the target
DOMINANCE_UTILITY = 0.05  # per axis on which it is certain to be as good as the target
OFFSET_COST = 0.01  # per standard deviation from the belief's centre; only for the shortlist

# Explanations (explanations.py)
MAX_REASONS = 4
MIN_UNREQUESTED_DIFFERENCE = 0.07  # a smaller difference in taste is not mentioned
