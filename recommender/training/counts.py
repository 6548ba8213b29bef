"""Weighted counts over a history: transitions to targets, popularity and acceptance."""

import numpy as np
import pandas as pd

from recommender.axes import CRITIQUES
from recommender.catalogue import Catalogue
from recommender.history import MISSING_ID, History
from recommender.sparse_lookup import SparseLookup, make_click_key, make_path_key, make_run_key
from recommender.visit import ACTION_CODES, Action

_MAX_TARGETS_PER_KEY = 80
_ACCEPTANCE_PRIOR_COUNT = 10  # pseudo-impressions at the city's mean rate of acceptance
_ACTION_PRIOR_COUNT = 10
_SUFFICIENT_IMPRESSIONS = 20  # for a restaurant to be ranked by its own record alone
_LOOKAHEAD, _LOOKAHEAD_DECAY = 8, 0.75  # in clicks
_BACKWARD_WEIGHT = 0.25  # of an earlier restaurant in a run of Next clicks, relative to a later one


def compute_critiqued_visit_mask(history: History) -> np.ndarray:
    """Return, per visit, whether it contains a critique of an axis."""
    return np.bincount(history.visits[_compute_critique_mask(history)], minlength=len(history)) > 0


def count_transitions(
    catalogue: Catalogue, history: History, sample_weights: np.ndarray
) -> dict[str, SparseLookup]:
    """Return the model's tables of where visits ended, given their start or their clicks."""
    events = _select_informative_events(catalogue, history)
    by_visit = events.groupby("visit")
    is_first = by_visit.cumcount() == 0
    is_click = events["action"] != ACTION_CODES[Action.ENTRY]
    is_first_click = is_click & (is_click.groupby(events["visit"]).cumsum() == 1)
    opens_run = is_first_click | (events["action"] != ACTION_CODES[Action.BROWSE])

    def forward_fill(values: np.ndarray, mask: pd.Series) -> np.ndarray:
        return (
            pd.Series(values, events.index, "Int64")
            .where(mask)
            .ffill()
            .to_numpy(np.int64, na_value=0)
        )

    restaurant_ids = events["restaurant"].to_numpy()
    click_keys = make_click_key(restaurant_ids, events["action"].to_numpy())
    path_keys = make_path_key(by_visit["restaurant"].shift(fill_value=0).to_numpy(), click_keys)
    start_keys = make_path_key(forward_fill(restaurant_ids, is_first_click), click_keys)
    run_keys = forward_fill(make_run_key(click_keys, is_first_click.to_numpy(int)), opens_run)

    def build_table(keys: np.ndarray, mask: pd.Series, target: str = "target_row") -> SparseLookup:
        # Each key counts once a visit, or clicking back and forth would inflate it.
        entries = events.assign(key=keys)[mask].drop_duplicates(["visit", "key"])
        weights = sample_weights[entries["visit"]]
        return SparseLookup.from_entries(
            entries["key"].to_numpy(), entries[target].to_numpy(), weights, _MAX_TARGETS_PER_KEY
        )

    return {
        "from_start": build_table(restaurant_ids, is_first),
        "critiqued": build_table(restaurant_ids, is_first & events["visit_has_critique"]),
        "before_critique": build_table(restaurant_ids, events["precedes_critique"]),
        "through": build_table(restaurant_ids, pd.Series(True, events.index)),
        "after_click": build_table(click_keys, is_click),
        "after_path": build_table(path_keys, is_click & ~is_first_click),
        "start_and_click": build_table(start_keys, is_click),
        "after_run": build_table(run_keys, is_click),
        "next": build_table(click_keys, is_click & (events["next_row"] >= 0), "next_row"),
        "ahead": _count_restaurants_ahead(catalogue, history, sample_weights),
    }


