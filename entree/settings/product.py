"""Event scores, retraining, and limits on visits and imported files."""

from django.core.exceptions import ImproperlyConfigured

from entree.settings.environment import env
from recommender.config import THESIS_SCORES

_DEFAULT_SCORES = {action.value: score for action, score in THESIS_SCORES.items()}
# For example ENTREE_SCORES="browse=-0.25;choose=1". Scores set in the admin take precedence.
ENTREE_SCORES = _DEFAULT_SCORES | env.dict("ENTREE_SCORES", cast={"value": float}, default={})
if not all(action in _DEFAULT_SCORES and -1 <= s <= 1 for action, s in ENTREE_SCORES.items()):
    raise ImproperlyConfigured(
        f"ENTREE_SCORES takes scores from -1 to 1 for: {', '.join(_DEFAULT_SCORES)}."
    )

ENTREE_MAX_STEPS = min(env.int("ENTREE_MAX_STEPS", 200), 30_000)  # an event's number is 16 bits
ENTREE_RETRAIN_AFTER_EVENTS = max(env.int("ENTREE_RETRAIN_AFTER_EVENTS", 200), 1)
ENTREE_CACHE_MB = max(env.int("ENTREE_CACHE_MB", 512), 1)  # for each web process
ENTREE_KEEP_VERSIONS = max(env.int("ENTREE_KEEP_VERSIONS", 5), 1)
# The recommender's training settings, as JSON: {"loss": "bpr", "fewest_per_user": 10}.
ENTREE_TRAINING = env.json("ENTREE_TRAINING", {})

ENTREE_IMPORT_MAX_MB = env.int("ENTREE_IMPORT_MAX_MB", 100)
ENTREE_IMPORT_MAX_UNPACKED_MB = env.int("ENTREE_IMPORT_MAX_UNPACKED_MB", 400)
ENTREE_IMPORT_MAX_ROWS = env.int("ENTREE_IMPORT_MAX_ROWS", 500_000)
