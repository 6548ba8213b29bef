"""LightFM on likes, with similarities as features, exported as plain arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from lightfm import LightFM

from recommender.similarity import Similarity, scale_rows
from recommender.training.ratings import Ratings
from recommender.training.settings import FactorizationSettings
from recommender.training.validation import InsufficientDataError


class DivergenceError(ValueError):
    """LightFM's parameters stopped being finite."""


@dataclass(frozen=True)
class LatentFactors:
    """Embeddings and biases, already summed over features. Items are catalogue rows."""

    users: np.ndarray  # (users, components)
    items: np.ndarray  # (items, components)
    user_biases: np.ndarray
    item_biases: np.ndarray

    def score_items(self, users: np.ndarray) -> np.ndarray:
        """Return scores with shape `(len(users), items)`."""
        return self.users[users] @ self.items.T + self.item_biases + self.user_biases[users, None]


def fit_factors(
    ratings: Ratings,
    item_similarity: sp.csr_matrix | None,
    settings: FactorizationSettings,
    user_similarity: sp.csr_matrix | None = None,
) -> LatentFactors:
    """Fit LightFM. Each square similarity is cut to `settings.neighbours` entries a row."""
    epochs = [settings.epochs]
    return next(fit_factor_checkpoints(ratings, item_similarity, settings, user_similarity, epochs))


def fit_factor_checkpoints(
    ratings: Ratings,
    item_similarity: sp.csr_matrix | None,
    settings: FactorizationSettings,
    user_similarity: sp.csr_matrix | None,
    epochs: Iterable[int],
) -> Iterator[LatentFactors]:
    """Yield the factors of one run of `fit_factors` after each of the ascending `epochs`."""
    # Rejections are omitted: warp-kos would train them as likes, and the other losses would never
    # sample them as negatives.
    likes = ratings.likes.tocoo()
    if not likes.nnz:
        raise InsufficientDataError(
            "Learning needs a restaurant that someone chose or started from."
        )
    user_features = build_feature_matrix(user_similarity, likes.shape[0], settings)
    item_features = build_feature_matrix(item_similarity, likes.shape[1], settings)
    model = create_lightfm(settings, likes.shape[1])
    completed_epochs = 0
    for checkpoint in epochs:
        epoch_count = checkpoint - completed_epochs
        train_epochs(model, likes, user_features, item_features, settings, epoch_count)
        completed_epochs = checkpoint
        user_biases, users = model.get_user_representations(user_features)
        item_biases, items = model.get_item_representations(item_features)
        yield LatentFactors(users, items, user_biases, item_biases)


def create_lightfm(settings: FactorizationSettings, item_count: int) -> LightFM:
    return LightFM(
        no_components=settings.components,
        k=settings.kth,
        n=max(10, settings.kth),
        learning_schedule=settings.schedule,
        loss=settings.loss,
        learning_rate=settings.learning_rate,
        item_alpha=settings.regularisation,
        user_alpha=settings.regularisation,
        # warp-kos takes the log of floor(other items / draws), so a tiny city would diverge.
        max_sampled=min(10, max(item_count - 1, 1)),
        random_state=settings.seed,
    )


def train_epochs(
    model: LightFM,
    likes: sp.coo_matrix,
    user_features: sp.csr_matrix,
    item_features: sp.csr_matrix,
    settings: FactorizationSettings,
    epoch_count: int,
) -> None:
    """Continue training `model`. An `epoch_count` of 0 only initializes its parameters."""
    # LightFM ignores a value's size unless it is a sample weight, which warp-kos does not accept.
    sample_weights = None if settings.loss == "warp-kos" else likes
    try:
        # LightFM's default of one thread is the only reproducible one.
        model.fit_partial(likes, user_features, item_features, sample_weights, epoch_count)
    except ValueError as error:
        raise DivergenceError(f"LightFM failed with {settings}. {error}") from error


def build_feature_matrix(
    similarity: sp.csr_matrix | None, row_count: int, settings: FactorizationSettings
) -> sp.csr_matrix:
    """Return the identity, which LightFM drops once features are passed, plus the neighbours.

    Each row sums to 1, because unscaled features degrade the model without a warning.
    """
    identity = sp.identity(row_count, dtype=np.float32, format="csr")
    if similarity is None:
        return identity
    matrix = sp.csr_matrix(similarity)
    blocks = Similarity(lambda rows: matrix[rows], matrix.getnnz(axis=1))
    neighbours = blocks.find_nearest(settings.neighbours)
    totals = neighbours @ np.ones(row_count)
    shares = settings.neighbour_share * (totals > 0)
    scaled_neighbours = scale_rows(neighbours, shares / np.maximum(totals, 1e-12))
    return scale_rows(identity, 1 - shares) + scaled_neighbours
