"""Figure 4.3: predicting pseudo-explicit ratings, where 1, 2 and 3 or more orders score 1 to 3."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from recommender.evaluation.baselines.base import UserQueries
from recommender.evaluation.baselines.factorization import SurpriseBaseline
from recommender.evaluation.dishes.splits import MaskedSplit
from recommender.evaluation.metrics import Estimate, estimate_root_mean_square
from recommender.evaluation.report import Cell, ReportPlot, ReportTable
from recommender.evaluation.running import Run
from recommender.training.ratings import Ratings

MAX_RATING = 3
FACTOR_COUNTS = (1, 2, 5, 10, 20, 40)
QUICK_FACTOR_COUNTS = FACTOR_COUNTS[:4]
_BLOCK_SIZE = 1000  # ratings scored at once


def to_pseudo_ratings(order_counts: Ratings) -> Ratings:
    return replace(order_counts, values=np.minimum(order_counts.values, MAX_RATING))


def predict_mean_of_means(train: Ratings, test: Ratings) -> np.ndarray:
    """Return equation 4.1 for `test`: the mean of the overall, customer and dish means."""
    overall_mean = train.values.mean()

    def predict_group_means(train_keys: np.ndarray, test_keys: np.ndarray) -> np.ndarray:
        means = pd.Series(train.values).groupby(train_keys).mean()
        return means.reindex(test_keys, fill_value=overall_mean).to_numpy()

    customer_means = predict_group_means(train.users, test.users)
    return (overall_mean + customer_means + predict_group_means(train.rows, test.rows)) / 3


def compare_rating_predictions(
    split: MaskedSplit, svd_learning_rate: float, scope: str, run: Run
) -> list[ReportTable | ReportPlot]:
    """Sweep the number of factors of SVD++, SVD and NMF. `scope` goes into the titles."""
    svd_options = {"n_epochs": 20, "reg_all": 0.4, "lr_all": svd_learning_rate}
    methods = {"SVD++": svd_options, "SVD": svd_options, "NMF": {}}
    factor_counts = QUICK_FACTOR_COUNTS if run.quick else FACTOR_COUNTS
    baselines = {
        (name, factors): SurpriseBaseline(name, {**options, "n_factors": factors})
        for name, options in methods.items()
        for factors in factor_counts
    }
    jobs = {key: partial(_compute_errors, b, split, run.seed) for key, b in baselines.items()}
    errors = run.execute_jobs(f"Ratings, {scope}", jobs)

    train, test = to_pseudo_ratings(split.train), to_pseudo_ratings(split.test)
    predictions = {
        "eq. 4.1": predict_mean_of_means(train, test),
        "mean rating": train.values.mean(),
    }
    levels = {
        name: estimate_root_mean_square(predicted - test.values, test.users)
        for name, predicted in predictions.items()
    }
    rows: dict[str, dict[str, Cell]] = {}
    for name in methods:
        _, best = min((errors[name, factors][0].value, factors) for factors in factor_counts)
        rows[name] = {"factors": best, "RMSE": errors[name, best][1]}
    rows |= {name: {"RMSE": level} for name, level in levels.items()}
    lines = {name: {float(n): errors[name, n][1] for n in factor_counts} for name in methods}
    note = (
        "Factors were chosen on the validation share. A ranking predicts no rating, so has no row."
    )
    return [
        ReportTable(f"Pseudo-explicit ratings, {scope}", rows, note, lower_is_better=["RMSE"]),
        ReportPlot(f"RMSE, {scope}", "factors", "RMSE", lines, levels, log_x=True),
    ]


def _compute_errors(
    baseline: SurpriseBaseline, split: MaskedSplit, seed: int
) -> tuple[Estimate, Estimate]:
    """Return the RMSE of `baseline` on the validation ratings and on the test ratings."""
    train = to_pseudo_ratings(split.train)
    scorer = baseline.fit(train, split.word_vectors, seed)

    def compute_rmse(order_counts: Ratings) -> Estimate:
        ratings, predictions = to_pseudo_ratings(order_counts), []
        for start in range(0, len(ratings), _BLOCK_SIZE):
            block = slice(start, start + _BLOCK_SIZE)
            scores = scorer(UserQueries.from_training_users(train, ratings.users[block]))
            predictions.append(scores[np.arange(len(scores)), ratings.rows[block]])
        residuals = np.concatenate(predictions).clip(1, MAX_RATING) - ratings.values
        return estimate_root_mean_square(residuals, ratings.users)

    return compute_rmse(split.validation), compute_rmse(split.test)
