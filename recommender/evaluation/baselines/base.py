"""The interface of a baseline that is fitted to ratings, and its three simplest implementations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from recommender.training.ratings import Ratings

UNKNOWN_USER = -1


@dataclass(frozen=True)
class UserQueries:
    """The users to score items for."""

    users: np.ndarray  # per case, a user of the training ratings, or UNKNOWN_USER
    ratings: sp.csr_matrix  # (cases, items): each user's known ratings

    @classmethod
    def from_training_users(cls, ratings: Ratings, users: np.ndarray) -> Self:
        return cls(users, ratings.matrix[users])

    @classmethod
    def from_unknown_users(cls, ratings: sp.csr_matrix) -> Self:
        return cls(np.full(ratings.shape[0], UNKNOWN_USER), ratings)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, cases: slice) -> UserQueries:
        return UserQueries(self.users[cases], self.ratings[cases])

    @property
    def likes(self) -> sp.csr_matrix:
        return self.ratings.maximum(0)

    @property
    def known_mask(self) -> np.ndarray:
        """Shape `(cases, 1)`: true for the users of the training ratings."""
        return (self.users != UNKNOWN_USER)[:, None]


type Scorer = Callable[[UserQueries], np.ndarray]  # (cases, items), finite; higher is better


class Baseline(Protocol):
    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        """`features` has shape `(items, tags or words)`. The same `seed` gives the same scorer."""


@dataclass(frozen=True)
class RandomBaseline:
    """Gives every item the same score, since ranking breaks ties at random."""

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        return lambda queries: np.zeros(queries.ratings.shape)


@dataclass(frozen=True)
class PopularityBaseline:
    """Scores an item by the number of users who liked it."""

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        like_counts = ratings.likes.getnnz(axis=0).astype(float)
        return lambda queries: np.tile(like_counts, (len(queries), 1))


@dataclass(frozen=True)
class ContentBaseline:
    """Sums the cosines between an item's features and the liked items', weighted by rating."""

    def fit(self, ratings: Ratings, features: sp.csr_matrix, seed: int) -> Scorer:
        # `normalize` rejects a matrix with no columns, so an empty one is appended.
        vectors = normalize(sp.hstack([features, sp.csr_matrix((features.shape[0], 1))], "csr"))
        return lambda queries: (queries.likes @ vectors @ vectors.T).toarray()
