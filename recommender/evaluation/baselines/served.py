"""The served ranking behind the `Baseline` interface: its scores before a visit's first click."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from recommender.axes import CRITIQUES
from recommender.evaluation.baselines.base import Scorer, UserQueries
from recommender.evaluation.city import City
from recommender.profiles import ProfileEvent, build_profile
from recommender.ranking import rank_restaurants
from recommender.training.ratings import Ratings
from recommender.visit import Action, Visit


@dataclass(frozen=True)
class ServedBaseline:
    """The ranking learns from events, so it gets the events of `city` behind the given ratings."""

    city: City

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        catalogue, history = self.city.catalogue, self.city.history
        history = history.select_events(ratings.find_event_entries(history, catalogue) >= 0)
        city = replace(self.city, history=history.select_visits(ratings.visit_users >= 0))
        ranker = city.fit_ranker(seed)
        critique_counts = np.column_stack(
            [ratings.get_action_matrix(action).getnnz(axis=1) for action in CRITIQUES]
        )

        def score_user(liked_rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
            events: list[ProfileEvent] = [
                (Action.CHOOSE, id_, None) for id_ in catalogue.ids[liked_rows].tolist()
            ]
            for action, count in zip(CRITIQUES, counts.tolist(), strict=True):
                events += [(action, None, None)] * count
            return rank_restaurants(ranker, Visit(profile=build_profile(events)))

        def score_items(queries: UserQueries) -> np.ndarray:
            liked_rows = np.split(queries.likes.indices, queries.likes.indptr[1:-1])
            counts = queries.known_mask * critique_counts[queries.users]
            return np.array(list(map(score_user, liked_rows, counts, strict=True)))

        return score_items
