"""Finds sets of names that are duplicates or related. A set's first member is its leader."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist
from sklearn.cluster import KMeans
from sklearn.utils.extmath import safe_sparse_dot
from threadpoolctl import threadpool_limits

from recommender.deduplication.vectorizers import NameVectorizer
from recommender.spelling import are_opposites, compute_spelling_key, strip_sizes

_NAMES_PER_CLUSTER = 6
_MAX_CLUSTERS = 1000
_MAX_GROUP_SIZE = 20
_MIN_TYPO_LENGTH = 6  # in a shorter name, one edit makes another word

type Indices = list[int]


class NameClusters(NamedTuple):
    """Sets of indices. Each stage clusters the leaders of the previous one, so the sets nest."""

    spellings: list[Indices]  # differ only in plurals and word order
    merges: list[Indices]  # differ in a size or a typo, or exceed `merge_threshold`
    groups: list[Indices]  # exceed `group_threshold`


def run_k_means(
    vectors: Any, cluster_count: int, *, seed: int = 0, init_count: int = 1
) -> np.ndarray:
    """Return a cluster label for each row of `vectors`."""
    with threadpool_limits(1):  # the result depends on the thread count
        return KMeans(cluster_count, n_init=init_count, random_state=seed).fit_predict(vectors)


def find_clusters(
    names: Sequence[str], distinct_indices: Collection[int], vectorizer: NameVectorizer
) -> NameClusters:
    """Cluster normalized `names`; an earlier name is preferred as a leader.

    Two names in `distinct_indices` are known to differ, and never share a set.
    """
    spellings = _group_by_key(
        range(len(names)), lambda index: compute_spelling_key(names[index]), distinct_indices
    )
    unsized_names = {indices[0]: strip_sizes(names[indices[0]]) for indices in spellings}
    size_variants = _group_by_key(
        unsized_names, lambda index: compute_spelling_key(unsized_names[index]), distinct_indices
    )
    variants_by_leader = {indices[0]: indices for indices in size_variants}
    leader_names = {leader: unsized_names[leader] for leader in variants_by_leader}
    merges, groups = [], []
    for leaders, similarities in _iter_k_means_clusters(leader_names, vectorizer):
        is_distinct = np.array([leader in distinct_indices for leader in leaders])
        merge_sets, group_sets = _split_cluster(
            [leader_names[leader] for leader in leaders], similarities, is_distinct, vectorizer
        )
        merges += [
            [index for member in members for index in variants_by_leader[leaders[member]]]
            for members in merge_sets
        ]
        groups += [[leaders[member] for member in members] for members in group_sets]
    return NameClusters(
        *([indices for indices in sets if len(indices) > 1] for sets in (spellings, merges, groups))
    )


def _group_by_key(
    indices: Iterable[int], get_key: Callable[[int], Hashable], distinct_indices: Collection[int]
) -> list[Indices]:
    sets: dict[Hashable, Indices] = defaultdict(list)
    for index in indices:
        key = get_key(index)
        needs_own_set = index in distinct_indices and key in sets
        sets[index if needs_own_set else key].append(index)
    return list(sets.values())


def _iter_k_means_clusters(
    names_by_index: dict[int, str], vectorizer: NameVectorizer
) -> Iterator[tuple[Indices, np.ndarray]]:
    """Yield each cluster's indices, and their cosine similarities, of shape (size, size)."""
    if not names_by_index:
        return
    indices = list(names_by_index)
    vectors = vectorizer.vectorize(list(names_by_index.values()))
    labels = run_k_means(vectors, min(max(len(indices) // _NAMES_PER_CLUSTER, 1), _MAX_CLUSTERS))
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        similarities = safe_sparse_dot(vectors[rows], vectors[rows].T, dense_output=True)
        yield [indices[row] for row in rows], similarities


def _split_cluster(
    names: list[str], similarities: np.ndarray, is_distinct: np.ndarray, vectorizer: NameVectorizer
) -> tuple[list[Indices], list[Indices]]:
    """Return the merge sets and the group sets of one k-means cluster, as indices into `names`."""
    is_typo = _compute_typo_mask(names)
    similarities[is_typo] = 1
    for row, column in np.argwhere(similarities >= vectorizer.group_threshold):
        if are_opposites(names[row], names[column]):
            similarities[row, column] = 0
    # An extra word makes a narrower name, however similar the two are.
    word_counts = np.array([sum(len(word) > 2 for word in name.split()) for name in names])
    can_merge = similarities >= vectorizer.merge_threshold
    can_merge &= (is_typo | (word_counts[:, None] == word_counts)) & ~is_distinct[None, :]
    merge_sets = _cluster_by_leader(can_merge, range(len(names)))
    can_group = (similarities >= vectorizer.group_threshold) & ~(is_distinct[:, None] & is_distinct)
    group_sets = _cluster_by_leader(can_group, [members[0] for members in merge_sets])
    return merge_sets, [members[:_MAX_GROUP_SIZE] for members in group_sets]


def _compute_typo_mask(names: list[str]) -> np.ndarray:
    """Return which pairs of `names` are at most one edit apart, with shape (names, names)."""
    is_long = np.array([len(name) >= _MIN_TYPO_LENGTH for name in names])
    distances = cdist(names, names, scorer=OSA.distance, score_cutoff=1)
    return (distances <= 1) & is_long & is_long[:, None]


def _cluster_by_leader(is_close: np.ndarray, candidates: Iterable[int]) -> list[Indices]:
    """Assign each candidate to the first leader close to it, so that similarity does not chain."""
    sets: list[Indices] = []
    for candidate in candidates:
        members = next((members for members in sets if is_close[members[0], candidate]), None)
        if members is None:
            sets.append([candidate])
        else:
            members.append(candidate)
    return sets
