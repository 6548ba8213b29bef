"""Replays the screens of a stored visit with score attributions, for "Why this order?"."""

from dataclasses import dataclass

import numpy as np
from django.utils import timezone

from entree.catalogue.models import Restaurant
from entree.catalogue.snapshot import Listing
from entree.dining.services.city_recommender import CityRecommender
from entree.dining.services.recommenders import load_visit
from entree.dining.services.start import add_like_attributes
from entree.dining.wording import Wording
from entree.experiments.models import Variant
from entree.learning.models import ModelVersion
from entree.learning.registry import load_model_version
from entree.learning.sharing import load_shared_model
from entree.visits.models import Visit
from entree.visits.state import VisitEvent
from recommender.attribution import ScoreAttribution, compute_attributions
from recommender.model import RestaurantModel
from recommender.ranking import Ranker, recommend
from recommender.variants import compute_thesis_terms
from recommender.visit import Action
from recommender.visit import Visit as VisitPrefix


@dataclass(frozen=True)
class ReplayedScreen:
    number: int
    label: str  # of the event that the screen answered
    acted_on: Listing | None
    undone: bool
    relaxed: bool
    recorded: bool  # False for an imported log, whose screens are computed now
    original_version: int | None
    replayed_version: int | None  # differs from `original_version` if that has been pruned
    results: list[tuple[Listing, ScoreAttribution]]
    variant: Variant | None  # of the experiment that served the screen
    # By title, a value for each result. Empty unless `variant` ranked by these, and not by belief.
    variant_scores: dict[str, list[float]]


def replay_visit(visit: Visit) -> list[ReplayedScreen]:
    """Replay `visit` on the current catalogue, with each screen's model version if it is kept."""
    recommender, state = load_visit(visit.token)
    listings = recommender.snapshot.listings
    wording = Wording(recommender.snapshot, recommender.get_restaurant_name)
    is_logged = state.channel == Visit.Channel.LOG
    # An imported log stores only the id of its entry point.
    if is_logged and (like := Restaurant.objects.filter(pk=state.entry.like or 0).first()):
        state.entry = add_like_attributes(state.entry, like)
    version_ids = set() if is_logged else {event.model_version for event in state.events}
    rankers = _load_rankers(recommender, version_ids)
    variants = _load_variants(visit)
    active_numbers = {0, *(step.number for step in state.get_step_events(len(state.events) - 1))}

    def replay_event(event: VisitEvent) -> ReplayedScreen:
        version = (
            event.model_version if event.model_version in rankers else recommender.model_version
        )
        ranker = rankers.get(version, recommender.ranker)
        steps = state.get_step_events(event.number)
        prefix = state.build_visit([step for step in steps if step.action != Action.CHOOSE])
        screen = recommend(ranker, prefix) if is_logged else state.screens[event.number]
        shown_ids = (event.restaurant_id,) if event.action == Action.CHOOSE else screen.results
        ids = [id_ for id_ in shown_ids if id_ is not None and id_ in listings]
        attributions = compute_attributions(ranker, prefix, ids)
        variant, rows = variants.get(event.number), ranker.catalogue.find_rows(ids)
        scores = _compute_variant_scores(variant, ranker, prefix)
        return ReplayedScreen(
            number=event.number,
            label=wording.label_event(event),
            acted_on=listings.get(event.restaurant_id or 0),
            undone=event.number not in active_numbers
            and event.action not in (Action.UNDO, Action.REMOVE),
            relaxed=screen.relaxed,
            recorded=not is_logged,
            original_version=event.model_version,
            replayed_version=version,
            results=list(zip([listings[id_] for id_ in ids], attributions, strict=True)),
            variant=variant,
            variant_scores={title: values[rows].tolist() for title, values in scores.items()},
        )

    return [replay_event(event) for event in state.events]


def _load_variants(visit: Visit) -> dict[int, Variant]:
    """Return the variant of `visit`, by the number of each event before its experiment ended."""
    variant = Variant.objects.select_related("experiment").filter(pk=visit.variant_id or 0).first()
    if variant is None:
        return {}
    events = visit.events.filter(created_at__lte=variant.experiment.ended_at or timezone.now())
    return dict.fromkeys(events.values_list("number", flat=True), variant)


def _compute_variant_scores(
    variant: Variant | None, ranker: Ranker, prefix: VisitPrefix
) -> dict[str, np.ndarray]:
    match variant and variant.kind:
        case Variant.Kind.POPULARITY:
            return {"Times chosen, smoothed": np.exp(ranker.extractor.model.popularity)}
        case Variant.Kind.THESIS:
            similarities, lightfm_scores = compute_thesis_terms(ranker, prefix)
            return {"resta_sim": similarities, "LightFM": lightfm_scores}
    return {}


def _load_rankers(
    recommender: CityRecommender, version_ids: set[int | None]
) -> dict[int | None, Ranker]:
    """Load a ranker for each of `version_ids` other than the live one. None means untrained."""
    catalogue = recommender.snapshot.catalogue
    earlier_ids = version_ids - {recommender.model_version}
    versions = ModelVersion.objects.filter(pk__in=[pk for pk in earlier_ids if pk is not None])
    rankers: dict[int | None, Ranker] = {
        version.pk: Ranker(catalogue, model)
        for version in versions
        if (model := load_model_version(version, RestaurantModel.from_arrays))
    }
    if None in earlier_ids:
        rankers[None] = Ranker(catalogue, load_shared_model(recommender.snapshot.city.pk))
    return rankers
