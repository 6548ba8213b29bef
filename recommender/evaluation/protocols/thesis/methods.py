"""The methods of the thesis's tables 4.1 to 4.4, with its settings and its published results.

The source is Haoxian Feng, "User Behavior Learning in Designing Restaurant Recommender Systems",
University of Ottawa, 2017.
"""

from dataclasses import replace

import numpy as np

from recommender.evaluation.baselines.base import (
    Baseline,
    ContentBaseline,
    PopularityBaseline,
    RandomBaseline,
)
from recommender.evaluation.baselines.factorization import LightFMBaseline, SurpriseBaseline
from recommender.evaluation.baselines.neighbours import (
    UserNeighbourBaseline,
    compute_original_heuristic_sim,
    compute_pearson_similarity,
)
from recommender.evaluation.baselines.served import ServedBaseline
from recommender.evaluation.city import City
from recommender.evaluation.protocols.thesis.cross_validation import METRICS
from recommender.evaluation.report import SERVED
from recommender.evaluation.running import Run
from recommender.similarity import TAG_SHARE, sparse_sim
from recommender.training.settings import LOSSES, FactorizationSettings

THESIS_BEST_METHOD = "WARP-KOS, resta_sim"  # table 4.4 calls it LightFM
# The `tag_share` and `similar_users` of `LightFMBaseline`.
_FEATURE_SETS = {
    "no features": (None, False),
    "hr_sim": (0.0, False),
    "tr_sim": (1.0, False),
    "resta_sim": (TAG_SHARE, False),
    "resta_sim + heuristic_sim": (TAG_SHARE, True),
}

# Table 3.4.
PUBLISHED_SIZES = {"users": 4_089, "restaurants": 672, "likes": 15_975, "rejections": 64_245}
# Tables 4.1 to 4.4, with the columns in the order of METRICS.
_PUBLISHED_ROWS = {
    "BPR, hr_sim": (0.288, 0.2066, 0.4463, 0.35, 0.8924, 0.7809, 0.7042),
    "BPR, tr_sim": (0.2966, 0.2115, 0.4656, 0.3624, 0.899, 0.7933, 0.7353),
    "BPR, resta_sim": (0.3211, 0.2354, 0.4716, 0.382, 0.9056, 0.8268, 0.7647),
    "WARP, hr_sim": (0.3108, 0.2259, 0.4632, 0.372, 0.9406, 0.8333, 0.7258),
    "WARP, tr_sim": (0.3256, 0.2414, 0.4765, 0.3868, 0.9578, 0.868, 0.7635),
    "WARP, resta_sim": (0.3377, 0.2579, 0.4811, 0.3968, 0.9655, 0.872, 0.7759),
    "WARP-KOS, hr_sim": (0.3107, 0.2272, 0.4588, 0.3745, 0.9443, 0.8426, 0.7133),
    "WARP-KOS, tr_sim": (0.3306, 0.2495, 0.4643, 0.3862, 0.9565, 0.863, 0.7737),
    "WARP-KOS, resta_sim": (0.3353, 0.2624, 0.4756, 0.3933, 0.9623, 0.886, 0.7814),
    "UBCF": (0.1404, None, 0.2344, 0.1756, 0.6856, 0.4456, 0.3867),
    "CBR": (0.2604, None, 0.4506, 0.326, 0.8546, 0.677, 0.6022),
    "SBCF": (0.2465, None, 0.403, 0.3058, 0.8464, 0.6456, 0.5832),
    "OHBCF": (0.2809, None, 0.4234, 0.3377, 0.9046, 0.7263, 0.6843),
    "SVD++": (0.2783, None, 0.2873, 0.2827, 0.8846, 0.7066, 0.6366),
    "LightFM": (0.3353, None, 0.4756, 0.3933, 0.9623, 0.886, 0.7814),
}
PUBLISHED_RESULTS = {
    method: {metric: value for metric, value in zip(METRICS, row, strict=True) if value}
    for method, row in _PUBLISHED_ROWS.items()
}


def is_thesis_dataset(city: City) -> bool:
    """Return whether most of the history is the original Entrée's log, which ends in April 1999."""
    is_original = city.history.times < np.datetime64("1999-06-01", "s").astype(int)
    return "chicago" in city.name.lower() and is_original.sum() > max(25_000, len(is_original) / 2)


def build_thesis_settings(run: Run) -> FactorizationSettings:
    """Return the settings that section 4.2 selects."""
    epochs = 10 if run.quick else 30
    return FactorizationSettings(
        "warp-kos", components=50, epochs=epochs, learning_rate=0.05, kth=1
    )


def build_reference_methods(city: City) -> dict[str, Baseline]:
    """Return the methods that are added to each of the thesis's tables."""
    return {
        SERVED: ServedBaseline(city),
        "popularity": PopularityBaseline(),
        "chance": RandomBaseline(),
    }


def build_lightfm_methods(settings: FactorizationSettings) -> dict[str, Baseline]:
    return {
        f"{loss.upper()}, {name}": LightFMBaseline(replace(settings, loss=loss), *features)
        for loss in LOSSES
        for name, features in _FEATURE_SETS.items()
    }


def build_classic_methods() -> dict[str, Baseline]:
    return {
        "UBCF": UserNeighbourBaseline(compute_pearson_similarity),
        "CBR": ContentBaseline(),
        "SBCF": UserNeighbourBaseline(sparse_sim),
        "OHBCF": UserNeighbourBaseline(compute_original_heuristic_sim),
        "SVD++": SurpriseBaseline("SVD++"),
    }
