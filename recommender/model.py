"""A city's restaurant model, and the explicit format in which it is stored."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from recommender.catalogue import Catalogue
from recommender.sparse_lookup import (
    CLICK_KEY,
    PATH_KEY,
    RESTAURANT_KEY,
    RUN_KEY,
    KeyLayout,
    SparseLookup,
)
from recommender.storage import (
    Arrays,
    CorruptModelError,
    IncompatibleModelError,
    check_format,
    find_stored_indices,
    get_array,
)
from recommender.visit import ACTION_CODES, Action
from recommender.visit_factors import VisitFactors
from recommender.weights import DEFAULT_WEIGHTS, Stage, Weights

# The three mappings go from a name in the code, which may change, to its stored name. Changing,
# adding or removing a stored name needs a new FORMAT and a data migration in `entree.learning`.
# An action is stored by its value, which is also its name in the API.
FORMAT = 3
STORED_STAGE_NAMES = {
    Stage.LIKE: "like",
    Stage.OPEN: "open",
    Stage.BROWSED: "browsed",
    Stage.CRITIQUED: "critiqued",
}
STORED_TABLES = {
    "hr_sim": ("hr_sim", RESTAURANT_KEY),
    "from_start": ("from_start", RESTAURANT_KEY),
    "critiqued": ("critiqued", RESTAURANT_KEY),
    "before_critique": ("before_critique", RESTAURANT_KEY),
    "through": ("through", RESTAURANT_KEY),
    "after_click": ("after_click", CLICK_KEY),
    "after_path": ("after_path", PATH_KEY),
    "start_and_click": ("start_and_click", PATH_KEY),
    "after_run": ("after_run", RUN_KEY),
    "next": ("next", CLICK_KEY),
    "ahead": ("ahead", CLICK_KEY),
}
STORED_FEATURE_NAMES = {
    "quality.rating": "quality.rating",
    "quality.described": "quality.described",
    "acceptance.chosen": "acceptance.chosen",
    "acceptance.when_shown": "acceptance.when_shown",
    "lightfm.bias": "lightfm.bias",
    "lightfm.entry": "lightfm.entry",
    "lightfm.last": "lightfm.last",
    "profile.lightfm": "profile.lightfm",
    "profile.liked": "profile.liked",
    "profile.similar": "profile.similar",
    "profile.tags": "profile.tags",
    "profile.habits": "profile.habits",
    "resta_sim.entry": "resta_sim.entry",
    "cuisine.entry": "cuisine.entry",
    "cuisine.entry_rarity": "cuisine.entry_rarity",
    "closeness.entry_price": "closeness.entry_price",
    "closeness.entry_quality": "closeness.entry_quality",
    "resta_sim.abroad": "resta_sim.abroad",
    "cuisine.abroad": "cuisine.abroad",
    "cuisine.abroad_rarity": "cuisine.abroad_rarity",
    "closeness.abroad_price": "closeness.abroad_price",
    "closeness.abroad_quality": "closeness.abroad_quality",
    "resta_sim.last": "resta_sim.last",
    "cuisine.last": "cuisine.last",
    "cuisine.last_rarity": "cuisine.last_rarity",
    "closeness.last_price": "closeness.last_price",
    "closeness.last_quality": "closeness.last_quality",
    "journeys.entry": "journeys.entry",
    "journeys.entry_share": "journeys.entry_share",
    "journeys.entry_critiqued": "journeys.entry_critiqued",
    "journeys.entry_critiqued_share": "journeys.entry_critiqued_share",
    "journeys.entry_passed": "journeys.entry_passed",
    "journeys.entry_passed_share": "journeys.entry_passed_share",
    "journeys.last": "journeys.last",
    "journeys.last_share": "journeys.last_share",
    "order.click": "order.click",
    "order.click_share": "order.click_share",
    "order.start": "order.start",
    "order.start_share": "order.start_share",
    "order.run": "order.run",
    "order.run_share": "order.run_share",
    "order.next": "order.next",
    "order.next_share": "order.next_share",
    "order.path": "order.path",
    "order.path_share": "order.path_share",
    "order.backed_off": "order.backed_off",
    "order.trail": "order.trail",
    "clicks.all": "clicks.all",
    "lightfm.start": "lightfm.start",
    "lightfm.visit": "lightfm.visit",
    "resta_sim.visit": "resta_sim.visit",
    "order.ahead": "order.ahead",
    "profile.ordered": "profile.ordered",
}
_UNTRAINED_ACTION_SHARE = 0.1


def complete_weights(
    weights: Mapping[Stage, Weights], excluded: Collection[str] = ()
) -> dict[Stage, Weights]:
    """Return `weights` with a zero for each feature that a stage lacks or that is `excluded`."""
    names = {name for stage_weights in weights.values() for name in stage_weights}
    if unknown := sorted(names - STORED_FEATURE_NAMES.keys()):
        raise ValueError(f"STORED_FEATURE_NAMES has no entry for {', '.join(unknown)}.")
    return {
        stage: {
            name: 0.0 if name in excluded else weights[stage].get(name, 0.0)
            for name in STORED_FEATURE_NAMES
        }
        for stage in Stage
    }


def _create_empty_array() -> np.ndarray:
    return np.zeros(0, dtype=np.float32)


@dataclass(frozen=True)
class RestaurantModel:
    """What a retrain learns about a city. `RestaurantModel()` is untrained, and ranks by tags.

    The arrays with one row per restaurant are centred, so zero describes an average restaurant.
    """

    ids: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    popularity: np.ndarray = field(default_factory=_create_empty_array)  # log of times chosen
    acceptance: np.ndarray = field(default_factory=_create_empty_array)  # log of chosen / shown
    biases: np.ndarray = field(default_factory=_create_empty_array)  # LightFM's item biases
    # LightFM's item embeddings, each of unit length.
    factors: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), dtype=np.float32))
    visit_factors: VisitFactors = field(default_factory=VisitFactors)
    # From 0, for a restaurant that has never been shown, to 1, for one shown enough to be judged.
    exposure: np.ndarray = field(default_factory=_create_empty_array)
    tables: Mapping[str, SparseLookup] = field(
        default_factory=lambda: dict.fromkeys(STORED_TABLES, SparseLookup.create_empty())
    )
    weights: Mapping[Stage, Weights] = field(
        default_factory=lambda: complete_weights(DEFAULT_WEIGHTS)
    )
    action_shares: np.ndarray = field(
        default_factory=lambda: np.full(len(Action), _UNTRAINED_ACTION_SHARE)
    )
    tr_share: float = 0.8  # the weight of tr_sim in resta_sim; hr_sim has the rest
    trained_until: int = 0  # the Unix time of the newest training visit

    def align_to_catalogue(self, catalogue: Catalogue) -> Self:
        """Reindex by the rows of `catalogue`. Restaurants added since training get zeros."""
        rows = catalogue.find_rows(self.ids)

        def align_array(values: np.ndarray) -> np.ndarray:
            aligned = np.zeros((len(catalogue), *values.shape[1:]), dtype=np.float32)
            if values.size:
                aligned[rows[rows >= 0]] = values[rows >= 0]
            return aligned

        embeddings = align_array(self.visit_factors.restaurants)
        return replace(
            self,
            ids=catalogue.ids,
            popularity=align_array(self.popularity),
            acceptance=align_array(self.acceptance),
            biases=align_array(self.biases),
            factors=align_array(self.factors),
            visit_factors=replace(self.visit_factors, restaurants=embeddings),
            exposure=align_array(self.exposure),
            tables={name: table.remap_targets(rows) for name, table in self.tables.items()},
        )

    def count_bytes(self) -> int:
        parts = (self, self.visit_factors, *self.tables.values())
        values = (value for part in parts for value in vars(part).values())
        return sum(value.nbytes for value in values if isinstance(value, np.ndarray))

    def extract_shared_model(self) -> Self | None:
        """Return a model for other cities, of tags and actions alone, or None if there is none."""
        if not self.visit_factors.component_count:
            return None
        return type(self)(visit_factors=self.visit_factors.drop_restaurants())

    def to_arrays(self) -> Arrays:
        """Serialize in the current `FORMAT`. "weights" has shape `(stages, features)`."""
        weights = complete_weights(self.weights)
        arrays = {
            "format": np.array(FORMAT),
            "ids": self.ids,
            "popularity": self.popularity,
            "acceptance": self.acceptance,
            "biases": self.biases,
            "factors": self.factors,
            "exposure": self.exposure,
            "visit_factors/restaurants": self.visit_factors.restaurants,
            "visit_factors/tag_ids": self.visit_factors.tag_ids,
            "visit_factors/tags": self.visit_factors.tags,
            "visit_factors/actions": self.visit_factors.actions,
            "actions": np.array([action.value for action in ACTION_CODES]),
            "action_shares": self.action_shares,
            "stages": np.array([STORED_STAGE_NAMES[stage] for stage in weights]),
            "features": np.array(list(STORED_FEATURE_NAMES.values())),
            "weights": np.array([list(row.values()) for row in weights.values()]),
            "tr_share": np.array(self.tr_share),
            "trained_until": np.array(self.trained_until),
        }
        for name, (stored_name, layout) in STORED_TABLES.items():
            table = self.tables[name]
            arrays[f"{stored_name}/keys"] = layout.split_keys(table.keys)
            arrays[f"{stored_name}/pointers"] = table.pointers
            arrays[f"{stored_name}/targets"] = table.targets
            arrays[f"{stored_name}/values"] = table.values
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Invert `to_arrays`, or raise `IncompatibleModelError` or `CorruptModelError`."""
        check_format(arrays, FORMAT)
        action_codes = _read_action_codes(arrays)
        # An action that is newer than the model was never observed, and has the untrained share.
        action_shares = np.full(len(Action), _UNTRAINED_ACTION_SHARE)
        action_shares[action_codes] = get_array(arrays, "action_shares")
        return cls(
            ids=get_array(arrays, "ids"),
            popularity=_read_restaurant_array(arrays, "popularity"),
            acceptance=_read_restaurant_array(arrays, "acceptance"),
            biases=_read_restaurant_array(arrays, "biases"),
            factors=_read_restaurant_array(arrays, "factors"),
            visit_factors=_read_visit_factors(arrays, action_codes),
            exposure=_read_restaurant_array(arrays, "exposure"),
            tables={
                name: _read_table(arrays, stored_name, layout, action_codes)
                for name, (stored_name, layout) in STORED_TABLES.items()
            },
            weights=_read_weights(arrays),
            action_shares=action_shares,
            tr_share=float(get_array(arrays, "tr_share")),
            trained_until=int(get_array(arrays, "trained_until")),
        )


