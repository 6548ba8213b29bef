"""The contract of `Baseline`, checked on every implementation."""

import numpy as np
import pytest
import scipy.sparse as sp

from recommender.evaluation.baselines.base import (
    ContentBaseline,
    PopularityBaseline,
    RandomBaseline,
    UserQueries,
)
from recommender.evaluation.baselines.factorization import (
    ALSBaseline,
    EASEBaseline,
    LightFMBaseline,
    SurpriseBaseline,
)
from recommender.evaluation.baselines.neighbours import (
    RestaSimBaseline,
    UserNeighbourBaseline,
    compute_original_heuristic_sim,
    compute_pearson_similarity,
)
from recommender.evaluation.baselines.served import ServedBaseline
from recommender.evaluation.city import City
from recommender.evaluation.protocols.thesis.cross_validation import (
    CandidateScope,
    split_folds,
    summarize_folds,
)
from recommender.similarity import sparse_sim
from recommender.training.ratings import Ratings, scrub_history
from recommender.training.settings import FactorizationSettings
from tests.evaluation.factories import (
    KEEP_ALL,
    make_catalogue,
    make_history,
    make_ratings,
    make_table_3_10_ratings,
)

CITY = City("Testville", make_catalogue(), make_history(make_catalogue()))
RATINGS = scrub_history(CITY.history, CITY.catalogue, scrubbing=KEEP_ALL)
FOLD = split_folds(RATINGS, CITY.catalogue.tagged, 1_000, seed=0)[0]
SURPRISE_OPTIONS = {"n_factors": 8, "n_epochs": 60, "lr_all": 0.02}
BASELINES = {
    "chance": RandomBaseline(),
    "popularity": PopularityBaseline(),
    "content": ContentBaseline(),
    "resta_sim": RestaSimBaseline(),
    "UBCF": UserNeighbourBaseline(compute_pearson_similarity, 20),
    "SBCF": UserNeighbourBaseline(sparse_sim, 20),
    "OHBCF": UserNeighbourBaseline(compute_original_heuristic_sim, 20),
    "SVD": SurpriseBaseline("SVD", SURPRISE_OPTIONS),
    "SVD++": SurpriseBaseline("SVD++", SURPRISE_OPTIONS),
    "ALS": ALSBaseline(factors=4),
    "EASE": EASEBaseline(),
    "BPR": LightFMBaseline(FactorizationSettings("bpr", 8), tag_share=0.8),
    "WARP": LightFMBaseline(FactorizationSettings("warp", 8), weighted=False),
    "WARP-KOS": LightFMBaseline(
        FactorizationSettings("warp-kos", 8), tag_share=0.8, similar_users=True
    ),
    "served": ServedBaseline(CITY),
}
NON_PERSONALIZED = {"chance", "popularity"}


@pytest.mark.parametrize("name", BASELINES)
def test_baseline_keeps_the_contract(name):
    before = FOLD.train.matrix.copy()
    scorer = FOLD.fit(BASELINES[name])
    queries = UserQueries.from_training_users(FOLD.train, np.arange(10))
    unknown_users = UserQueries.from_unknown_users(
        sp.csr_matrix((2, len(CITY.catalogue)), dtype=np.float32)
    )

    scores = scorer(queries)
    assert scores.shape == (10, len(CITY.catalogue))
    assert np.isfinite(scores).all()
    assert np.isfinite(scorer(unknown_users)).all()
    assert scorer(queries[3:4]) == pytest.approx(scores[3:4], abs=1e-5), "depends on the batch"
    assert np.array_equal(FOLD.fit(BASELINES[name])(queries), scores), "is not reproducible"
    assert (FOLD.train.matrix != before).nnz == 0, "changed the ratings"
    # Each invented diner keeps to one cuisine, which any personal model must find.
    auc = summarize_folds([FOLD.compute_metrics(scorer, CandidateScope.ALL)])["AUC"].value
    assert name in NON_PERSONALIZED or auc > 0.75


@pytest.mark.parametrize("algorithm", ["SVD", "SVD++", "NMF"])
def test_surprise_baseline_matches_per_cell_predictions(algorithm):
    counts = np.random.default_rng(0).integers(0, 4, (9, 7))
    counts[4], counts[:, 2] = 0, 0
    ratings, model = Ratings.from_matrix(counts), SurpriseBaseline(algorithm, {"n_factors": 3})
    fitted = model.fit_algorithm(ratings, seed=0)
    expected = [[fitted.predict(u, i, clip=False).est for i in range(7)] for u in range(9)]
    scores = model.fit(ratings, None, seed=0)(
        UserQueries.from_training_users(ratings, np.arange(9))
    )
    assert scores == pytest.approx(np.array(expected))


def test_pearson_similarity_reproduces_table_3_11():
    assert compute_pearson_similarity(make_table_3_10_ratings()).dense()[0, 1:] == pytest.approx(
        [0.97, 0.02, 0.76], abs=0.01
    )


def test_original_heuristic_sim_penalizes_opposite_critiques():
    users = [[(critique, 0), ("choose", 1)] for critique in ("nicer", "cheaper", "traditional")]
    assert compute_original_heuristic_sim(make_ratings(users)).dense()[0] == pytest.approx(
        [1, 0, 0.75]
    )
