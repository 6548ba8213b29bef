from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender.catalogue import Place
from recommender.history import History, PastVisit
from recommender.model import complete_weights
from recommender.ranking import Ranker, recommend
from recommender.training.evidence import drop_anonymous_bursts, shrink_weights
from recommender.training.restaurants import fit_model, train_and_validate
from recommender.training.settings import TrainingSettings
from recommender.training.validation import Comparison
from recommender.visit import Action, Step, Visit
from recommender.weights import DEFAULT_WEIGHTS, UNTRAINED_WEIGHTS, Stage
from tests.ranking.factories import DAY, make_catalogue, make_random_catalogue, make_random_visits

CATALOGUE = make_random_catalogue()
SETTINGS = TrainingSettings.from_mapping({"epochs": 1, "visit_epochs": 1, "components": 4})


def make_choices(target_ids, interval=1, **fields):
    visits = (Visit(steps=(Step(Action.CHOOSE, id_),)) for id_ in target_ids)
    return History.of(PastVisit(n, n * interval, v, **fields) for n, v in enumerate(visits))


def test_drop_anonymous_bursts_keeps_one_choice_of_a_lone_burst():
    assert len(drop_anonymous_bursts(make_choices([5] * 100, is_anonymous=True))) == 1
    assert len(drop_anonymous_bursts(make_choices([5] * 100))) == 100
    assert len(drop_anonymous_bursts(make_choices([5] * 100, DAY, is_anonymous=True))) == 100


@given(st.lists(st.integers(1, 6), max_size=40))
def test_drop_anonymous_bursts_lets_no_restaurant_lead_by_more_than_one(target_ids):
    history = drop_anonymous_bursts(make_choices(target_ids, is_anonymous=True))
    second, first = np.sort(np.bincount(history.targets, minlength=2))[-2:]
    assert first <= second + 1
    assert set(history.targets) == set(target_ids)


def test_shrink_weights_moves_from_the_untrained_model_with_the_evidence():
    weights = complete_weights(DEFAULT_WEIGHTS)
    assert shrink_weights(weights, 0) == complete_weights(UNTRAINED_WEIGHTS)
    few, many = (shrink_weights(weights, n)[Stage.OPEN]["acceptance.chosen"] for n in (10, 10_000))
    assert (few, many) == pytest.approx((0.5, 1), abs=0.01)


def test_comparison_accumulates_cases_until_it_can_decide():
    run, arrays, verdicts = Comparison.from_scores(np.zeros(12), np.linspace(0.2, 1, 12)), None, []
    for _ in range(3):
        total = run.add_pending(arrays)
        verdicts.append(total.validate_candidate("MRR").passed)
        arrays = total.export_pending()
    assert verdicts == [True, True, False]
    assert (total.case_count, arrays) == (36, {})


def test_train_and_validate_accumulates_held_out_visitors_across_runs():
    visits, arrays, reasons = make_random_visits(CATALOGUE, 136), None, []
    for count in (100, 112, 124, 136):
        result = train_and_validate(CATALOGUE, History.of(visits[:count]), arrays, SETTINGS)
        arrays = result.arrays
        reasons.append(result.validation.reason)
    assert all("against the untrained model" in reason for reason in reasons)
    assert "(12 of 30)" in reasons[1]
    assert "(24 of 30)" in reasons[2]
    assert "36 held-out visitors" in reasons[3]


def test_train_and_validate_counts_a_repeating_visitor_as_one_case():
    visits = make_random_visits(CATALOGUE, 200)
    history = History.of(visits[:100] + [(7777, time, visit) for _, time, visit in visits[100:]])
    assert "(1 of 30)" in train_and_validate(CATALOGUE, history, None, SETTINGS).validation.reason


@pytest.mark.parametrize("is_added_after_training", [False, True])
def test_new_restaurant_stays_on_the_first_screen_after_a_retrain(is_added_after_training):
    places = [Place(n, f"Place {n}", price=0.5, quality=n / 40) for n in range(1, 41)]
    extended = make_catalogue(*places, replace(places[-3], id=99, name="New", quality=0.96))
    history = make_choices([1 + n % 12 for n in range(600)], DAY, last_results=(37, 38, 39, 40))
    model = fit_model(make_catalogue(*places) if is_added_after_training else extended, history)
    assert 99 in recommend(Ranker(extended), Visit()).results
    assert 99 in recommend(Ranker(extended, model), Visit()).results
