"""Similarities between users and between restaurants: Feng, sections 3.3 and 3.4.

Each measure returns a `Similarity`, which computes rows on demand. `dense` suits small data;
`find_nearest` works in blocks, so that memory never grows with the square of the row count.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from recommender.visit import Action

if TYPE_CHECKING:
    from recommender.training.ratings import Ratings

TAG_SHARE = 0.8  # the weight of tr_sim in resta_sim; hr_sim has the rest
# As the thesis pairs them, which is not by axis.
OPPOSITE_ACTIONS = (
    (Action.NICER, Action.CHEAPER),
    (Action.CREATIVE, Action.TRADITIONAL),
    (Action.QUIETER, Action.LIVELIER),
)
_MAX_BLOCK_CELLS = 2_000_000
_LANDMARK_COUNT = 2_000

type Rows = slice | np.ndarray


@dataclass(frozen=True)
class Similarity:
    """A square matrix that is computed one block of rows at a time."""

    compute_block: Callable[[Rows], sp.csr_matrix]
    max_nonzeros: np.ndarray  # per row, an upper bound on its nonzero cells

    def dense(self) -> np.ndarray:
        return self.compute_block(slice(None)).toarray()

    def find_nearest(self, k: int) -> sp.csr_matrix:
        """Return each row's `k` largest positive values, excluding the diagonal."""
        blocks = [
            _keep_top_k(self.compute_block(rows), rows.start, k) for rows in self._iter_blocks()
        ]
        return sp.vstack(blocks, format="csr", dtype=np.float32)

    def _iter_blocks(self) -> Iterator[slice]:
        starts = np.flatnonzero(np.diff(np.cumsum(self.max_nonzeros) // _MAX_BLOCK_CELLS)) + 1
        bounds = [0, *starts.tolist(), len(self.max_nonzeros)]
        return (slice(start, stop) for start, stop in pairwise(bounds))


def sparse_sim(ratings: Ratings) -> Similarity:
    """Between users: the cosine of their (action, restaurant) indicator vectors (eq. 3.2)."""
    indicators = [ratings.get_action_matrix(action) for action in Action]
    return build_cosine_similarity(sp.hstack(indicators, format="csr"))


def heuristic_sim(ratings: Ratings, shrinkage: float = 0.0) -> Similarity:
    """Between users: the agreement of ratings and actions on co-rated restaurants (eq. 3.4)."""
    unpaired = map(ratings.get_action_matrix, (Action.BROWSE, Action.ENTRY, Action.CHOOSE))
    layers = [ratings.matrix, *unpaired, *_build_opposite_layers(ratings)]
    return build_mean_product_similarity(layers, ratings.rated, shrinkage)


def hr_sim(ratings: Ratings, shrinkage: float = 0.0) -> Similarity:
    """Between restaurants: the agreement of users who rated both (eq. 3.7). It can exceed 1.

    `shrinkage` is added to the number of such users, which damps pairs that few have rated.
    """
    users = ratings.users
    user_means = np.bincount(users, ratings.values)[users] / np.bincount(users)[users]
    centred = ratings.to_sparse_matrix(ratings.values - user_means)
    layers = [layer.T for layer in (centred, *_build_opposite_layers(ratings))]
    return build_mean_product_similarity(layers, ratings.rated.T.tocsr(), shrinkage)


def tr_sim(tagged: sp.csr_matrix) -> Similarity:
    """Between restaurants: the cosine of the rows of `tagged` (eq. 3.9)."""
    return build_cosine_similarity(tagged)


def resta_sim(
    ratings: Ratings, tagged: sp.csr_matrix, tag_share: float = TAG_SHARE, shrinkage: float = 0.0
) -> Similarity:
    """Between restaurants: `tag_share` * tr_sim + (1 - `tag_share`) * hr_sim (eq. 3.10)."""
    return _mix_similarities(hr_sim(ratings, shrinkage), tr_sim(tagged), tag_share)


def find_hr_sim_neighbours(ratings: Ratings, k: int, shrinkage: float = 0.0) -> sp.csr_matrix:
    return hr_sim(ratings, shrinkage).find_nearest(k)


def find_resta_sim_neighbours(
    ratings: Ratings,
    tagged: sp.csr_matrix,
    k: int,
    tag_share: float = TAG_SHARE,
    shrinkage: float = 0.0,
) -> sp.csr_matrix:
    """Return each restaurant's `k` nearest neighbours by resta_sim.

    Nearly any two restaurants share a tag, so an exact search takes quadratic time. Tags are
    therefore compared only with the `_LANDMARK_COUNT` most rated restaurants.
    """
    rating_counts = ratings.rated.getnnz(axis=0)
    landmarks = np.zeros(len(rating_counts), dtype=bool)
    landmarks[np.argsort(-rating_counts, kind="stable")[:_LANDMARK_COUNT]] = True
    by_tags = build_cosine_similarity(tagged, column_mask=landmarks & (rating_counts > 0))
    return _mix_similarities(hr_sim(ratings, shrinkage), by_tags, tag_share).find_nearest(k)


def build_cosine_similarity(
    vectors: sp.csr_matrix, column_mask: np.ndarray | None = None
) -> Similarity:
    """Return the cosines between the rows of `vectors`. Columns outside `column_mask` are 0."""
    norms = np.sqrt(vectors.multiply(vectors) @ np.ones(vectors.shape[1], dtype=np.float32))
    left = scale_rows(vectors, 1 / np.where(norms > 0, norms, 1))
    right = (left if column_mask is None else scale_rows(left, column_mask)).T.tocsr()
    return Similarity(lambda rows: left[rows] @ right, _bound_nonzeros(left, right))


def build_mean_product_similarity(
    layers: Sequence[sp.spmatrix],
    rated: sp.csr_matrix,
    shrinkage: float = 0.0,
    against: Sequence[sp.spmatrix] | None = None,
) -> Similarity:
    """Return the dot products of rows over all `layers`, divided by their co-rated column count.

    Each layer is multiplied with itself, or with its counterpart in `against`. `rated` marks the
    rated cells, and `shrinkage` is added to the divisor.
    """
    left = sp.hstack(layers, format="csr")
    right, rated_transposed = sp.hstack(against or layers).T.tocsr(), rated.T.tocsr()

    def compute_block(rows: Rows) -> sp.csr_matrix:
        weights = rated[rows] @ rated_transposed
        weights.data = 1 / (weights.data + shrinkage)
        return (left[rows] @ right).multiply(weights)

    return Similarity(compute_block, _bound_nonzeros(rated, rated_transposed))


def scale_rows(matrix: sp.csr_matrix, factors: np.ndarray) -> sp.csr_matrix:
    """Return a float32 copy of `matrix` with row i multiplied by `factors[i]`."""
    scaled = matrix.astype(np.float32)
    scaled.data *= np.repeat(factors, np.diff(scaled.indptr))
    scaled.eliminate_zeros()
    return scaled


def _build_opposite_layers(ratings: Ratings) -> list[sp.csr_matrix]:
    return [
        ratings.get_action_matrix(action) - ratings.get_action_matrix(opposite)
        for action, opposite in OPPOSITE_ACTIONS
    ]


def _mix_similarities(by_ratings: Similarity, by_tags: Similarity, tag_share: float) -> Similarity:
    def compute_block(rows: Rows) -> sp.csr_matrix:
        rating_term = (1 - tag_share) * by_ratings.compute_block(rows)
        return rating_term + tag_share * by_tags.compute_block(rows)

    return Similarity(compute_block, by_ratings.max_nonzeros + by_tags.max_nonzeros)


def _bound_nonzeros(left: sp.csr_matrix, right: sp.csr_matrix) -> np.ndarray:
    """Return an upper bound on the nonzero cells in each row of `left @ right`."""
    nonzero_column_count = np.count_nonzero(right.getnnz(axis=0))
    return np.minimum((left != 0) @ right.getnnz(axis=1).astype(np.int64), nonzero_column_count)


def _keep_top_k(block: sp.csr_matrix, first_row: int, k: int) -> sp.csr_matrix:
    """Prune `block`, which starts at `first_row`, to `k` positive off-diagonal cells a row."""
    diagonal = np.repeat(np.arange(block.shape[0]) + first_row, np.diff(block.indptr))
    block.data[(block.indices == diagonal) | (block.data < 0)] = 0
    block.eliminate_zeros()
    for row in np.flatnonzero(np.diff(block.indptr) > k):
        values = block.data[block.indptr[row] : block.indptr[row + 1]]
        values[np.argpartition(-values, k)[k:]] = 0
    block.eliminate_zeros()
    # Copy, because the pruned matrix can keep the whole block's memory alive.
    return block.sorted_indices()
