"""Fills a screen: the top result, the alternatives and the suggested tags."""

import numpy as np

from recommender import config
from recommender.axes import CRITIQUES, Axis
from recommender.click_model import ClickModel
from recommender.conditions import AnyTag, AxisBound, PriceBand
from recommender.constraints import CUISINE_KEY
from recommender.information_gain import InformationGain, sample_rows
from recommender.matching import Matching, narrow_mask
from recommender.scoring import Scores
from recommender.tag_index import TagIndex
from recommender.visit import Action

_MAX_SORTED_COUNT = 500  # beyond this, partitioning first is faster


def select_results(
    click_model: ClickModel, scores: Scores, result_count: int
) -> tuple[list[int], list[int]]:
    """Return the rows to show, the top result first, and the ids of the tags to suggest."""
    matching, tag_index, probabilities = (
        scores.matching,
        click_model.tag_index,
        scores.probabilities,
    )
    likeliest = _select_one_per_chain(
        tag_index, scores.compute_order(matching.allowed), result_count
    )
    # The next click matters only if the target is not on this screen.
    remaining = probabilities.copy()
    remaining[likeliest] *= 1e-6
    target_rows = sample_rows(remaining)

    rows, utilities = _shortlist_top_rows(scores, target_rows)
    gain = InformationGain(click_model, rows, target_rows, scores.belief.request_probability)
    unknown_counts = tag_index.catalogue.axes.unknown_counts[rows]
    information = gain.per_candidate * config.UNKNOWN_AXIS_DISCOUNT**unknown_counts
    # A top result from outside `likeliest` displaces the last of them.
    hit_probabilities = np.minimum(probabilities[rows], probabilities[likeliest[-1]])
    next_click_values = config.INFORMATION_VALUE * remaining.sum() * information
    top_row = rows[int((hit_probabilities + next_click_values + utilities).argmax())]

    alternatives = [row for row in likeliest if row not in tag_index.get_chain_rows(top_row)]
    alternatives = alternatives[: result_count - 1]
    alternatives.sort(
        key=lambda row: (matching.violation_counts[row], len(matching.get_unconfirmed(row)))
    )
    suggestions = gain.suggest_tags(top_row, _compute_suggestible_mask(matching, top_row))
    return [top_row, *alternatives], suggestions


def select_results_by_score(
    click_model: ClickModel, matching: Matching, scores: np.ndarray, result_count: int
) -> tuple[list[int], list[int]]:
    """Like `select_results`, but in the plain order of `scores`, with ties broken by rating.

    The best answers come first, and among equally good answers, those not shown before.
    """
    tag_index = matching.tag_index
    is_shown = np.zeros(tag_index.size, dtype=bool)
    shown_ids = [id_ for step in matching.visit.steps for id_ in step.screen]
    is_shown[tag_index.find_chain_rows(shown_ids)] = True
    ratings = tag_index.catalogue.axes.standardized[Axis.QUALITY]
    keys = (ratings, scores, ~is_shown, -matching.violation_counts, matching.best)
    order = np.where(matching.allowed, np.lexsort(keys).argsort(), -np.inf)
    rows = _select_one_per_chain(tag_index, order, result_count)
    target_rows = sample_rows(matching.allowed / matching.allowed.sum())
    gain = InformationGain(
        click_model, rows[:1], target_rows, click_model.config.request_probability
    )
    return rows, gain.suggest_tags(rows[0], _compute_suggestible_mask(matching, rows[0]))


def _select_one_per_chain(tag_index: TagIndex, order: np.ndarray, count: int) -> list[int]:
    """Return up to `count` rows by descending finite `order`, each from a different chain.

    `order` is overwritten.
    """
    rows: list[int] = []
    while len(rows) < count and order[row := int(order.argmax())] > -np.inf:
        rows.append(row)
        order[tag_index.get_chain_rows(row)] = -np.inf
    return rows


