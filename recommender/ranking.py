"""From a visit to its next screen. Serving, training and evaluation all rank through here.

Constraints filter (`matching`), the belief ranks (`belief`), and `selection` fills the screen.
"""

from typing import NamedTuple

import numpy as np

from recommender.belief import Belief, create_belief, update_belief
from recommender.belief_cache import BeliefCache
from recommender.catalogue import Catalogue
from recommender.click_model import ClickModel
from recommender.conditions import Context
from recommender.config import RESULT_COUNT, ClickModelConfig
from recommender.constraints import select_evidence
from recommender.features import FeatureExtractor
from recommender.matching import Matching
from recommender.model import RestaurantModel
from recommender.scoring import Scores
from recommender.selection import select_results
from recommender.visit import Position, Visit

_belief_cache = BeliefCache()


class Screen(NamedTuple):
    results: tuple[int, ...] = ()  # restaurant ids, the top result first
    suggestions: tuple[int, ...] = ()  # tag ids
    relaxed: bool = False  # the top result violates a constraint, or has been rejected before


class Ranker:
    """A catalogue and a model, with the indexes needed to answer visits."""

    def __init__(
        self,
        catalogue: Catalogue,
        model: RestaurantModel | None = None,
        config: ClickModelConfig | None = None,
    ) -> None:
        self.catalogue = catalogue
        self.extractor = FeatureExtractor(catalogue, model or RestaurantModel())
        self.tag_index = self.extractor.tag_index
        self.click_model = ClickModel(self.tag_index, config or ClickModelConfig())
        self._cache_namespace = object()  # not `self`, which cached beliefs would keep alive

    def compute_belief(self, visit: Visit) -> Belief:
        """Return the belief after `visit`, continuing from its longest cached prefix."""
        visit = select_evidence(self.catalogue, visit)
        for cached_count in range(len(visit.steps), -1, -1):
            prefix = Visit(visit.entry, visit.steps[:cached_count], visit.profile)
            if belief := _belief_cache.get(self._cache_namespace, prefix):
                break
        else:
            belief = create_belief(self.extractor, self.click_model, visit.entry, visit.profile)
        for count in range(cached_count + 1, len(visit.steps) + 1):
            belief = update_belief(self.extractor, self.click_model, belief, visit.steps[:count])
        _belief_cache.put(self._cache_namespace, visit, belief)
        return belief

    def match_constraints(
        self,
        visit: Visit,
        near: Position | None = None,
        usable: np.ndarray | None = None,
        open_mask: np.ndarray | None = None,
    ) -> Matching:
        """Evaluate the constraints of `visit`. The other parameters are those of `recommend`."""
        return Matching(Context(self.tag_index, near, open_mask), visit, usable)

    def compute_eligible_mask(self, must: tuple[int, ...]) -> np.ndarray:
        """Return a mask of the rows that are known to have all of the tags `must`."""
        mask = np.ones(len(self.catalogue), dtype=bool)
        for tag in must:
            mask &= self.tag_index.has_any_stated_tag([tag])
        return mask


def recommend(
    ranker: Ranker,
    visit: Visit,
    near: Position | None = None,
    usable: np.ndarray | None = None,
    open_mask: np.ndarray | None = None,
) -> Screen:
    """Return the screen that answers `visit`.

    `near` is the diner's position. Only rows in the mask `usable` are ranked. `open_mask` marks
    the rows that are open now; without it, an Open now constraint holds for all.
    """
    return select_screen(ranker, ranker.match_constraints(visit, near, usable, open_mask))


def select_screen(ranker: Ranker, matching: Matching, result_count: int = RESULT_COUNT) -> Screen:
    """Return the screen for `matching`, which comes from `ranker.match_constraints`."""
    if not matching.candidates.any():
        return Screen()
    scores = Scores(matching, ranker.compute_belief(matching.visit))
    return build_screen(matching, *select_results(ranker.click_model, scores, result_count))


def build_screen(matching: Matching, rows: list[int], suggestions: list[int]) -> Screen:
    relaxed = matching.is_exhausted or bool(matching.violation_counts[rows[0]])
    return Screen(
        tuple(matching.tag_index.catalogue.ids[rows].tolist()), tuple(suggestions), relaxed
    )


def rank_matches(ranker: Ranker, matching: Matching) -> np.ndarray:
    """Return all rows that satisfy every constraint, the best first."""
    rows = np.flatnonzero(matching.matches)
    if not len(rows):
        return rows
    order = Scores(matching, ranker.compute_belief(matching.visit)).compute_order(matching.matches)
    return rows[np.argsort(-order[rows], kind="stable")]


def rank_restaurants(ranker: Ranker, visit: Visit) -> np.ndarray:
    """Return a score per row, higher first, in the order in which `recommend` fills a screen.

    Rows that miss a must-have or have been rejected score `-inf`.
    """
    matching = ranker.match_constraints(visit)
    if not matching.candidates.any():
        return np.full(len(ranker.catalogue), -np.inf)
    return Scores(matching, ranker.compute_belief(visit)).order
