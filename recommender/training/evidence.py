"""How much independent evidence a history holds, and how far a model may move on it."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from recommender.history import MISSING_ID, History
from recommender.weights import UNTRAINED_WEIGHTS, Stage, Weights

_DAY_SECONDS = 86_400
_MAX_VISITOR_WEIGHT = 25  # the total weight of one visitor's visits
_MAX_DAILY_CHOICES = 5  # of one restaurant; further choices count logarithmically
_HALF_LIFE_SECONDS = 730 * _DAY_SECONDS
# Without this cap, the first live visit would decay a decades-old imported history to nothing.
_MAX_GAP_SECONDS = 7 * _DAY_SECONDS
_PRIOR_VISITOR_COUNT = 10  # a model moves halfway from the untrained one on this many visitors


def drop_anonymous_bursts(history: History) -> History:
    """Drop the anonymous choices that one client could have made by discarding its cookie.

    On each day, a restaurant keeps at most one more of them than the second most chosen
    restaurant has choices, and no more than the number of different restaurants chosen.
    """
    visits = _tabulate_visits(history)
    choices = visits[visits["target"] != MISSING_ID]
    counts = choices.groupby(["day", "target"]).size().sort_values(ascending=False)
    by_day = counts.groupby(level="day")
    second_counts = by_day.nth(1).droplevel("target").reindex(by_day.size().index, fill_value=0)
    limits = by_day.size().clip(upper=second_counts.to_numpy() + 1)
    anonymous = choices[history.is_anonymous[choices.index]]
    is_excess = anonymous.groupby(["day", "target"]).cumcount() >= anonymous["day"].map(limits)
    return history.select_visits(~visits.index.isin(anonymous.index[is_excess]))


def compute_sample_weights(history: History) -> np.ndarray:
    """Return each visit's weight, from 0 to 1, so that no visitor or burst dominates a model.

    Weights also decay with age, which is measured back from the newest visit.
    """
    if not len(history):
        return np.zeros(0)
    visits = _tabulate_visits(history)

    def count_duplicates(*columns: str) -> np.ndarray:
        return visits.groupby(list(columns)).transform("size").to_numpy()

    per_visitor = np.minimum(
        1 / count_duplicates("visitor", "target"), _MAX_VISITOR_WEIGHT / count_duplicates("visitor")
    )
    burst_size = np.maximum(count_duplicates("day", "target") / _MAX_DAILY_CHOICES, 1)
    weights = np.minimum(per_visitor, (1 + np.log(burst_size)) / burst_size)
    elapsed = np.diff(history.times, prepend=history.times[0]).clip(max=_MAX_GAP_SECONDS).cumsum()
    return weights * 0.5 ** ((elapsed[-1] - elapsed) / _HALF_LIFE_SECONDS)


def count_choosing_visitors(history: History) -> int:
    """Return the number of different visitors who chose a restaurant."""
    return len(np.unique(history.visitors[history.targets != MISSING_ID]))


def shrink_weights(
    weights: Mapping[Stage, Weights], visitor_count: int, excluded_features: Collection[str] = ()
) -> dict[Stage, Weights]:
    """Interpolate from the untrained model's weights to `weights`, as `visitor_count` grows."""
    share = visitor_count / (visitor_count + _PRIOR_VISITOR_COUNT)

    def shrink_weight(stage: Stage, name: str) -> float:
        prior = 0.0 if name in excluded_features else UNTRAINED_WEIGHTS[stage].get(name, 0.0)
        return round(prior + share * (weights[stage][name] - prior), 4)

    return {stage: {name: shrink_weight(stage, name) for name in weights[stage]} for stage in Stage}


def _tabulate_visits(history: History) -> pd.DataFrame:
    days = history.times // _DAY_SECONDS
    return pd.DataFrame({"visitor": history.visitors, "target": history.targets, "day": days})