def _compute_top_weights(scores: Scores) -> np.ndarray:
    """Return each row's weight as the top result: 0 unless it is among the best answers.

    Each preference narrows `matching.best` only if some row meets it.
    """
    matching = scores.matching
    axes = matching.tag_index.catalogue.axes
    mask = matching.best
    bounds = [c.condition for c in matching.constraints if isinstance(c.condition, AxisBound)]
    for bound in reversed(bounds):
        mask = narrow_mask(mask, ~axes.inferred[bound.axis])
    for constraint in reversed(matching.constraints):
        match constraint.condition:
            case AnyTag(tags):
                mask = narrow_mask(mask, matching.tag_index.has_any_stated_tag(tags))
            case PriceBand():
                mask = narrow_mask(mask, ~axes.inferred[Axis.PRICE])
    mask = narrow_mask(mask, matching.tag_index.local_mask)
    for bound in reversed(bounds):
        if bound.opposite_limit is not None:
            between = bound.sign * (bound.opposite_limit - axes.values[bound.axis]) > 0
            mask = narrow_mask(mask, between)
    mask = narrow_mask(mask, scores.nearby)
    # The belief all but rules out a restaurant that was shown, but it may have been overlooked.
    shown_weight = config.SHOWN_TOP_RESULT_WEIGHT / config.SHOWN_WEIGHT
    weights = scores.probabilities.copy()
    weights[(scores.belief.shown_counts > 0).nonzero()] *= shown_weight
    mask = narrow_mask(mask, _compute_implied_cuisine_mask(scores, int((weights * mask).argmax())))
    if (price := _get_entry_price(scores)) is not None:
        price_gaps = np.abs(axes.values[Axis.PRICE] - price)
        mask = narrow_mask(mask, price_gaps <= config.MAX_ENTRY_PRICE_DIFFERENCE)
    if scores.term_weights is not None:
        best_weight = scores.term_weights[mask].max()
        mask = mask & (scores.term_weights >= config.MIN_TOP_TERM_WEIGHT_SHARE * best_weight)
    for taste_group in _list_taste_groups(scores):
        mask = narrow_mask(mask, matching.tag_index.has_any_tag(taste_group))
    return weights * mask


def _list_taste_groups(scores: Scores) -> list[list[int]]:
    """Return the profile's cuisines and its other tags, on a first screen that they should decide.

    A reference, a position or a surprise belongs to this visit, which outranks the profile.
    """
    visit, context = scores.evidence, scores.matching.context
    entry, tags = visit.entry, visit.profile.tags
    if not tags or visit.steps or context.near or (entry.like, entry.surprise) != (None, None):
        return []
    cuisines = context.tag_index.filter_cuisines(tags)
    return [cuisines, [tag for tag in tags if tag not in cuisines]]


def _compute_implied_cuisine_mask(scores: Scores, likeliest_row: int) -> np.ndarray:
    """Return the rows that keep the reference's cuisine, or none if it should not be kept.

    It is kept on the first screen and at the first critique, and afterwards for as long as
    `likeliest_row` keeps it. See `TagIndex.compute_category_mask` for a reference without one.
    """
    tag_index, visit = scores.matching.tag_index, scores.evidence
    catalogue, last = tag_index.catalogue, visit.steps[-1] if visit.steps else None
    if CUISINE_KEY in scores.matching.constraints_by_key:
        return np.zeros(tag_index.size, dtype=bool)
    if last and last.action not in (*CRITIQUES, Action.CLOSER):
        return np.zeros(tag_index.size, dtype=bool)
    row = catalogue.find_row(last.restaurant if last else visit.entry.like)
    tags = catalogue.places[row].tags if row is not None else () if last else visit.entry.like_tags
    mask = tag_index.compute_category_mask(tags) & (row is not None or bool(tags))
    if not mask[likeliest_row] and any(step.action in CRITIQUES for step in visit.steps[:-1]):
        mask[:] = False
    return mask


def _get_entry_price(scores: Scores) -> float | None:
    """Return the price of the entry's reference on the first screen, and otherwise None."""
    visit, catalogue = scores.evidence, scores.matching.tag_index.catalogue
    if visit.steps:
        return None
    row = catalogue.find_row(visit.entry.like)
    return visit.entry.like_price if row is None else catalogue.places[row].price


