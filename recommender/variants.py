"""Simple rankings that an experiment can serve in place of the belief.

They obey the same constraints as the live ranking. Only the order among the matches differs.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from recommender.constraints import select_evidence
from recommender.matching import Matching
from recommender.ranking import Ranker, Screen, build_screen
from recommender.scoring import get_reference_id
from recommender.selection import select_results_by_score
from recommender.visit import Profile, Visit

type RowScorer = Callable[[Ranker, Matching], np.ndarray]  # a score per row, higher first

_RERANKED_COUNT = 20


def select_scored_screen(
    ranker: Ranker, matching: Matching, score_rows: RowScorer, result_count: int
) -> Screen:
    if not matching.candidates.any():
        return Screen()
    scores = score_rows(ranker, matching)
    rows, tags = select_results_by_score(ranker.click_model, matching, scores, result_count)
    return build_screen(matching, rows, tags)


def score_by_popularity(ranker: Ranker, matching: Matching) -> np.ndarray:
    """Score by the number of choices up to the last retrain."""
    return ranker.extractor.model.popularity


def score_as_thesis(ranker: Ranker, matching: Matching) -> np.ndarray:
    """Retrieve by resta_sim to the restaurant last critiqued, and rerank the best by LightFM.

    Without such a restaurant, LightFM ranks alone. Without a trained model, resta_sim does.
    """
    scores, lightfm = compute_thesis_terms(ranker, matching.visit)
    if not scores.any():
        return lightfm
    if lightfm.any():
        rows = np.flatnonzero(matching.best)
        rows = rows[np.argsort(-scores[rows], kind="stable")[:_RERANKED_COUNT]]
        scores[rows] = scores.max() + 1 + lightfm[rows] - lightfm.min()
    return scores


def compute_thesis_terms(ranker: Ranker, visit: Visit) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's resta_sim to the restaurant last critiqued, and its LightFM score."""
    visit = select_evidence(ranker.catalogue, visit)
    entry = replace(visit.entry, like=get_reference_id(visit))
    features = ranker.extractor.extract_entry_features(entry, Profile(liked=visit.profile.liked))

    def sum_features(*names: str) -> np.ndarray:
        return sum(
            (features[name] for name in names if name in features), np.zeros(len(ranker.catalogue))
        )

    return (
        sum_features("resta_sim.entry", "resta_sim.abroad"),
        sum_features("lightfm.bias", "lightfm.entry", "profile.lightfm"),
    )
