"""Enrolls a visit in its city's experiment, and selects its screens as its variant does."""

from entree.accounts.models import Visitor
from entree.dining.experiments import get_running_experiment, get_visit_variant
from entree.dining.services.city_recommender import CityRecommender
from entree.experiments.models import Variant
from entree.visits.state import VisitState
from recommender.matching import Matching
from recommender.ranking import Screen, select_screen
from recommender.variants import (
    RowScorer,
    score_as_thesis,
    score_by_popularity,
    select_scored_screen,
)

_SCORERS: dict[str, RowScorer] = {
    Variant.Kind.POPULARITY: score_by_popularity,
    Variant.Kind.THESIS: score_as_thesis,
}


def enroll_visit(state: VisitState, visitor: Visitor | None) -> None:
    """Set the enrollment and the variant of the unsaved `state`, if it takes part."""
    if running := get_running_experiment(state.city_id, state.revisions.model):
        assignment = (
            running.enroll_visitor(visitor)
            if visitor
            else running.enroll_anonymous_visit(state.token)
        )
        if assignment:
            state.enrollment_id, state.variant_id = assignment.enrollment_id, assignment.variant.pk


def select_variant_screen(
    recommender: CityRecommender, state: VisitState, matching: Matching
) -> tuple[Screen, int | None]:
    """Return the screen for `matching`, and the id of the model version that ranked it."""
    variant, count = get_visit_variant(state), state.scope.result_count
    ranker, version_id = recommender.ranker, recommender.model_version
    if variant and (scorer := _SCORERS.get(variant.kind)):
        return select_scored_screen(ranker, matching, scorer, count), version_id
    version = variant.model_version if variant else None
    if version and (version_ranker := recommender.get_version_ranker(version)):
        ranker, version_id = version_ranker, version.pk
    return select_screen(ranker, matching, count), version_id
