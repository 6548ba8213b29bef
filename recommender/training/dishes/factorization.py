"""Falk and Lindeskog's collaborative models: implicit ALS, and LightFM's WARP with features."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from implicit.cpu.als import AlternatingLeastSquares
from lightfm import LightFM
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from recommender.dishes.data import ANONYMOUS, Menus, OrderLog
from recommender.dishes.factors import EMPTY_FACTORS, DishFactors
from recommender.dishes.tfidf import TfidfIndex
from recommender.training.dishes.settings import DishSettings

MIN_CUSTOMERS = 20


class PurchaseCounts(NamedTuple):
    customer_ids: np.ndarray  # sorted
    dish_ids: np.ndarray  # sorted
    matrix: sp.csr_matrix  # (customer_count, dish_count): the number of orders


def fit_dish_factors(orders: OrderLog, menus: Menus, settings: DishSettings) -> DishFactors:
    """Fit ALS and both WARP models, and keep only the factors of the dishes."""
    _, dish_ids, counts = count_purchases(orders)
    counts = counts[counts.getnnz(axis=1) > 1]  # a single dish carries no co-occurrence
    if counts.shape[0] < MIN_CUSTOMERS:
        return EMPTY_FACTORS
    features = add_identity_features(build_word_vectors(menus, dish_ids))

    def fit_warp_factors(*, weighted: bool) -> np.ndarray:
        model = fit_warp(counts, features, settings, weighted=weighted)
        return model.get_item_representations(features)[1]

    return DishFactors(
        dish_ids,
        als=fit_als(counts, settings).item_factors,
        warp=fit_warp_factors(weighted=False),
        weighted_warp=fit_warp_factors(weighted=True),
        als_confidence=settings.als_confidence,
        als_regularisation=settings.als_regularisation,
    )


def count_purchases(orders: OrderLog) -> PurchaseCounts:
    """Count the orders of each dish by each customer, without anonymous orders."""
    identified = orders[orders.customer != ANONYMOUS]
    rows, customer_ids = pd.factorize(identified.customer, sort=True)
    columns, dish_ids = pd.factorize(identified.dish, sort=True)
    ones, shape = np.ones(len(rows), np.float32), (len(customer_ids), len(dish_ids))
    return PurchaseCounts(customer_ids, dish_ids, sp.csr_matrix((ones, (rows, columns)), shape))


def build_word_vectors(menus: Menus, dish_ids: np.ndarray) -> sp.csr_matrix:
    """Return the TF-IDF vectors of `dish_ids`, with one vocabulary for all `menus`."""
    texts = {dish.id: dish.text or dish.name for menu in menus.values() for dish in menu.dishes}
    vectors = TfidfIndex([texts.get(dish_id, "") for dish_id in dish_ids.tolist()]).vectors.tocoo()
    # LightFM takes only 32-bit indices, which this constructor chooses where they fit.
    return sp.csr_matrix((vectors.data, vectors.coords), vectors.shape, np.float32)


def add_identity_features(word_vectors: sp.csr_matrix) -> sp.csr_matrix:
    """Give half of each row's weight to an identity feature, which LightFM would otherwise drop."""
    shares = normalize(word_vectors, "l1") if word_vectors.nnz else word_vectors
    return sp.hstack([sp.identity(word_vectors.shape[0]), shares], "csr", np.float32) / 2


def compute_inverse_propensity(counts: sp.csr_matrix) -> sp.csr_matrix:
    """Return equation 3.2: all customers over the dish's customers, scaled to a maximum of 1."""
    weights = counts.sign()
    weights.data = counts.shape[0] / counts.getnnz(axis=0)[weights.indices]
    return (weights / weights.max()).astype(np.float32)


def fit_als(counts: sp.csr_matrix, settings: DishSettings) -> AlternatingLeastSquares:
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            factors=settings.als_factors,
            regularization=settings.als_regularisation,
            alpha=settings.als_confidence,
            iterations=settings.als_epochs,
            num_threads=1,
            random_state=settings.seed,
        )
        model.fit(counts, show_progress=False)
    return model


def fit_warp(
    counts: sp.csr_matrix, features: sp.csr_matrix, settings: DishSettings, *, weighted: bool
) -> LightFM:
    """Fit LightFM on `counts`; if `weighted`, with inverse propensity as sample weights."""
    model = LightFM(
        no_components=settings.warp_factors,
        loss="warp",
        learning_rate=settings.warp_learning_rate,
        item_alpha=settings.warp_regularisation,
        user_alpha=settings.warp_regularisation,
        max_sampled=min(10, max(counts.shape[1] - 1, 1)),  # more draws than dishes would diverge
        random_state=settings.seed,
    )
    # LightFM ignores the size of an interaction unless it is also passed as a sample weight.
    weights = (compute_inverse_propensity(counts) if weighted else counts.sign()).tocoo()
    return model.fit(weights, None, features, weights, settings.warp_epochs)
