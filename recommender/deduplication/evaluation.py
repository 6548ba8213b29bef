"""How well three k-means clusters recover food, drink and other (tables 4.2 and 4.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from recommender.deduplication.clustering import run_k_means
from recommender.deduplication.vectorizers import NameVectorizer

CLASSES = ("food", "drink", "other")
SEED_COUNT = 10


@dataclass(frozen=True)
class ClusteringScores:
    """Ranges cover all seeds, and the rest the first. Field names are keys of results.json."""

    accuracy: float
    adjusted_rand_index: float
    accuracy_range: tuple[float, float]
    adjusted_rand_index_range: tuple[float, float]
    largest_class: float  # the accuracy of always predicting the largest class
    confusion: list[list[int]]  # shape (actual, predicted)
    predicted: list[int]
    points: list[list[float]]  # the first two principal components, scaled to [0, 1]


def score_clustering(
    names: Sequence[str], labels: Sequence[int], vectorizer: NameVectorizer
) -> ClusteringScores:
    """Cluster `names`, and compare the clusters with `labels`, which index `CLASSES`."""
    vectors, actual = vectorizer.vectorize(names), np.array(labels)
    predictions = [
        _assign_classes(run_k_means(vectors, len(CLASSES), seed=seed, init_count=10), actual)
        for seed in range(SEED_COUNT)
    ]
    accuracies = [float(np.mean(predicted == actual)) for predicted in predictions]
    rand_indices = [float(adjusted_rand_score(actual, predicted)) for predicted in predictions]
    points = PCA(2, svd_solver="arpack", random_state=0).fit_transform(vectors)
    return ClusteringScores(
        accuracy=accuracies[0],
        adjusted_rand_index=rand_indices[0],
        accuracy_range=(min(accuracies), max(accuracies)),
        adjusted_rand_index_range=(min(rand_indices), max(rand_indices)),
        largest_class=float(np.bincount(actual).max() / len(actual)),
        confusion=_compute_confusion(actual, predictions[0]).tolist(),
        predicted=predictions[0].tolist(),
        points=((points - points.min(axis=0)) / np.ptp(points, axis=0)).tolist(),
    )


def _assign_classes(clusters: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Map `clusters` to classes one to one, in the way that agrees most with `actual`."""
    _, classes = linear_sum_assignment(_compute_confusion(clusters, actual), maximize=True)
    return classes[clusters]


def _compute_confusion(row_labels: np.ndarray, column_labels: np.ndarray) -> np.ndarray:
    return confusion_matrix(row_labels, column_labels, labels=range(len(CLASSES)))