def compute_choice_statistics(
    catalogue: Catalogue, history: History, sample_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the popularity, acceptance and exposure of each row. See `RestaurantModel`."""
    row_count, target_rows = len(catalogue), catalogue.find_rows(history.targets)
    has_target = target_rows >= 0
    choices = np.bincount(target_rows[has_target], sample_weights[has_target], row_count)

    visit_indices, shown_ids = history.list_impressions()
    shown = pd.DataFrame({"visit": visit_indices, "row": catalogue.find_rows(shown_ids)})
    shown = shown[shown["row"] >= 0].drop_duplicates()
    impressions = np.bincount(shown["row"], sample_weights[shown["visit"]], row_count)

    mean_rate = (choices.sum() + 1) / (impressions.sum() + 2)
    prior_count = _ACCEPTANCE_PRIOR_COUNT
    acceptance = np.log((choices / mean_rate + prior_count) / (impressions + prior_count))
    popularity = np.log(choices + 1 + 0.1 * choices.mean())
    sufficient_count = np.clip(impressions.mean(), 1, _SUFFICIENT_IMPRESSIONS)
    exposure = np.minimum(np.maximum(impressions, choices) / sufficient_count, 1)
    statistics = np.array([popularity - np.median(popularity), acceptance, exposure], np.float32)
    return statistics[0], statistics[1], statistics[2]


def compute_action_shares(history: History, sample_weights: np.ndarray) -> np.ndarray:
    """Return each action's smoothed share of all clicks, indexed by `ACTION_CODES`."""
    counts = np.bincount(history.actions, sample_weights[history.visits], minlength=len(Action))
    counts = counts + _ACTION_PRIOR_COUNT
    counts[[ACTION_CODES[Action.ENTRY], ACTION_CODES[Action.CHOOSE]]] = 0
    return counts / counts.sum()


def _count_restaurants_ahead(
    catalogue: Catalogue, history: History, sample_weights: np.ndarray
) -> SparseLookup:
    """Count the restaurants that followed each click, until a click other than Next.

    Every click of every visit counts, so this fills long before the tables of targets do.
    """
    rows, ids, visits = (
        catalogue.find_rows(history.restaurants),
        history.restaurants,
        history.visits,
    )
    browse_code = ACTION_CODES[Action.BROWSE]
    is_browse, weights = history.actions == browse_code, sample_weights[visits]
    origins, entries = np.flatnonzero(rows >= 0), []
    for distance in range(1, _LOOKAHEAD + 1):
        origins = origins[origins + distance < history.offsets[visits[origins] + 1]]
        first = origins[(rows[origins + distance] >= 0) & (ids[origins + distance] != ids[origins])]
        last, decayed = first + distance, weights[first] * _LOOKAHEAD_DECAY ** (distance - 1)
        entries.append((make_click_key(ids[first], history.actions[first]), rows[last], decayed))
        mask = is_browse[first]
        backward_keys = make_click_key(ids[last], np.full(len(last), browse_code))
        entries.append((backward_keys[mask], rows[first[mask]], _BACKWARD_WEIGHT * decayed[mask]))
        origins = origins[is_browse[origins + distance]]
    keys, targets, values = map(np.concatenate, zip(*entries, strict=True))
    return SparseLookup.from_entries(keys, targets, values, _MAX_TARGETS_PER_KEY)


def _select_informative_events(catalogue: Catalogue, history: History) -> pd.DataFrame:
    """Return the events on a restaurant that precede their visit's first event on its target.

    Later events say nothing about how to find the target.
    """
    events = pd.DataFrame(
        {
            "visit": history.visits,
            "action": history.actions,
            "restaurant": history.restaurants,
            "row": catalogue.find_rows(history.restaurants),
            "target_row": catalogue.find_rows(history.targets)[history.visits],
            "is_target": history.restaurants == history.targets[history.visits],
            "is_critique": _compute_critique_mask(history),
        }
    )
    by_visit = events.groupby("visit")
    events = events.assign(
        next_row=by_visit["row"].shift(-1, fill_value=-1),
        visit_has_critique=by_visit["is_critique"].transform("any"),
        precedes_critique=events[::-1].groupby("visit")["is_critique"].cumsum() > 0,
    )
    precedes_target = by_visit["is_target"].cumsum() == 0
    has_restaurant = events["restaurant"] != MISSING_ID
    return events[precedes_target & has_restaurant & (events["target_row"] >= 0)]


def _compute_critique_mask(history: History) -> np.ndarray:
    return np.isin(history.actions, [ACTION_CODES[critique] for critique in CRITIQUES])
