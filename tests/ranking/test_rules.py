"""The constraint rules on random catalogues and visits, against `BruteForceFilter`."""

import random
from dataclasses import replace

import numpy as np
import pytest

from recommender.attribution import compute_attributions
from recommender.axes import CRITIQUES, Axis
from recommender.constraints import compute_critique_mask
from recommender.explanations import Explainer, ReasonKind
from recommender.notices import find_notices
from recommender.ranking import Ranker, rank_restaurants, recommend
from recommender.visit import Action, Entry, Step, Visit
from tests.ranking.brute_force import CUISINES, BruteForceFilter
from tests.ranking.factories import LOUD, QUIET, TERRACE, VEGAN, make_random_catalogue

FEATURE_TAGS = [QUIET, LOUD, TERRACE, VEGAN]
ACTIONS = [
    *CRITIQUES,
    *CRITIQUES,
    Action.BROWSE,
    Action.CUISINE,
    Action.TAG,
    Action.PRICE,
    Action.CLEAR,
]


def sample_entry(rng):
    return Entry(
        like=rng.choice([None, 1]),
        wishes=tuple(rng.sample([*sorted(CUISINES), *FEATURE_TAGS], rng.choice([0, 0, 1, 3]))),
        price=rng.choice([None, None, 0.125, 0.625, 0.875]),
        must=rng.choice([(), (), (), (TERRACE,)]),
    )


def sample_step(rng, screen, keys):
    action = rng.choice(ACTIONS) if screen.results else Action.CLEAR
    step = Step(action, None, None, screen.results, screen.suggestions)
    if action is Action.CLEAR:
        return step._replace(value=rng.choice(sorted(keys) or ["price"]))
    if action is Action.PRICE:
        return step._replace(value=rng.choice("1234"))
    tags = {Action.CUISINE: sorted(CUISINES), Action.TAG: FEATURE_TAGS}.get(action, [None])
    restaurant = rng.choice([screen.results[0], rng.choice(screen.results)])
    return step._replace(restaurant=restaurant, tag=rng.choice(tags))


@pytest.mark.parametrize("seed", range(40))
def test_recommend_follows_constraint_rules(seed):
    rng = random.Random(seed)
    catalogue = make_random_catalogue(
        rng.choice([2, 8, 30, 90]), seed, rng.choice([0, 0.1, 0.3, 1]), rng.choice([0, 0.4])
    )
    ranker, visit = Ranker(catalogue), Visit(sample_entry(rng))
    expected = BruteForceFilter(catalogue, visit.entry)
    for _ in range(10):
        screen, matching = recommend(ranker, visit), ranker.match_constraints(visit)
        assert recommend(Ranker(catalogue), visit) == screen  # without cached beliefs
        check_counts(expected, matching)
        check_results(expected, matching, screen)
        if screen.results and expected.list_candidates():
            check_top_result(expected, screen)
            check_alternatives(expected, ranker, visit, screen)
            check_suggestions(expected, screen)
            check_reasons(expected, matching, screen)
            for attribution in compute_attributions(ranker, visit, screen.results):
                total = np.log(attribution.probability * len(catalogue))
                assert sum(attribution.contributions.values()) == pytest.approx(total, abs=0.01)
        step = sample_step(rng, screen, expected.predicates)
        was_exhausted = not expected.list_candidates()
        visit = replace(visit, steps=(*visit.steps, step))
        expected.apply_step(step)
        if step.action in CRITIQUES and not was_exhausted:
            check_preview(expected, matching.preview_step(step), ranker, visit)


def check_counts(expected, matching):
    assert matching.constraints_by_key.keys() == expected.predicates.keys()
    violations = [expected.find_violations(id_) for id_ in expected.list_unrejected()]
    assert matching.match_count == violations.count(set())
    assert matching.removal_counts == [violations.count({c.key}) for c in matching.constraints]
    trade_offs = matching.find_trade_offs()
    if expected.list_candidates() and not matching.match_count:
        assert trade_offs or any(matching.removal_counts)
    for trade_off in trade_offs:
        dropped = {constraint.key for constraint in trade_off.dropped}
        assert not dropped & expected.must_have_keys
        assert trade_off.kept not in trade_off.dropped
        assert len(trade_off.rows) == sum(keys <= dropped for keys in violations) > 0
        assert not any(keys < dropped for keys in violations)


