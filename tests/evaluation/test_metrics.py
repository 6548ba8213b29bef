import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from recommender.evaluation import metrics
from recommender.evaluation.metrics import (
    compute_coverage,
    estimate_harmonic_mean,
    estimate_mean,
    estimate_root_mean_square,
    rank_items,
)

DESCENDING_SCORES = np.array([[6.0, 5, 4, 3, 2, 1]])


def rank_scores(scores, relevant, **options):
    matrices = {k: sp.csr_matrix(v) if isinstance(v, list) else v for k, v in options.items()}
    return rank_items(lambda cases: scores[cases], sp.csr_matrix(relevant), **matrices)


def test_metrics_of_a_list_with_hits_at_ranks_2_and_4():
    ranks = rank_scores(DESCENDING_SCORES, [[0, 1, 0, 1, 0, 0]])
    assert ranks.compute_precision(3) == pytest.approx([1 / 3])
    assert ranks.compute_recall(3) == pytest.approx([1 / 2])
    assert ranks.compute_r_precision() == pytest.approx([1 / 2])
    assert ranks.compute_reciprocal_rank() == pytest.approx([1 / 2])
    assert ranks.compute_average_precision() == pytest.approx([(1 / 2 + 2 / 4) / 2])
    assert ranks.compute_auc() == pytest.approx([5 / 8])


def test_rank_items_ranks_only_candidates():
    ranks = rank_scores(
        DESCENDING_SCORES,
        [[0, 0, 0, 1, 0, 0]],
        candidates=[[1, 0, 1, 1, 0, 0]],
        excluded=[[1, 0, 0, 0, 0, 0]],
        top_count=3,
    )
    assert ranks.ranks.tolist() == [2]
    assert ranks.top_items.tolist() == [[2, 3, -1]]
    assert compute_coverage(ranks.top_items, 6) == pytest.approx(1 / 3)


def test_rank_items_counts_an_excluded_relevant_item_as_a_miss():
    ranks = rank_scores(DESCENDING_SCORES, [[1, 1, 0, 0, 0, 0]], excluded=[[1, 0, 0, 0, 0, 0]])
    assert (ranks.compute_recall(6), ranks.compute_auc(), ranks.compute_average_precision()) == (
        0.5,
        0.5,
        0.5,
    )


def test_metrics_are_nan_without_a_relevant_item():
    ranks = rank_scores(np.tile(DESCENDING_SCORES, (2, 1)), [[0] * 6, [1] * 6])
    assert ranks.compute_precision(2) == pytest.approx([np.nan, 1], nan_ok=True)
    assert np.isnan(ranks.compute_auc()).all()


def test_rank_items_breaks_ties_at_random():
    ranks = rank_scores(np.zeros((2000, 5)), [[1, 0, 0, 0, 0]] * 2000)
    assert np.bincount(ranks.ranks.astype(int))[1:] == pytest.approx([400] * 5, abs=60)


def test_rank_items_rejects_nan_scores():
    with pytest.raises(ValueError, match="NaN"):
        rank_scores(DESCENDING_SCORES * np.nan, [[1] * 6])


@given(st.integers(0, 10_000))
def test_auc_and_average_precision_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, relevant = rng.random((3, 12)), rng.random((3, 12)) < 0.3
    relevant[:, :2] = True, False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "_BLOCK_CELLS", 24)
        ranks = rank_scores(scores, relevant)
    assert ranks.compute_auc() == pytest.approx(
        list(map(roc_auc_score, relevant, scores, strict=True))
    )
    expected = list(map(average_precision_score, relevant, scores, strict=True))
    assert ranks.compute_average_precision() == pytest.approx(expected)


def test_estimate_mean_matches_the_t_interval_and_skips_nan():
    actual = estimate_mean([1, 2, np.nan, 3, 6])
    expected = stats.ttest_1samp([1, 2, 3, 6], 0).confidence_interval()
    assert (actual.value, actual.low, actual.high, actual.cases) == pytest.approx((3, *expected, 4))


def test_estimate_mean_clusters_by_group():
    repeated = estimate_mean(np.repeat([1, 2, 3, 6], 50), groups=np.repeat(range(4), 50))
    assert repeated.high == pytest.approx(estimate_mean([1, 2, 3, 6]).high)


def test_estimate_mean_is_nan_with_too_few_cases():
    assert np.isnan(estimate_mean([1]).low)
    assert np.isnan(estimate_mean([]).value)


def test_estimate_root_mean_square_and_harmonic_mean():
    assert estimate_root_mean_square([1, -7]).value == pytest.approx(5)
    assert estimate_harmonic_mean([0.1, 0.3], [0.5, 0.7]).value == pytest.approx(0.3)
    assert estimate_harmonic_mean([0, 0], [0, 0]).value == 0
