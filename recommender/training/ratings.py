"""From events to ratings: the six scrubbing steps of Feng's section 3.2."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recommender.catalogue import Catalogue
from recommender.config import THESIS_SCORES
from recommender.history import History
from recommender.training.settings import ScrubbingSettings
from recommender.training.validation import InsufficientDataError
from recommender.visit import ACTION_CODES, Action

SUFFICIENT_USERS = 300  # thresholds that leave this many users are not relaxed
MIN_USERS = 10
_THESIS_SCRUBBING = ScrubbingSettings()
_NO_SCRUBBING = ScrubbingSettings(period_months=0, fewest_per_user=1, fewest_per_restaurant=1)


@dataclass(frozen=True)
class Ratings:
    """One entry for each user and restaurant that they rated. Matrices are (users, rows)."""

    users: np.ndarray  # per entry
    rows: np.ndarray  # per entry, the restaurant's catalogue row
    values: np.ndarray  # per entry, from -1 to 1; 0 where the events cancel out
    action_bits: np.ndarray  # per entry; bit ACTION_CODES[action] is set for each action taken
    visitors: np.ndarray  # per user, the visitor's id
    restaurant_count: int
    scrubbing: ScrubbingSettings
    # Per visit of the scrubbed history, its user, or -1 if that user was dropped.
    visit_users: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=int))

    @classmethod
    def from_matrix(cls, matrix: sp.spmatrix) -> Self:
        """Wrap any (users, items) matrix, such as counts of orders. No action bit is set."""
        entries = sp.csr_matrix(matrix).tocoo()
        user_count, item_count = entries.shape
        return cls(
            users=entries.row,
            rows=entries.col,
            values=entries.data.astype(float),
            action_bits=np.zeros(entries.nnz, dtype=np.int64),
            visitors=np.arange(user_count),
            restaurant_count=item_count,
            scrubbing=_NO_SCRUBBING,
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.visitors), self.restaurant_count

    @cached_property
    def matrix(self) -> sp.csr_matrix:
        """The signed ratings."""
        return self.to_sparse_matrix(self.values)

    @cached_property
    def likes(self) -> sp.csr_matrix:
        """The positive ratings."""
        return self.to_sparse_matrix(self.values.clip(min=0))

    @cached_property
    def rated(self) -> sp.csr_matrix:
        """1 for every entry, even one whose value is 0."""
        return self.to_sparse_matrix(np.ones(len(self)))

    def get_action_matrix(self, action: Action) -> sp.csr_matrix:
        """Return 1 where the user took `action` on the restaurant: a layer of figure 3.2."""
        return self.to_sparse_matrix((self.action_bits >> ACTION_CODES[action]) & 1)

    def to_sparse_matrix(self, values: np.ndarray) -> sp.csr_matrix:
        """Return a matrix of `values`, one per entry, with no explicit zero."""
        nonzero = values != 0
        indices = self.users[nonzero], self.rows[nonzero]
        return sp.csr_matrix((values[nonzero].astype(np.float32), indices), shape=self.shape)

    def find_event_entries(self, history: History, catalogue: Catalogue) -> np.ndarray:
        """Return the entry index of each event of the scrubbed `history`, or -1."""
        events = self.visit_users[history.visits], catalogue.find_rows(history.restaurants)
        entries = pd.MultiIndex.from_arrays([self.users, self.rows])
        return entries.get_indexer(pd.MultiIndex.from_arrays(events))

    def select_entries(self, entry_mask: np.ndarray) -> Self:
        """Return the entries of `entry_mask`. The matrices keep their shape."""
        return replace(
            self,
            users=self.users[entry_mask],
            rows=self.rows[entry_mask],
            values=self.values[entry_mask],
            action_bits=self.action_bits[entry_mask],
        )


def scrub_history(
    history: History,
    catalogue: Catalogue,
    scores: Mapping[Action, float] = THESIS_SCORES,
    scrubbing: ScrubbingSettings = _THESIS_SCRUBBING,
) -> Ratings:
    """Apply the six steps with fixed thresholds. An event whose score is 0 is no rating."""
    visit_users, visitors = _assign_users(history, scrubbing.period_months)  # step 1
    events = pd.DataFrame(
        {
            "user": visit_users[history.visits],
            "row": catalogue.find_rows(history.restaurants),
            "score": history.compute_scores(scores),
            "action_bit": 1 << history.actions.astype(np.int64),
        }
    )
    events = events[(events["row"] >= 0) & (events["score"] != 0)]  # step 2
    # The sum of distinct bits is their union.
    events["action_bit"] *= ~events.duplicated(["user", "row", "action_bit"])
    entries = events.groupby(["user", "row"], as_index=False).agg(
        total=("score", "sum"),
        best=("score", "max"),
        event_count=("score", "size"),
        action_bits=("action_bit", "sum"),
    )

    by_user = entries.groupby("user")
    has_like = by_user["best"].transform("max") > 0  # step 3
    activity = by_user["event_count"].transform("sum" if scrubbing.count_repeats else "size")
    entries = entries[has_like & (activity >= scrubbing.fewest_per_user)]  # step 4
    rating_counts = entries.groupby("row")["user"].transform("size")
    entries = entries[rating_counts >= scrubbing.fewest_per_restaurant]  # step 5
    # Step 6. Rounding stops events that cancel out from leaving a tiny like.
    values = entries["total"].round(6).clip(-1, 1)

    users, remaining_users = pd.factorize(entries["user"], sort=True)
    return Ratings(
        users=users,
        rows=entries["row"].to_numpy(),
        values=values.to_numpy(),
        action_bits=entries["action_bits"].to_numpy(),
        visitors=visitors[remaining_users],
        restaurant_count=len(catalogue),
        scrubbing=scrubbing,
        visit_users=remaining_users.get_indexer(pd.Index(visit_users)),
    )


def scrub_for_training(
    history: History,
    catalogue: Catalogue,
    scores: Mapping[Action, float] = THESIS_SCORES,
    scrubbing: ScrubbingSettings = _THESIS_SCRUBBING,
) -> Ratings:
    """Scrub, relaxing the thresholds until `SUFFICIENT_USERS` remain or none is left to relax.

    `Ratings.scrubbing` holds the thresholds used. Raises `InsufficientDataError`.
    """
    for thresholds in scrubbing.iterate_relaxations():
        ratings = scrub_history(history, catalogue, scores, thresholds)
        user_count = int(np.count_nonzero(ratings.likes.getnnz(axis=1)))
        if user_count >= SUFFICIENT_USERS:
            break
    if user_count < MIN_USERS:
        raise InsufficientDataError(_describe_missing_users(history, catalogue, scores, user_count))
    if np.count_nonzero(ratings.likes.getnnz(axis=0)) < 2:
        raise InsufficientDataError(
            "Learning needs two liked restaurants, and every diner liked the same."
        )
    return ratings


def _describe_missing_users(
    history: History, catalogue: Catalogue, scores: Mapping[Action, float], user_count: int
) -> str:
    """Blame the event scores where they, and not a lack of choices, leave too few users."""
    likes = {Action.ENTRY: 1.0, Action.CHOOSE: 1.0}
    chooser_count = len(scrub_history(history, catalogue, likes, _NO_SCRUBBING).visitors)
    if chooser_count <= user_count:
        return (
            f"Learning needs {MIN_USERS} diners who chose or started from a restaurant of this "
            f"city, and its {len(history):,} visits have {user_count}."
        )
    return (
        f"Learning needs {MIN_USERS} diners who liked a restaurant. {chooser_count:,} chose or "
        f"started from one, but with the event scores (choose {scores.get(Action.CHOOSE, 0):g}, "
        f"entry {scores.get(Action.ENTRY, 0):g}) only {user_count} have a positive rating."
    )


def _assign_users(history: History, period_months: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each visit's user index, and each user's visitor id."""
    months = history.times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    periods = months // period_months if period_months else np.zeros_like(months)
    visits = pd.DataFrame({"visitor": history.visitors, "period": periods})
    by_user = visits.groupby(["visitor", "period"])["visitor"]
    return by_user.ngroup().to_numpy(np.int64), by_user.first().to_numpy()