def _read_action_codes(arrays: Arrays) -> np.ndarray:
    """Return this release's code for each stored action."""
    names = get_array(arrays, "actions").tolist()
    if unknown := [name for name in names if name not in Action]:
        raise IncompatibleModelError(f"This release has no action named {', '.join(unknown)}.")
    return np.array([ACTION_CODES[Action(name)] for name in names])


def _read_restaurant_array(arrays: Arrays, name: str) -> np.ndarray:
    values, id_count = get_array(arrays, name), len(get_array(arrays, "ids"))
    if len(values) != id_count:
        raise CorruptModelError(f"The array {name!r} has {len(values)} rows for {id_count} ids.")
    return values


def _read_visit_factors(arrays: Arrays, action_codes: np.ndarray) -> VisitFactors:
    tag_ids, tags, stored_actions = (
        get_array(arrays, f"visit_factors/{name}") for name in ("tag_ids", "tags", "actions")
    )
    if not stored_actions.size:
        return VisitFactors()
    if len(tags) != len(tag_ids):
        raise CorruptModelError(f"There are {len(tags)} embeddings for {len(tag_ids)} tags.")
    actions = np.zeros((len(Action), *stored_actions.shape[1:]), dtype=np.float32)
    actions[action_codes] = stored_actions
    restaurants = _read_restaurant_array(arrays, "visit_factors/restaurants")
    return VisitFactors(restaurants, tag_ids, tags, actions)


