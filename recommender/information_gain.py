"""How much the next click would reveal about the target, by top result and suggested tags."""

import numpy as np

from recommender.axes import CRITIQUES
from recommender.click_model import ClickModel
from recommender.config import SUGGESTION_COUNT, TARGET_SAMPLE_COUNT

_QUANTILES = (np.arange(TARGET_SAMPLE_COUNT) + 0.5) / TARGET_SAMPLE_COUNT
_SAMPLE_WEIGHTS = np.full(TARGET_SAMPLE_COUNT, 1 / TARGET_SAMPLE_COUNT, dtype=np.float32)
_EMPTY_TAG_ROWS = np.zeros((SUGGESTION_COUNT, TARGET_SAMPLE_COUNT), dtype=np.float32)
_EPSILON = 1e-6  # keeps logarithms finite, and exceeds float32 rounding errors


def sample_rows(weights: np.ndarray) -> np.ndarray:
    """Return `TARGET_SAMPLE_COUNT` rows, by systematic sampling in proportion to `weights`."""
    cumulative = weights.cumsum(dtype=float)
    return cumulative.searchsorted(_QUANTILES * cumulative[-1])


class InformationGain:
    """The mutual information, in nats, between the next click and the target.

    `candidate_rows` are the possible top results, and `target_rows` come from `sample_rows`.
    `request_probability` is the probability that the diner requests cuisines and tags at all.
    """

    def __init__(
        self,
        click_model: ClickModel,
        candidate_rows: list[int],
        target_rows: np.ndarray,
        request_probability: float,
    ) -> None:
        config, self._tag_index = click_model.config, click_model.tag_index
        self._candidate_rows, self._target_rows = candidate_rows, target_rows
        self._tag_weight = request_probability * config.tag_weight + _EPSILON
        # Shape (candidates, clicks, targets). The clicks are the critiques, CUISINE and BROWSE.
        shape = (len(candidate_rows), len(CRITIQUES) + 2, len(target_rows))
        weights = np.empty(shape, dtype=np.float32)
        weights[:, :-2] = click_model.compute_critique_weights(candidate_rows, target_rows)
        cuisine_weights = click_model.compute_cuisine_weights(candidate_rows, target_rows)
        weights[:, -2] = request_probability * cuisine_weights + _EPSILON
        weights[:, -1] = config.browse_weight
        totals = weights.sum(axis=1, keepdims=True) / (1 - config.error_probability)
        weights[:, :-2] += totals * (config.error_probability / len(CRITIQUES))
        self._click_probabilities, self._total_weights = weights / totals, totals[:, 0]
        # A CUISINE click also names the cuisine, which carries information of its own.
        cuisines = self._tag_index.first_cuisine_codes[target_rows]
        surprisals = np.log(len(target_rows) / np.bincount(cuisines)[cuisines], dtype=np.float32)
        # Shape (candidates, targets): the terms of the information that depend on the target.
        entropies = _compute_entropy(self._click_probabilities)
        self._target_terms = self._click_probabilities[:, -2] * surprisals - entropies

    @property
    def per_candidate(self) -> np.ndarray:
        """The information of each candidate, without suggested tags."""
        marginal_entropy = _compute_entropy(self._click_probabilities @ _SAMPLE_WEIGHTS)
        return marginal_entropy + self._target_terms @ _SAMPLE_WEIGHTS

    def suggest_tags(self, top_row: int, allowed: np.ndarray | bool = True) -> list[int]:
        """Greedily select ids of tags that `top_row` lacks, by the information that each adds.

        `allowed` is a mask over `TagIndex.suggestible_tags`.
        """
        matrix, index = self._tag_index.suggestible_matrix, self._candidate_rows.index(top_row)
        requestable = matrix[self._target_rows] & (~matrix[top_row] & allowed)
        columns = np.flatnonzero(requestable.any(axis=0))
        has_tag = requestable.T[columns].astype(np.float32)  # shape (tags, targets)
        tag_shares = has_tag * _SAMPLE_WEIGHTS
        totals, target_terms = self._total_weights[index], self._target_terms[index]
        probabilities = np.concatenate([self._click_probabilities[index], _EMPTY_TAG_ROWS])
        first_tag_row = len(probabilities) - SUGGESTION_COUNT
        marginal = probabilities @ _SAMPLE_WEIGHTS
        entropy = _compute_entropy(marginal[None])[0]
        selected: list[int] = []
        while len(selected) < min(SUGGESTION_COUNT, len(columns)):
            # For a target that has it, a new tag takes this probability from the other clicks.
            taken = self._tag_weight / (totals + self._tag_weight)
            shifts, remaining = probabilities * -taken, 1 - taken
            shifts[first_tag_row + len(selected)] = taken
            term_changes = taken * (np.log(taken) - target_terms) + remaining * np.log(remaining)
            marginals = marginal + tag_shares @ shifts.T
            entropies = _compute_entropy(marginals)
            gains = entropies + tag_shares @ term_changes
            gains[selected] = -np.inf
            best = int(gains.argmax())
            if selected and gains[best] < entropy:
                break  # it would take probability from more informative clicks
            selected.append(best)
            marginal, entropy = marginals[best], entropies[best]
            probabilities += shifts * has_tag[best]
            target_terms = target_terms + term_changes * has_tag[best]
            totals = totals + self._tag_weight * has_tag[best]
        return [self._tag_index.suggestible_tags[column] for column in columns[selected].tolist()]


def _compute_entropy(probabilities: np.ndarray) -> np.ndarray:
    """Return the entropy along axis 1 of `probabilities`."""
    return -np.einsum("ij...,ij...->i...", probabilities, np.log(probabilities + _EPSILON))
