"""Fitting each stage's feature weights on visits that the model's tables have not counted."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from recommender.axes import CRITIQUES
from recommender.belief import compute_click_features, get_initial_stage, get_stage_after
from recommender.catalogue import Catalogue
from recommender.constraints import select_evidence
from recommender.model import RestaurantModel, complete_weights
from recommender.ranking import Ranker
from recommender.training.examples import VisitExample
from recommender.training.logit import SampledChoices
from recommender.visit import Visit
from recommender.weights import DEFAULT_WEIGHTS, Stage, Weights

_MAX_STEP_CHOICES = 3000
# The clicks of one visit share a target, so each is weaker evidence than an entry.
_PENALTIES = {Stage.LIKE: 20.0, Stage.OPEN: 20.0, Stage.BROWSED: 120.0, Stage.CRITIQUED: 120.0}


def fit_stage_weights(
    catalogue: Catalogue,
    model: RestaurantModel,
    examples: Sequence[VisitExample],
    sample_weights: np.ndarray,
    excluded_features: Collection[str] = (),
) -> dict[Stage, Weights]:
    """Return the weights of every stage. `sample_weights` is indexed by `visit_index`.

    The entry stages are fitted first, because the later stages' features depend on the prior.
    """
    choices = {
        stage: SampledChoices(DEFAULT_WEIGHTS[stage], seed=0, penalty=_PENALTIES[stage])
        for stage in Stage
    }
    ranker = Ranker(catalogue, model)
    for example in examples:
        _add_entry_choices(ranker, example, sample_weights[example.visit_index], choices)
    weights = complete_weights(DEFAULT_WEIGHTS)
    for stage in (Stage.LIKE, Stage.OPEN):
        weights[stage] = choices[stage].fit_weights(excluded_features)

    ranker, choice_count = Ranker(catalogue, replace(model, weights=complete_weights(weights))), 0
    for example in reversed(examples):
        sample_weight = sample_weights[example.visit_index]
        choice_count += _add_step_choices(ranker, example, sample_weight, choices)
        if choice_count > _MAX_STEP_CHOICES:
            break
    for stage in (Stage.BROWSED, Stage.CRITIQUED):
        weights[stage] = choices[stage].fit_weights(excluded_features)
    return complete_weights(weights)


def _add_entry_choices(
    ranker: Ranker,
    example: VisitExample,
    sample_weight: float,
    choices: dict[Stage, SampledChoices],
) -> None:
    visit, rows = example.visit, ranker.catalogue.row
    entries = [visit.entry] if visit.entry.like is None else []
    # In a visit with no entry point, the first restaurant acted on replaces it.
    restaurant_ids = (visit.entry.like, *(step.restaurant for step in visit.steps))
    start_id = next((id_ for id_ in restaurant_ids if id_ is not None), None)
    # A visit that only browsed ended on the first list that it got, and so had no target.
    has_target = not visit.steps or any(step.action in CRITIQUES for step in visit.steps)
    if has_target and start_id in rows:
        entries.append(replace(visit.entry, like=start_id))
    target_row = rows[example.target_id]
    for entry in entries:
        mask = _compute_choice_mask(ranker, Visit(entry), target_row)
        if mask[target_row]:
            features = ranker.extractor.extract_entry_features(entry, visit.profile)
            choices[get_initial_stage(entry)].add_choice(features, target_row, mask, sample_weight)


def _add_step_choices(
    ranker: Ranker,
    example: VisitExample,
    sample_weight: float,
    choices: dict[Stage, SampledChoices],
) -> int:
    """Add a choice for each prefix of `example` that may show its target, and count them."""
    target_row, choice_count = ranker.catalogue.row[example.target_id], 0
    for prefix in example.iterate_prefixes():
        evidence, belief = select_evidence(ranker.catalogue, prefix), ranker.compute_belief(prefix)
        mask = _compute_choice_mask(ranker, prefix, target_row) & (belief.shown_counts == 0)
        if not evidence.steps or not mask[target_row]:
            continue
        features = ranker.extractor.extract_entry_features(evidence.entry, evidence.profile)
        constrained_prior = belief.prior * belief.constraint_weights
        features |= compute_click_features(
            ranker.extractor,
            evidence.entry,
            evidence.steps,
            belief.target_posterior,
            constrained_prior,
        )
        stage = get_stage_after(evidence.steps[-1])
        choices[stage].add_choice(features, target_row, mask, sample_weight)
        choice_count += 1
    return choice_count


def _compute_choice_mask(ranker: Ranker, visit: Visit, target_row: int) -> np.ndarray:
    """Return the candidates that the constraints of `visit` rank level with `target_row`.

    The weights order only such ties. Against other rows, they would learn the constraints.
    """
    matching = ranker.match_constraints(visit)
    is_level = matching.violation_counts == matching.violation_counts[target_row]
    return matching.candidates & is_level & (matching.allowed == matching.allowed[target_row])
