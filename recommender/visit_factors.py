"""LightFM's embeddings of visits and restaurants, and the fold-in of a live visit with NumPy.

A visit is a weighted set of inputs, and its embedding is the weighted sum of theirs. A restaurant's
embedding is its own part plus its tags' part, so one that is new, or in another city, has one too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Self

import numpy as np
import scipy.sparse as sp

from recommender.axes import CRITIQUES
from recommender.catalogue import Catalogue
from recommender.visit import ACTION_CODES, Action, Entry, Step

_TRAIL_LENGTH = 6
_TRAIL_DECAY = 0.6
_ACTION_WEIGHT = 0.3
_CONSTRAINT_WEIGHT = 0.2
_TAG_WEIGHT = 0.3  # the Euclidean norm of a restaurant's tag features


class Role(IntEnum):
    """The second axis of each array of `VisitFactors`."""

    LAST = 0  # the restaurant last acted on, its tags, and the last action
    CONTEXT = 1  # a recent restaurant, a requested tag, or a critique that still applies
    CANDIDATE = 2  # a restaurant that is scored, and its tags; actions do not have this role


def _create_empty_embeddings() -> np.ndarray:
    return np.zeros((0, len(Role), 0), dtype=np.float32)


@dataclass(frozen=True)
class VisitFactors:
    """Embeddings have shape `(count, roles, components)`. `VisitFactors()` is untrained.

    The last component holds a candidate's bias. It is 1 for a visit, and 0 for all its inputs.
    """

    restaurants: np.ndarray = field(default_factory=_create_empty_embeddings)
    tag_ids: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    tags: np.ndarray = field(default_factory=_create_empty_embeddings)
    actions: np.ndarray = field(default_factory=_create_empty_embeddings)  # by ACTION_CODES

    @property
    def component_count(self) -> int:
        return self.tags.shape[2]

    def drop_restaurants(self) -> Self:
        """Return the part that also applies to other cities."""
        return replace(self, restaurants=self.restaurants[:0])

    def align_tags(self, catalogue: Catalogue) -> np.ndarray:
        """Return the embeddings of `catalogue.tags`, with zeros for those not trained on."""
        columns = np.array([catalogue.column.get(id_, -1) for id_ in self.tag_ids.tolist()], int)
        aligned = np.zeros((len(catalogue.tags), *self.tags.shape[1:]), dtype=np.float32)
        aligned[columns[columns >= 0]] = self.tags[columns >= 0]
        return aligned


class VisitEncoder:
    """Encodes visits for training and for serving alike.

    Inputs are indexed by role, LAST and then CONTEXT, and within a role by restaurant, tag, action.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.tag_offset = len(catalogue)
        self.action_offset = self.tag_offset + len(catalogue.tags)
        self.role_size = self.action_offset + len(Action)

    def encode_visit(self, entry: Entry, steps: Sequence[Step]) -> dict[int, float]:
        """Return the weight of each input of the visit, by index."""
        row_by_id, column_by_id = self.catalogue.row, self.catalogue.column
        ids = [*(step.restaurant for step in reversed(steps)), entry.like]
        trail = [row_by_id[id_] for id_ in dict.fromkeys(ids) if id_ in row_by_id][:_TRAIL_LENGTH]
        context = {row: _TRAIL_DECAY**age for age, row in enumerate(trail)}
        for tag in (*entry.wishes, *entry.must, *(step.tag for step in steps)):
            if tag in column_by_id:
                context[self.tag_offset + column_by_id[tag]] = _CONSTRAINT_WEIGHT
        critiques = {CRITIQUES[s.action][0]: s.action for s in steps if s.action in CRITIQUES}
        for action in critiques.values():
            context[self.action_offset + ACTION_CODES[action]] = _CONSTRAINT_WEIGHT
        last_action = steps[-1].action if steps else Action.ENTRY
        return {
            **dict.fromkeys(trail[:1], 1.0),
            self.action_offset + ACTION_CODES[last_action]: _ACTION_WEIGHT,
            **{self.role_size + index: weight for index, weight in context.items()},
        }

    def build_tag_features(self) -> sp.csr_matrix:
        """Return each restaurant's weights on tags, of shape `(restaurants, tags)`."""
        tagged = self.catalogue.tagged
        scales = _TAG_WEIGHT / np.sqrt(np.maximum(tagged.getnnz(axis=1), 1))
        return sp.csr_matrix(sp.diags(scales) @ tagged, dtype=np.float32)


class VisitScorer:
    """Scores the rows of `catalogue`, to which `factors.restaurants` must be aligned."""

    def __init__(self, catalogue: Catalogue, factors: VisitFactors) -> None:
        self._encoder = VisitEncoder(catalogue)
        tags, restaurants = factors.align_tags(catalogue), factors.restaurants.copy()
        self._tag_features = self._encoder.build_tag_features()
        restaurants[:, Role.LAST] += self._tag_features @ tags[:, Role.LAST]
        embeddings = np.concatenate([restaurants, tags, factors.actions])
        self._inputs = np.concatenate([embeddings[:, Role.LAST], embeddings[:, Role.CONTEXT]])
        self._candidate_tags = tags[:, Role.CANDIDATE].copy()
        # Another city's model has no part for these restaurants, which saves most of the time.
        candidates = restaurants[:, Role.CANDIDATE]
        self._candidates = candidates.copy() if candidates.any() else None

    def score_restaurants(self, entry: Entry, steps: Sequence[Step]) -> np.ndarray:
        """Return LightFM's centred prediction for each row, after `steps`."""
        inputs = self._encoder.encode_visit(entry, steps)
        embedding = np.fromiter(inputs.values(), np.float32) @ self._inputs[list(inputs)]
        embedding[-1] = 1
        scores = self._tag_features @ (self._candidate_tags @ embedding)
        if self._candidates is not None:
            scores += self._candidates @ embedding
        return scores - scores.mean()
