"""The systems of the `diners` protocol, reimplemented from their published descriptions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import scipy.sparse as sp

from recommender.axes import Axis
from recommender.config import RESULT_COUNT
from recommender.constraints import compute_critique_mask
from recommender.evaluation.baselines.base import Baseline, UserQueries
from recommender.evaluation.baselines.factorization import LightFMBaseline
from recommender.evaluation.baselines.neighbours import RestaSimBaseline
from recommender.evaluation.city import City
from recommender.evaluation.report import SERVED
from recommender.evaluation.simulation import System
from recommender.ranking import Screen, recommend
from recommender.similarity import TAG_SHARE
from recommender.tag_index import TagIndex
from recommender.training.ratings import Ratings, scrub_for_training
from recommender.training.settings import FactorizationSettings
from recommender.training.validation import InsufficientDataError
from recommender.visit import Action, Visit

type RowScorer = Callable[[int], np.ndarray]  # from one restaurant's row to a score for every row

_RERANKED_COUNT = 20
_MAX_CACHED_SCORES = 5_000_000


@dataclass(frozen=True)
class LastCritiqueSystem:
    """Ranks by similarity to the last restaurant critiqued, and ignores earlier critiques.

    It applies the product's filter for that critique, and repeats no result while any is unseen.
    """

    tag_index: TagIndex
    score_rows: RowScorer
    rerank_rows: RowScorer | None = None  # given the entry point; reorders the top candidates

    def __call__(self, visit: Visit) -> Screen:
        catalogue = self.tag_index.catalogue
        critique = next((s for s in reversed(visit.steps) if s.action is not Action.BROWSE), None)
        shown_ids = [id_ for step in visit.steps for id_ in step.screen]
        unseen = np.ones(len(catalogue), dtype=bool)
        unseen[self.tag_index.find_chain_rows([visit.entry.like, *shown_ids])] = False
        matching = unseen & compute_critique_mask(self.tag_index, critique) if critique else unseen
        rows = np.flatnonzero(next((mask for mask in (matching, unseen) if mask.any()), ~unseen))
        entry_row = self._get_row(visit.entry.like)
        reference_row = self._get_row(critique.restaurant) if critique else entry_row
        rows = _select_top_rows(rows, self.score_rows(reference_row), _RERANKED_COUNT)
        if self.rerank_rows:
            rows = _select_top_rows(rows, self.rerank_rows(entry_row), RESULT_COUNT)
        results = tuple(catalogue.ids[rows[:RESULT_COUNT]].tolist())
        return Screen(results, relaxed=not matching.any())

    def _get_row(self, restaurant_id: int | None) -> int:
        assert restaurant_id is not None, "Every simulated entry and step has a restaurant."
        return self.tag_index.catalogue.row[restaurant_id]


def _select_top_rows(rows: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` of `rows` with the highest `scores`, in descending order."""
    if len(rows) > count:
        rows = rows[np.argpartition(-scores[rows], count)[:count]]
    return rows[np.argsort(-scores[rows], kind="stable")]


def build_served_system(city: City, seed: int) -> System:
    return partial(recommend, city.fit_ranker(seed))


def build_tag_cosine_system(city: City, seed: int) -> System:
    """Build the original Entrée as Feng describes it (eq. 3.9)."""
    tag_index, places = TagIndex(city.catalogue), city.catalogue.places
    return LastCritiqueSystem(tag_index, lambda row: tag_index.compute_tr_sim(places[row].tags))


def build_ordered_goals_system(city: City, seed: int) -> System:
    """Build the original Entrée as a lexicographic sort: cuisine, price, quality, then tags."""
    tag_index, values = TagIndex(city.catalogue), city.catalogue.axes.standardized

    def score_rows(row: int) -> np.ndarray:
        tags = city.catalogue.places[row].tags
        price_distance, quality_distance = (
            np.abs(values[axis] - values[axis, row]).round() for axis in (Axis.PRICE, Axis.QUALITY)
        )
        # Each term outweighs the sum of those after it.
        return (
            1e5 * tag_index.compute_cuisine_similarity(tags).astype(float)
            - 100 * price_distance
            - 2 * quality_distance
            + tag_index.compute_tr_sim(tags)
        )

    return LastCritiqueSystem(tag_index, score_rows)


def build_thesis_system(city: City, seed: int) -> System:
    """Retrieve by resta_sim and rerank by WARP-KOS. With too little history, use tag cosine."""
    try:
        ratings = scrub_for_training(city.history, city.catalogue)
    except InsufficientDataError:
        return build_tag_cosine_system(city, seed)
    lightfm = LightFMBaseline(
        FactorizationSettings("warp-kos", components=50, epochs=30), TAG_SHARE
    )
    return LastCritiqueSystem(
        TagIndex(city.catalogue),
        _fit_row_scorer(RestaSimBaseline(), ratings, city, seed),
        _fit_row_scorer(lightfm, ratings, city, seed),
    )


def build_popularity_system(city: City, seed: int) -> System:
    target_rows = city.catalogue.find_rows(city.history.targets)
    counts = np.bincount(target_rows[target_rows >= 0], minlength=len(city.catalogue))
    scores = counts + np.random.default_rng(seed).random(len(counts))
    return LastCritiqueSystem(TagIndex(city.catalogue), lambda row: scores)


def build_random_system(city: City, seed: int) -> System:
    size = len(city.catalogue)
    return LastCritiqueSystem(
        TagIndex(city.catalogue), lambda row: np.random.default_rng([seed, row]).random(size)
    )


def _fit_row_scorer(baseline: Baseline, ratings: Ratings, city: City, seed: int) -> RowScorer:
    """Score for an unknown user whose only like is the given row."""
    scorer, size = baseline.fit(ratings, city.catalogue.tagged, seed), len(city.catalogue)

    @lru_cache(_MAX_CACHED_SCORES // size)
    def score_rows(row: int) -> np.ndarray:
        return scorer(UserQueries.from_unknown_users(sp.eye(1, size, row, np.float32, "csr")))[0]

    return score_rows


SYSTEM_BUILDERS: dict[str, Callable[[City, int], System]] = {
    SERVED: build_served_system,
    "Entrée, tag cosine": build_tag_cosine_system,
    "Entrée, ordered goals": build_ordered_goals_system,
    "resta_sim + LightFM": build_thesis_system,
    "popularity": build_popularity_system,
    "chance": build_random_system,
}
