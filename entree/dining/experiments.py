"""The running experiment of each city, cached so that a click needs no query for it."""

from entree.dining.cache import get_or_load
from entree.experiments.assignment import RunningExperiment, load_running_experiment
from entree.experiments.models import Variant
from entree.visits.state import VisitState


def get_running_experiment(city_id: int, model_revision: int) -> RunningExperiment | None:
    """Starting or stopping an experiment replaces `model_revision`."""
    key = ("experiment", city_id)
    return get_or_load(key, model_revision, lambda: load_running_experiment(city_id))


def get_visit_variant(state: VisitState) -> Variant | None:
    """Return the variant that serves `state`, or None outside a running experiment."""
    if state.variant_id is None:
        return None
    running = get_running_experiment(state.city_id, state.revisions.model)
    return running.variants.get(state.variant_id) if running else None
