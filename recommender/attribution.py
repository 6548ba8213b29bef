"""Splits a restaurant's log probability into contributions, for a curator's replay of a visit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recommender.belief import get_initial_stage
from recommender.ranking import Ranker
from recommender.visit import Visit
from recommender.weights import get_feature_group

GROUP_TITLES = {
    "resta_sim": "resta_sim to the entry point",
    "cuisine": "Shared cuisine",
    "closeness": "Like price and rating",
    "lightfm": "LightFM",
    "journeys": "Where visits from here ended",
    "acceptance": "Chosen when shown",
    "quality": "Rating",
    "profile": "The visitor's profile",
}


@dataclass(frozen=True)
class ScoreAttribution:
    probability: float
    rank: int  # by probability alone, before constraints and the selection of the top result
    contributions: dict[str, float]  # by title; they sum to log(probability * restaurant count)


def compute_attributions(
    ranker: Ranker, visit: Visit, ids: Sequence[int]
) -> list[ScoreAttribution]:
    """Return the attribution of each of the restaurant `ids` after `visit`."""
    extractor, belief = ranker.extractor, ranker.compute_belief(visit)
    weights = extractor.model.weights[get_initial_stage(visit.entry)]
    terms: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(extractor.size))
    for name, values in extractor.extract_entry_features(visit.entry, visit.profile).items():
        title = GROUP_TITLES[get_feature_group(name)]
        terms[title] += weights[name] * (values - values.mean())
    terms["Floor and scale"] = np.log(belief.prior * extractor.size) - sum(terms.values())
    constrained_prior = belief.prior * belief.constraint_weights
    constrained_prior /= belief.prior @ belief.constraint_weights
    posterior = belief.posterior
    terms["Wishes, requests and places passed over"] = np.log(constrained_prior / belief.prior)
    terms["Critiques so far"] = np.log(belief.target_posterior / constrained_prior)
    terms["Where such clicks led"] = np.log(posterior / belief.target_posterior)
    return [
        ScoreAttribution(
            probability=float(posterior[row]),
            rank=int((posterior > posterior[row]).sum()) + 1,
            contributions={title: float(values[row]) for title, values in terms.items()},
        )
        for row in (ranker.catalogue.row[id_] for id_ in ids)
    ]
