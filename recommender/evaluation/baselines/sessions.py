"""The methods of the `replay` protocol, which learn from earlier visits and score prefixes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy.sparse as sp

from recommender.evaluation.baselines.base import (
    Baseline,
    ContentBaseline,
    PopularityBaseline,
    RandomBaseline,
    Scorer,
    UserQueries,
)
from recommender.evaluation.baselines.factorization import (
    ALSBaseline,
    EASEBaseline,
    LightFMBaseline,
)
from recommender.evaluation.baselines.neighbours import RestaSimBaseline
from recommender.evaluation.city import City
from recommender.evaluation.metrics import BlockScorer
from recommender.evaluation.prefixes import VisitPrefixes
from recommender.evaluation.report import SERVED
from recommender.history import MISSING_ID
from recommender.similarity import TAG_SHARE, scale_rows
from recommender.training.ratings import Ratings, scrub_for_training
from recommender.training.settings import FactorizationSettings
from recommender.training.validation import InsufficientDataError
from recommender.visit import ACTION_CODES, Action

type SessionMethod = Callable[[City, VisitPrefixes, int], BlockScorer]  # training data, seed

_DECAYS = (0.5, 0.0, 0.25, 0.8)
_MAX_VALIDATION_VISITS = 1_000


@dataclass(frozen=True)
class FoldInMethod:
    """A `Baseline` that is given a prefix's restaurants as an unknown user's likes.

    One of `baselines` and one of `decays` are selected on a validation split of the training
    visits. The first of each is used if there are too few visits for that.
    """

    baselines: Sequence[Baseline]
    build_ratings: Callable[[City], Ratings]
    decays: Sequence[float] = _DECAYS

    def __call__(self, training: City, prefixes: VisitPrefixes, seed: int) -> BlockScorer:
        baseline, decay = self._select_options(training, seed)
        return _build_block_scorer(self._fit_baseline(baseline, training, seed), prefixes, decay)

    def _select_options(self, training: City, seed: int) -> tuple[Baseline, float]:
        options = list(product(range(len(self.baselines)), self.decays))
        if len(options) == 1:
            return self.baselines[0], self.decays[0]
        try:
            prefixes = VisitPrefixes.from_test_split(training, _MAX_VALIDATION_VISITS, seed)
            inner_training = training.get_training_split()
            scorers = [
                self._fit_baseline(baseline, inner_training, seed) for baseline in self.baselines
            ]
        except InsufficientDataError:
            return self.baselines[0], self.decays[0]

        def compute_mrr(option: tuple[int, float]) -> float:
            index, decay = option
            ranks = prefixes.rank_targets(
                _build_block_scorer(scorers[index], prefixes, decay), seed
            )
            return prefixes.average_by_visit(ranks.compute_reciprocal_rank()).mean()

        index, decay = max(options, key=compute_mrr)
        return self.baselines[index], decay

    def _fit_baseline(self, baseline: Baseline, city: City, seed: int) -> Scorer:
        return baseline.fit(self.build_ratings(city), city.catalogue.tagged, seed)


def _build_block_scorer(scorer: Scorer, prefixes: VisitPrefixes, decay: float) -> BlockScorer:
    queries = UserQueries.from_unknown_users(prefixes.build_context_matrix(decay))
    return lambda block: scorer(queries[block])


def fit_served_ranking(training: City, prefixes: VisitPrefixes, seed: int) -> BlockScorer:
    return prefixes.build_served_scorer(training.fit_ranker(seed))


def fit_served_belief(training: City, prefixes: VisitPrefixes, seed: int) -> BlockScorer:
    """Score by the served model's posterior alone, which shows what the constraints cost."""
    ranker = training.fit_ranker(seed)

    def score_block(block: slice) -> np.ndarray:
        return np.array(
            [ranker.compute_belief(visit).posterior for visit in prefixes.visits[block]]
        )

    return score_block


def fit_transition_counts(training: City, prefixes: VisitPrefixes, seed: int) -> BlockScorer:
    """Count targets by the last (restaurant, action), backing off to the restaurant alone."""
    catalogue, history = training.catalogue, training.history
    size, action_count = len(catalogue), len(Action)
    rows = catalogue.find_rows(history.restaurants)
    targets = catalogue.find_rows(history.targets)[history.visits]
    mask = (rows >= 0) & (targets >= 0) & (rows != targets)
    rows, targets, actions, ones = (
        rows[mask],
        targets[mask],
        history.actions[mask],
        np.ones(mask.sum()),
    )
    by_click = sp.csr_matrix(
        (ones, (rows * action_count + actions, targets)), (size * action_count, size)
    )
    by_restaurant = sp.csr_matrix((ones, (rows, targets)), (size, size))
    # Each row sums to less than 1, so that it only breaks the ties of `by_click`.
    by_restaurant = scale_rows(by_restaurant, 1 / (np.bincount(rows, minlength=size) + 1))
    popularity = np.bincount(targets, minlength=size) / (len(targets) + 1) / 100

    def score_block(block: slice) -> np.ndarray:
        steps = [visit.steps[-1] for visit in prefixes.visits[block]]
        last_rows = catalogue.find_rows(
            [MISSING_ID if step.restaurant is None else step.restaurant for step in steps]
        )
        clicks = last_rows * action_count + [ACTION_CODES[step.action] for step in steps]
        counts = (by_click[clicks] + by_restaurant[last_rows]).toarray()
        return popularity + counts * (last_rows >= 0)[:, None]

    return score_block


def build_interaction_ratings(city: City) -> Ratings:
    """Treat each visit as a user who likes every restaurant that it acted on.

    Most visits hold one like, so likes alone would not show which restaurants occur together.
    """
    return _build_visit_ratings(city, np.ones(len(city.history.actions), dtype=bool))


def build_choice_ratings(city: City) -> Ratings:
    """Treat each visit as a user who likes the restaurant that it chose."""
    return _build_visit_ratings(city, city.history.actions == ACTION_CODES[Action.CHOOSE])


def build_scrubbed_ratings(city: City) -> Ratings:
    return scrub_for_training(city.history, city.catalogue)


def _build_visit_ratings(city: City, event_mask: np.ndarray) -> Ratings:
    rows = city.catalogue.find_rows(city.history.restaurants)
    mask = event_mask & (rows >= 0)
    entries = np.ones(mask.sum()), (city.history.visits[mask], rows[mask])
    shape = len(city.history), len(city.catalogue)
    return Ratings.from_matrix(sp.csr_matrix(entries, shape).sign())


SESSION_METHODS: dict[str, SessionMethod] = {
    SERVED: fit_served_ranking,
    f"{SERVED}, belief only": fit_served_belief,
    "LightFM": FoldInMethod(
        [LightFMBaseline(FactorizationSettings(epochs=10), TAG_SHARE)], build_interaction_ratings
    ),
    "ALS": FoldInMethod([ALSBaseline(factors=64, iterations=10)], build_interaction_ratings),
    "EASE": FoldInMethod([EASEBaseline(50), EASEBaseline(500)], build_interaction_ratings),
    "transition counts": fit_transition_counts,
    "resta_sim": FoldInMethod([RestaSimBaseline()], build_scrubbed_ratings),
    "tag cosine": FoldInMethod([ContentBaseline()], build_choice_ratings),
    "popularity": FoldInMethod([PopularityBaseline()], build_choice_ratings, [0]),
    "chance": FoldInMethod([RandomBaseline()], build_choice_ratings, [0]),
}