def _read_table(
    arrays: Arrays, stored_name: str, layout: KeyLayout, action_codes: np.ndarray
) -> SparseLookup:
    key_columns, pointers, targets, values = (
        get_array(arrays, f"{stored_name}/{suffix}")
        for suffix in ("keys", "pointers", "targets", "values")
    )
    if len(pointers) != len(key_columns) + 1 or not pointers[-1] == len(targets) == len(values):
        raise CorruptModelError(f"The arrays of the table {stored_name!r} differ in length.")
    if layout.action_column is not None:
        key_columns = key_columns.copy()
        key_columns[:, layout.action_column] = action_codes[key_columns[:, layout.action_column]]
    keys = layout.join_columns(key_columns)
    return SparseLookup.from_unsorted_rows(keys, pointers, targets, values)


def _read_weights(arrays: Arrays) -> dict[Stage, Weights]:
    rows = find_stored_indices(arrays, "stages", STORED_STAGE_NAMES.values())
    columns = find_stored_indices(arrays, "features", STORED_FEATURE_NAMES.values())
    matrix = get_array(arrays, "weights")[np.ix_(rows, columns)]
    return {
        stage: dict(zip(STORED_FEATURE_NAMES, row, strict=True))
        for stage, row in zip(STORED_STAGE_NAMES, matrix.tolist(), strict=True)
    }