def check_results(expected, matching, screen):
    rows = expected.catalogue.find_rows(screen.results).tolist()
    violations = [expected.find_violations(id_) for id_ in screen.results]
    assert [{c.key for c in matching.get_violations(row)} for row in rows] == violations
    assert not any(keys & expected.must_have_keys for keys in violations)
    chains = [expected.places[id_].chain or id_ for id_ in screen.results]
    assert len(set(chains)) == len(chains) <= 5
    has_candidates = bool(expected.list_candidates())
    if has_candidates:
        assert screen.results
        assert not expected.rejected_ids & set(screen.results)
        assert list(map(len, violations)) == sorted(map(len, violations))
    is_match = has_candidates and not violations[0]
    assert bool(find_notices(matching, rows[0] if rows else None)) != is_match
    assert screen.relaxed == (bool(rows) and not is_match)


def check_top_result(expected, screen):
    candidates, top_id = expected.list_candidates(), screen.results[0]
    if matches := [id_ for id_ in candidates if not expected.find_violations(id_)]:
        assert top_id in matches
        axes = [axis for axis in Axis if axis.key in expected.predicates]
        stated = [i for i in matches if not any(expected.is_inferred(axis, i) for axis in axes)]
        assert top_id in stated or not stated
    newest = expected.predicates.get(expected.newest_key)
    if obeying := [id_ for id_ in candidates if newest and newest(id_)]:
        assert set(screen.results) <= set(obeying)
        fewest = min(len(expected.find_violations(id_)) for id_ in obeying)
        assert len(expected.find_violations(top_id)) == fewest


def check_alternatives(expected, ranker, visit, screen):
    catalogue = expected.catalogue
    if visit.steps:
        obeys = compute_critique_mask(ranker.tag_index, visit.steps[-1])
        if obeys[catalogue.find_rows(expected.list_candidates())].any():
            assert obeys[catalogue.find_rows(screen.results)].all()
    scores = dict(zip(catalogue.ids.tolist(), rank_restaurants(ranker, visit), strict=True))
    assert {id_ for id_, score in scores.items() if score > -np.inf} == set(
        expected.list_candidates()
    )
    assert (
        expected.places[max(scores, key=scores.get)].chain
        or max(scores, key=scores.get) in screen.results
    )


def check_suggestions(expected, screen):
    top_violations = expected.find_violations(screen.results[0])
    for tag in screen.suggestions:
        assert tag not in expected.places[screen.results[0]].tags
        tagged = [id_ for id_ in expected.list_candidates() if tag in expected.places[id_].tags]
        assert min(len(expected.find_violations(id_)) for id_ in tagged) <= len(top_violations)
    sign, _ = expected.bounds.get("liveliness", (0, 0))
    assert {-1: LOUD, 1: QUIET}.get(sign) not in screen.suggestions


def check_reasons(expected, matching, screen):
    explainer, medians = Explainer(matching), expected.catalogue.axes.medians
    for id_ in screen.results:
        explanation = explainer.explain_result(expected.catalogue.row[id_])
        for reason in (*explanation.reasons, *explanation.given_up):
            assert reason.tag is None or reason.tag in expected.places[id_].tags
            is_comparison = reason.kind is ReasonKind.DIFFERENT
            other_id = explainer.reference_id if is_comparison else reason.reference
            if reason.axis is not None and reason.kind is not ReasonKind.EQUAL:
                other = (
                    expected.get_value(reason.axis, other_id) if other_id else medians[reason.axis]
                )
                assert reason.sign * (expected.get_value(reason.axis, id_) - other) > 0


def check_preview(expected, preview, ranker, visit):
    """`preview` predicted the last step of `visit`, which `expected` has since applied."""
    obeys = compute_critique_mask(ranker.tag_index, visit.steps[-1])
    has_answer = obeys[expected.catalogue.find_rows(expected.list_candidates())].any()
    assert preview.is_dead_end != has_answer
    if has_answer:
        violations = expected.find_violations(recommend(ranker, visit).results[0])
        assert len(preview.relaxed) == len(violations - {expected.newest_key})
