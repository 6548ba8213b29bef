import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from recommender import similarity
from recommender.history import History
from recommender.similarity import (
    find_hr_sim_neighbours,
    find_resta_sim_neighbours,
    heuristic_sim,
    hr_sim,
    resta_sim,
    sparse_sim,
    tr_sim,
)
from recommender.training.ratings import scrub_history
from tests.evaluation.factories import (
    KEEP_ALL,
    make_catalogue,
    make_history,
    make_ratings,
    make_table_3_10_ratings,
)

A, B, C, D, E, F = range(6)
TABLE_3_6 = [[("browse", A), ("entry", B), ("nicer", C)], [("choose", B), ("nicer", C)]]


def test_sparse_sim_reproduces_equation_3_3():
    assert sparse_sim(make_ratings(TABLE_3_6)).dense()[0, 1] == pytest.approx(0.408, abs=5e-4)


def test_heuristic_sim_reproduces_equation_3_5():
    assert heuristic_sim(make_ratings(TABLE_3_6)).dense()[0, 1] == pytest.approx(1.4)


def test_sparse_sim_reproduces_table_3_13_with_candy_corrected():
    assert sparse_sim(make_table_3_10_ratings()).dense()[0, 1:] == pytest.approx(
        [0, 0.20, 0.24], abs=5e-3
    )


def test_heuristic_sim_reproduces_table_3_15_with_candy_corrected():
    assert heuristic_sim(make_table_3_10_ratings()).dense()[0, 1:] == pytest.approx(
        [0.1, 0.05, 1.27], abs=5e-3
    )


def test_hr_sim_on_table_3_10():
    assert hr_sim(make_table_3_10_ratings()).dense()[C, D] == pytest.approx(0.4315, abs=5e-5)


def test_hr_sim_shrinkage_adds_to_the_denominator():
    assert hr_sim(make_table_3_10_ratings(), shrinkage=4).dense()[C, D] == pytest.approx(
        0.4315 / 2, abs=5e-5
    )


def test_tr_sim_is_the_cosine_of_tags_and_zero_without_any():
    tagged = sp.csr_matrix([[1, 1, 0], [1, 0, 0], [0, 0, 0]])
    assert tr_sim(tagged).dense()[0] == pytest.approx([1, 0.5**0.5, 0])


def test_resta_sim_weighs_hr_sim_by_a_fifth_and_tr_sim_by_four_fifths():
    tagged = sp.csr_matrix([[0, 1], [0, 1], [1, 1], [1, 0], [0, 1], [0, 1]])
    expected = 0.2 * 0.4315 + 0.8 * 0.5**0.5
    assert resta_sim(make_table_3_10_ratings(), tagged).dense()[C, D] == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("build_similarity", [sparse_sim, heuristic_sim, hr_sim])
def test_find_nearest_in_blocks_matches_the_dense_matrix(build_similarity, monkeypatch):
    monkeypatch.setattr(similarity, "_MAX_BLOCK_CELLS", 300)
    ratings = scrub_history(make_history(make_catalogue()), make_catalogue(), scrubbing=KEEP_ALL)
    dense_matrix = build_similarity(ratings).dense().clip(min=0)
    np.fill_diagonal(dense_matrix, 0)
    nearest = build_similarity(ratings).find_nearest(5).toarray()
    assert np.sort(nearest)[:, -5:] == pytest.approx(np.sort(dense_matrix)[:, -5:])
    assert (np.count_nonzero(nearest, axis=1) <= 5).all()
    assert nearest[nearest > 0] == pytest.approx(dense_matrix[nearest > 0])


def test_unrated_restaurant_gets_rated_neighbours_by_its_tags():
    tagged = sp.csr_matrix([[1, 0], [0, 1], [0, 1], [1, 0], [1, 0], [0, 0]])
    nearest = find_resta_sim_neighbours(make_ratings(TABLE_3_6), tagged, k=3)
    assert nearest[D].indices.tolist() == [A]


def test_empty_history_has_no_hr_sim_neighbours():
    assert find_hr_sim_neighbours(scrub_history(History.of([]), make_catalogue()), k=5).nnz == 0


def test_neighbour_search_needs_little_memory_in_a_large_city():
    ratings = replace(
        scrub_history(make_history(make_catalogue()), make_catalogue()), restaurant_count=50_000
    )
    tagged = sp.csr_matrix(np.ones((50_000, 2)))
    tracemalloc.start()
    nearest = find_resta_sim_neighbours(ratings, tagged, k=5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert nearest.nnz == 250_000
    assert peak < 200e6