def _find_comparable_rows(scores: Scores, weights: np.ndarray) -> np.ndarray:
    """Return the rows whose `weights` and proximity are comparable to those of the best row."""
    tag_index, visit, best_row = scores.matching.tag_index, scores.evidence, weights.argmax()
    row = tag_index.catalogue.find_row(visit.entry.like)
    is_narrowed = visit.steps or (row is not None and tag_index.cuisine_counts[row])
    share = config.MIN_TOP_WEIGHT_SHARE if is_narrowed else config.MIN_FIRST_TOP_WEIGHT_SHARE
    is_near = scores.proximity >= config.MIN_TOP_PROXIMITY_SHARE * scores.proximity[best_row]
    return np.flatnonzero((weights >= share * weights[best_row]) & is_near)


def _compute_utilities(matching: Matching, rows: np.ndarray, target_rows: np.ndarray) -> np.ndarray:
    """Return how readily a diner who has in mind one of `target_rows` accepts each of `rows`.

    A restaurant is a good substitute if it has the target's tags, is at least as cheap and as well
    rated, and meets each critique by a clear margin.
    """
    axes, matrix = matching.tag_index.catalogue.axes, matching.tag_index.suggestible_matrix
    tag_counts = matrix[target_rows].sum(axis=0, dtype=np.float32)
    utilities = config.TAG_COVERAGE_UTILITY * (matrix[rows] @ tag_counts) / max(tag_counts.sum(), 1)
    for axis in Axis:
        if sign := axis.definition.preferred_sign:
            # An unknown value is the worst.
            targets, values = (
                np.fmax(sign * axes.values[axis][indices], -np.inf)
                for indices in (target_rows, rows)
            )
            dominated_counts = np.sort(targets).searchsorted(values, side="right")
            utilities += config.DOMINANCE_UTILITY * dominated_counts / len(target_rows)
    for constraint in matching.constraints:
        bound = constraint.condition
        if isinstance(bound, AxisBound) and bound.opposite_limit is None:
            clear_margin = config.CLEAR_MARGIN * axes.standard_deviations[bound.axis]
            margins = bound.compute_margins(matching.context, rows) / clear_margin
            utilities += config.MARGIN_UTILITY * np.fmin(np.fmax(margins, 0), 1)
    return utilities


def _shortlist_top_rows(scores: Scores, target_rows: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the few rows whose information gain is worth computing, and their utilities.

    They are the likeliest, the most central and the most acceptable of the best answers.
    """
    weights = _compute_top_weights(scores)
    rows = _find_comparable_rows(scores, weights)
    utilities = _compute_utilities(scores.matching, rows, target_rows)
    axes = scores.matching.tag_index.catalogue.axes
    centre = axes.standardized.take(target_rows, axis=1).mean(axis=1, keepdims=True)
    # An unknown value is standardized to the median, but gives a diner nothing to critique.
    offsets = np.abs(axes.standardized.take(rows, axis=1) - centre).sum(axis=0)
    offsets += axes.unknown_counts[rows]
    costs = (-weights[rows], offsets, config.OFFSET_COST * offsets - utilities)
    indices = list(dict.fromkeys(index for cost in costs for index in _find_lowest_indices(cost)))
    return rows[indices].tolist(), utilities[indices]


def _find_lowest_indices(costs: np.ndarray) -> list[int]:
    """Return the indices of the `SHORTLIST_SIZE` lowest `costs`, as a stable sort orders them."""
    count = config.SHORTLIST_SIZE
    if len(costs) <= _MAX_SORTED_COUNT:
        return costs.argsort(kind="stable")[:count].tolist()
    indices = np.flatnonzero(costs <= np.partition(costs, count)[count])
    return indices[costs[indices].argsort(kind="stable")[:count]].tolist()


def _compute_suggestible_mask(matching: Matching, top_row: int) -> np.ndarray:
    """Return a mask over `TagIndex.suggestible_tags` of those that undo no constraint.

    Some candidate must have the tag and violate no more constraints than `top_row`.
    """
    tag_index = matching.tag_index
    rows = matching.candidates & (matching.violation_counts <= matching.violation_counts[top_row])
    rows[tag_index.get_chain_rows(top_row)] = False
    mask = tag_index.find_suggestible_tags(rows)
    for constraint in matching.constraints:
        match constraint.condition:
            case AxisBound(axis, sign):
                mask &= sign * tag_index.suggestible_weights[axis] > -config.MIN_EVIDENT_TAG_WEIGHT
            case AnyTag(tags):
                mask &= np.array([tag not in tags for tag in tag_index.suggestible_tags], bool)
    return mask
