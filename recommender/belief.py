"""The posterior probability that each restaurant is the one that the diner will choose.

It is a mixture of two models. In the target model, the diner has one restaurant in mind and every
click is evidence of it (see `click_model`). In the transition model, the diner wants "this, but
different", and ends where the same clicks have ended in earlier visits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recommender.axes import CRITIQUES, Axis
from recommender.click_model import ClickModel
from recommender.config import (
    ALTERNATIVE_CRITIQUE_BOOST,
    MIN_PROBABILITY,
    MISSING_REQUEST_WEIGHT,
    MISSING_WISH_WEIGHT,
    PRICE_WISH_TOLERANCE,
    SHOWN_WEIGHT,
)
from recommender.features import FeatureExtractor
from recommender.tag_index import TagIndex
from recommender.visit import ACTION_CODES, Action, Entry, Profile, Step
from recommender.weights import UNTRAINED_WEIGHTS, Features, Stage, compute_weighted_sum


@dataclass(frozen=True)
class Belief:
    """Arrays have one value per restaurant. Beliefs share them, so never modify one."""

    entry: Entry
    prior: np.ndarray
    initial_scores: dict[Stage, np.ndarray]  # the transition model's score without click features
    constraint_weights: np.ndarray  # the product of the weights for wishes, requests and showings
    shown_counts: np.ndarray
    target_joint: np.ndarray  # shape (2, restaurants), summing to 1: requesters, and other diners
    transition_posterior: np.ndarray
    transition_probability: float  # the mixture weight of the transition model

    @property
    def target_posterior(self) -> np.ndarray:
        return self.target_joint[0] + self.target_joint[1]

    @property
    def request_probability(self) -> float:
        """The probability that this diner requests cuisines and tags."""
        return float(self.target_joint[0].sum())

    @property
    def posterior(self) -> np.ndarray:
        weight = self.transition_probability
        return (1 - weight) * self.target_posterior + weight * self.transition_posterior


def get_initial_stage(entry: Entry) -> Stage:
    return Stage.OPEN if entry.like is None else Stage.LIKE


def get_stage_after(step: Step) -> Stage:
    return Stage.BROWSED if step.action is Action.BROWSE else Stage.CRITIQUED


def create_belief(
    extractor: FeatureExtractor, click_model: ClickModel, entry: Entry, profile: Profile
) -> Belief:
    """Return the belief before the first click."""
    config, size = click_model.config, extractor.size
    features = extractor.extract_entry_features(entry, profile)
    noise = np.zeros(size, dtype=np.float32)
    if entry.surprise is not None:
        noise += np.random.default_rng(entry.surprise).gumbel(size=size)

    def compute_scores(stage: Stage) -> np.ndarray:
        return compute_weighted_sum(features, extractor.model.weights[stage], size) + noise

    stage = get_initial_stage(entry)
    scores = compute_scores(stage)
    if (exposure := extractor.model.exposure).any() and exposure.min() < 1:
        untrained_scores = compute_weighted_sum(features, UNTRAINED_WEIGHTS[stage], size) + noise
        scores = _restore_unexposed_ranks(scores, untrained_scores, exposure)
    prior = _compute_softmax(scores)
    prior = (1 - config.uniform_share) * prior + config.uniform_share / size
    shown_counts = np.zeros(size, dtype=np.uint16)
    shown_counts[extractor.tag_index.find_chain_rows([entry.like])] = 1
    constraint_weights = _compute_wish_weights(extractor.tag_index, entry)
    constraint_weights[shown_counts > 0] *= SHOWN_WEIGHT
    posterior = _normalize_sum(prior * constraint_weights)
    is_empty = entry.like is None and not entry.wishes and entry.price is None
    requests = config.request_probability
    return Belief(
        entry=entry,
        prior=prior,
        initial_scores={stage: compute_scores(stage) for stage in (Stage.BROWSED, Stage.CRITIQUED)},
        constraint_weights=constraint_weights,
        shown_counts=shown_counts,
        target_joint=np.array([requests * posterior, (1 - requests) * posterior]),
        transition_posterior=posterior,
        transition_probability=(
            config.empty_entry_transition_probability if is_empty else config.transition_probability
        ),
    )


def update_belief(
    extractor: FeatureExtractor, click_model: ClickModel, belief: Belief, steps: Sequence[Step]
) -> Belief:
    """Return the belief after `steps`, given `belief`, which is that after `steps[:-1]`."""
    step, tag_index, model = steps[-1], extractor.tag_index, extractor.model
    shown_rows = tag_index.find_chain_rows((step.restaurant, *step.screen))
    shown_counts = belief.shown_counts.copy()
    shown_counts[shown_rows] += 1
    step_weights = _compute_request_weights(tag_index, step)
    step_weights[(shown_counts > 0) & (belief.shown_counts == 0)] *= SHOWN_WEIGHT
    constraint_weights = _normalize_sum(belief.constraint_weights * step_weights)

    likelihood = click_model.compute_likelihood(step) * step_weights
    joint, change = belief.target_joint, click_model.config.target_change_probability
    reset = joint.sum(axis=1, keepdims=True) * _normalize_sum(
        belief.prior * belief.constraint_weights
    )
    joint = (joint + change * (reset - joint)) * likelihood
    target_evidence = (1 - belief.transition_probability) * float(joint.sum())
    joint = _normalize_sum(joint * _compute_alternative_weights(tag_index, step))

    # In the transition model a request is as likely as in the target model, and any other click
    # has its base rate.
    transition_likelihood = likelihood[0]
    if step.action in CRITIQUES or step.action is Action.BROWSE:
        transition_likelihood = float(model.action_shares[ACTION_CODES[step.action]]) * step_weights
    transition_evidence = belief.transition_probability * float(
        belief.transition_posterior @ transition_likelihood
    )
    stage = get_stage_after(step)
    features = compute_click_features(
        extractor, belief.entry, steps, joint.sum(axis=0), belief.prior * constraint_weights
    )
    click_scores = compute_weighted_sum(features, model.weights[stage], extractor.size)
    transition_prior = _compute_softmax(belief.initial_scores[stage] + click_scores)
    return Belief(
        entry=belief.entry,
        prior=belief.prior,
        initial_scores=belief.initial_scores,
        constraint_weights=constraint_weights,
        shown_counts=shown_counts,
        target_joint=joint,
        transition_posterior=_normalize_sum(transition_prior * constraint_weights),
        transition_probability=transition_evidence / (transition_evidence + target_evidence),
    )


def compute_click_features(
    extractor: FeatureExtractor,
    entry: Entry,
    steps: Sequence[Step],
    target_posterior: np.ndarray,
    constrained_prior: np.ndarray,
) -> Features:
    """Return the transition model's features after `steps`.

    One of them is the log ratio of `target_posterior` to `constrained_prior`.
    """
    log_ratio = np.log(target_posterior / _normalize_sum(constrained_prior))
    features = extractor.extract_step_features(steps) | extractor.extract_visit_features(
        entry, steps
    )
    return features | {"clicks.all": log_ratio.clip(-6, 6)}


def _restore_unexposed_ranks(
    scores: np.ndarray, untrained_scores: np.ndarray, exposure: np.ndarray
) -> np.ndarray:
    """Raise each restaurant with no `exposure` to the score at its rank in `untrained_scores`.

    It has no choices because it was not shown, and would otherwise never be shown.
    """
    scores_at_rank = np.empty_like(scores)
    scores_at_rank[np.argsort(untrained_scores, kind="stable")] = np.sort(scores)
    return scores + (1 - exposure) * np.maximum(scores_at_rank - scores, 0)


def _compute_wish_weights(tag_index: TagIndex, entry: Entry) -> np.ndarray:
    axes = tag_index.catalogue.axes
    cuisines = tag_index.filter_cuisines(entry.wishes)
    other_tags = [tag for tag in entry.wishes if tag not in cuisines]
    weights = MISSING_WISH_WEIGHT ** (len(other_tags) - tag_index.count_tags(other_tags))
    if cuisines:
        weights *= MISSING_REQUEST_WEIGHT ** (1 - tag_index.compute_cuisine_similarity(cuisines))
    if entry.price is not None and axes.enabled[Axis.PRICE]:
        offsets = np.nan_to_num(axes.values[Axis.PRICE] - entry.price, nan=2 * PRICE_WISH_TOLERANCE)
        weights *= np.maximum(1 / (1 + (offsets / PRICE_WISH_TOLERANCE) ** 4), MISSING_WISH_WEIGHT)
    return _normalize_sum(weights)


def _compute_request_weights(tag_index: TagIndex, step: Step) -> np.ndarray:
    if step.tag is None:
        return np.ones(tag_index.size, dtype=np.float32)
    weights = MISSING_REQUEST_WEIGHT ** (1 - tag_index.compute_cuisine_similarity([step.tag]))
    return np.maximum(weights, tag_index.has_any_tag([step.tag]))


def _compute_alternative_weights(tag_index: TagIndex, step: Step) -> np.ndarray | float:
    """Return weights that favour restaurants similar to an alternative that `step` critiques.

    The system picks the top result, but the diner picked this one, which is evidence of taste.
    """
    row = tag_index.catalogue.find_row(step.restaurant)
    if row is None or step.action not in CRITIQUES or step.restaurant not in step.screen[1:]:
        return 1.0
    tags = tag_index.catalogue.places[row].tags
    similarity = tag_index.compute_tr_sim(tags) + tag_index.compute_cuisine_similarity(tags)
    return np.exp(ALTERNATIVE_CRITIQUE_BOOST * similarity / 2)


def _compute_softmax(scores: np.ndarray) -> np.ndarray:
    return _normalize_sum(np.exp(scores - scores.max()))


def _normalize_sum(weights: np.ndarray) -> np.ndarray:
    """Scale `weights` to sum to 1. All-zero `weights` become uniform."""
    if not (total := weights.sum()):
        return weights + 1 / weights.size
    normalized = weights / total
    return np.maximum(normalized, MIN_PROBABILITY, out=normalized)
