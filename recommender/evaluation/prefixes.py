"""The prefixes of held-out visits, after each of which a method ranks the visit's target."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recommender.catalogue import Catalogue
from recommender.config import RESULT_COUNT
from recommender.evaluation.city import City
from recommender.evaluation.metrics import BlockScorer, Ranks, rank_items
from recommender.ranking import Ranker, rank_restaurants
from recommender.training.examples import build_examples
from recommender.training.validation import MIN_VALIDATION_CASES, InsufficientDataError
from recommender.visit import Visit


@dataclass(frozen=True)
class VisitPrefixes:
    """One prefix for each click before the target is seen. Every field is per prefix."""

    catalogue: Catalogue
    visits: list[Visit]  # the prefixes themselves
    visit_indices: np.ndarray  # ascending; equal for the prefixes of one visit
    target_rows: np.ndarray
    visitors: np.ndarray
    is_returning: np.ndarray

    @classmethod
    def from_test_split(cls, city: City, max_visits: int, seed: int) -> Self:
        """Sample up to `max_visits` test visits. Raises `InsufficientDataError`."""
        history, max_visits = city.history, city.limit_case_count(max_visits)
        examples = build_examples(city.catalogue, history, city.test_start, max_visits, seed)
        pairs = [(example, visit) for example in examples for visit in example.iterate_prefixes()]
        visit_indices = np.array([example.visit_index for example, _ in pairs], dtype=int)
        if (visit_count := len(set(visit_indices))) < MIN_VALIDATION_CASES:
            raise InsufficientDataError(
                f"This needs {MIN_VALIDATION_CASES} held-out visits with a click and a choice, "
                f"and the {len(history) - city.test_start:,} held out have {visit_count}."
            )
        return cls(
            catalogue=city.catalogue,
            visits=[visit for _, visit in pairs],
            visit_indices=visit_indices,
            target_rows=city.catalogue.find_rows(history.targets[visit_indices]),
            visitors=history.visitors[visit_indices],
            is_returning=np.array([example.is_returning for example, _ in pairs]),
        )

    def rank_targets(self, score_block: BlockScorer, seed: int) -> Ranks:
        """Rank each target among the restaurants that its prefix has not acted on."""
        seen = self._build_matrix([_list_seen_ids(visit) for visit in self.visits], decay=1)
        targets = self._build_matrix(self.catalogue.ids[self.target_rows, None].tolist(), decay=1)
        return rank_items(score_block, targets, excluded=seen, top_count=RESULT_COUNT, seed=seed)

    def build_served_scorer(self, ranker: Ranker) -> BlockScorer:
        def score_block(block: slice) -> np.ndarray:
            return np.array([rank_restaurants(ranker, visit) for visit in self.visits[block]])

        return score_block

    def build_context_matrix(self, decay: float) -> sp.csr_matrix:
        """Weigh the restaurants acted on, then the profile's likes, by `decay ** age`."""
        ids = [[*_list_seen_ids(visit), *visit.profile.liked] for visit in self.visits]
        return self._build_matrix(ids, decay)

    def average_by_visit(self, values: np.ndarray) -> np.ndarray:
        """Average `values` over each visit's prefixes, so that long visits weigh no more."""
        return pd.Series(values).groupby(self.visit_indices).mean().to_numpy()

    def take_first_by_visit(self, values: np.ndarray) -> np.ndarray:
        """Return one of `values` per visit, for a quantity that is constant within a visit."""
        return pd.Series(values).groupby(self.visit_indices).first().to_numpy()

    def _build_matrix(self, ids: Sequence[Iterable[int]], decay: float) -> sp.csr_matrix:
        """Return a `(prefixes, restaurants)` matrix where the n-th id has weight `decay ** n`."""
        entries = [(i, id_, age) for i, row in enumerate(ids) for age, id_ in enumerate(row)]
        prefixes, restaurant_ids, ages = np.array(entries, dtype=np.int64).reshape(-1, 3).T
        rows = self.catalogue.find_rows(restaurant_ids)
        weights = (float(decay) ** ages).astype(np.float32)
        mask = (rows >= 0) & (weights > 0)
        shape = len(ids), len(self.catalogue)
        return sp.csr_matrix((weights[mask], (prefixes[mask], rows[mask])), shape)


def _list_seen_ids(visit: Visit) -> list[int]:
    """Return the restaurants that `visit` acted on or started from, newest first."""
    ids = [*(step.restaurant for step in reversed(visit.steps)), visit.entry.like]
    return [id_ for id_ in ids if id_ is not None]
