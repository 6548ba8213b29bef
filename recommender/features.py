"""The features whose weighted sum scores each restaurant. Their names are stored in models."""

import math
from collections.abc import Sequence

import numpy as np

from recommender.axes import CRITIQUES, Axis
from recommender.catalogue import Catalogue
from recommender.config import (
    CRITIQUE_HABIT_SMOOTHING,
    RECENCY_DECAY,
    TRAIL_LENGTH,
    TRANSITION_SMOOTHING,
)
from recommender.model import RestaurantModel
from recommender.sparse_lookup import make_click_key, make_path_key, make_run_key
from recommender.tag_index import TagIndex
from recommender.visit import ACTION_CODES, Action, Entry, Profile, Step
from recommender.visit_factors import VisitScorer
from recommender.weights import Features

_MAX_RUN_LENGTH = 8  # the newest clicks of a run of Next that "order.ahead" sums over


class FeatureExtractor:
    def __init__(self, catalogue: Catalogue, model: RestaurantModel) -> None:
        self.catalogue, self.size = catalogue, len(catalogue)
        self.tag_index = TagIndex(catalogue)
        self.model = model.align_to_catalogue(catalogue)
        self._standardized = catalogue.axes.standardized.clip(-3, 3)
        known = [*np.isfinite(catalogue.axes.values), self.tag_index.cuisine_counts > 0]
        self._known_shares = np.mean(known, axis=0, dtype=np.float32)
        self._base_rates = np.exp(self.model.popularity) / np.exp(self.model.popularity).sum()
        factors = self.model.visit_factors
        has_factors = self.size and factors.component_count
        self._visit_scorer = VisitScorer(catalogue, factors) if has_factors else None

    def extract_entry_features(self, entry: Entry, profile: Profile) -> Features:
        """Return the features that are known before the first click."""
        features = {
            "quality.rating": self._standardized[Axis.QUALITY],
            "quality.described": self._known_shares,
            "acceptance.chosen": self.model.popularity,
            "acceptance.when_shown": self.model.acceptance,
            "lightfm.bias": self.model.biases,
        }
        if entry.like is not None:
            # A reference in another city rarely has transition counts, so it has its own weights.
            is_in_city = entry.like in self.catalogue.row
            if is_in_city or entry.like_tags or entry.like_price is not None:
                suffix = "entry" if is_in_city else "abroad"
                features |= self._extract_similarity(entry.like, suffix, entry)
            for table, name in (
                ("from_start", "journeys.entry"),
                ("critiqued", "journeys.entry_critiqued"),
                ("before_critique", "journeys.entry_passed"),
            ):
                features |= self._extract_transitions(table, entry.like, name)
        if self._visit_scorer:
            features["lightfm.start"] = self._visit_scorer.score_restaurants(entry, ())
        return features | self._extract_profile(profile)

    def extract_visit_features(self, entry: Entry, steps: Sequence[Step]) -> Features:
        """Return the features that summarize the whole visit up to the last of `steps`."""
        features = {}
        if self._visit_scorer:
            features["lightfm.visit"] = self._visit_scorer.score_restaurants(entry, steps)
        ids = [step.restaurant for step in reversed(steps) if step.restaurant is not None]
        if len(self.model.tables["hr_sim"].keys):
            features["resta_sim.visit"] = self._compute_trail("hr_sim", ids[: TRAIL_LENGTH + 1])
        return features

    def extract_step_features(self, steps: Sequence[Step]) -> Features:
        """Return the features of the last of `steps` and of the order of those before it."""
        last_id = steps[-1].restaurant
        if last_id is None:
            return {}
        path = [step.restaurant for step in steps if step.restaurant is not None]
        actions = [step.action for step in steps if step.restaurant is not None]
        click_key = make_click_key(last_id, ACTION_CODES[actions[-1]])
        # A run of BROWSE clicks is keyed by the click before it.
        start = max((i for i, action in enumerate(actions) if action != Action.BROWSE), default=0)
        start_key = make_click_key(path[start], ACTION_CODES[actions[start]])
        features = self._extract_similarity(last_id, "last", Entry())
        for table, key, name in (
            ("through", last_id, "journeys.last"),
            ("after_click", click_key, "order.click"),
            ("start_and_click", make_path_key(path[0], click_key), "order.start"),
            ("after_run", make_run_key(start_key, int(start == 0)), "order.run"),
            ("next", click_key, "order.next"),
        ):
            features |= self._extract_transitions(table, key, name)
        features["order.backed_off"] = self._compute_backoff(last_id, click_key)
        if len(self.model.tables["ahead"].keys):
            run = list(zip(path[start:], actions[start:], strict=True))[: -_MAX_RUN_LENGTH - 1 : -1]
            run_keys = [make_click_key(id_, ACTION_CODES[action]) for id_, action in run]
            features["order.ahead"] = self._compute_trail("ahead", run_keys)
        if len(path) > 1:
            path_key = make_path_key(path[-2], click_key)
            features |= self._extract_transitions("after_path", path_key, "order.path")
            features["order.trail"] = self._compute_trail("through", path[-2::-1][:TRAIL_LENGTH])
        return features

    def _extract_similarity(self, restaurant_id: int, suffix: str, fallback: Entry) -> Features:
        """Return similarities to `restaurant_id`, in features whose names contain `suffix`.

        `fallback` supplies its attributes if it is not in the catalogue.
        """
        row, model = self.catalogue.row.get(restaurant_id), self.model
        tags = fallback.like_tags if row is None else self.catalogue.places[row].tags
        resta_sim = model.tr_share * self.tag_index.compute_tr_sim(tags)
        if neighbours := self._get_table_row("hr_sim", restaurant_id):
            neighbour_rows, hr_sim = neighbours
            resta_sim[neighbour_rows] += (1 - model.tr_share) * hr_sim
        cuisine_similarity = self.tag_index.compute_cuisine_similarity(tags)
        same_cuisine = cuisine_similarity == 1
        # Diners keep a cuisine about as often whether it has 3 restaurants or 300.
        rarity = math.log((self.size + 1) / (np.count_nonzero(same_cuisine) + 1))
        features = {
            f"resta_sim.{suffix}": resta_sim,
            f"cuisine.{suffix}": cuisine_similarity,
            f"cuisine.{suffix}_rarity": same_cuisine * np.float32(rarity),
        }
        stated = {Axis.PRICE: fallback.like_price, Axis.QUALITY: fallback.like_quality}
        for axis, value in stated.items():
            origin = self.catalogue.axes.standardize_value(axis, value)
            origin = origin if row is None else self._standardized[axis, row]
            features[f"closeness.{suffix}_{axis.key}"] = -np.abs(self._standardized[axis] - origin)
        if row is not None and model.factors.size:
            features[f"lightfm.{suffix}"] = model.factors @ model.factors[row]
        return features

    def _extract_transitions(self, table: str, key: int, name: str) -> Features:
        """Return the log count and the log share of visits from `key` to each restaurant."""
        entries = self._get_table_row(table, key)
        if entries is None:
            return {}
        rows, counts = entries
        log_counts, log_shares = np.zeros((2, self.size), dtype=np.float32)
        log_counts[rows] = np.log1p(counts)
        log_shares[rows] = np.log1p(counts * (100 / (counts.sum() + 2)))
        return {name: log_counts, f"{name}_share": log_shares}

    def _compute_backoff(self, restaurant_id: int, click_key: int) -> np.ndarray:
        """Return log P(end point | click), smoothed by the restaurant's counts and base rates."""
        probabilities = self._base_rates.copy()
        for table, key in (("through", restaurant_id), ("after_click", click_key)):
            if entries := self._get_table_row(table, key):
                rows, counts = entries
                total = counts.sum() + TRANSITION_SMOOTHING
                probabilities *= TRANSITION_SMOOTHING / total
                probabilities[rows] += counts / total
        return np.log(probabilities)

    def _compute_trail(self, table: str, keys: list[int]) -> np.ndarray:
        """Return the decayed shares of the rows `keys` of `table`, which are newest first."""
        shares = np.zeros(self.size, dtype=np.float32)
        for age, key in enumerate(keys):
            if entries := self._get_table_row(table, key):
                rows, counts = entries
                shares[rows] += counts * (100 * RECENCY_DECAY**age / (counts.sum() + 2))
        rows = (shares > 0).nonzero()[0]
        shares[rows] = np.log1p(shares[rows])
        return shares

    def _extract_profile(self, profile: Profile) -> Features:
        catalogue, factors, features = self.catalogue, self.model.factors, {}
        if rows := [catalogue.row[id_] for id_ in profile.liked if id_ in catalogue.row]:
            recency = RECENCY_DECAY ** np.arange(len(rows), dtype=np.float32)
            features["profile.liked"] = np.zeros(self.size, dtype=np.float32)
            features["profile.liked"][rows] = recency
            shares = recency / recency.sum()
            liked_tags = (catalogue.places[row].tags for row in rows)
            similarities = np.array(
                list(map(self.tag_index.compute_cuisine_similarity, liked_tags))
            )
            features["profile.similar"] = shares @ similarities
            if factors.size:
                # No visitor has an embedding, so the liked restaurants' factors represent them.
                features["profile.lightfm"] = factors @ (shares @ factors[rows])
        if rows := [catalogue.row[id_] for id_ in profile.ordered if id_ in catalogue.row]:
            features["profile.ordered"] = np.zeros(self.size, dtype=np.float32)
            features["profile.ordered"][rows] = RECENCY_DECAY ** np.arange(len(rows))
        if profile.tags:
            features["profile.tags"] = np.log1p(self.tag_index.count_tags(profile.tags))
        if profile.critiques:
            direction = np.zeros(len(Axis), dtype=np.float32)
            total = sum(profile.critiques) + CRITIQUE_HABIT_SMOOTHING
            for (axis, sign), count in zip(CRITIQUES.values(), profile.critiques, strict=False):
                direction[axis] += sign * count / total
            features["profile.habits"] = direction @ self._standardized
        return features

    def _get_table_row(self, table: str, key: int) -> tuple[np.ndarray, np.ndarray] | None:
        return self.model.tables[table].get_row(key)
